"""Asks Ray about all of a study's jobs at once, in a thread, so that the engine never waits."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from hpt_orchestrator.backends.interface import retrying
from hpt_orchestrator.backends.ray import diagnosis, submission
from hpt_orchestrator.backends.ray.api import Api, RayError, RayJob, last_words
from hpt_orchestrator.backends.ray.tracker import Tracker
from hpt_orchestrator.model.reasons import Reason

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
# A head that remembers thousands of jobs is slow to list them, and is asked less often.
_REST_FACTOR = 5
_LONGEST_REST = 10.0
_NODES_SECONDS = 30.0


def jobs_of(api: Api, slug: str) -> list[RayJob]:
    return [job for job in api.jobs() if job.metadata.get(submission.STUDY) == slug]


class Poller:
    def __init__(
        self, api: Api, slug: str, needs: Mapping[str, float], wake: Callable[[], None]
    ) -> None:
        self.trackers: dict[str, Tracker] = {}
        self.unwanted: set[str] = set()
        """Released jobs that Ray may still hold, or that a lost request may yet create."""
        self.fault: Reason | None = None
        """Why the trackers' statuses are out of date."""
        self.crash: BaseException | None = None
        self._api = api
        self._slug = slug
        self._needs = needs
        self._wake_engine = wake
        self._waiting: tuple[Reason, float] | None = None
        self._wake = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=f"ray {slug}", daemon=True)

    def wake(self) -> None:
        if self._thread.ident is None:
            self._thread.start()
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        for tracker in self.trackers.values():
            tracker.log.close()

    def _run(self) -> None:
        try:
            while not self._closed:
                self._wake.clear()
                fault = self.fault
                rest = self._poll() if self.trackers else None
                if self.fault != fault:
                    self._wake_engine()
                self._wake.wait(rest)
        except BaseException as error:
            self.crash = error  # The engine's thread raises it.
        self._wake_engine()

    def _poll(self) -> float:
        """Return how long to wait before the next poll."""
        trackers, listed_time = dict(self.trackers), time.monotonic()
        try:
            listed = jobs_of(self._api, self._slug)
        except RayError as error:
            if self.fault is None and not self._closed:
                logger.warning("%s", retrying(error).message)
            self.fault = retrying(error)
            return _POLL_SECONDS * _REST_FACTOR
        rest = (time.monotonic() - listed_time) * _REST_FACTOR
        by_job: dict[str, list[RayJob]] = defaultdict(list)
        for job in listed:
            by_job[job.metadata.get(submission.JOB, "")].append(job)
        for name in [*trackers, *(by_job.keys() - trackers.keys())]:
            if self._closed:
                break
            try:
                if name in trackers:
                    self._advance(trackers[name], by_job[name], listed_time)
                elif not name or name in self.unwanted:
                    self._sweep(by_job[name], is_removal=not name)
            except RayError as error:
                logger.debug("Job %s is tried again at the next listing: %s", name, error)
        self.fault = None
        return min(max(rest, _POLL_SECONDS), _LONGEST_REST)

    def _advance(self, tracker: Tracker, found: Sequence[RayJob], listed_time: float) -> None:
        before = tracker.status
        tracker.advance(found, listed_time, self._why_waiting)
        if tracker.status != before:
            self._wake_engine()

    def _sweep(self, found: Sequence[RayJob], is_removal: bool) -> None:
        for job in found:
            if job.ended:
                self._api.delete(job.id)
                if is_removal and job.state == "FAILED":
                    logger.warning("Some checkpoints were not removed: %s", last_words(job.message))
            elif job.state == "RUNNING" and not is_removal:
                self._api.stop(job.id)

    def _why_waiting(self) -> Reason:
        if self._waiting is None or time.monotonic() > self._waiting[1]:
            reason = diagnosis.waiting(self._needs, self._api.nodes() if self._needs else [])
            self._waiting = reason, time.monotonic() + _NODES_SECONDS
        return self._waiting[0]
