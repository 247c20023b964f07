"""The pages in a browser. The `page` fixture fails on a console error or an outside request."""

import math
import re
import time
from dataclasses import replace

from playwright.sync_api import expect

from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import GpuUse, Report
from hpt_orchestrator.store.store import Changes
from tests.support.project import OBJECTIVE, PRUNE_BELOW_ONE
from tests.support.studies import make_study
from tests.support.waiting import wait_for
from tests.web.browser import DRAWN, confirm, drawn, numbers, open_ui, traces, wait_until
from tests.web.stores import SECRET, MadeUp

MARKUP = '<a href="http://127.0.0.1:1/">a</a><img src=x></script>%{x}&amp;'


def wait_for_step(page, trace, step):
    wait_for(lambda: step in traces(page, "curves").get(trace, {"x": []})["x"])


def test_running_study_is_followed_explored_and_acted_on(project, page):
    project.study(
        f"""
        x = hpt.params(x=0, y=0)["x"]
        if x == 2 and not os.path.exists("mended"):
            sys.exit("It broke.")
        print({MARKUP!r}, flush=True)
        for step in (1, 2):
            hpt.report_metrics({{"score": x * step, "loss": 10.0**-step}}, step)
        if x >= 9:
            hold()
            hpt.report_metric("score", 50, 3)
            print("a later line", flush=True)
            hold("never")
        """,
        parameters={"x": {"min": 0, "max": 10}, "y": {"min": 0.0, "max": 1.0}},
        points=[{"x": x, "y": x % 3 / 2} for x in range(11)],
        trials=11,
        parallel=2,
        pruner={**PRUNE_BELOW_ONE, "max_step": 9},
    )
    ui = open_ui(project, page)
    expect(page.locator("#studies")).to_contain_text("There are no studies yet")
    assert "token" not in page.url and not project.home.path.exists()

    run = project.start()
    expect(page.locator("#studies")).to_contain_text("9 of 11, 1 failed16")
    wait_for(lambda: [trial.last_step for trial in project.trials()[9:]] == [2, 2])
    page.get_by_role("link", name="s", exact=True).press("Enter")
    wait_until(page, DRAWN)
    curves = traces(page, "curves")
    assert curves["best"]["y"] == [8, 16, None] and curves["pruned"]["y"] == [0, None]
    assert traces(page, "best")["best"]["y"][-1] == 16
    assert {"succeeded", "pruned", "failed", "running", "idle"} <= traces(page, "timeline").keys()
    expect(page.locator("#importances .name").first).to_have_text("x")
    expect(page.locator("#failures")).to_contain_text("Non-zero exit code: 1 trial")

    page.get_by_label("Metric", exact=True).select_option("loss")
    page.locator("#curves").get_by_label("Log scale").check()
    wait_until(page, "() => document.querySelector('#curves .plot').layout.yaxis.type === 'log'")
    has_loss = "() => document.querySelector('#curves .ytitle').textContent === 'loss'"
    wait_until(page, has_loss)
    page.get_by_label("Metric", exact=True).select_option("score")

    page.locator("#trials").get_by_role("button", name="x", exact=True).press("Enter")
    assert numbers(page) == list(range(11))
    page.keyboard.press("Enter")
    assert numbers(page) == list(range(10, -1, -1))
    page.keyboard.type("/succeeded x < 4")
    assert numbers(page) == [3, 1]
    page.get_by_role("button", name="Clear").click()
    grip = page.locator("#parallel .grip").first
    grip.drag_to(grip, source_position={"x": 16, "y": 2}, target_position={"x": 16, "y": 48})
    assert numbers(page) == [10, 9]

    page.locator("#trials").get_by_role("link", name="9").click()
    expect(page.locator("#log pre")).to_have_text(MARKUP)
    expect(page.locator("#reproduce")).to_contain_text(project.trials()[9].command)
    expect(page.locator("#reproduce")).to_contain_text(project.trials()[9].checkpoint_dir)
    expect(page.locator("#attempts tbody tr")).to_have_count(1)
    wait_for_step(page, "running", 2)
    project.release()
    expect(page.locator("#log pre")).to_contain_text("a later line")
    wait_for_step(page, "running", 3)
    assert traces(page, "curves")["running"]["y"] == [9, 18, 50, None]
    confirm(page, "Stop trial")
    expect(page.locator("#reason")).to_contain_text("Stopped")

    page.go_back()
    project.release("mended")
    confirm(page, "Retry failed trials")
    expect(page.locator("#summary")).to_contain_text("8 succeeded")
    expect(page.locator("#failures")).to_be_hidden()
    confirm(page, "Stop study")
    expect(page.locator("#summary .state")).to_have_text("stopped")
    run.wait()
    assert project.states()[9:] == ["stopped", "stopped"]
    assert not page.errors

    ui.process.terminate()
    assert ui.wait() == 0 and len(ui.output.splitlines()) == 2
    expect(page.locator("#status")).to_contain_text("does not answer")
    page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_service_has_a_dashboard_behind_its_token_and_ui_can_show_it_from_afar(project, page):
    project.study(
        """
        if not os.path.exists("mended"):
            sys.exit(3)
        hpt.report_metric("score", 7)
        """
    )
    service = project.serve()
    project.hpt("submit", "study.yaml")
    token = project.hpt("token").stdout.strip()
    page.goto(service.wait_for_output(r"dashboard is at (\S+)")[1] + "#study=s")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#summary .state")).to_have_text("failed")
    expect(page.locator("#failures")).to_contain_text("exited with code 3")
    assert token not in service.output

    remote = {"HPT_TOKEN": token, "HPT_HOME": "elsewhere"}
    open_ui(project, page, "--server", service.address, env=remote)
    page.get_by_role("link", name="s", exact=True).click()
    project.release("mended")
    confirm(page, "Retry failed trials")
    expect(page.locator("#summary .state")).to_have_text("succeeded")
    wait_for_step(page, "best", 1)


