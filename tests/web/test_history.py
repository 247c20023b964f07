"""Every view of a study with excluded trials, and with points from before a revision."""

import contextlib
import csv
import io
import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from hpt_orchestrator.cli.app import app
from hpt_orchestrator.cli.live_view import Followed
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.client.study import Study
from hpt_orchestrator.client.views import Update
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.store.store import Changes
from hpt_orchestrator.web import report
from hpt_orchestrator.web.mirror import Mirror
from tests.support.studies import make_study
from tests.web.browser import DRAWN, traces, wait_until
from tests.web.stores import MadeUp

BUGGY, BEST = [0, 1, 2, 3], 4
PARAMETERS = {"lr": {"min": 0.001, "max": 0.1, "log": True}, "width": 64, "new": ["a", "b"]}


def revised():
    """Four excluded trials, then 35 from another space, the first of which is best, then 12."""
    made = MadeUp(make_study(parameters=PARAMETERS, trials=51))
    old = {"lr": 0.01, "width": 32, "gone": 0.5}
    made.add(old, [99.0], 3)
    made.add(old, [98.0], 3)
    made.add(old, [97.0], 1, "pruned", Cause.PRUNED)
    made.add(old, [], 1, "failed", Cause.EXIT_CODE)
    made.exclude(*BUGGY)
    for at in range(35):
        made.add(
            {"lr": 0.5 * 0.85**at, "width": 32, "gone": at * 7 % 35 / 35 + at / 1e4},
            [9 - at / 10],
            3,
        )
    for at in range(12):
        made.add({"lr": 0.002 * 1.3**at, "width": 64, "new": "ab"[at % 2]}, [5.5 + at / 5], 3)
    for number, trial in made.changes.trials.items():
        made.report(number, "score", [(s, s / 3 * v) for v in trial.values for s in (1, 2, 3)])
    return made


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("history") / ".hpt")
    with contextlib.closing(home.open_store()) as store:
        revised().write(store)
        yield home, Client(LocalTransport(home, store))


@pytest.fixture
def hpt(stored, monkeypatch):
    monkeypatch.setenv("HPT_HOME", str(stored[0].path))
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_terminal_marks_excluded_trials_and_earlier_values(hpt):
    head, *rows = (line.split() for line in hpt("trials").splitlines())
    assert head[-4:] == ["lr", "width", "gone", "new"]
    assert [row[:2] for row in rows[3:5]] == [["3", "excluded"], ["4*", "succeeded"]]
    assert [t["number"] for t in json.loads(hpt("trials", "--json")) if t["excluded"]] == BUGGY
    shown = hpt("show")
    assert "51 of 51 trials done (47 succeeded, 4 excluded)" in shown
    assert "Excluded from the ranking and the search: trials 0 to 3." in shown
    assert "Best: trial 4," in shown
    assert (
        "does not hold lr=0.5; it ran before the study had new; the study no longer has gone"
    ) in shown
    assert "Warning: The best ran with width=32" in shown
    assert not any(word in shown for word in ("failed", "Pruning", "pruned", "edge"))
    assert "Trial 0: succeeded, but excluded" in hpt("show", "s", "0")


def test_exports_mark_excluded_trials_and_never_rank_them(hpt, stored):
    rows = list(csv.DictReader(io.StringIO(hpt("export"))))
    assert [int(row["number"]) for row in rows if row["excluded"] == "True"] == BUGGY
    assert (rows[0]["params.new"], rows[50]["params.gone"]) == ("", "")
    whole = json.loads(hpt("export", "--format", "json"))
    assert (whole["best"], whole["pareto"], whole["points"][0]["value"]) == (BEST, [BEST], None)
    cmle = json.loads(hpt("export", "--format", "cmle"))["trainingOutput"]["trials"]
    assert cmle[0]["trialId"] == str(BEST + 1)
    assert {(one["state"], "finalMetric" in one) for one in cmle[-4:]} == {("CANCELLED", False)}

    study = Study(stored[1], "s")
    assert list(study.trials_dataframe().query("excluded").number) == BUGGY
    assert set(study.curves_dataframe().query("excluded").trial) == {0, 1, 2}
    assert study.points_dataframe()["rank"][BUGGY].isna().all()
    assert whole["best_in_doubt"] and study.points_dataframe().attrs["best_warnings"]
    theirs = study.to_optuna()
    assert theirs.best_trial.number == BEST
    assert theirs.best_params == {"lr": 0.5, "width": 32, "gone": 0.0}
    assert theirs.best_trial.distributions["gone"].high < 1  # A range, not 35 choices.
    assert {theirs.trials[n].user_attrs["hpt_state"] for n in BUGGY} == {"excluded"}


