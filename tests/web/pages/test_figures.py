"""Each view of studies that really ran, beside what the terminal says of them."""

import math
import re

import pytest
from playwright.sync_api import expect

from tests.support.project import OBJECTIVE
from tests.web.browser import DRAWN, drawn, numbers, rows, side_by_side, traces, wait_until

SCRIPT = """
import math, random
p = hpt.params(lr=0.01, opt="adam", seed=0)
if p["lr"] == 0.09:
    sys.exit("It diverged.")
noise = random.Random(str(sorted(p.items()))).gauss(0, 0.01)
top = 2 - (math.log10(p["lr"]) + 2) ** 2 + (p["opt"] == "adamw") / 4 + noise
for step in (1, 2):
    others = dict.fromkeys(["alpha", "batch", "epoch", "grad_norm"], step)
    scores = {"score": top * (step + 8) / 10, "cost": p["lr"] + noise / 10, "val_loss": 1.5 - top}
    hpt.report_metrics({**scores, **others}, step)
"""
LONG = "a-study-whose-name-goes-on-and-on-" * 3 + "to-the-end"
POINTS = [(1e-4, "adam"), (0.002, "adam"), (0.01, "adamw"), (0.02, "adam"), (0.09, "adam")]


@pytest.fixture(scope="module")
def ran(module_project):
    """`s` pruned a trial, lost one, was revised and confirmed. `seeds` has repeats."""
    project = module_project
    project.study(
        SCRIPT,
        parameters={"lr": {"min": 1e-4, "max": 0.1, "log": True}, "opt": ["adam", "adamw"]},
        points=[{"lr": lr, "opt": opt} for lr, opt in POINTS],
        trials=5,
        seed=0,
        parallel=1,
        pruner={"name": "threshold", "lower": 0, "max_step": 2},
    )
    project.run()
    project.run("--revise", "--set", "parameters.lr.min=0.001", "--trials", 7)
    project.hpt("confirm", "s", "--top", 2, "--repeat", "seed=1..3")
    grid = {"parameters": {"lr": [0.002, 0.01, 0.05]}, "parallel": 2}
    both = [OBJECTIVE, {"metric": "cost", "goal": "minimize"}]
    project.study(name="seeds", **grid, repeats={"seed": [0, 1, 2]}, objective=both)
    project.run()
    project.study(name=LONG, **grid, objective=None)
    project.run()
    ui = project.start("ui", "--listen", "127.0.0.1:0")
    project.link = ui.wait_for_output(r"http://\S+")[0]
    return project


def visit(page, ran, place):
    page.goto(f"{ran.link}&{place}")
    if re.fullmatch(r"study=[^&]*(&filter=.*)?", place):
        wait_until(page, DRAWN)


def figures(text):
    return [float(one) for one in re.findall(r"-?\d[\d.]*(?:e[+-]?\d+)?", text)]


def rounded(values, digits=6):
    return [float(f"{value:.{digits}g}") for value in values]


def test_results_by_parameter_are_the_trials_on_the_searched_scale(ran, page):
    trials, best = ran.json("trials", "s"), ran.json("best", "s")
    visit(page, ran, "study=s")
    by_lr = traces(page, "scatter")
    finished = {(t["params"]["lr"], t["value"]) for t in trials if t["state"] == "succeeded"}
    assert (by_lr["best"]["x"], by_lr["best"]["y"]) == ([best["params"]["lr"]], [best["value"]])
    drawn_ones = (zip(by_lr[k]["x"], by_lr[k]["y"], strict=True) for k in ("best", "succeeded"))
    assert {pair for pairs in drawn_ones for pair in pairs} == finished
    for state in ("pruned", "failed"):
        assert by_lr[state]["x"] == [t["params"]["lr"] for t in trials if t["state"] == state]
    layout = page.evaluate("document.querySelector('#scatter .plot').layout")
    assert layout["xaxis"]["type"] == "log" and layout["yaxis2"]["ticktext"] == ["pruned", "failed"]
    # The ends are those of the revised range, and the axis still reaches the earlier trial.
    assert [shape["x0"] for shape in layout["shapes"]] == [0.001, 0.1]
    assert layout["xaxis"]["range"][0] < math.log10(1e-4)
    ends = page.locator("#scatter .shapelayer path").first.bounding_box()
    tick = page.locator("#scatter .xtick", has_text=re.compile(r"0\.001|1e.3")).first.bounding_box()
    assert tick["x"] < ends["x"] < tick["x"] + tick["width"]
    is_adamw = [x > 0.5 for x in traces(page, "scatter", 1)["best"]["x"]]
    assert is_adamw == [best["params"]["opt"] == "adamw"]


