import pytest

from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

SLOW_STEPS = """
quality = hpt.params()["quality"]
try:
    for step in (1, 2, 3):
        note(quality, "step", step)
        time.sleep(0.5)
        hpt.report_metrics({"score": quality, "loss": 1}, step=step)
    note(quality, "saved")
except Exception:
    note("swallowed")
finally:
    time.sleep(0.7)
    hpt.report_metric("tidied", 1, step=1)
    note(quality, "finally")
"""


def points(*qualities):
    return [{"quality": quality} for quality in qualities]


@pytest.mark.parametrize(
    "pruner", ["asha", {"name": "median", "n_startup_trials": 1}, PRUNE_BELOW_ONE], ids=str
)
def test_trial_pruned_at_its_first_report_starts_no_further_step_and_runs_finally(project, pruner):
    project.study(SLOW_STEPS, points=points(5, 0), pruner=pruner)
    output = project.run().output
    assert project.notes()[-3:] == ["5 finally", "0 step 1", "0 finally"]
    trial = project.trials()[1]
    assert (trial.state, trial.last_step, trial.value, trial.reason.code) == (
        "pruned",
        1,
        0,
        "pruned",
    )
    assert trial.metrics == {"score": 0, "loss": 1, "tidied": 1}
    assert project.log(1) == ""
    assert "saved 2 of 6 steps (33%)" in output


def test_six_trials_pruned_side_by_side_waste_no_step(project):
    project.study(SLOW_STEPS, points=points(*range(-6, 0)), pruner=PRUNE_BELOW_ONE, parallel=6)
    assert "No trial succeeded" in project.run().output
    assert (
        sorted(note.split(" ", 1)[1] for note in project.notes())
        == ["finally"] * 6 + ["step 1"] * 6
    )


@pytest.mark.parametrize("stated", [{"max_step": 3}, {}], ids=["stated", "from the first success"])
def test_script_that_reaches_max_step_saves_its_model(project, stated):
    project.study(
        """
        quality = hpt.params()["quality"]
        for step in (1, 2, 3):
            time.sleep(0.3)
            hpt.report_metric("score", quality if step == 3 else 5, step)
        note(quality, "saved")
        """,
        points=points(0) if stated else points(5, 0),
        pruner={**PRUNE_BELOW_ONE, **stated},
    )
    project.run()
    assert (project.states()[-1], project.notes()[-1]) == ("succeeded", "0 saved")


def test_script_that_outran_its_verdict_to_max_step_still_saves_but_counts_as_pruned(project):
    project.study(
        """
        hpt.report_metric("score", 5, 1)
        hpt.report_metric("score", 0, 2)  # Too soon after the first to wait.
        time.sleep(0.3)
        hpt.report_metric("score", 9, 3)
        time.sleep(3)  # Saving outlasts stop_grace.
        note("saved")
        """,
        pruner={**PRUNE_BELOW_ONE, "max_step": 3},
        stop_grace="1.5s",
    )
    project.run()
    (trial,) = project.trials()
    assert project.notes() == ["saved"]
    assert (trial.state, trial.value, trial.last_step, trial.steps_run) == ("pruned", 0, 2, 3)
    assert [m.value for m in project.metrics()] == [5, 0, 9]


def test_nothing_is_pruned_unless_the_study_asks(project):
    script = "[hpt.report_metric('score', hpt.params()['quality']) for _ in range(9)]"
    project.study(script, points=points(*range(7, 0, -1)), parallel=2)
    project.run()
    assert project.states() == ["succeeded"] * 7


def test_script_that_swallows_the_verdict_is_ended_after_its_grace(project):
    project.study(
        """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: note("sigterm"))
        try:
            time.sleep(0.3)
            hpt.report_metric("score", 0)
        except hpt.TrialPruned:
            note("told")
        hold()
        """,
        pruner=PRUNE_BELOW_ONE,
        stop_grace="1s",
    )
    project.run()
    assert (project.states(), project.notes()) == (["pruned"], ["told", "sigterm"])
    project.assert_nothing_left()


@pytest.mark.parametrize("worker", ["threading.Thread", "multiprocessing.Process"])
def test_report_from_a_worker_does_not_raise_and_its_job_gets_no_grace(project, worker):
    project.study(
        f"""
        import multiprocessing, threading
        def work():
            time.sleep(0.3)
            hpt.report_metric("score", 0)
            note("returned")
        worker = {worker}(target=work)
        worker.start()
        worker.join()
        hold()
        """,
        pruner=PRUNE_BELOW_ONE,
        stop_grace="1h",
    )
    project.run()
    assert (project.states(), project.notes()) == (["pruned"], ["returned"])