def test_studies_with_nothing_to_show_say_so(project, store, page):
    MadeUp(make_study(name="empty", parameters={"x": [1, 2]})).write(store, "running")
    plain = MadeUp(make_study(name="plain", objective=None))
    plain.report(plain.add({}), "loss", [(1, 0.5)])
    plain.write(store)
    failed = MadeUp(make_study(name="all failed", parameters={"x": [1, 2, 3]}))
    for x, cause in ((1, Cause.OUT_OF_MEMORY), (2, Cause.NOT_FINITE), (3, Cause.OUT_OF_MEMORY)):
        failed.report(
            failed.add({"x": x}, [math.nan], 1, "failed", cause), "score", [(1, math.nan)]
        )
    failed.write(store, "failed")
    open_ui(project, page)

    def visit(name):
        page.get_by_role("link", name=name).click()
        wait_until(page, DRAWN)
        return page.locator("main").inner_text()

    text = visit("empty")
    assert "Interrupted" in text and "There are no trials yet." in text
    page.go_back()
    assert "Its trials just run." in visit("plain") and not page.locator("#best").is_visible()
    page.go_back()
    text = visit("all failed")
    assert text.index("Out of memory: 2 trials") < text.index("No value of this metric is finite.")
    page.get_by_role("button", name="Retry failed trials").click()
    expect(page.locator("dialog pre")).to_have_text("hpt retry 'all failed'")


def test_trials_page_shows_what_it_used_of_its_gpu(project, store, page):
    made = MadeUp(make_study(parameters={"x": [1, 2]}, resources={"gpus": 1}))
    made.ran_on_gpu(made.add({"x": 1}, [1.0]), GpuUse(3 << 30, 16 << 30, 12, 9))
    made.write(store)
    open_ui(project, page)
    page.get_by_role("link", name="s", exact=True).click()
    expect(page.locator("#advice")).to_contain_text("With --gpus 0.25")
    page.locator("#trials tbody a").click()
    expect(page.locator("#attempts")).to_contain_text("3 GiB of 16 GiB")
    expect(page.locator(".tiles")).to_contain_text("card 12% busy")


def test_report_opens_offline_with_its_plots_drawn_and_holds_no_secret(project, store, page):
    second = {"metric": MARKUP, "goal": "minimize"}
    made = MadeUp(
        make_study(
            name="<b>s</b>",
            env={"KEY": SECRET},
            parameters={"constructor": [MARKUP, "b", "c", "d"]},
            repeats={"seed": [0, 1]},
            objective=[OBJECTIVE, second],
        )
    )
    for choice, score, cost in ((MARKUP, 8, 5), ("b", 2, 1), ("c", 1, 9)):
        for seed in (0, 1):
            params = {"constructor": choice, "seed": seed}
            number = made.add(params, [score + seed, cost], repeat=seed)
            curve = dict.fromkeys(range(3000), score + seed) | {1501: 100 * seed}
            made.report(number, "score", curve.items() if score == 8 else [(1, score)])
    made.add({"constructor": "d", "seed": 0}, [], 1, "failed", Cause.EXIT_CODE)
    made.write(store)
    project.hpt("report")
    assert SECRET not in (project.folder / "report.html").read_text()

    page.context.set_offline(True)
    page.goto((project.folder / "report.html").as_uri())
    wait_until(page, DRAWN)
    assert page.locator("h1").inner_text() == "<b>s</b>"
    assert page.locator(".js-plotly-plot").count() == 5
    curves = traces(page, "curves")
    assert curves["best"]["y"][0] == 8.5 and len(curves["best"]["y"]) < 1000
    assert {0, 100} <= set(curves["best band"]["y"])
    assert traces(page, "pareto")["front"]["x"] == [2.5, 8.5]
    assert page.locator("#pareto .ytitle").text_content() == f"{MARKUP} (minimize)"
    assert not page.locator("main img, main svg a").count()
    expect(page.get_by_role("button", name=re.compile("Stop|Retry|Sign"))).to_have_count(0)

    page.get_by_role("button", name="Dark theme").click()
    paper = "() => document.querySelector('#best .plot').layout.paper_bgcolor.includes('25,29,38')"
    wait_until(page, paper)
    page.locator("#pareto").scroll_into_view_if_needed()
    dot = page.locator("#pareto .point").last.bounding_box()
    page.mouse.move(dot["x"] + 4, dot["y"] + 4)
    expect(page.locator("#pareto .hovertext")).to_contain_text(f"{MARKUP}: 5")
    page.mouse.click(dot["x"] + 4, dot["y"] + 4)
    expect(page.locator("h1")).to_have_text("Point 0best")
    expect(page.locator("#side-by-side")).to_contain_text(MARKUP)
    page.get_by_role("link", name="Trial 0").click()
    expect(page.locator("#parameters")).to_contain_text(MARKUP)
    wait_for_step(page, "succeeded", 1501)

    project.hpt("report", "--private", "-o", "private.html")
    page.goto((project.folder / "private.html").as_uri() + "#trial=6")
    expect(page.locator("#log pre")).to_have_text(f"log of {SECRET}")
    expect(page.locator("#reproduce")).to_contain_text(f"KEY={SECRET} python train.py")
    assert "cannot write" in project.hpt("report", "-o", "no/such.html", expect=2).stderr


