from dataclasses import replace

import pytest

from hpt_orchestrator.engine.failures import too_many_failures
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Summary, Trial, TrialState
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.support.studies import make_study, propose


def test_crash_shows_exit_code_exception_and_log_and_the_study_goes_on(project):
    project.study(
        """
        if hpt.params()["x"] == 2:
            hpt.report_metric("score", 99)
            print("about to fail")
            raise ValueError("bad [bold]shape")
        hpt.report_metric("score", 1)
        """,
        parameters={"x": [1, 2, 3]},
    )
    output = project.run().output
    message = "It exited with code 1: ValueError: bad [bold]shape"
    assert f"Trial 1 failed (exit_code): {message}" in output
    failed = project.json("trials", "s")[1]
    assert (failed["reason"], failed["value"]) == ({"code": "exit_code", "message": message}, None)
    assert "| about to fail" in project.hpt("show", "s", 1).output
    assert project.json("best", "s")["number"] == 0


def test_missing_objective_names_what_was_reported_and_is_warned_of_early(project):
    project.study(
        """
        hpt.params()
        for _ in range(2):
            hpt.report_metrics({"val_accuracy": 1, "loss": 1})
        hold()
        """,
        objective={"metric": "val_acc", "goal": "maximize"},
        parameters={"x": list(range(10))},
    )
    run = project.start()
    run.wait_for_output("Warning: Trial 0 .*Did you mean objective.metric: val_accuracy")
    assert project.states() == ["running"]
    project.release()
    assert run.wait() == 1
    assert [trial.params["x"] for trial in project.trials()] == [0, 1, 2, 9]
    assert project.states() == ["failed"] * 4
    reason = project.trials()[0].reason
    assert (reason.code, reason.message) == (
        "metric_missing",
        'It never reported "val_acc". It reported "val_accuracy" (2 times) and "loss" (2 times). '
        "Did you mean objective.metric: val_accuracy?",
    )


def test_parameter_that_reaches_no_script_is_warned_of_while_the_first_trial_runs(project):
    project.study(
        """
        hpt.params(by_call=0, learning_rat=0)
        hpt.report_metric("score", 1)
        hold()
        """,
        parameters={name: [1, 2] for name in ("by_flag", "by_env", "by_call", "learning_rate")}
        | {"constant": 1},
        command="python train.py {{by_flag}}",
        env={"A": "{{by_env}}"},
        trials=2,
    )
    run = project.start()
    run.wait_for_output("parameter learning_rate is varied.*asks for learning_rat")
    project.release()
    assert run.wait() == 0
    assert run.output.count("Warning") == 1


def test_retries_rerun_a_crashed_trial_with_its_checkpoint_folder(project):
    project.study(
        """
        trial = hpt.trial()
        note(trial.attempt, os.listdir(trial.checkpoint_dir))
        (trial.checkpoint_dir / "model").touch()
        sys.exit(1)
        """,
        retries=1,
    )
    project.run(expect=1)
    assert project.notes() == ["1 []", "2 ['model']"]


def test_failure_limit_stops_what_still_runs(project):
    project.study(
        "hold() if hpt.params()['x'] == 0 else sys.exit(1)",
        parameters={"x": list(range(9))},
        parallel=2,
        max_failed_trials=2,
    )
    assert "max_failed_trials is 2" in project.run(expect=1).output
    assert project.states() == ["stopped", "failed", "failed"]
    project.assert_nothing_left()


@pytest.mark.parametrize(
    ("history", "planned", "limit", "fails"),
    [
        ("ff", 40, None, False),
        ("fff", 40, None, True),
        ("fffs", 40, None, False),
        ("rfff", 40, None, False),
        ("sff", 4, None, False),
        ("sfff", 4, None, True),
        ("s" + "f" * 9, 40, None, False),
        ("s" + "f" * 10, 40, None, True),
        ("ff", 2, None, True),
        ("ffff", 40, 5, False),
        ("fffff", 40, 5, True),
        ("sf", 40, 0, True),
    ],
)
def test_when_a_study_has_too_many_failures(history, planned, limit, fails):
    study = make_study(parameters={"x": list(range(planned))}, max_failed_trials=limit)
    states = {"f": TrialState.FAILED, "s": TrialState.SUCCEEDED, "r": TrialState.RUNNING}
    trials = [Trial(n, n, {}, state=states[letter]) for n, letter in enumerate(history)]
    assert (too_many_failures(study, trials, 0) is not None) == fails