def test_table_of_points_is_the_terminals_and_links_name_points(ran, page):
    printed = ran.hpt("best", "seeds", "--top", 3, env={"COLUMNS": "200"}).stdout
    lines = [figures(line) for line in printed.splitlines() if re.match(r"\d\*? +3/3", line)][:3]
    visit(page, ran, "study=seeds")
    columns = ("Point", "Runs", "Mean score", "Deviation", "95% interval", "Mean cost", "lr")
    shown = [figures(" ".join(row[name] for name in columns)) for row in rows(page, "points")]
    assert shown == lines and len(lines) == 3

    best = ran.json("best", "seeds")
    front = [one["point"] for one in sorted(best["pareto"], key=lambda one: one["value"])]
    expect(page.locator("#pareto")).to_contain_text(f"Points on it: {', '.join(map(str, front))}")
    page.locator("#summary").get_by_role("link", name=f"Point {best['point']}").click()
    expect(page.locator("h1")).to_contain_text(f"Point {best['point']}")
    assert side_by_side(page)["seed"] == ["0", "1", "2"]
    score = best["scores"]["score"]
    assert figures(page.locator(".tile").first.inner_text()) == [
        *rounded([score["mean"]]),
        95,
        *rounded(score["interval"], 4),
        *rounded([score["std"]], 3),
    ]


def test_every_view_has_only_the_repeats_that_pass_the_filter(ran, page):
    own = [trial for trial in ran.json("trials", "seeds") if trial["params"]["seed"] == 0]
    first, *others = sorted(own, key=lambda trial: -trial["value"])
    visit(page, ran, "study=seeds")
    page.get_by_label("Filter trials").fill("seed=0")
    assert sorted(numbers(page)) == [trial["number"] for trial in own]
    assert [(row["Runs"], *figures(row["Mean score"])) for row in rows(page, "points")] == [
        ("1/3", *rounded([trial["value"]])) for trial in (first, *others)
    ]
    final = rounded([first["value"]], 7)
    drawn(page, "curves", lambda t: t["best ends"]["y"] == final and not t["best band"]["y"])
    drawn(page, "best", lambda t: t["best"]["y"][-1] == first["value"])
    drawn(page, "pareto", lambda t: t["front"]["x"][-1] == first["value"])
    drawn(page, "scatter", lambda t: t["succeeded"]["y"] == [one["value"] for one in others])
    drawn(page, "timeline", lambda t: t["filtered out"]["x"])
    expect(page.locator("#curves")).to_contain_text("best that passes the filter")

    # No mean over all seeds is equal to that of one.
    page.get_by_label("Filter trials").fill(
        f"seed=0 {first['value']}<=mean.score<={first['value']}"
    )
    assert numbers(page) == [first["number"]]

    visit(page, ran, "study=s&filter=succeeded")
    expect(page.locator("#failures")).to_be_hidden()
    expect(page.locator("#importances")).to_contain_text("Of the whole study")
    expect(page.locator("#importances")).to_contain_text("Too little evidence yet")


def test_any_metric_is_a_column_and_the_choice_is_remembered(ran, page):
    visit(page, ran, f"study={LONG}")
    losses = rounded(trial["metrics"]["val_loss"] for trial in ran.json("trials", LONG))
    assert [float(row["val_loss"]) for row in rows(page, "trials")] == losses
    page.get_by_text("Metric columns: 4 of 7").click()
    page.get_by_label("grad_norm").check()
    page.get_by_label("alpha").uncheck()
    page.reload()
    assert "alpha" not in (first := rows(page, "trials")[0]) and first["grad_norm"] == "2"
    visit(page, ran, "study=s")
    assert "val_loss" not in (first := rows(page, "trials")[0]) and "grad_norm" in first


def test_chosen_trials_stand_side_by_side_with_what_differs(ran, page):
    trials = ran.json("trials", "s")
    visit(page, ran, "study=s")
    for number in (1, 3):
        page.get_by_label(f"Choose trial {number}").check()
    page.get_by_role("link", name="Compare 2 trials").click()
    shown, chosen = side_by_side(page), [trials[1], trials[3]]
    assert [*map(float, shown["score"])] == rounded(trial["value"] for trial in chosen)
    assert (shown["lr"], shown["opt"]) == (["0.002", "0.02"], ["adam", "adam"])
    page.get_by_label("Only what differs").check()
    assert side_by_side(page).keys() - {"", "Run time"} == {"score", "lr", "val_loss", "cost"}
    ends = rounded((trial["value"] for trial in chosen), 7)
    drawn(page, "curves", lambda t: t["series-0 ends"]["y"] + t["series-1 ends"]["y"] == ends)

    visit(page, ran, "study=seeds&points=0&points=2")
    means = {one["point"]: one["value"] for one in ran.json("best", "seeds", "--top", 3)["top"]}
    assert [*map(float, side_by_side(page)["Mean score"])] == rounded([means[0], means[2]])
    visit(page, ran, "study=s&trials=1&trials=70")
    expect(page.locator("main")).to_contain_text("Study s has no trial 70.")


