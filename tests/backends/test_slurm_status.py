"""How a job stands, from its keeper's files and its row in squeue: a row for each rule and reason.

Slurm's own words are from 22.05.
"""

import time

import pytest

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.slurm.commands import Row
from hpt_orchestrator.backends.slurm.status import FORGOTTEN, assess
from hpt_orchestrator.backends.slurm.traces import Result, Start, Traces

NOT_STARTED = Traces()


def ran(code=None, signalled=False, said="", out_of_memory=False):
    result = None if code is None else Result(0, 2.0, code, signalled, out_of_memory)
    return Traces(Start("7", 0, 1.0, "node1"), result, said)


def row(state, **more):
    return Row("7", state, **more)


def pending(reason, **more):
    return row("PENDING", reason=reason, **more)


def cancelled(cause=""):
    due = f"DUE TO {cause} " if cause else ""
    return f"slurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2026-01-01T00:00:00 {due}***\n"


def check(status, phase, code, words):
    assert (status.phase, status.reason and status.reason.code) == (phase, code)
    assert words in (status.reason.message if status.reason else "")


@pytest.mark.parametrize(
    ("seen", "shown", "has_steps"),
    [
        (ran(), None, False),
        (ran(), row("RUNNING"), False),
        (ran(), row("PENDING"), False),  # The row is older than the files.
        # These ends may be a preemption or a limit, and only Slurm can tell.
        (ran(3), row("RUNNING"), False),
        (ran(0, signalled=True), row("COMPLETING"), False),
        (ran(0), row("RUNNING"), True),
    ],
)
def test_job_runs_from_its_keepers_start_until_its_end_is_certain(seen, shown, has_steps):
    running = JobStatus(Phase.RUNNING, start_time=1.0, place="node1 (Slurm job 7)")
    assert assess("7", seen, shown, False, has_steps) == running


@pytest.mark.parametrize(
    ("seen", "shown", "code", "words"),
    [
        (NOT_STARTED, None, "queued", "job 7 is in the queue"),
        (NOT_STARTED, row("RUNNING"), "queued", "is starting"),
        (NOT_STARTED, row("CONFIGURING"), "queued", "is starting"),
        (NOT_STARTED, pending("None"), "queued", "is pending."),
        (NOT_STARTED, pending("Priority"), "queued", "is pending (Priority)."),
        (ran(), row("SUSPENDED"), "preempted", "has suspended"),
        (ran(0, signalled=True), pending("BeginTime", run=1), "preempted", "has requeued"),
        (ran(), row("RUNNING", run=1), "queued", "is starting"),
        *(
            (NOT_STARTED, pending(reason), "unschedulable", words)
            for reason, words in {
                "PartitionTimeLimit": "lower slurm.time",
                "PartitionConfig": "lower `resources`",
                "PartitionNodeLimit": "lower `resources`",
                "BadConstraints": "slurm.constraint",
                "DependencyNeverSatisfied": "slurm.options.dependency",
                "InvalidAccount": "slurm.account",
                "AccountNotAllowed": "slurm.account",
                "InvalidQOS": "slurm.qos",
                "QOSNotAllowed": "slurm.qos",
                "JobHeldUser": "scontrol release",
                "JobHeldAdmin": "scontrol release",
                "launch failed requeued held": "scontrol release",
                "QOSMaxWallDurationPerJobLimit": "no job of this size",
                "AssocMaxCpuPerNode": "no job of this size",
                "QOSMinGRES": "no job of this size",
            }.items()
        ),
        *(
            (NOT_STARTED, pending(reason), "quota", reason)
            for reason in ("QOSMaxJobsPerUserLimit", "AssocGrpGRES", "AssocGrpCPUMinutesLimit")
        ),
    ],
)
def test_waiting_job_says_what_it_waits_for(seen, shown, code, words):
    check(assess("7", seen, shown, False, False), Phase.WAITING, code, words)


