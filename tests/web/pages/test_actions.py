"""Buttons, a trial's attempts and log, and signing in and out, with studies that really run."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from hpt_orchestrator.model.records import GpuUse
from tests.support.studies import make_study
from tests.support.waiting import wait_for
from tests.web.browser import confirm, open_ui, rows
from tests.web.stores import MadeUp

FAILS_UNTIL_MENDED = """
x = hpt.params()["x"]
if x == 0 and not os.path.exists("mended"):
    sys.exit("The first cause.")
if x == 2:
    hold()
hpt.report_metric("score", 10 - x)
"""


def sign_in(page, service, token, place):
    page.goto(service.wait_for_output(r"dashboard is at (\S+)")[1] + f"#token={token}&{place}")


def forget_refusals(page):
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def test_retry_says_beforehand_that_it_resumes_a_stopped_study(project, page):
    project.study(FAILS_UNTIL_MENDED, parameters={"x": [0, 1, 2, 3]}, parallel=1)
    service = project.serve()
    project.hpt("submit", "study.yaml")
    wait_for(lambda: project.states() == ["failed", "succeeded", "running"])
    sign_in(page, service, project.hpt("token").stdout.strip(), "study=s")

    # What the dialog said stops being true while it is open.
    page.get_by_role("button", name="Retry failed trials").click()
    expect(page.locator("dialog")).to_contain_text("1 failed trial will run again")
    project.hpt("stop", "s")
    expect(page.locator("#summary .state")).to_have_text("stopped")
    page.locator("dialog").get_by_role("button", name="Retry failed trials").click()
    expect(page.locator("dialog")).to_contain_text("Nothing was done.")
    page.get_by_role("button", name="Close").click()
    forget_refusals(page)
    assert project.states() == ["failed", "succeeded", "stopped"]

    project.release("mended")
    project.release()
    said = confirm(page, "Retry and resume study")
    assert "it may also run 1 unfinished trial and up to 1 new trial" in said
    wait_for(lambda: project.states() == ["succeeded"] * 4)


def test_trials_page_retries_and_excludes_it_and_keeps_an_earlier_reason(project, page):
    project.study(FAILS_UNTIL_MENDED, parameters={"x": [0, 1]}, parallel=1)
    service = project.serve()
    project.hpt("submit", "study.yaml")
    project.hpt("wait", "s")
    first = project.trials()[0].reason
    sign_in(page, service, project.hpt("token").stdout.strip(), "study=s&trial=0")
    project.release("mended")
    assert "Trial 0 runs again from step 0" in confirm(page, "Retry trial")
    expect(page.locator("h1")).to_have_text("Trial 0best")
    expect(page.locator("#attempts .below p")).to_have_text(first.message)
    expect(page.locator("#attempts .below pre")).to_have_text(first.log_tail)

    confirm(page, "Exclude trial")
    expect(page.locator("#reason")).to_contain_text("Excluded")
    assert project.json("best", "s")["number"] == 1
    page.locator("#trail").get_by_text("s", exact=True).click()
    expect(page.locator("#summary")).to_contain_text("owned by admin")
    page.get_by_label("Choose trial 0").check()
    page.get_by_role("button", name="Count trial again").click()
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    assert project.trials()[0].excluded
    confirm(page, "Count trial again")
    wait_for(lambda: not project.trials()[0].excluded)

    reader = project.hpt("token", "--user", "reader", "--read-only").stdout.strip()
    sign_in(page, service, reader, "study=s&trial=1")
    expect(page.locator("h1")).to_have_text("Trial 1")
    expect(page.get_by_role("button", name="Exclude trial")).to_have_count(0)


def test_stop_says_what_becomes_of_paused_trials(project, store, page):
    pruner = {"name": "asha", "max_step": 9, "pause": True}
    made = MadeUp(make_study(parameters={"x": [1, 2]}, pruner=pruner))
    made.add({"x": 1}, [1.0], state="paused")
    made.write(store, "running")
    open_ui(project, page, place="study=s")
    assert "Paused trials (1 now) are marked as pruned" in confirm(page, "Stop study")
    expect(page.locator("#summary")).to_contain_text("1 pruned")
    assert project.states() == ["pruned"]


def test_log_is_as_on_a_terminal_and_says_when_there_are_newer_lines(project, page):
    project.study(
        """
        from tqdm import tqdm
        print(*(f"line {at}" for at in range(60)), sep="\\n", flush=True)
        for _ in tqdm(range(3), desc="epochs", mininterval=0):
            for _ in tqdm(range(2000), desc="batches", mininterval=0, miniters=1, leave=False):
                pass
        hold()
        print("a later line", flush=True)
        hold("never")
        """
    )
    project.start()
    wait_for(lambda: project.states() == ["running"])
    open_ui(project, page, place="study=s&trial=0")
    log, newer = page.locator("#log pre"), page.get_by_role("button", name="There are newer lines")
    expect(log).to_contain_text("epochs: 100%")
    *earlier, bar = log.inner_text().strip().splitlines()
    assert earlier[-50:] == [f"line {at}" for at in range(10, 60)] and "3/3" in bar
    log.evaluate("(log) => { log.scrollTop = 0; }")
    project.release()
    expect(newer).to_be_visible()
    assert log.evaluate("(log) => log.scrollTop") == 0
    newer.click()
    expect(log).to_contain_text("a later line")
    expect(newer).to_be_hidden()


def test_link_of_a_restarted_server_returns_to_the_page_and_one_can_sign_out(project, store, page):
    made = MadeUp(make_study(parameters={"x": [1, 2]}))
    made.add({"x": 1}, [1.0])
    made.write(store)
    ui = open_ui(project, page, place="study=s&filter=x<2")
    expect(page.locator("#filter")).to_contain_text("1 of 1 trial")
    address, before = urlsplit(ui.link).netloc, page.url

    def restart(running):
        running.process.terminate()
        running.wait()
        started = project.start("ui", "--listen", address)
        return started, started.wait_for_output(r"The dashboard is at (\S+)")

    ui, printed = restart(ui)
    page.get_by_label("Token or link").fill(printed[0])
    page.keyboard.press("Enter")
    expect(page.locator("#filter")).to_contain_text("1 of 1 trial")

    ui, printed = restart(ui)
    expect(page.locator("h1")).to_have_text("Sign in")
    page.evaluate("(link) => { open(link); }", printed[1])
    wait_for(lambda: page.wait_for_timeout(20) or page.context.pages[1:])
    other = page.context.pages[1]
    for tab in (other, page):
        expect(tab.locator("#filter")).to_contain_text("1 of 1 trial")
        assert tab.url == before

    other.get_by_role("button", name="Sign out").click()
    for tab in (other, page):
        expect(tab.locator("h1")).to_have_text("Sign in")
    other.close()
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")
    forget_refusals(page)


def test_pages_have_namespace_gpu_memory_and_digits_to_tell_bests_apart(project, store, page):
    for name, score in (("s", 0.91234561), ("t", 0.91234574)):
        cluster = {"backend": "kubernetes", "kubernetes": {"namespace": "vision", "image": "a"}}
        study = make_study(name=name, resources={"gpus": 1}, **cluster)
        made = MadeUp(study, pinned={"namespace": "vision"}, served=True, user="trainer")
        made.ran_on_gpu(made.add({}, [score]), GpuUse(3 << 30, 16 << 30, 12, 9))
        made.write(store)
    open_ui(project, page)
    assert {row["Best"] for row in rows(page, "studies")} == {"0.9123456", "0.9123457"}
    page.get_by_role("link", name="s", exact=True).click()
    expect(page.locator("#summary")).to_contain_text("namespace vision · owned by trainer")
    assert rows(page, "trials")[0]["GPU memory"] == "3 GiB"
    assert "3 GiB" in project.hpt("trials", "s").stdout