def test_same_seed_gives_the_same_study(project):
    project.study(
        "[hpt.report_metric('score', hpt.params()['x'] * step) for step in range(1, 10)]",
        parameters={"x": {"min": 0.0, "max": 1.0}},
        sampler={"name": "tpe", "n_startup_trials": 3},
        pruner="asha",
        trials=8,
        seed=3,
    )
    project.run()
    project.run("--name", "again", "--trials", 5)
    project.run("--name", "again")
    first, second = (
        [(t.params, t.state, t.value, t.last_step) for t in project.trials(name)]
        for name in ("s", "again")
    )
    assert first == second
    assert {"pruned", "succeeded"} == set(project.states())


def test_pruned_trial_that_hangs_after_its_last_step_still_meets_its_timeout(project):
    script = """
        try:
            hpt.report_metric("score", 0, 1)
        except hpt.TrialPruned:
            pass
        hpt.report_metric("score", 0, 2)
        hold()
    """
    project.study(script, pruner={**PRUNE_BELOW_ONE, "max_step": 2}, trial_timeout=3)
    project.run()
    assert project.states() == ["pruned"]


def behind_three(leaders, last):
    """`auto` does not prune the worse of only two trials."""
    return [{"x": x, "copy": copy} for copy, x in enumerate([leaders] * 3 + [last])]


def start_together(project):
    """No trial reports until all four have their bars, which depend on the reports so far."""
    run = project.start()
    wait_for(lambda: len(project.trials()) == 4)
    project.release("together")
    return run


def test_spared_trial_that_had_outrun_its_verdict_scores_its_last_step(project):
    script = """
        hold("together")
        x, saved = hpt.params()["x"], hpt.trial().checkpoint_dir / "done"
        if x == 0:
            hold("rival")
        for step in () if saved.exists() else (1, 2):
            try:
                hpt.report_metric("score", x + step, step)
            except hpt.TrialPruned:
                pass
        saved.touch()
        if x == 10:
            hold()
            sys.exit(1)
    """
    pruner = {"name": "auto", "min_step": 1, "max_step": 2}
    project.study(
        script, points=behind_three(10, 0), pruner=pruner, parallel=4, max_failed_trials=9
    )
    run = start_together(project)
    wait_for(lambda: [trial.last_step for trial in project.trials()] == [2, 2, 2, None])
    project.release("rival")
    wait_for(lambda: project.states() == ["running"] * 3 + ["pruned"])
    project.release()
    assert run.wait() == 0
    ends = [(t.state, t.value) for t in project.trials()]
    assert ends == [("failed", None)] * 3 + [("succeeded", 2)]


@pytest.mark.parametrize(("last_report", "steps"), [("other=1", 8), ("score=9 step=9", 9)])
def test_pruned_trial_that_goes_on_keeps_the_steps_trained_past_its_verdict(
    project, last_report, steps
):
    script = f"""
        hold("together")
        if hpt.params()["x"] == 0:
            hpt.report_metric("score", 99, 1)
            hold()
            sys.exit(1)
        if hpt.trial().attempt == 1:
            hold("second")
            os.write(1, "".join("#hpt1 score=%d step=%d\\n" % (n, n) for n in range(1, 9)).encode())
        else:
            print("#hpt1 {last_report}")
    """
    pruner = {"name": "auto", "min_step": 1, "max_step": 9}
    project.study(script, points=behind_three(0, 1), pruner=pruner, parallel=4, max_failed_trials=9)
    run = start_together(project)
    wait_for(lambda: len(project.metrics()) == 3)
    project.release("second")
    wait_for(lambda: project.states()[3] == "pruned")
    project.release()
    assert run.wait() == 0
    ends = [(t.state, t.value) for t in project.trials()]
    assert ends == [("failed", None)] * 3 + [("succeeded", steps)]
    assert [one.step for one in project.client.curves("s", 3, "score")] == [*range(1, steps + 1)]


def test_end_of_a_study_warns_that_its_winner_started_slowly(project):
    script = """
    quality = hpt.params()["quality"]
    for step in range(1, 10):
        hpt.report_metric("score", quality if quality else 10 * (step - 1), step=step)
    """
    pruner = {"name": "asha", "max_step": 9}
    project.study(script, points=points(0, 5, 4, 3, 2, 1), pruner=pruner, parallel=1)
    said = (
        "There the winner ranked 6 of 6, a slow start.\nOnly 1 trial was fully trained",
        "Warning: asha may be dropping winners: the winner started slowly. In the next study, "
        "use `pruner: auto`, or set `pruner.min_step: 3`.",
    )
    for output in (project.run().output, project.hpt("show").output):
        assert all(words in output for words in said), output
    risk = project.json("show")["pruning_risk"]
    assert (risk["step"], risk["winner_rank"], risk["agreement"]) == (1, 6, None)
