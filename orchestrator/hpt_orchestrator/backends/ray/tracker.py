"""Follows one job from its launch until nothing of it runs and its log is saved.

A job is one submission to Ray, or several in turn if it waits for longer than Ray allows. Their
ids come from the job's name and a count, so a repeated request never doubles one.
"""

import math
import threading
import time
from collections.abc import Callable, Sequence

from hpt_orchestrator.backends.interface import Job, JobStatus, Phase, retrying
from hpt_orchestrator.backends.ray import diagnosis
from hpt_orchestrator.backends.ray.api import Api, RayError, RayJob
from hpt_orchestrator.backends.ray.job_log import JobLog
from hpt_orchestrator.backends.ray.settings import RaySettings
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.study import Study

# Every job takes a moment to start, which is not worth reporting.
_QUIET_SECONDS = 5.0
_RETRY_SECONDS = 2.0


class Tracker:
    """`advance` is called by the poller's thread, and the rest by the engine's."""

    def __init__(self, api: Api, study: Study, job: Job, submit: Callable[[str], None]) -> None:
        """`submit` sends the job under the id that it is given."""
        self.status: JobStatus | None = JobStatus(Phase.UNKNOWN)
        self.job = job
        self.log = JobLog(job.folder, study.max_log_size)
        self.submissions: list[str] = []
        self._api = api
        self._timeout = RaySettings.of(study).queue_timeout
        self._submit = submit
        self._lock = threading.Lock()
        self._trust_time = 0.0
        self._stop_reason: Reason | None = None
        self._stop_sent = ""
        self._pending_time: float | None = None
        self._start_time: float | None = None

    @property
    def ended(self) -> bool:
        return self.status is not None and self.status.phase is Phase.ENDED

    def launch(self) -> None:
        if not (self._stop_reason or self.submissions or self.ended):
            self._send(self.job.name)

    def stop(self) -> bool:
        """Ask for the job to be stopped, and return whether this is the first such request."""
        news = self._stop_reason is None
        self._stop_reason = self._stop_reason or diagnosis.STOPPED
        return news

    def advance(
        self, found: Sequence[RayJob], listed_time: float, waiting: Callable[[], Reason]
    ) -> None:
        """Act on the job's submissions, as listed at that time, and update its status."""
        with self._lock:
            if self.ended or listed_time < self._trust_time:
                return
            if not found:
                lost = JobStatus(Phase.ENDED, diagnosis.VANISHED, start_time=self._start_time)
                self.status = lost if self.submissions else None
                return
            self.submissions = [one.id for one in found]
        latest = max(found, key=self._turn)
        if diagnosis.waited_too_long(latest):
            if self._stop_reason is not None:
                self.status = JobStatus(Phase.ENDED, self._stop_reason)
            else:
                self._send(f"{self.job.name}-again-{self._turn(latest) + 1}", waiting())
        elif latest.ended:
            self._finish(latest)
        elif latest.state == "RUNNING":
            self._send_stop(latest)
            self.log.follow(self._api, latest)
            self.status = JobStatus(
                Phase.RUNNING, start_time=self._started(latest), place=latest.host
            )
        else:
            self._wait(latest, waiting)

    def _turn(self, submission: RayJob) -> int:
        count = submission.id.removeprefix(f"{self.job.name}-again-")
        return int(count) if count.isdecimal() else 0

    def _send(self, job_id: str, reason: Reason | None = None) -> None:
        with self._lock:
            # A listing taken before the submission returns may lack the job.
            self._trust_time = math.inf
        pause = 0.0
        try:
            self._submit(job_id)
            self._pending_time = time.time()
            self.status = JobStatus(Phase.WAITING, reason)
        except (RayError, InputError) as error:
            if isinstance(error, RayError) and error.passing:
                self.status, pause = JobStatus(Phase.UNKNOWN, retrying(error)), _RETRY_SECONDS
            else:
                said = f"Its job was not accepted. {str(error).rstrip('.')}."
                self.status = JobStatus(Phase.ENDED, Reason(Cause.LAUNCH_REJECTED, said))
        finally:
            self._trust_time = time.monotonic() + pause

    def _send_stop(self, latest: RayJob) -> None:
        if self._stop_reason and self._stop_sent != latest.id and self._api.stop(latest.id):
            self._stop_sent = latest.id

    def _wait(self, latest: RayJob, waiting: Callable[[], Reason]) -> None:
        if self._stop_sent == latest.id:
            # It stays PENDING until its turn comes, and is then ended as it starts.
            self.status = JobStatus(Phase.ENDED, self._stop_reason)
            return
        self._pending_time = time.time()
        waited = self._pending_time - self.job.attempt.create_time
        if self._timeout is not None and waited > self._timeout and not self._stop_reason:
            why = waiting()
            message = f"It did not start within ray.queue_timeout. {why.message}"
            self._stop_reason = Reason(why.code, message)
        self._send_stop(latest)
        self.status = JobStatus(Phase.WAITING, waiting() if waited > _QUIET_SECONDS else None)

    def _started(self, latest: RayJob) -> float:
        """Return when the job was last seen pending, since Ray records only its submission time."""
        self._start_time = (
            self._start_time
            or self.job.attempt.start_time
            or self._pending_time
            or min(latest.submit_time, time.time())
        )
        return self._start_time

    def _finish(self, latest: RayJob) -> None:
        if not self.log.finish(self._api, latest):
            return
        reason, exit_code = diagnosis.ending(latest)
        if reason is diagnosis.STOPPED:
            reason = self._stop_reason or reason
        start = self._started(latest) if latest.node else None
        # The head's clock may differ from ours.
        end = min(max(latest.end_time or time.time(), start or 0), time.time())
        self.status = JobStatus(Phase.ENDED, reason, exit_code, start, end, latest.host)
