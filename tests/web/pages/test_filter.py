"""The filter as people type it, and as they drag it. The studies' results are made up."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.store.store import Changes
from tests.support.studies import make_study
from tests.web.browser import DRAWN, numbers, open_ui, rows, wait_until
from tests.web.stores import MadeUp

NAMES = ("lr", "optimizer", "net.layers", "amp", "note")
TRIALS = [
    ((0.0005, "adam", [64], True, "a b"), 0.1),
    ((0.00523456, "adamw", [64, 64], False, 'say "and"'), 0.3),
    ((0.008, "sgd", [64, 64], True, "a b"), 0.7),
    ((0.05, "sgd", [64], False, "a b"), 0.5),
    ((0.09, "adam", [64], False, "a b"), None),
]
EVERY = [0, 1, 2, 3, 4]
READ = {
    **dict.fromkeys(["adam", "ADAM", 'optimizer="adam"', "optimizer == 'adam'"], (0, 4)),
    **dict.fromkeys(["optimizer=“adam”", "not adamw, not sgd", "!(adamw or sgd)"], (0, 4)),
    **dict.fromkeys(["1e-3<lr<1e-2", "0.01 > lr ≥ .001", "lr=1e-3..1e-2"], (1, 2)),
    **dict.fromkeys(["lr<0.01 and sgd", "lr<0.01&&sgd", "optimizer=sgd,lr<0.01"], (2,)),
    **dict.fromkeys(["LR<0.01", "0.01>lr", "0..2", "trial=<2"], (0, 1, 2)),
    **dict.fromkeys(["net.layers=[64, 64]", "layers=[64,64]", "[64, 64]"], (1, 2)),
    **dict.fromkeys(["optimizer=adamw,sgd", "adamw,sgd", "adamw OR sgd"], (1, 2, 3)),
    **dict.fromkeys(["optimizer in ['adamw', 'sgd']", "optimizer!=adam"], (1, 2, 3)),
    **dict.fromkeys(["optimizer not in (adamw, sgd)", "(adam or adamw) layers=[64]"], (0, 4)),
    **dict.fromkeys(["failed", "out_of_memory", "score=unset", "4"], (4,)),
    **dict.fromkeys(["lr=0.005235", 'note="say \\"and\\""'], (1,)),
    **dict.fromkeys(["lr=0.008 or 0.05", "lr=0.008|0.05", "lr>=0.008, sgd"], (2, 3)),
    "amp=true": (0, 2),
    "value>=0.5": (2, 3),
}
# What is said, and the trials that are then shown.
NOT_READ = {
    "learning_rate<0.01": ("No parameter or metric is named learning_rate. There are", EVERY),
    "opt=sgd": ("Did you mean optimizer?", EVERY),
    "ada": ("Did you mean adam, adamw?", EVERY),
    "sgd lr<small": ("lr<small is ignored. small is not a number.", [2, 3]),
    "lr<0,01": ("< takes one number", EVERY),
    "lr<": ("A value must follow <.", EVERY),
    "<1": ("A name must come before <.", EVERY),
    "lr": ("Compare it", EVERY),
    "0.008": ("as in NAME=0.008", EVERY),
    "optimizer>1": ("optimizer is not a number. Use = with", EVERY),
    "(sgd or adam": ("never closed", EVERY),
    'optimizer="sgd': ("never closed", EVERY),
    "sgd or": ("or needs a term", EVERY),
    "sgd)": (") is out of place", [2, 3]),
    "1<lr<2<3": ("two bounds at most", EVERY),
    "constructor=<b>": ("is ignored", EVERY),
    "64": ("There is no trial 64.", []),
    "adam, sgd": ("put or between them", []),
    "1e-2<lr<1e-3": ("lower bound of lr is above", []),
    "optimizer=lion": ("No trial has optimizer=lion. Its values are adam, adamw, sgd.", []),
    "layers=[32]": ("Its values are [64], [64, 64].", []),
}


def write_study(store):
    choices = [["adam", "adamw", "sgd"], [[64], [64, 64]], [True, False], ["a b", 'say "and"']]
    domains = [{"min": 1e-4, "max": 0.1, "log": True}, *choices]
    made = MadeUp(make_study(parameters=dict(zip(NAMES, domains, strict=True)), trials=5))
    for values, score in TRIALS:
        ending = ([score],) if score else ([], 1, "failed", Cause.OUT_OF_MEMORY)
        made.add(dict(zip(NAMES, values, strict=True)), *ending)
    made.write(store)
    return made


def drag(page, axis, top, bottom):
    """An axis runs from 8 pixels below the top of its grip to 268."""
    grip = page.locator("#parallel .grip").nth(axis)
    grip.drag_to(grip, source_position={"x": 16, "y": top}, target_position={"x": 16, "y": bottom})
    return page.get_by_label("Filter trials").input_value()


def test_filter_is_read_as_typed_or_says_what_it_did_not_understand(project, store, page):
    write_study(store)
    open_ui(project, page, place="study=s")
    wait_until(page, DRAWN)

    def typed(text):
        page.get_by_label("Filter trials").fill(text)
        return page.locator(".problems").text_content(), sorted(numbers(page))

    assert {text: typed(text) for text in READ} == {t: ("", [*n]) for t, n in READ.items()}
    for text, (said, shown) in NOT_READ.items():
        problem, found = typed(text)
        assert (said in problem, found) == (True, shown), (text, problem)


def test_filter_is_kept_in_the_address(project, store, page):
    write_study(store)
    open_ui(project, page, place="study=s")
    page.get_by_label("Filter trials").fill("lr>1e-3 & optimizer!=adamw")
    page.get_by_label("State", exact=True).select_option("succeeded")
    filtered = page.url
    page.reload()
    assert [row["lr"] for row in rows(page, "trials")] == ["0.008", "0.05"]
    for back in (page.go_back, page.locator("#trail").get_by_text("s", exact=True).click):
        page.locator("#trials td a").first.click()
        expect(page.locator("h1")).to_contain_text("Trial 2")
        back()
        expect(page.locator("#filter")).to_contain_text("2 of 5 trials")
        assert page.url == filtered


def test_typing_and_going_back_keep_the_readers_place(project, store, page):
    write_study(store)
    open_ui(project, page, place="study=s")
    wait_until(page, DRAWN)
    page.get_by_role("button", name="Parameters").click()
    place = page.evaluate("scrollY")
    page.keyboard.type("/0..99999", delay=30)
    assert page.evaluate("scrollY") == place > 500
    link = page.locator("#trials td a").first
    link.scroll_into_view_if_needed()
    wait_until(page, "() => new Promise(requestAnimationFrame)")
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_contain_text("Trial 2")
    page.go_back()
    wait_until(page, "(place) => Math.abs(scrollY - place) < 60", place)


def test_dragged_range_takes_in_what_is_not_set_and_no_range_without_a_value(project, store, page):
    made = MadeUp(make_study(parameters={"depth": {"min": 1, "max": 5}}))
    for params in ({}, {"depth": 1}, {"depth": 4}):
        made.add(params, [1.0])
    made.write(store)
    open_ui(project, page, place="study=s")
    wait_until(page, DRAWN)
    assert drag(page, 0, 190, 298) == "(depth<=2 or depth=unset)" and numbers(page) == [0, 1]
    expect(page.locator("#parallel .brush")).to_have_count(2)
    assert drag(page, 0, 150, 190) == ""


def test_dragged_range_is_a_term_of_the_filter_and_its_axis_grows(project, store, page):
    made = write_study(store)
    open_ui(project, page, place="study=s&filter=sgd or adamw")
    wait_until(page, DRAWN)
    assert drag(page, 0, 95, 181) == "(sgd or adamw) 0.001<=lr<=0.01"
    assert sorted(numbers(page)) == [1, 2]
    assert drag(page, 4, 2, 100).endswith(' note="say \\"and\\""') and numbers(page) == [1]
    page.locator("#parallel .grip").first.click()
    assert "lr" not in page.get_by_label("Filter trials").input_value()
    page.get_by_role("button", name="Clear").click()

    assert drag(page, 5, 2, 51) == "score>=0.6" and numbers(page) == [2]
    with store.snapshot() as snapshot:
        lease = store.take_over(snapshot.study("s"), this_process(), "")
    first = made.changes.trials[0]
    better = replace(first, summary=replace(first.summary, value=0.95))
    store.commit(lease, Changes(trials={0: better}))
    expect(page.locator("#parallel svg > g").last).to_contain_text("0.95")
    assert numbers(page) == [0, 2]
    brush = page.locator("#parallel .brush")
    assert float(brush.get_attribute("height")) == pytest.approx(260 * (0.95 - 0.6) / (0.95 - 0.3))
