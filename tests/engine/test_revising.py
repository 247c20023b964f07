"""Revisions, on the engine with a stand-in back end."""

import pytest

from hpt_orchestrator.model.errors import ConflictError, OtherStudyError
from tests.support.stand_in_engine import resuming
from tests.support.studies import make_study

PAUSE = {"name": "auto", "pause": True, "max_step": 9}


def once(params, folder):
    yield 1, params["x"]


def flat(params, folder):
    yield 1, 1


def xs(run):
    return [trial.params["x"] for trial in run.trials]


def said(run):
    return [event.message for event in next(run.client.watch("s")).events]


def test_changed_space_is_refused_with_the_flag_as_the_first_way_on(engine):
    run = engine(parameters={"x": [1, 2]}).run(once)
    with pytest.raises(OtherStudyError, match=r"do one of these:\n  pass --revise"):
        run.run_again(parameters={"x": [1, 2, 3]})


@pytest.mark.parametrize(
    "change",
    [{"objective": {"metric": "score", "goal": "minimize"}}, {"repeats": {"seed": [0, 1]}}],
)
def test_no_revision_makes_stored_scores_mean_something_else(engine, change):
    run = engine(parameters={"x": [1, 2]}).run(once)
    with pytest.raises(OtherStudyError, match="--warm-start s") as refusal:
        run.revise(**change)
    assert "pass --revise" not in str(refusal.value) and run.client.versions("s") == []


@pytest.mark.parametrize(
    ("parameters", "added"),
    [
        ({"x": [1, 2, 3, 4], "y": 0}, [(3, 0), (4, 0)]),
        ({"x": [2, 3], "y": 0}, [(3, 0)]),
        ({"x": 2, "y": 0}, []),
        ({"x": [1, 2], "y": [0, 1]}, [(1, 1), (2, 1)]),
        ({"x": [1, 2], "y": 0, "z": 5}, [(1, 0), (2, 0)]),
    ],
)
def test_revised_grid_keeps_its_trials_and_runs_only_what_is_new(engine, parameters, added):
    run = engine(parameters={"x": [1, 2], "y": 0}).run(once)
    before = run.trials
    run.revise(parameters=parameters).run(once)
    assert run.trials[:2] == before and run.study.state == "succeeded"
    assert [(t.params["x"], t.params["y"]) for t in run.trials[2:]] == added
    assert run.study.planned_trials == len(run.trials)
    assert len(run.run_again().run(once).trials) == 2 + len(added)


def test_store_keeps_each_version_and_says_what_changed(engine):
    run = engine(parameters={"x": {"min": 0.0, "max": 1.0}}, trials=2).run(once)
    run.revise(parameters={"x": {"min": 0.0, "max": 2.0}}, trials=3).run(once)
    run.revise().run(once).revise(parallel=2)
    first, second, third = run.client.versions("s")
    assert '"max": 1.0' in first.long_form and '"max": 2.0' in second.long_form
    assert (second.first_trial, third.first_trial, run.study.version) == (2, 3, 3)
    assert second.changes == (
        "x: was float from 0.0 to 1.0; now float from 0.0 to 2.0",
        "trials: was 2; now 3",
    )
    assert any(second.changes[0] in line for line in said(run))


@pytest.mark.parametrize(
    "ending",
    [
        {"trials": 3},
        {"trials": 30, "objective": {"metric": "score", "goal": "maximize", "target": 0}},
        {"trials": 30, "budget": {"patience": 1}},
        {"trials": 3, "repeats": {"seed": [0, 1]}, "pruner": {"name": "threshold", "lower": -1}},
    ],
)
def test_listed_point_runs_outside_the_range_after_any_ending(engine, ending):
    run = engine(parameters={"x": {"min": 0.0, "max": 1.0}}, **ending).run(flat)
    before = len(run.trials)
    run.revise(points=[{"x": 7}, {"x": 8}]).run(flat)
    each = run.study.repeats
    assert sorted(xs(run)[before:]) == [7.0] * each + [8.0] * each
    assert {t.state for t in run.trials[before:]} == {"succeeded"}


