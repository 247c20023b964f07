"""A job's status, from its keeper's files and its row in squeue. The row may be older."""

import re
import signal
import time

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.backends.slurm.commands import Row
from hpt_orchestrator.backends.slurm.traces import Traces
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.terminal import plain_lines

FORGOTTEN = "FORGOTTEN"
"""Stands for the state of a job that squeue no longer shows."""

_LOWER = "It will not start as it is: lower `resources`, or choose another slurm.partition."
_HELD = "It waits for `scontrol release`."
_ADVICE = {
    "PartitionTimeLimit": "It will not start as it is: lower slurm.time, or choose another "
    "slurm.partition.",
    **dict.fromkeys(("PartitionConfig", "PartitionNodeLimit"), _LOWER),
    "BadConstraints": "No node fits it: check slurm.constraint and `resources`.",
    "DependencyNeverSatisfied": "It will not start: check slurm.options.dependency.",
    **dict.fromkeys(("InvalidAccount", "AccountNotAllowed"), "Check slurm.account."),
    **dict.fromkeys(("InvalidQOS", "QOSNotAllowed"), "Check slurm.qos."),
    **dict.fromkeys(("JobHeldUser", "JobHeldAdmin", "launch failed requeued held"), _HELD),
}
_CANCELLED = re.compile(r"\*\*\* JOB \d+ ON \S+ CANCELLED AT \S+ ?(?:DUE TO ([A-Z ]+))?")
_STATE_BY_CAUSE = {
    "TIME LIMIT": "TIMEOUT",
    "PREEMPTION": "PREEMPTED",
    "JOB REQUEUE": "PREEMPTED",
    "NODE FAILURE": "NODE_FAIL",
}
_MEMORY = re.compile(r"exceeded (job |step )?memory limit|oom.kill", re.IGNORECASE)
_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)


def _is_running(traces: Traces, row: Row | None) -> bool:
    """Return whether a run has begun that Slurm is not known to have put back in the queue."""
    return traces.start is not None and (row is None or row.run <= traces.start.run)


def assess(
    job_id: str, traces: Traces, row: Row | None, stopped: bool, has_steps: bool
) -> JobStatus:
    start, result = traces.start, traces.result
    began = start.time if start else None
    place = f"{start.nodes} (Slurm job {job_id})" if start else ""
    code, end_time = (result.exit_code, result.time) if result else (None, None)
    # Any other ending may be a preemption or a limit, and only Slurm can tell.
    if result and not has_steps and (stopped or (code == 0 and not result.preempted)):
        return JobStatus(Phase.ENDED, None, code, began, end_time, place)
    if row is not None and (row.ended or row.state == FORGOTTEN):
        reason = None if stopped else _why_ended(row, traces)
        return JobStatus(Phase.ENDED, reason, code, began, end_time, place)
    if _is_running(traces, row) and (row is None or row.state != "SUSPENDED"):
        return JobStatus(Phase.RUNNING, start_time=began, place=place)
    return JobStatus(Phase.WAITING, _why_waiting(job_id, row))


def _why_waiting(job_id: str, row: Row | None) -> Reason:
    if row is None:
        return Reason(Cause.QUEUED, f"Slurm job {job_id} is in the queue.")
    if row.state == "SUSPENDED":
        return Reason(Cause.PREEMPTED, f"Slurm has suspended job {job_id}.")
    if row.state in ("RUNNING", "CONFIGURING"):
        return Reason(Cause.QUEUED, f"Slurm job {job_id} is starting.")
    code, said = Cause.QUEUED, f"Slurm job {job_id} is pending"
    if row.run:
        code, said = Cause.PREEMPTED, f"Slurm has requeued job {job_id}, which will resume"
    said += "." if row.reason in ("", "None") else f" ({row.reason})."
    if advice := _ADVICE.get(row.reason):
        return Reason(Cause.UNSCHEDULABLE, f"{said} {advice}")
    if re.match(r"(QOS|Assoc)\w*(PerJob|PerNode|Min[A-Z])", row.reason):
        return Reason(Cause.UNSCHEDULABLE, f"{said} Its QOS or account allows no job of this size.")
    if row.start_time and row.state == "PENDING":
        expected = time.strftime("%Y-%m-%d %H:%M", time.localtime(row.start_time))
        said += f" Expected start: {expected}."
    return Reason(Cause.QUOTA if row.reason.startswith(("QOS", "Assoc")) else code, said)


def _why_ended(row: Row, traces: Traces) -> Reason | None:
    job, result, state = f"Slurm job {row.job_id}", traces.result, row.state
    if state == FORGOTTEN and (result is None or result.preempted):
        causes = _CANCELLED.findall(traces.slurm_log)
        state = _STATE_BY_CAUSE.get(causes[-1].strip(), "CANCELLED") if causes else state
    killed_for_memory = result and result.out_of_memory and result.exit_code in _KILLED
    if (result is None or result.exit_code != 0) and (
        state == "OUT_OF_MEMORY" or killed_for_memory or _MEMORY.search(traces.slurm_log)
    ):
        return Reason(
            Cause.OUT_OF_MEMORY,
            f"{job} ran out of memory. Raise resources.memory, or lower the batch size or the "
            "number of DataLoader workers.",
        )
    known = {
        "TIMEOUT": Reason(Cause.TIMEOUT, f"{job} reached its time limit."),
        "DEADLINE": Reason(Cause.LAUNCH_REJECTED, f"{job} could not end by its deadline."),
        "PREEMPTED": Reason(Cause.PREEMPTED, f"{job} was preempted."),
        "NODE_FAIL": Reason(Cause.LOST, f"A node of {job} failed."),
        "BOOT_FAIL": Reason(Cause.LOST, f"A node of {job} failed to boot."),
        "CANCELLED": Reason(Cause.STOPPED, f"Someone cancelled {job}."),
    }
    # A script that saves and exits 0 on SIGTERM has not finished its training.
    cut_short = state == FORGOTTEN and result is not None and result.preempted
    if state in known or (result is not None and not cut_short):
        return known.get(state)
    lines = plain_lines(traces.slurm_log)
    said = f" It said: {lines[-1][:300].rstrip('.')}." if lines else ""
    if traces.start is None and (state == "FAILED" or lines):
        return Reason(
            Cause.LAUNCH_REJECTED,
            f"{job} ended before it could start the trial.{said} The nodes must see hpt's Python "
            "and its state folder at the same paths: install hpt, and set HPT_HOME, on a shared "
            "file system.",
        )
    return Reason(Cause.LOST, f"{job} is gone, and left no word of why.{said}")
