"""Submits, follows and cancels a study's jobs, on a thread, since a controller may be slow.

A job's own files show its changes first. One squeue call covers all jobs, and is made early only
when some job's files are inconclusive.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from hpt_orchestrator.backends.interface import Job, JobStatus, Phase
from hpt_orchestrator.backends.slurm import commands, traces
from hpt_orchestrator.backends.slurm.batch_request import Request
from hpt_orchestrator.backends.slurm.commands import LimitError, Row, SilenceError, SlurmError
from hpt_orchestrator.backends.slurm.rate_limits import SLOWEST_SECONDS, Allowance, Backoff
from hpt_orchestrator.backends.slurm.status import FORGOTTEN, assess
from hpt_orchestrator.model.reasons import Cause, Reason

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 0.2
_LOOKS_PER_SECOND = 100
# A shared file system has no change notifications, so files are polled: the longer they have been
# unchanged, the less often.
_STILL_LOOK_SECONDS = 2.0
_SHARE_OF_STILLNESS = 0.05
# A controller that recovers may answer squeue before it gets to an sbatch that had timed out.
_SETTLE_SECONDS = 5.0
_KEEPER_PATIENCE = 10.0
_CLOSE_SECONDS = 5.0
_TURN = Reason(Cause.QUEUED, "It is about to be submitted.")


@dataclass(eq=False)
class _Tracked:
    job: Job
    request: Request
    job_id: str | None
    """None until sbatch is called, and empty while it is unknown whether that made a job."""
    status: JobStatus = field(default_factory=lambda: JobStatus(Phase.UNKNOWN))
    seen: traces.Traces = field(default_factory=traces.Traces)
    output: int = 0
    """The size of its log and its spool. A job that has just written may be about to end."""
    row: Row | None = None
    ask: Backoff = field(default_factory=Backoff)
    absent_since: float | None = None
    kill_time: float | None = None
    cancelled: bool = False


class Tracker:
    def __init__(self, submit_dir: str, wake: Callable[[], None], cluster: str) -> None:
        self._cluster = cluster
        self._submit_dir = submit_dir
        self._wake_engine = wake
        self._jobs: dict[str, _Tracked] = {}
        self._unwanted: set[str] = set()
        self._allowance = Allowance()
        self._hold, self._cancel_retry = Backoff(), Backoff()
        self._obstacle: Reason | None = None
        self._silent = self._closed = False
        self._change_time = 0.0
        self._error: BaseException | None = None
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="slurm", daemon=True)

    def follow(self, job: Job, request: Request) -> None:
        """Follow a job whose folder is prepared, and submit it unless that has been done."""
        tracked = _Tracked(job, request, traces.submission(job.folder))
        self._jobs.setdefault(job.name, tracked)
        if self._thread.ident is None:
            self._thread.start()
        self._wake.set()

    def status(self, name: str) -> JobStatus | None:
        if self._error is not None:
            raise self._error
        return self._jobs[name].status if name in self._jobs else None

    def stop(self, name: str, grace: float) -> None:
        if tracked := self._jobs.get(name):
            tracked.kill_time = time.monotonic() + grace
            self._wake.set()

    def forget(self, name: str) -> None:
        tracked = self._jobs.pop(name, None)
        if not (tracked and tracked.job_id) or tracked.cancelled:
            return
        result = tracked.seen.result
        if not (tracked.row and tracked.row.ended) and (result is None or result.preempted):
            self._unwanted.add(tracked.job_id)  # It may be back in the queue.
            self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self._thread.ident is not None:
            self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        try:
            while not self._closed:
                self._wake.clear()
                jobs = [t for t in list(self._jobs.values()) if t.status.phase is not Phase.ENDED]
                self._ask(jobs)
                self._cancel(jobs)
                for tracked in jobs:
                    self._submit(tracked)
                    self._look(tracked)
                if self._wake.wait(self._pause(len(jobs))):
                    self._change_time = time.monotonic()
            self._cancel(list(self._jobs.values()))
        except BaseException as error:
            self._error = error  # The engine's thread raises it.
            self._wake_engine()
            if self._closed:
                logger.exception("Some of the study's Slurm jobs may not have been cancelled.")

    def _pause(self, jobs: int) -> float | None:
        if not jobs and not self._unwanted:
            return None
        still = (time.monotonic() - self._change_time) * _SHARE_OF_STILLNESS
        return max(_LOOK_SECONDS, jobs / _LOOKS_PER_SECOND, min(still, _STILL_LOOK_SECONDS))

    def _submit(self, tracked: _Tracked) -> None:
        stopped = tracked.kill_time is not None or tracked.job.attempt.stop is not None
        held = self._silent or self._closed or time.monotonic() < self._hold.time
        if tracked.job_id is not None or stopped or held or tracked.job.name not in self._jobs:
            return
        note, request = tracked.job.folder / traces.SUBMISSION, tracked.request
        try:
            note.touch()
            tracked.job_id = commands.submit(
                request.options, request.script, self._submit_dir, self._cluster
            )
        except SilenceError as error:
            tracked.job_id, tracked.absent_since = "", None
            self._note_silence(error)
            self._hold.lengthen(time.monotonic())
        except (SlurmError, OSError) as error:
            with contextlib.suppress(OSError):
                note.unlink()
            if isinstance(error, LimitError | OSError):
                said = f"It cannot be submitted yet, and hpt keeps trying: {error}."
                self._obstacle = Reason(Cause.QUOTA, said)
                self._hold.lengthen(time.monotonic())
            else:
                said = f"sbatch refused it: {error}. Check the study's `slurm` and `resources`."
                tracked.status = JobStatus(Phase.ENDED, Reason(Cause.LAUNCH_REJECTED, said))
        else:
            self._obstacle = None
            self._learn_id(tracked, tracked.job_id)
        tracked.ask.restart(time.monotonic(), 2.0)

    def _learn_id(self, tracked: _Tracked, job_id: str) -> None:
        tracked.job_id, tracked.row = job_id, None
        # If this fails, the next orchestrator finds the job by its name.
        with contextlib.suppress(OSError):
            (tracked.job.folder / traces.SUBMISSION).write_text(job_id)

    def _ask(self, jobs: list[_Tracked]) -> None:
        now = time.monotonic()
        due = [t for t in jobs if now >= t.ask.time and (t.job_id is not None or self._silent)]
        if not due or not self._allowance.take(now):
            return
        named: dict[str, list[Row]] = {}
        try:
            for row in commands.queue(self._cluster):
                named.setdefault(row.name, []).append(row)
        except SlurmError as error:  # That says nothing about any job.
            self._note_silence(error)
        else:
            if self._silent:
                self._silent, self._obstacle = False, None
        for tracked in jobs:
            if tracked in due:
                tracked.ask.lengthen(now)
            if self._silent:
                tracked.absent_since = None
            elif tracked.job_id is not None:
                self._match(tracked, named.get(tracked.job.name, []))

    def _match(self, tracked: _Tracked, rows: list[Row]) -> None:
        start, now = traces.read(tracked.job.folder).start, time.monotonic()
        # A refused sbatch can leave an ended job under the name.
        live = sorted((row.job_id for row in rows if not row.ended), key=int)
        job_id = start.job_id if start else tracked.job_id or next(iter(live), "")
        if job_id:
            if job_id != tracked.job_id:
                self._learn_id(tracked, job_id)
            forgotten = Row(job_id, FORGOTTEN)
            tracked.row = next((row for row in rows if row.job_id == job_id), forgotten)
            if start:  # The claim keeps a duplicate job from running, but it would stay queued.
                self._unwanted.update(set(live) - {job_id})
            elif live and job_id not in live:
                self._learn_id(tracked, live[0])
        elif tracked.absent_since is None:
            tracked.absent_since = now
            tracked.ask.restart(now, _SETTLE_SECONDS)
        elif now - tracked.absent_since >= _SETTLE_SECONDS:
            tracked.job_id = None

    def _cancel(self, jobs: list[_Tracked]) -> None:
        """A running job is ended by its keeper, which gives it the study's grace, not Slurm's."""
        now = time.monotonic()
        due = [
            tracked
            for tracked in jobs
            if tracked.job_id and tracked.kill_time is not None and not tracked.cancelled
            if tracked.status.phase is Phase.WAITING or now > tracked.kill_time + _KEEPER_PATIENCE
        ]
        job_ids = {str(tracked.job_id) for tracked in due} | set(self._unwanted)
        if not job_ids or now < self._cancel_retry.time:
            return
        try:
            commands.cancel(job_ids, self._cluster)
        except SilenceError as error:
            self._note_silence(error)
            self._cancel_retry.lengthen(time.monotonic())
            return
        except SlurmError as error:
            logger.debug("scancel: %s", error)  # Some have ended by themselves.
        self._unwanted -= job_ids
        for tracked in due:
            tracked.cancelled = True
            tracked.ask.restart(now)

    def _look(self, tracked: _Tracked) -> None:
        """Read the files after the queue, so that a job that has ended shows its result."""
        if tracked.status.phase is Phase.ENDED:
            self._wake_engine()
            return
        seen, now = traces.read(tracked.job.folder), time.monotonic()
        if seen.start and seen.start.job_id != tracked.job_id:
            self._learn_id(tracked, seen.start.job_id)
        if seen != tracked.seen and tracked.status.phase is not Phase.UNKNOWN:
            self._change_time = now
            ending = seen.result or seen.slurm_log != tracked.seen.slurm_log
            tracked.ask.restart(now, 0.5 if ending else SLOWEST_SECONDS)
        tracked.seen, status = seen, self._assess(tracked, seen)
        output = traces.output_size(tracked.job.folder) if seen.start else 0
        if output != tracked.output:
            tracked.output, self._change_time = output, now
        if status != tracked.status:
            tracked.status, self._change_time = status, now
            if status.phase is Phase.ENDED and self._obstacle:
                self._hold.restart(now)  # The job's end may have made room for another submission.
            self._wake_engine()

    def _assess(self, tracked: _Tracked, seen: traces.Traces) -> JobStatus:
        stopped = tracked.kill_time is not None
        if tracked.job_id is None and stopped:
            return JobStatus(Phase.ENDED)
        if tracked.cancelled and seen.start is None:
            return JobStatus(Phase.ENDED)
        if not tracked.job_id:
            return JobStatus(Phase.WAITING, self._obstacle or _TURN)
        steps = tracked.request.has_steps
        return assess(tracked.job_id, seen, tracked.row, stopped, steps)

    def _note_silence(self, error: SlurmError) -> None:
        if not self._silent:
            logger.warning("Slurm does not answer: %s. Jobs run on, and hpt keeps trying.", error)
        self._silent = True
        self._obstacle = Reason(Cause.QUEUED, f"Slurm does not answer: {error}.")