def test_front_and_bands_grow_as_a_running_study_repeats_its_points(project, page):
    script = """
        p = hpt.params()
        if p["x"] == 2:
            hold()
        for step in (1, 2):
            hpt.report_metrics({"score": p["x"] * 10 + p["seed"], "cost": p["x"]}, step)
    """
    objectives = [OBJECTIVE, {"metric": "cost", "goal": "minimize"}]
    project.study(script, parameters={"x": [1, 2]}, repeats={"seed": [0, 1]}, objective=objectives)
    run = project.start()
    wait_for(lambda: project.states()[:2] == ["succeeded"] * 2)
    open_ui(project, page)
    page.get_by_role("link", name="s", exact=True).click()
    wait_until(page, DRAWN)
    assert {10, 11} <= set(traces(page, "curves")["best band"]["y"])
    page.locator("#pareto").scroll_into_view_if_needed()
    wait_for(lambda: traces(page, "pareto").get("front", {}).get("x") == [10.5])
    project.release()
    wait_for(lambda: traces(page, "pareto")["front"]["x"] == [10.5, 20.5])
    assert run.wait() == 0


def test_live_curve_loses_the_steps_that_are_dropped_within_an_attempt(project, store, page):
    made = MadeUp(make_study())
    made.add({}, [5], state="running")
    made.report(0, "score", [(step, 5) for step in (1, 2, 3, 4)], writer="z" + "0" * 24)
    made.write(store, "running")
    open_ui(project, page)
    page.get_by_role("link", name="s", exact=True).click()
    wait_for_step(page, "running", 4)

    with store.snapshot() as snapshot:
        lease = store.take_over(snapshot.study("s"), this_process(), "")
    own = Report(0, 1, "a", 1, "score", 2, 7, 0, False)
    store.commit(lease, Changes(trials=made.changes.trials, reports=[own]))
    wait_for(lambda: traces(page, "curves")["running"]["y"][:2] == [5, 7])
    assert 4 not in traces(page, "curves")["running"]["x"]


def test_plots_show_no_drop_or_idle_time_that_never_was_and_hide_no_value(project, store, page):
    study = make_study(parameters={"x": [1, 2]}, repeats={"seed": [0, 1]})
    made = MadeUp(study, 1, ran=60.0, run_time=time.time())
    made.report(made.add({"x": 1, "seed": 0}, [3], 3), "score", [(1, 1), (2, 2), (3, 3)])
    crashed = made.add({"x": 1, "seed": 1}, [9], 1, "failed", Cause.EXIT_CODE, repeat=1)
    made.report(crashed, "score", [(1, 9)])
    made.rest(86_400)
    made.add({"x": 2, "seed": 0}, [1], 3)
    trial = made.changes.trials[2]
    others = {f"grad/{at}": 1.0 for at in range(15)} | {"val_loss": math.nan, "score": 1}
    made.changes.trials[2] = replace(trial, summary=replace(trial.summary, metrics=others))
    made.write(store)
    project.hpt("report")
    page.goto((project.folder / "report.html").as_uri())
    wait_until(page, DRAWN)
    assert traces(page, "curves")["failed"]["y"] == [1, 2, 3, None]
    offered = page.get_by_label("Metric", exact=True).locator("option").all_inner_texts()
    assert offered == ["score", "val_loss", *(f"grad/{at}" for at in range(10))]
    expect(page.locator("#curves")).to_contain_text("the curves of 12 of 17 metrics")
    expect(page.locator("#timeline .xtitle")).to_contain_text(
        "seconds since the first launch, without 23h 59m"
    )
    page.get_by_label("Result", exact=True).select_option("val_loss")
    drawn(page, "scatter", lambda found: found["not finite"]["x"])