def test_pending_job_gives_slurms_estimate_in_local_time():
    noon = time.mktime((2026, 1, 2, 12, 0, 0, 0, 0, -1))
    status = assess("7", NOT_STARTED, pending("Resources", start_time=noon), False, False)
    check(status, Phase.WAITING, "queued", "Expected start: 2026-01-02 12:00.")


@pytest.mark.parametrize(
    ("seen", "shown", "code", "words"),
    [
        (ran(0), row("RUNNING"), None, ""),
        (ran(3), row("FAILED"), None, ""),
        (ran(3), row(FORGOTTEN), None, ""),
        (ran(-9), row("FAILED"), None, ""),
        (ran(3, out_of_memory=True), row("FAILED"), None, ""),
        (ran(0, True, "oom-kill event"), row("COMPLETED"), None, ""),
        (ran(3, said=cancelled("PREEMPTION")), row(FORGOTTEN), None, ""),
        *(
            (seen, row(state), "out_of_memory", "Raise resources.memory")
            for seen, state in (
                (ran(), "OUT_OF_MEMORY"),
                (ran(-9, out_of_memory=True), "FAILED"),
                (ran(137, out_of_memory=True), "FAILED"),
                (ran(said="Job 7 exceeded memory limit"), "CANCELLED"),
                (ran(1, said="Detected 1 oom_kill event"), FORGOTTEN),
            )
        ),
        (ran(0, signalled=True), row("TIMEOUT"), "timeout", "time limit"),
        (NOT_STARTED, row("DEADLINE"), "launch_rejected", "by its deadline"),
        (ran(0, signalled=True), row("PREEMPTED"), "preempted", "was preempted"),
        (ran(), row("NODE_FAIL"), "lost", "A node of Slurm job 7 failed."),
        (NOT_STARTED, row("BOOT_FAIL"), "lost", "failed to boot"),
        (ran(-15, signalled=True), row("CANCELLED"), "stopped", "Someone cancelled"),
        # Once squeue has forgotten a job, its log tells.
        (ran(0, True, cancelled("TIME LIMIT")), row(FORGOTTEN), "timeout", "time limit"),
        (ran(said=cancelled("PREEMPTION")), row(FORGOTTEN), "preempted", "was preempted"),
        (ran(said=cancelled("JOB REQUEUE")), row(FORGOTTEN), "preempted", "was preempted"),
        (ran(said=cancelled("NODE FAILURE")), row(FORGOTTEN), "lost", "A node of"),
        (ran(-15, True, cancelled()), row(FORGOTTEN), "stopped", "Someone cancelled"),
        (ran(said=cancelled("PREEMPTION") + cancelled()), row(FORGOTTEN), "stopped", "Someone"),
        (ran(), row(FORGOTTEN), "lost", "left no word of why."),
        (ran(0, signalled=True), row(FORGOTTEN), "lost", "left no word"),
        (ran(said="first\nlast words."), row("FAILED"), "lost", "It said: last words."),
        (NOT_STARTED, row(FORGOTTEN), "lost", "left no word"),
        (NOT_STARTED, row("FAILED"), "launch_rejected", "shared file system"),
        (Traces(slurm_log="no python"), row(FORGOTTEN), "launch_rejected", "It said: no python."),
    ],
)
def test_ended_job_says_why_if_its_exit_code_does_not(seen, shown, code, words):
    status = assess("7", seen, shown, False, False)
    check(status, Phase.ENDED, code, words)
    assert status.exit_code == (seen.result and seen.result.exit_code)


@pytest.mark.parametrize(
    ("seen", "shown", "has_steps", "phase"),
    [
        (ran(-15), row("RUNNING"), False, Phase.ENDED),
        (ran(-15), row("RUNNING"), True, Phase.RUNNING),
        (ran(), row("CANCELLED"), True, Phase.ENDED),
        (ran(), row("RUNNING"), False, Phase.RUNNING),
    ],
)
def test_job_that_hpt_stopped_ends_with_no_reason_of_slurms(seen, shown, has_steps, phase):
    check(assess("7", seen, shown, True, has_steps), phase, None, "")