def test_points_outside_a_narrowed_range_count_for_importances(stored):
    shares = stored[1].importances("s")
    assert shares.keys() == {"lr", "new"} and shares["lr"] > 0.8


def test_page_marks_excluded_trials_and_draws_every_version(stored, page, tmp_path):
    (file := tmp_path / "report.html").write_text(report.report(stored[1], "s"), "utf-8")
    page.goto(file.as_uri())
    wait_until(page, DRAWN)
    expect(page.locator("#summary")).to_contain_text("47 succeeded, 4 excluded")
    expect(page.locator("#failures")).to_be_hidden()
    expect(page.locator("#importances .name").first).to_have_text("lr")
    expect(page.locator("#trials tbody tr").first).to_contain_text("4best, in doubt")
    assert 99 in traces(page, "curves")["excluded"]["y"]
    assert max(traces(page, "best")["points"]["y"]) == 9
    axes = page.locator("#parallel svg > g").all_text_contents()
    assert "0.5" in axes[0] and "not set" in axes[1] and "3264" in axes[2] and "gone" in axes[3]
    assert "99" not in axes[4]
    page.get_by_label("State", exact=True).select_option("excluded")
    expect(page.locator("#trials tbody a")).to_have_text(list(map(str, BUGGY)))
    page.locator("#trials tbody a").first.click()
    expect(page.locator("#reason")).to_contain_text("hpt exclude s 0 --undo")


def test_dashboard_thinks_again_when_a_trial_is_excluded(store, client):
    made = MadeUp(make_study(parameters={"width": [64, 128, 256, 512]}))
    for width, score in {64: 1, 128: 3, 256: 2, 512: 9}.items():
        made.add({"width": width}, [score])
    made.write(store)
    mirror = Mirror("s")
    assert [one["kind"] for one in mirror.insights(client)["advice"]] == ["edge"]
    cursor = mirror.since(client, "")["cursor"]
    changes = Changes(release=True)
    changes.trials[3] = replace(made.changes.trials[3], excluded=True)
    with store.snapshot() as snapshot:
        seen = snapshot.study("s")
    store.commit(store.take_over(seen, this_process(), ""), changes)
    assert mirror.insights(client)["advice"] == []
    assert mirror.since(client, cursor)["ranked"] == [1, 2, 0]


def confirmation(store, client, scores, **origin):
    points, seeds = [{"lr": lr} for lr in (0.001, 0.002, 0.008)], [*range(len(scores[0]))]
    keys = {"repeats": {"seed": seeds}, "confirms": {"study": "search", **origin}}
    made = MadeUp(make_study(parameters={}, points=points, **keys))
    for point, own in zip(points, scores, strict=True):
        for seed in seeds:
            made.add({**point, "seed": seed}, [own[seed]], repeat=seed)
    made.write(store)
    return client.study("s")


def test_doubts_of_a_confirmation_stand_beside_its_best(store, client):
    view = confirmation(store, client, [[1, 2, 1], [7, 9, 8], [9, 8, 8]], used=[0])
    used, tied = view.best_warnings
    assert used.startswith("The search already used seed 0.")
    assert tied == "The best is not shown to beat point 1."


def test_confirmation_of_one_run_each_has_no_range_to_widen(store, client):
    assert "ran once" in confirmation(store, client, [[1], [2], [3]]).best_warnings[0]
    assert Mirror("s").insights(client)["advice"] == []


def test_live_table_forgets_the_curve_of_a_trial_that_runs_again_from_nothing(stored):
    study, trial = stored[1].study("s"), stored[1].trial("s", BEST)
    followed = Followed(study)
    for step, first_attempt in ((1, 1), (2, 1), (3, 2)):
        latest = replace(trial, last_step=step, first_attempt=first_attempt)
        followed.take(Update(study, (latest,), ()))
    assert followed.sketches[BEST].points == [(3, 9)]