def test_chosen_studies_are_drawn_against_their_cost_as_hpt_compare_has_it(ran, page):
    compared = ran.json("compare", "s", "seeds", LONG)
    visit(page, ran, "")
    for study in compared["studies"]:
        page.get_by_label(f"Choose {study['name']}", exact=True).check()
    page.get_by_role("link", name="Compare 3 studies").click()
    drawn(page, "best", lambda t: t["s"]["x"])
    lines, shown = traces(page, "best"), side_by_side(page)
    for at, study in enumerate(compared["studies"][:2]):
        line = lines[study["name"]]
        assert line["y"][-1] == study["best"]["value"]
        assert line["x"][-1] == pytest.approx(study["cost"]["seconds"], abs=0.002)
        assert figures(shown["Best"][at]) == rounded(study["best"]["values"])
        assert shown["Steps"][at] == str(study["cost"]["steps"])
    assert shown["parameters.lr"] == [*compared["differences"]["parameters.lr"].values()]
    expect(page.locator("#best")).to_contain_text(f"since the objective differs: {LONG}")
    page.get_by_label("Cost", exact=True).select_option("trials")
    costs = [study["cost"]["trials"] for study in compared["studies"][:2]]
    drawn(page, "best", lambda t: [t["s"]["x"][-1], t["seeds"]["x"][-1]] == costs)


def test_list_is_searched_and_sorted_and_has_whole_names_and_every_objective(ran, page):
    bests = {one["name"]: one["best"]["value"] for one in ran.json("list") if one["best"]}
    visit(page, ran, "")
    page.get_by_role("button", name="Best").click()
    listed = {row["Study"]: row for row in rows(page, "studies")}
    assert [*listed] == [*sorted(bests, key=lambda name: -bests[name]), LONG]
    assert figures(listed["seeds"]["Best"]) == rounded(ran.json("best", "seeds")["values"])
    assert listed["seeds"]["Objective"] == "maximize score\nminimize cost"
    cell = page.locator("td", has_text=LONG)
    assert cell.evaluate("(cell) => cell.scrollWidth <= cell.clientWidth")
    page.keyboard.type("/CONFIRM score")
    page.reload()
    assert [row["Study"] for row in rows(page, "studies")] == ["s-confirm"]


def test_revisions_and_the_confirmation_are_the_terminals(ran, page):
    answer = ran.json("confirm", "s", "--top", 2, "--repeat", "seed=1..3")
    revision = ran.json("show", "s")["versions"][1]
    visit(page, ran, "study=s")
    for row, point in zip(rows(page, "confirmation"), answer["points"], strict=True):
        score = point["scores"]["score"]
        assert row["In the search"] == f"trial {point['search_trials'][0]}"
        assert figures(row["Mean score"]) == rounded([score["mean"]])
        assert figures(row["95% interval"]) == rounded(score["interval"], 4)
        assert figures(row["Behind by"])[:1] == rounded(filter(None, [score["behind"]]), 3)
        assert figures(row["Search's score"]) == rounded([score["in_search"]], 4)
    sentence = answer["message"]
    expect(page.locator("#confirmation")).to_contain_text(sentence)
    expect(page.locator("#revisions")).to_contain_text(f"from trial {revision['first_trial']} on")
    expect(page.locator("#revisions")).to_contain_text(revision["changes"][0])
    page.get_by_role("link", name="Version 2").click()
    expect(page.get_by_label("Filter trials")).to_have_value("version=2")
    assert sorted(numbers(page)) == [5, 6]

    page.get_by_role("link", name="s-confirm").click()
    expect(page.locator("#confirmation")).to_contain_text("This study ran the best points of s")
    expect(page.locator("#confirmation")).to_contain_text(sentence)


def test_log_scale_says_what_it_leaves_out(ran, page):
    lowest = min(trial["metrics"].get("val_loss", 0) for trial in ran.json("trials", "s"))
    visit(page, ran, "study=s")
    for view, menu in (("curves", "Metric"), ("scatter", "Result")):
        page.locator(f"#{view}").get_by_label(menu, exact=True).select_option("val_loss")
        page.locator(f"#{view}").get_by_label("Log scale").check()
    expect(page.locator("#scatter")).to_contain_text("none is above 0")
    page.locator("#curves").scroll_into_view_if_needed()
    expect(page.locator("#curves .dropped")).to_contain_text(f"The lowest is {lowest:.4g}.")