def test_listed_point_goes_before_paused_trials(engine):
    script = resuming(9, lambda params, step: params["x"] * step)
    run = engine(parameters={"x": {"min": 0.0, "max": 1.0}}, trials=12, pruner=PAUSE, seed=0)
    run.run(script)
    launched = len(run.backend.jobs)
    run.revise(points=[{"x": 2}], trials=20).run(script)
    assert [*run.backend.jobs.values()][launched].job.values.params == {"x": 2.0}


def test_paused_checkpoint_is_not_resumed_once_its_point_lacks_a_parameter(engine):
    script = resuming(9, lambda params, step: params["x"] * step)
    run = engine(parameters={"x": {"min": 0.0, "max": 1.0}}, trials=30, pruner=PAUSE, seed=0)
    run.run(script, turns=25)
    assert "paused" in {trial.state for trial in run.trials}
    launched = len(run.backend.jobs)
    run.revise(parameters={"x": {"min": 0.0, "max": 1.0}, "y": [0, 1]}).run(script)
    later = [one.job.values.params for one in run.backend.jobs.values()][launched:]
    assert later and all("y" in params for params in later)
    assert run.study.state == "succeeded" and len(run.trials) == 30


def test_best_with_another_value_of_a_constant_says_so(engine):
    run = engine(parameters={"x": [1, 2], "epochs": 10}).run(once)
    run.revise(parameters={"x": [0, 1], "epochs": 20}).run(once)
    assert run.study.best_warnings == (
        "The best ran with epochs=10, but the study now holds epochs at 20.",
    )


def test_patience_starts_anew_with_a_changed_space(engine):
    run = engine(parameters={"x": {"min": 0.0, "max": 1.0}}, trials=30, budget={"patience": 2})
    assert len(run.run(flat).trials) == 3
    run.revise(parameters={"x": {"min": 0.0, "max": 9.0}}).run(flat)
    assert (len(run.trials), run.study.reason.code) == (5, "no_progress")


def test_seeds_are_not_added_where_earlier_points_could_never_run_them(engine):
    run = engine(parameters={"x": [1, 2]}, repeats={"seed": [0, 1]}).run(once)
    with pytest.raises(ConflictError, match=r"trials 0 to 3 .* no value for y"):
        run.revise(parameters={"x": [0, 1], "y": 1}, repeats={"seed": [0, 1, 2]})
    run.exclude(range(4))
    assert run.revise().run(once).study.best.params["x"] == 1


def test_trial_is_not_launched_without_a_value_that_it_is_shown_with(engine):
    run = engine(parameters={"x": [1], "y": [1, 2]}, command="train {{x}} {{y}}").run(once)
    run.revise(parameters={"x": [1]}, command="train {{x}}")
    with pytest.raises(ConflictError, match="no longer passes on its value of y"):
        run.run_again(again=[0])
    assert run.run_again(again=[0], command="train {{args}}").run(once).trials[0].value == 1


def test_best_that_a_new_rule_forbids_says_so(engine):
    run = engine(parameters={"x": [1, 2]}).run(once).revise(require=["x < 2"])
    assert run.study.best_warnings == ("The best does not meet the study's present `require`.",)


ON_KUBERNETES = {"backend": "kubernetes", "kubernetes": {"image": "i", "kind": "Job"}}


@pytest.mark.parametrize(
    ("keys", "change"),
    [
        ({}, {"collect": "pairs"}),
        (ON_KUBERNETES, {"kubernetes": {"image": "i", "kind": "PyTorchJob"}}),
    ],
)
def test_how_jobs_are_found_and_read_does_not_change_under_them(engine, keys, change):
    run = engine(parameters={"x": [1, 2]}, **keys)
    while not run.backend.running():
        run.control.step()
    changed = make_study(run.folder, **run.keys | change)
    with pytest.raises(ConflictError, match="hpt stop s"):
        run.restart(changed, revise=True, is_running=True)
