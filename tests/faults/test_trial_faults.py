import signal

import pytest

from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

RESUMABLE = """
trial = hpt.trial()
saved = trial.checkpoint_dir / "step"
note(trial.attempt, sys.argv[1:], trial.checkpoint_dir)
for step in range(2 if saved.exists() else 1, 5):
    hpt.report_metric("score", 10 * trial.attempt + step, step)
    saved.touch()
    if step == 3 and trial.attempt == 1:
        note("midway")
        hold()
"""


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGTERM, "preempted"), (signal.SIGKILL, "lost")]
)
def test_preempted_or_lost_trial_goes_on_as_itself_and_is_no_failure(project, number, code):
    project.study(
        RESUMABLE, command="python train.py {{args}}", parameters={"x": 1}, max_failed_trials=1
    )
    run = project.start()
    project.wait_for_notes(2)
    project.process("keeper.py").send_signal(number)
    assert run.wait() == 0
    (trial,) = project.trials()
    assert (trial.state, trial.value, trial.attempts[0].reason.code) == ("succeeded", 24, code)
    assert project.notes()[0][1:] == project.notes()[2][1:]
    assert [m.value for m in project.metrics()] == [11, 12, 13, 22, 23, 24]
    project.assert_nothing_left()


def test_trial_that_is_lost_every_time_fails_in_the_end(project):
    project.study("os.kill(os.getppid(), 9); hold()", command=["python", "train.py"])
    project.run(expect=1)
    (trial,) = project.trials()
    assert (trial.reason.code, len(trial.attempts)) == ("lost", 3)
    project.assert_nothing_left()


def test_killed_relay_is_replaced_and_nothing_is_lost(project):
    project.study("""
        count = 0
        while not os.path.exists("go"):
            count += 1
            hpt.report_metric("score", count)
            time.sleep(0.02)
        note(count)
    """)
    run = project.start()
    relay = wait_for(
        lambda: project.metrics() and project.process("_relay.py") if project.trials() else None
    )
    relay.kill()
    wait_for(lambda: project.process("_relay.py") not in (None, relay))
    project.release()
    assert run.wait() == 0
    assert [m.value for m in project.metrics()] == list(range(1, int(project.notes()[0]) + 1))


UNWRITABLE_SPOOL = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
hpt.report_metric("score", 1)
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
for value in range(2, 11):
    hpt.report_metric("score", value)
"""


def test_reports_that_the_spool_cannot_take_go_by_the_log(project):
    project.study(UNWRITABLE_SPOOL)
    project.run()
    assert [(m.step, m.value) for m in project.metrics()] == [(n, n) for n in range(1, 11)]
    assert project.log() == ""


def test_reports_that_can_be_written_nowhere_are_counted_and_shown(project):
    project.study(UNWRITABLE_SPOOL, command="python train.py 2>/dev/full")
    output = project.run().output
    lost = project.json("trials", "s")[0]["lost_reports"]
    assert lost == 10 - len(project.metrics()) > 0
    assert f"Trial 0 lost {lost} reports" in output


def test_trial_that_floods_reports_does_not_delay_anothers_verdict(project):
    project.study(
        """
        if hpt.params()["floods"]:
            for _ in range(100_000):
                hpt.report_metric("score", 5)
            open("go", "w").close()
            hold("end")
        else:
            hold()
            for step in range(1, 9):
                note("step", step)
                time.sleep(0.5)
                try:
                    hpt.report_metric("score", 0, step)
                except hpt.TrialPruned:
                    open("end", "w").close()
                    raise
        """,
        parameters={"floods": [True, False]},
        parallel=2,
        pruner=PRUNE_BELOW_ONE,
    )
    project.run()
    assert project.notes() == ["step 1"]
    assert project.trials()[0].last_step == 100_000
