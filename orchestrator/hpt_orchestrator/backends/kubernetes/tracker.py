"""Follows one job from its launch until nothing of it runs and its logs are saved."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from hpt_orchestrator.backends.interface import Job, JobStatus, Phase, retrying
from hpt_orchestrator.backends.kubernetes import result_file, status
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.history import History
from hpt_orchestrator.backends.kubernetes.kinds.outlook import Outlook
from hpt_orchestrator.backends.kubernetes.pod_logs import PodLog
from hpt_orchestrator.backends.kubernetes.pods import Pod, seconds
from hpt_orchestrator.backends.kubernetes.resources import PODS
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.study import Study

logger = logging.getLogger(__name__)

_VANISHED = Reason(Cause.LOST, "Its job left the cluster while hpt was not watching.")
# After a success, the other replicas and the controller get this long to finish by themselves.
_LINGER_SECONDS = 5.0
# A Pod on a node that is gone stays Terminating for good.
_LOST_NODE_SECONDS = 120.0
# Cleaning up a job has several short time limits, which are checked this often.
_CLEARING_SECONDS = 0.25
_SAVING_SECONDS = 1.0


class Tracker:
    """The `saw_` methods are called by the informers' threads, and the rest by the engine's."""

    def __init__(
        self, api: Api, namespace: str, study: Study, job: Job, wake: Callable[[], None]
    ) -> None:
        self._wake_engine = wake
        self._api = api
        self._namespace = namespace
        self._study = study
        self._settings = KubernetesSettings.of(study)
        self._kind = self._settings.job_kind
        self._job = job
        self._lock = threading.Lock()
        self.manifest: Manifest | None = None
        self._deleted = False
        self._pods: dict[str, Pod] = {}
        self._dismissed: set[str] = set()
        self._events: dict[str, Manifest] = {}
        self._workload: Manifest | None = None
        self._history = History.of(job)
        self._seen_success = math.inf
        self._logs: dict[str, PodLog] = {}
        self._holding: tuple[object, float] = (None, 0.0)
        self._result = result_file.read(job.folder)
        self._result_is_saved = self._result is not None
        self._unsaved: Reason | None = None
        self._result_time = time.monotonic()
        self._grace: float | None = None
        self._graces_given: dict[str, int] = {}
        self._delete_sent = False
        self.last_status: JobStatus | None = None
        self.due_time = math.inf
        """When time alone may change what `advance` last returned."""

    @property
    def kept(self) -> bool:
        return self.manifest is not None and not (self._deleted or self._delete_sent)

    @property
    def ending(self) -> bool:
        return self._result is not None or self._grace is not None

    @property
    def unnoticed(self) -> bool:
        """Whether it exists, with no sign that any controller has seen it."""
        with self._lock:
            if self.manifest is None or self.ending or self._pods or self._events.keys() - {""}:
                return False
            return not (self._outlook().noticed or self._outlook().suspended)

    @property
    def queued(self) -> bool:
        """Whether a queue holds the job back, or its Pods one by one."""
        with self._lock:
            gated = any(pod.gated for pod in self._pods.values())
            return gated or (self.manifest is not None and self._outlook().suspended)

    def saw_refusal(self, message: str | None) -> None:
        """Record the cluster's refusal of a dry-run Pod, as if it were the operator's Event."""
        with self._lock:
            self._events[""] = {"reason": "FailedCreate", "message": message} if message else {}

    @property
    def placed(self) -> bool:
        """Whether each of its Pods has a node, or it will never need one."""
        if self.ending or self.manifest is None:
            return self.ending
        with self._lock:
            placed = [pod.replica for pod in self._pods.values() if pod.node]
            return self._outlook().has_enough(placed)

    def saw_job(self, manifest: Manifest, deleted: bool) -> None:
        with self._lock:
            self.manifest = manifest
            self._deleted = deleted or "deletionTimestamp" in manifest["metadata"]
            outlook = self._outlook()
            if outlook.suspended:
                self._dismissed |= self._pods.keys()
            if outlook.succeeded:
                self._seen_success = min(self._seen_success, time.monotonic())

    def created(self, manifest: Manifest) -> None:
        with self._lock:
            self.manifest = self.manifest or manifest  # The watch may have been quicker.

    def saw_pod(self, manifest: Manifest, deleted: bool) -> None:
        uid = manifest["metadata"]["uid"]
        container = self._kind.training_container(manifest, self._settings.container) or {}
        with self._lock:
            known = self._pods.get(uid) or Pod(
                manifest, *self._kind.replica(manifest), container.get("name", "")
            )
            pod = self._pods[uid] = known.updated(manifest, deleted, time.monotonic())
            if pod.disruption and self.manifest is not None and self._outlook().suspended:
                self._dismissed.add(uid)
            if uid in self._logs:
                self._logs[uid].update(pod)

    def saw_event(self, event: Manifest) -> None:
        with self._lock:
            self._events.pop(event["metadata"]["uid"], None)  # The latest goes last.
            self._events[event["metadata"]["uid"]] = event

    def saw_workload(self, workload: Manifest, deleted: bool) -> None:
        with self._lock:
            if not deleted:
                self._workload = workload
            elif dig(self._workload, "metadata", "uid") == workload["metadata"]["uid"]:
                self._workload = None

    def stop(self, grace: float) -> None:
        self._grace = grace

    def reject(self, reason: Reason) -> None:
        self._decide(JobStatus(Phase.ENDED, reason))

    def advance(self) -> JobStatus | None:
        """Return the job's status, and take the next clean-up step if it has ended."""
        with self._lock:
            pods = list(self._pods.values())
            self._follow_logs(pods)
            seen = self._assess(pods) if self.manifest is not None else None
        self.due_time = math.inf
        if seen is None and not self.ending:
            return None
        now = JobStatus(Phase.WAITING) if seen is None else self._once_it_holds(seen)
        if unsaved := self._save_result():
            if unsaved != self._unsaved:
                logger.warning("Job %s: %s", self._job.name, unsaved.message)
            self._unsaved, self.due_time = unsaved, time.monotonic() + _SAVING_SECONDS
            return JobStatus(Phase.UNKNOWN, unsaved)
        if self.ending and self._clear_away(pods):
            reason = status.STOPPED if self.manifest is not None else _VANISHED
            now = self._result or JobStatus(
                Phase.ENDED, reason, None, now.start_time, None, now.place
            )
        elif self.ending:
            self.due_time = time.monotonic() + _CLEARING_SECONDS
        self.last_status = now
        return now

    def close(self) -> None:
        for log in list(self._logs.values()):
            log.close()

    def _outlook(self) -> Outlook:
        assert self.manifest is not None
        return self._kind.outlook(self.manifest)

    def _assess(self, pods: list[Pod]) -> status.Assessment:
        outlook = self._outlook()
        # Pods from before a suspension say nothing about the run that follows it.
        current = [pod for pod in pods if outlook.suspended or pod.uid not in self._dismissed]
        events = list(self._events.values())
        dismissed = [pod for pod in pods if pod not in current]
        history = replace(self._history, dismissed=dismissed, seen_success=self._seen_success)
        seen = status.assess(
            self._settings, outlook, self._deleted, current, events, history, self._workload
        )
        if seen.now.phase is Phase.RUNNING:
            self._history = replace(self._history, started=True)
        return seen

    def _once_it_holds(self, seen: status.Assessment) -> JobStatus:
        if self.ending:
            return self.last_status or seen.now  # Any further change comes from our own clean-up.
        reason = (seen.end or seen.now).reason
        claim = (seen.end is not None, reason and reason.code, seen.after)
        if claim != self._holding[0]:
            self._holding = (claim, time.monotonic())
        held = time.monotonic() - self._holding[1]
        waits = [wait for wait in (seen.after, seen.quiet) if wait > held]
        self.due_time = self._holding[1] + min(waits, default=math.inf)
        if seen.end is not None and held >= seen.after:
            self._decide(seen.end)
        return seen.now if held >= seen.quiet else replace(seen.now, reason=None)

    def _follow_logs(self, pods: list[Pod]) -> None:
        for pod in pods:
            if pod.uid not in self._logs and pod.start_time and self.manifest is not None:
                outlook = self._outlook()
                leading = pod.replica == outlook.leader
                # The log of a cluster's Pod, unlike its submitter's, matters only after a crash.
                if outlook.submits and not leading and (pod.disruption or not pod.crashes):
                    continue
                self._logs[pod.uid] = PodLog(
                    self._api,
                    self._namespace,
                    pod,
                    self._job.folder,
                    leading,
                    self._study.max_log_size,
                    self._wake_engine,
                )

    def _decide(self, result: JobStatus) -> None:
        self._result, self._result_time = result, time.monotonic()

    def _save_result(self) -> Reason | None:
        """Return why the job must stay for now.

        Its result goes to disk before it is deleted, or a restart in between would train the
        trial again. A job that is to be stopped goes even on a full disk.
        """
        if self._result is None or self._result_is_saved:
            return None
        try:
            result_file.write(self._job.folder, self._result)
            self._result_is_saved = True
        except OSError as error:
            if self.kept and self._grace is None:
                # Not `unschedulable`, by which a stop would take it that none of its Pods runs.
                return retrying(
                    f"Its job has ended, but its result cannot be saved: {error.strerror}"
                )
        return None

    def _clear_away(self, pods: list[Pod]) -> bool:
        """Return whether clean-up is done. Logs are saved before their Pods are deleted."""
        active = [pod for pod in pods if pod.active and not _on_lost_node(pod)]
        outlook = self._outlook() if self.kept else None
        final = outlook is not None and (outlook.succeeded or outlook.failure is not None)
        keep = self._settings.keep_jobs and self._grace is None
        if self._result is not None and self._result.exit_code is not None and self._grace is None:
            succeeded = self._result.exit_code == 0
            cluster = outlook is not None and outlook.submits  # A cluster never ends by itself.
            # Nothing of it can run again, however long its controllers take to say so.
            final |= succeeded and not (active or cluster)
            finishing = succeeded and not cluster and any(pod.ending is None for pod in active)
            waiting = outlook is not None and (finishing or (keep and not final))
            if waiting and time.monotonic() - self._result_time < _LINGER_SECONDS:
                return False
        # The logs of containers that still run are followed on through their shutdown.
        running = {pod.uid for pod in active if pod.ending is None}
        logs = list(self._logs.items())
        saved = [log.caught_up if uid in running else log.finish() for uid, log in logs]
        if not all(saved):
            return False
        if outlook is not None and not (keep and final):
            self._api.delete(
                self._kind.resource.path(self._namespace, self._job.name),
                dig(self.manifest, "metadata", "uid"),
            )
            self._delete_sent = True
        grace = max(math.ceil(self._study.stop_grace if self._grace is None else self._grace), 1)
        for pod in active:
            # With 0, the Pod's object would go while its processes still ran.
            if grace < self._graces_given.get(pod.uid, grace + 1):
                self._api.delete(PODS.path(self._namespace, pod.name), pod.uid, grace)
                self._graces_given[pod.uid] = grace
        return not active


def _on_lost_node(pod: Pod) -> bool:
    deadline = seconds(dig(pod.manifest, "metadata", "deletionTimestamp"))
    return deadline is not None and time.time() > deadline + _LOST_NODE_SECONDS
