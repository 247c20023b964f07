import contextlib
import signal
import subprocess

import pytest

from tests.support.leases import take_from_elsewhere
from tests.support.postgres import PASSWORD, Postgres
from tests.support.project import BIN, PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

GRID = {"parameters": {"x": [1, 2]}}
HELD = "note('started'); hold(); hpt.report_metric('score', hpt.params()['x']); note('done')"


def test_trials_that_end_while_the_orchestrator_is_dead_get_their_true_results(project):
    project.study(
        """
        note("started")
        hold()
        x = hpt.params()["x"]
        hpt.report_metric("score", x)
        x == 2 and sys.exit(3)
        x == 3 and os.kill(os.getpid(), 11)
        """,
        parameters={"x": [0, 1, 2, 3]},
        parallel=4,
        pruner=PRUNE_BELOW_ONE,
    )
    run = project.start()
    project.wait_for_notes(4)
    run.signal(signal.SIGKILL)
    project.release()
    wait_for(lambda: not project.processes())
    project.run("--set", "trial_timeout=0.001s")
    assert [(t.state, t.reason and t.reason.code, len(t.attempts)) for t in project.trials()] == [
        ("pruned", "pruned", 1),
        ("succeeded", None, 1),
        ("failed", "exit_code", 1),
        ("failed", "signal", 1),
    ]


def test_frozen_orchestrator_costs_a_script_one_wait_and_is_not_taken_for_a_stall(project):
    project.study(
        """
        while not os.path.exists("go"):
            hpt.report_metric("alive", 1)
            note("started")
            time.sleep(0.05)
        for step in range(1, 13):
            time.sleep(0.3)
            before = time.monotonic()
            hpt.report_metric("score", 5, step)
            note("waited", time.monotonic() - before > 0.9)
        while not os.path.exists("end"):
            hpt.report_metric("alive", 1)
            time.sleep(0.05)
        """,
        pruner=PRUNE_BELOW_ONE,
        stall_timeout="4s",
    )
    run = project.start()
    wait_for(lambda: project.trials() and project.trials()[0].metrics)
    run.process.send_signal(signal.SIGSTOP)
    project.release()
    waits = wait_for(
        lambda: (found := [n for n in project.notes() if n != "started"])[11:] and found
    )
    assert waits == ["waited True"] + ["waited False"] * 11
    run.process.send_signal(signal.SIGCONT)
    wait_for(lambda: project.trials()[0].last_step == 12 and project.trials()[0].value)
    project.release("end")
    assert run.wait() == 0
    assert project.states() == ["succeeded"]


def test_orchestrator_that_lost_its_lease_commits_and_launches_nothing(project, url):
    project.env["HPT_DB"] = url
    project.study(HELD, **GRID)
    run = project.start()
    wait_for(lambda: project.notes() and project.states() == ["running"])
    with contextlib.closing(project.home.open_store()) as store:
        lease = take_from_elsewhere(store)
        project.release()
        assert run.wait() == 1
        assert "taken this study over" in run.output
        project.wait_for_notes(2)
        assert (project.notes(), project.metrics()) == (["started", "done"], [])
        assert "already running, in process 1 on another host" in project.run(expect=2).stderr
        store.release(lease)
    project.run()
    assert [(t.value, len(t.attempts)) for t in project.trials()] == [(1, 1), (2, 1)]


@pytest.mark.parametrize("moment", ["Study s:", "Trial 0 started"])
def test_study_outlasts_a_database_that_goes_away_and_returns(project, moment):
    server = Postgres(project.folder)
    try:
        project.env["HPT_DB"] = server.new_database()
        project.study(HELD, **GRID)
        run = project.start()
        run.wait_for_output(moment)
        run.process.send_signal(signal.SIGSTOP)  # So that the crash comes at that very moment.
        server.crash()
        run.process.send_signal(signal.SIGCONT)
        project.release()
        if "Trial" in moment:
            project.wait_for_notes(2)
        run.wait_for_output("hpt keeps trying")
        refused = project.hpt("list", expect=1).stderr
        server.start()
        assert run.wait() == 0
        assert [(m.trial, m.attempt, m.value) for m in project.metrics()] == [(0, 1, 1), (1, 1, 2)]
        assert PASSWORD not in run.output + refused
    finally:
        server.crash()


def test_study_goes_on_when_nobody_reads_its_output(project):
    project.study("hpt.report_metric('score', hpt.params()['x'])", **GRID)
    subprocess.run(
        f"{BIN}/hpt run study.yaml | true", shell=True, cwd=project.folder, env=project.env
    )
    assert project.states() == ["succeeded"] * 2


def test_many_trials_report_at_once_while_a_reader_polls(project):
    project.study(
        "hpt.params(); note('up'); hold(); [hpt.report_metric('score', 1) for _ in range(50)]",
        parameters={"x": list(range(32))},
        parallel=32,
    )
    run = project.start()
    project.wait_for_notes(32)
    project.release()
    wait_for(lambda: project.client.study("s").state != "running")
    assert run.wait() == 0
    assert len(project.metrics()) == 32 * 50
