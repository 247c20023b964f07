"""Excluded trials, and trials that run again from nothing. `engine` has a stand-in back end."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from hpt_orchestrator.cli.app import app
from hpt_orchestrator.model.errors import ConflictError, NotFoundError
from tests.support.stand_in_engine import resuming

RANGE = {"x": {"min": 0.0, "max": 1.0}}
GRID = {"x": [1, 2, 3]}
sound = resuming(9, lambda params, step: params["x"] * step)
buggy = resuming(9, lambda params, step: 1000 + step - params["x"])


def silent_at_1(params, folder):
    yield from () if params["x"] == 1 else sound(params, folder)


def test_excluded_trial_keeps_its_results_and_undo_makes_it_best_again(engine):
    run = engine(parameters=GRID).run(sound)
    before = run.trials
    assert run.exclude([2]) == [2] and run.exclude([2]) == []
    assert run.study.best.number == 1
    assert (run.trials[2].state, run.trials[2].value, run.kept()) == ("succeeded", 27, [0, 1, 2])
    assert run.exclude([2], undo=True) == [2]
    assert run.trials == before and run.study.best.number == 2
    with pytest.raises(NotFoundError, match="no trial 3"):
        run.exclude([0, 3])


@pytest.mark.parametrize("pruner", ["median", "asha", "hyperband", "auto"])
def test_excluded_trials_prune_nobody(engine, pruner):
    keys = {"parameters": RANGE, "pruner": {"name": pruner, "max_step": 9}, "sampler": "random"}
    run = engine(**keys, trials=20, seed=1).run(buggy)
    run.exclude(range(20))
    run.run_again(trials=21).run(sound)
    assert run.trials[20].state == "succeeded" and run.study.best.number == 20


def test_excluded_failures_neither_end_the_study_nor_run_again(engine):
    def silent(params, folder):
        yield from ()

    run = engine(parameters=RANGE, trials=4, max_failed_trials=2).run(silent)
    assert run.study.state == "failed"
    run.exclude([0, 1])
    run.run_again(command="python mended.py").run(sound)
    assert [trial.state for trial in run.trials] == ["failed"] * 2 + ["succeeded"] * 2


def test_excluding_a_running_trial_stops_it_and_undo_lets_it_go_on(engine):
    run = engine(parameters=GRID).run(sound, turns=3)
    run.exclude([0])
    run.run(sound, turns=3)
    assert (run.trials[0].state, run.trials[0].reason.code) == ("stopped", "excluded")
    run.exclude([0], undo=True)
    assert [trial.value for trial in run.run(sound).trials] == [9, 18, 27]


def test_point_with_an_excluded_repeat_ranks_behind_whole_ones(engine):
    run = engine(parameters=GRID, repeats={"seed": [0, 1]}).run(sound)
    run.exclude([5])
    assert run.study.best.params["x"] == 2
    run.run_again(again=[5]).run(sound)
    assert run.study.best.params["x"] == 3


def test_keep_does_not_remove_an_excluded_trials_checkpoint(engine):
    run = engine(parameters=RANGE, trials=1, checkpoints={"keep": 1}).run(buggy)
    run.exclude([0])
    run.run_again(trials=4).run(sound)
    assert run.kept() == [0, run.study.best.number]


@pytest.mark.parametrize("checkpoints", [{}, {"dir": "saved"}])
def test_trial_runs_again_from_nothing_and_its_former_results_are_kept(engine, checkpoints):
    run = engine(parameters=GRID, checkpoints=checkpoints).run(buggy)
    former = Path(run.trials[0].checkpoint_dir)
    run.exclude([0, 1, 2])
    run.run_again(again=[0])
    assert (run.trials[0].values, [*run.client.curves("s", 0)]) == ((), [])
    run.run(resuming(3, lambda params, step: step))
    trial = run.trials[0]
    assert (trial.value, trial.excluded, len(trial.attempts)) == (3, False, 2)
    assert [report.value for report in run.client.curves("s", 0)] == [1, 2, 3]
    assert len([*run.client.metrics("s", 0)]) == 12
    assert (former / "step").read_text() == "9" and run.study.best.number == 0


def test_trial_runs_again_though_another_has_reached_the_target(engine):
    objective = {"metric": "score", "goal": "maximize", "target": 18}
    run = engine(parameters=GRID, objective=objective).run(sound)
    run.run_again(again=[0]).run(sound)
    assert [(t.state, t.first_attempt) for t in run.trials[:2]] == [
        ("succeeded", 2),
        ("succeeded", 1),
    ]
    assert run.study.reason.code == "target_reached"


def test_failed_trial_is_retried_though_another_has_reached_the_target(engine):
    objective = {"metric": "score", "goal": "maximize", "target": 18}
    run = engine(parameters=GRID, objective=objective, parallel=1).run(silent_at_1)
    assert [trial.state for trial in run.trials] == ["failed", "succeeded"]
    run.run_again(retry=True).run(sound)
    assert [trial.state for trial in run.trials] == ["succeeded", "succeeded"]
    assert run.study.reason.code == "target_reached"


@pytest.mark.parametrize(
    "keys",
    [
        {"repeats": {"seed": [0, 1]}, "pruner": {"name": "median", "max_step": 9}},
        {"pruner": {"name": "auto", "max_step": 9, "pause": True}},
    ],
    ids=["its repeats", "after a pause"],
)
def test_point_retried_after_the_target_is_trained_in_full_and_wins(engine, keys):
    def silent_at_30(params, folder):
        yield from () if params["x"] == 30 else sound(params, folder)

    objective = {"metric": "score", "goal": "maximize", "target": 18}
    space = {"parameters": {"x": [30, 2, 3, 4, 5, 6]}, "sampler": "grid", "parallel": 1, "seed": 1}
    run = engine(**space, **keys, objective=objective).run(silent_at_30)
    assert run.run_again(retry=True).run(sound).study.best_values == (270,)


def test_spent_budget_leaves_a_failure_as_it_is_when_the_command_changes(engine):
    keys = {"resources": {"gpus": 1}, "budget": {"gpu_hours": 15 / 3600}, "parallel": 1}
    run = engine(parameters={"x": [1, 2, 3, 4]}, **keys).run(silent_at_1)
    run.run_again(command="true mended {{args}}").run(sound)
    assert run.trials[0].reason.code == "metric_missing"


def test_failure_is_not_given_up_for_a_retry_that_the_budget_forbids(project):
    keys = {"resources": {"gpus": 1}, "local": {"devices": [0]}, "parameters": GRID}
    project.study("sys.exit(1)", **keys, max_failed_trials=1)
    project.run(expect=1)
    project.study(**keys, budget={"gpu_hours": 1e-9})
    assert "budget.gpu_hours" in project.hpt("retry", "s", expect=2).stderr
    assert project.states() == ["failed"]
    # This pruner may overspend until it has a result.
    project.study(
        "hpt.report_metric('score', 1)", **keys, budget={"gpu_hours": 1e-9}, pruner="auto"
    )
    project.hpt("retry", "s")
    assert project.states()[0] == "succeeded"


def test_trial_that_has_a_job_is_not_run_again(engine):
    run = engine(parameters=GRID).run(sound, turns=2)
    with pytest.raises(ConflictError, match="hpt stop s 0"):
        run.run_again(again=[0])


@pytest.mark.parametrize("change", ["other code", "another command"])
def test_best_is_in_doubt_until_the_outdated_trials_are_excluded(engine, change):
    run = engine(parameters=RANGE, trials=2, command="python train.py {{args}}")
    (run.folder / "train.py").write_text("bug")
    run.run(buggy)
    assert run.exclude(outdated=True) == [] and run.study.best_warnings == ()
    if change == "other code":
        (run.folder / "train.py").write_text("fix")
    else:
        run.keys["command"] += " --fixed"
    run.run_again(trials=4).run(sound)
    assert f"ran under {change} than the latest trial, 3." in run.study.best_warnings[0]
    assert run.exclude(outdated=True) == [0, 1]
    assert run.study.best_warnings == () and run.warnings == []
    run.exclude([0], undo=True)
    assert f"ran under {change}" in run.study.best_warnings[0] and run.warnings


def test_trial_that_resumed_a_checkpoint_of_other_code_is_outdated(engine):
    run = engine(parameters={"x": [1, 2]}, command="python train.py {{args}}")
    (run.folder / "train.py").write_text("bug")
    run.run(buggy, turns=3)
    run.requests.stop_study = True
    run.run(buggy)
    (run.folder / "train.py").write_text("fix")
    run.run_again().run(sound)
    assert run.exclude(outdated=True) == [0]


@pytest.mark.parametrize("change", [{}, {"command": "python train.py {{args}} --fixed"}])
def test_doubt_stays_when_the_only_trial_of_the_new_kind_runs_again(engine, change):
    run = engine(parameters=RANGE, trials=2, command="python train.py {{args}}")
    (run.folder / "train.py").write_text("bug")
    run.run(sound)
    if not change:
        (run.folder / "train.py").write_text("fix")
    run.run_again(trials=3, **change).run(buggy)
    doubts = run.study.best_warnings
    assert doubts and run.run_again(again=[2]).run(buggy).study.best_warnings == doubts


def test_trial_goes_on_if_it_is_counted_again_before_its_job_has_stopped(engine):
    run = engine(parameters=GRID).run(sound, turns=3)
    run.exclude([0])
    run.exclude([0], undo=True)
    assert [trial.value for trial in run.run(sound).trials] == [9, 18, 27]


def test_score_is_not_given_up_for_a_run_that_the_budget_forbids(engine):
    run = engine(parameters=GRID, resources={"gpus": 1}, budget={"gpu_hours": 25 / 3600}).run(sound)
    with pytest.raises(ConflictError, match=r"budget\.gpu_hours"):
        run.run_again(again=[0])
    assert run.run_again(again=[0], budget={"gpu_hours": 1}).run(sound).trials[0].value == 9


def test_trial_without_its_checkpoint_starts_from_nothing_when_all_winners_are_excluded(engine):
    pruner = {"name": "asha", "pause": True, "max_step": 9}
    keys = {"parameters": RANGE, "sampler": "random", "seed": 0, "checkpoints": {"keep": 1}}
    run = engine(**keys, trials=4, pruner=pruner).run(sound)
    run.exclude([trial.number for trial in run.trials if trial.state == "succeeded"])
    assert run.run_again().run(sound).study.best.last_step == 9 and run.warnings == []


def test_doubt_about_shorter_trials_goes_with_them(engine):
    run = engine(parameters=RANGE, trials=1, pruner={"name": "median", "max_step": 9}).run(sound)
    run.run_again(trials=2, pruner={"name": "median", "max_step": 12})
    assert run.run(resuming(12, lambda params, step: step)).study.best_warnings
    run.exclude([0])
    assert run.study.best_warnings == ()
    run.exclude([0], undo=True)
    assert any("max_step rose" in doubt for doubt in run.study.best_warnings)


def test_pruned_trials_get_another_chance_only_if_a_strong_trial_is_excluded(engine, monkeypatch):
    pruner = {"name": "threshold", "lower": 1}
    run = engine(parameters={"x": [1, 2, 3, 4, 0]}, pruner=pruner).run(sound)
    monkeypatch.chdir(run.folder)
    weak, strong = (CliRunner().invoke(app, ["exclude", "s", n]).stdout for n in "03")
    assert "Excluded trial 0." in weak and "another chance" not in weak
    assert "For another chance: hpt retry s 4" in strong