@pytest.mark.parametrize(
    ("history", "fails"),
    [("fff", False), ("ffffff", False), ("fffffff", True), ("sfssfssf", True)],
)
def test_repeats_of_a_bad_point_or_two_do_not_fail_a_study(history, fails):
    study = make_study(parameters={"x": [0, 1, 2, 3]}, repeats={"seed": [0, 1, 2]})
    states = {"f": TrialState.FAILED, "s": TrialState.SUCCEEDED}
    trials = [
        Trial(n, n // 3, {}, state=states[one], repeat=n % 3) for n, one in enumerate(history)
    ]
    assert (too_many_failures(study, trials, 0) is not None) == fails


def run_to_the_limit(study, crashes, seed=0):
    """Return how many trials ran, and why the study failed if it did."""
    search, trials = build_scheduler(study, seed, {}), []
    while len(trials) < study.planned_points:
        number, params = len(trials), propose(search).params
        trial = Trial(number, number, params, "", TrialState.SUCCEEDED, None, Summary(1.0))
        if crashes(number, params):
            trial = replace(trial, state=TrialState.FAILED, reason=Reason(Cause.EXIT_CODE, ""))
        trials.append(trial)
        search.on_end(trial)
        if reason := too_many_failures(study, trials, 0):
            return len(trials), reason.message
    return len(trials), None


@pytest.mark.parametrize("choices", ["ea", "eab", "abecd"])
@pytest.mark.parametrize(("sampler", "seeds"), [("random", 20), ("grid", 1)])
def test_one_bad_choice_does_not_fail_a_study_but_a_broken_script_soon_does(
    choices, sampler, seeds
):
    parameters = {"opt": list(choices), "x": list(range(12))}
    study = make_study(parameters=parameters, sampler=sampler, trials=20)
    for seed in range(seeds):
        assert run_to_the_limit(study, lambda _, p: p["opt"] == "e", seed) == (20, None)
        ran, why = run_to_the_limit(study, lambda *_: True, seed)
        assert ran <= max(5, len(choices) + 2) and why.startswith(
            f"Its first {ran} trials all failed. Mend"
        )


LR = {"min": 1e-5, "max": 1.0, "log": True}


@pytest.mark.parametrize(
    ("values", "crashes"),
    [
        (LR, lambda value: value > 1e-3),
        (LR, lambda value: value < 0.03),
        ([16, 32, 64, 128, 256, 512], lambda value: value > 32),
        (list("abcde"), lambda value: value != "d"),
    ],
)
def test_study_goes_on_though_most_values_crash_and_a_broken_script_soon_fails(values, crashes):
    study = make_study(parameters={"v": values, "x": {"min": 0.0, "max": 1.0}}, trials=20)
    for seed in range(8):
        assert run_to_the_limit(study, lambda _, p: crashes(p["v"]), seed) == (20, None)
        assert run_to_the_limit(study, lambda *_: True, seed)[0] <= 7


@pytest.mark.parametrize(
    ("crashed", "fails"),
    [
        ([0.3, 0.9, 0.6, 0.4, 0.8], False),
        ([0.3, 0.9, 0.1, 0.4, 0.8], True),
        ([0.3, 0.9, 0.6, 0.4, 0.8] * 2, True),
    ],
)
def test_crashes_on_one_side_of_the_survivors_are_borne_until_ten_in_a_row(crashed, fails):
    study = make_study(parameters={"x": {"min": 0.0, "max": 1.0}}, trials=20)
    trials = [Trial(0, 0, {"x": 0.2}, state=TrialState.SUCCEEDED)]
    for n, x in enumerate(crashed, 1):
        trials.append(Trial(n, n, {"x": x}, "", TrialState.FAILED, Reason(Cause.EXIT_CODE, "")))
    assert (too_many_failures(study, trials, 0) is not None) == fails


def test_script_that_breaks_midway_fails_its_study_though_a_bad_choice_is_excused():
    parameters = {"opt": list("abe"), "x": {"min": 0.0, "max": 1.0}}
    study = make_study(parameters=parameters, sampler="random", trials=60)
    ran, why = run_to_the_limit(study, lambda number, p: p["opt"] == "e" or number >= 24)
    assert 39 <= ran < 55 and "max_failed_trials is not set" in why


def test_stated_limit_counts_every_failure_and_names_what_they_share():
    study = make_study(parameters={"x": [1, 2, 3, 4], "opt": list("abe")}, max_failed_trials=3)
    ran, why = run_to_the_limit(study, lambda _, params: params["opt"] == "e")
    assert ran == 9
    assert "All 3 failed trials have opt=e, and no trial with that has succeeded." in why
