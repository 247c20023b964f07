"""What a cluster does to trials, and what happens to the login node."""

import signal

import pytest

from tests.support import slurm
from tests.support.waiting import wait_for

# It trains to step 2, waits to be thrown off its node, and saves on SIGTERM.
RESUMES = """
    import signal
    saved = hpt.trial().checkpoint_dir / "step"
    def save(*_):
        saved.write_text("2")
        sys.exit(0)
    if "--resume" not in sys.argv:
        signal.signal(signal.SIGTERM, save)
        for step in (1, 2):
            hpt.report_metric("score", step, step=step)
        note("first")
        hold()
    note("resumed", saved.read_text())
    hpt.report_metric("score", 3, step=3)
"""


def assert_resumed(project, attempts):
    [trial] = project.json("trials", "s")
    assert (trial["state"], trial["value"], trial["attempts"]) == ("succeeded", 3, attempts)
    assert project.notes() == ["first", "resumed 2"]
    assert [report.step for report in project.metrics()] == [1, 2, 3]


@pytest.mark.alone
@pytest.mark.parametrize(("options", "attempts"), [({}, 1), ({"no-requeue": True}, 2)])
def test_preempted_trial_resumes_and_succeeds(study, project, options, attempts):
    study(RESUMES, resume_args="--resume", resources={"cpus": 8}, slurm={"options": options})
    run = project.start()
    project.wait_for_notes(1)
    slurm.call("sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    assert run.wait() == 0
    assert "preempted" in run.output or "requeued" in run.output
    assert_resumed(project, attempts)


@pytest.mark.alone
def test_trial_resumes_after_its_node_fails(study, project):
    block = {"partition": "pair", "options": {"no-requeue": True, "exclude": "node1"}}
    study(RESUMES, resume_args="--resume", slurm=block)
    run = project.start()
    project.wait_for_notes(1)
    slurm.call("scontrol", "update", "node=node2", "state=down", "reason=test")
    try:
        run.wait_for_output("will run again: A node of Slurm job")
    finally:
        slurm.call("scontrol", "update", "node=node2", "state=resume")
    assert run.wait() == 0
    assert_resumed(project, 2)


def test_killed_orchestrator_doubles_no_job_even_in_the_middle_of_sbatch(study, project):
    """A wrapper kills hpt once Slurm has the second job, before hpt learns its id."""
    wrapper = project.folder / "bin/sbatch"
    wrapper.parent.mkdir()
    wrapper.write_text(
        '#!/bin/sh\n/usr/bin/sbatch "$@"\ncase "$*" in *--job-name=*-1-1*) kill -9 $PPID;; esac\n'
    )
    wrapper.chmod(0o755)
    script = 'note(hpt.trial().number); hold(); hpt.report_metric("score", 1)'
    block = {"options": {"begin": "now+6"}}
    study(script, parameters={"x": [1, 2, 3]}, parallel=3, slurm=block)
    killed = project.start(env={"PATH": f"{wrapper.parent}:{project.env['PATH']}"})
    assert killed.wait() == -signal.SIGKILL
    again = project.start()
    project.wait_for_notes(3)
    again.signal(signal.SIGKILL)
    project.release()
    project.run()
    assert sorted(project.notes()) == ["0", "1", "2"]
    assert [name[-3:] for name in slurm.submitted(project)] == ["0-1", "1-1", "2-1"]
    assert project.states() == ["succeeded"] * 3


def test_results_outlast_a_lost_connection_and_slurms_memory(study, project):
    script = """
        note("started")
        hold()
        hpt.report_metric("score", 7)
        sys.exit(hpt.params()["code"])
    """
    study(script, parameters={"code": [0, 3]}, parallel=2)
    run = project.start()
    project.wait_for_notes(2)
    run.signal(signal.SIGHUP)
    project.release()
    wait_for(lambda: not slurm.jobs(project), seconds=120, pause=0.5)
    project.run()
    good, bad = project.json("trials", "s")
    assert (good["value"], bad["reason"]["code"]) == (7, "exit_code")
    assert len(project.notes()) == 2


@pytest.mark.alone
def test_sbatch_that_times_out_on_a_frozen_controller_makes_one_job(study, project):
    script = 'note(hpt.trial().number); hold(); hpt.report_metric("score", 1)'
    study(script, parameters={"x": [1, 2]})
    run = project.start()
    project.wait_for_notes(1)
    with slurm.frozen_controller():
        project.release()
        run.wait_for_output("Slurm does not answer")
        assert project.states() == ["succeeded", "pending"]
    assert run.wait() == 0
    assert project.notes() == ["0", "1"]
    assert [name[-3:] for name in slurm.submitted(project)] == ["0-1", "1-1"]
