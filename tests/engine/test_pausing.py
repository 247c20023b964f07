import signal

import pytest

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.engine.attempts.outcomes import trial_outcome
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import (
    Attempt,
    Code,
    Launch,
    Placement,
    Stop,
    Summary,
    Trial,
    TrialState,
)
from tests.support.studies import make_study
from tests.support.waiting import wait_for

PAUSE = {"name": "asha", "reduction_factor": 2, "pause": True, "min_step": 2, "max_step": 4}
# Trial 1 is paused behind trial 0. Two worse ones then put it in the better half.
KEYS = {"parameters": {"x": [4, 3, 2, 1]}, "pruner": PAUSE}
SCRIPT = """
    x, saved = hpt.params()["x"], hpt.trial().checkpoint_dir / "step"
    if x == 1 and {held}:
        hold()
    try:
        for step in range(int(saved.read_text()) + 1 if {loads} and saved.exists() else 1, 5):
            time.sleep(0.3 if step == 2 else 0)
            note(x, step)
            if {saves_first}:
                saved.write_text(str(step))
            hpt.report_metric("score", x, {step})
            saved.write_text(str(step))
    except hpt.TrialPaused:
        note(x, "paused")
        raise
"""


def script(held=False, loads=True, saves_first=True, step="step"):
    return SCRIPT.format(held=held, loads=loads, saves_first=saves_first, step=step)


def test_paused_trial_is_continued_without_repeating_a_step_through_a_restart(project):
    project.study(script(held=True), checkpoints={"keep": 1}, **KEYS)
    first = project.start()
    wait_for(lambda: project.states() == ["succeeded", "paused", "paused", "running"])
    paused = project.json("trials")[1]
    assert (paused["state"], paused["reason"]["code"]) == ("paused", "paused")
    follower = project.start("logs", "s", "-f")
    follower.wait_for_output("==> trial 3 <==")  # It does not wait at the paused ones.
    assert first.signal(signal.SIGINT) == 130
    follower.wait()
    assert project.states() == ["succeeded", "paused", "paused", "pending"]

    project.release()
    assert "Warning" not in project.run().output
    assert project.states() == ["succeeded", "succeeded", "pruned", "pruned"]
    assert [n for n in project.notes() if n[0] == "3"] == ["3 1", "3 2", "3 paused", "3 3", "3 4"]
    assert [(m.attempt, m.step) for m in project.metrics() if m.trial == 1] == [
        *((1, step) for step in (1, 2)),
        *((2, step) for step in (3, 4)),
    ]
    assert [path.parts[-3] for path in project.folder.rglob("step")] == ["trial-0"]


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ({"saves_first": False}, "trained step 2 again. It saves after it reports"),
        ({"loads": False}, "trained step 1 again. It ignores its checkpoint"),
        ({"step": None}, "reports no steps"),
    ],
)
def test_script_that_does_not_go_on_where_it_was_paused_is_told_why(project, mistake, told):
    project.study(script(**mistake), **KEYS)
    assert told in project.run().output
    assert [(t.state, t.last_step) for t in project.trials()[:2]] == [("succeeded", 4)] * 2


def test_more_trials_give_one_that_was_never_promoted_another_chance(project):
    project.study(script(), trials=2, sampler="grid", **KEYS)
    project.run()
    assert project.states() == ["succeeded", "pruned"]
    project.run("--trials", 4)
    assert project.states() == ["succeeded", "succeeded", "pruned", "pruned"]


@pytest.mark.parametrize(("exit_code", "state"), [(0, "succeeded"), (-signal.SIGTERM, "paused")])
def test_trial_that_outruns_its_pause_succeeds_unless_it_is_cut_off(exit_code, state):
    stop = Stop(TrialState.PAUSED, Reason(Cause.PAUSED, ""), time=0, step=2)
    attempt = Attempt(
        0, 1, "job", "local", Launch((), "", {}, "."), Placement(0), Code(), 0, stop=stop
    )
    trial, job = Trial(0, 0, {}, summary=Summary(1, 4)), JobStatus(Phase.ENDED, exit_code=exit_code)
    outcome = trial_outcome(make_study(**KEYS), trial, [attempt], job, {}, list, reached_end=True)
    assert outcome.state == state


def test_stopped_study_keeps_the_folders_of_paused_trials_and_continues_them(project):
    project.study(script(held=True), checkpoints={"keep": 1}, **KEYS)
    first = project.start()
    wait_for(lambda: project.states() == ["succeeded", "paused", "paused", "running"])
    project.hpt("stop", "s")
    first.wait()
    project.release()
    assert "Warning" not in project.run().output
    assert project.states() == ["succeeded", "succeeded", "pruned", "pruned"]
