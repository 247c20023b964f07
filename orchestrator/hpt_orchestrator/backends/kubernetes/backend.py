"""The Kubernetes back end."""

import logging
import math
import posixpath
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from hpt_orchestrator.backends import checkpoint_removal
from hpt_orchestrator.backends.folder_reader import Parts
from hpt_orchestrator.backends.interface import Context, Job, JobStatus, Phase, retrying
from hpt_orchestrator.backends.kubernetes import (
    checkpoint_volume,
    job_objects,
    kueue,
    labels,
    lifecycle,
    preflight,
    removal,
    retrieval,
    sample_job,
)
from hpt_orchestrator.backends.kubernetes.alarm import Alarm
from hpt_orchestrator.backends.kubernetes.api import ApiError
from hpt_orchestrator.backends.kubernetes.cluster import Clusters
from hpt_orchestrator.backends.kubernetes.diagnosis import Obstacle, sentence
from hpt_orchestrator.backends.kubernetes.informer import Informer, Listener
from hpt_orchestrator.backends.kubernetes.kinds.interface import PORT
from hpt_orchestrator.backends.kubernetes.manifests import owner_reference
from hpt_orchestrator.backends.kubernetes.resources import EVENTS, PODS
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.backends.kubernetes.tracker import Tracker
from hpt_orchestrator.backends.kubernetes.yaml_writer import as_yaml
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.model.errors import HptError
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Placement, Trial
from hpt_orchestrator.model.study import Study

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 2.0
_PROBE_SECONDS = 15.0
# Workloads that cannot be read are asked for again this often, as the right may be granted.
_WORKLOADS_SECONDS = 60.0


@dataclass
class _Entry:
    tracker: Tracker
    objects: job_objects.Objects
    provide_time: float = 0.0
    """When to create the objects that the job owns. Infinite once they exist."""
    retry_time: float = 0.0
    restore_time: float = 0.0
    probe_time: float | None = None
    obstacle: Reason | None = None


class KubernetesBackend:
    def __init__(self, study: Study, context: Context, backends: Backends) -> None:
        self._study = study
        self._settings = settings = KubernetesSettings.of(study)
        self._context = context
        self._backends = backends
        pinned = context.pinned
        self._cluster = backends.shared(Clusters).get(settings.context or pinned.get("context"))
        self._api = self._cluster.api
        self._namespace = (
            settings.namespace
            or pinned.get("namespace")
            or next(iter(backends.namespaces), None)
            or self._api.namespace
        )
        self._alarm = Alarm(context.wake)
        self._next_probe_time = 0.0
        self._entries: dict[str, _Entry] = {}
        self._sample: Job | None = None
        self._workloads: Informer | None = None
        self._workload_listener = Listener(self._saw_workload, context.wake)
        self._next_workloads_time = 0.0

    def check(self) -> list[str]:
        warnings = preflight.check(self._api, self._namespace, self._study)
        slug = self._context.slug
        sample = sample_job.make(self._study, slug, self.checkpoint_dir(0))
        objects = job_objects.render(self._study, slug, self._namespace, sample)
        return warnings + kueue.check(self._api, objects)

    def pin(self) -> dict[str, str]:
        # Someone may switch kubectl's context while the study is interrupted.
        context = {"context": self._api.context} if self._api.context else {}
        return {**context, "namespace": self._namespace}

    def default_parallel(self) -> int:
        return 1

    def checkpoint_dir(self, trial: int) -> str:
        stated = self._study.checkpoints_dir or ""
        root = stated if posixpath.isabs(stated) else checkpoint_volume.USUAL_ROOT
        return posixpath.join(root, self._context.slug, f"trial-{trial}")

    def spool_dir(self, folder: Path) -> None:
        return None

    def adopt(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            self._entry(job)
        if self._context.is_restored:
            self._remove_strays()

    def reserve(self, name: str) -> Placement | Reason:
        for entry in self._entries.values():
            job = entry.objects.job
            several = self._settings.job_kind.outlook(job).pods > 1
            # Two jobs that each got only some of their Pods would wait for each other for ever.
            # A queue admits whole jobs, so there is no such risk under one.
            if (
                several
                and labels.QUEUE not in job["metadata"]["labels"]
                and not entry.tracker.placed
            ):
                ahead = entry.tracker.last_status and entry.tracker.last_status.reason
                trial = job["metadata"]["labels"][labels.TRIAL]
                message = f"It follows trial {trial}, whose Pods are not all placed yet."
                return (
                    Reason(ahead.code, f"{message} {ahead.message}")
                    if ahead
                    else Reason(Cause.QUEUED, message)
                )
        return Placement(PORT + 1)

    def describe(self, job: Job) -> str:
        objects = self._render(job)
        return as_yaml([*objects.shared, *objects.owned, objects.job])

    def launch(self, job: Job) -> None:
        entry = self._entry(job)
        if entry.tracker.ending:
            return
        owner = self._context.owner
        ownerless = owner and lifecycle.why_ownerless(self._api, self._namespace, owner)
        created = ownerless or lifecycle.create(self._api, entry.objects)
        if not isinstance(created, Obstacle):
            entry.tracker.created(created)
            entry.obstacle = None
            self._provide_owned(entry)
            if ignored := kueue.why_ignored(self._api, entry.objects, created):
                entry.tracker.reject(Reason(Cause.LAUNCH_REJECTED, ignored))
        elif created.hopeless:
            entry.tracker.reject(created.reason)
        else:
            self._put_off(entry, created.reason)
        self._context.wake()

    def status(self, job: Job) -> JobStatus | None:
        entry = self._entry(job)
        for informer, listener in self._watches:
            if listener.fault is not None:
                raise listener.fault
            if not informer.current:
                fault = informer.error
                return JobStatus(Phase.UNKNOWN, retrying(fault) if fault else None)
        if self._workload_listener.fault is not None:
            raise self._workload_listener.fault
        if time.monotonic() < entry.retry_time:
            self._alarm.set(entry.retry_time)
            return JobStatus(Phase.UNKNOWN, entry.obstacle)
        self._provide_owned(entry)
        try:
            self._probe(entry)
            self._watch_workloads(entry)
            status = entry.tracker.advance()
            if status and status.phase is Phase.WAITING and time.monotonic() >= entry.restore_time:
                lifecycle.restore_shared(self._api, entry.objects, status.reason)
                entry.restore_time = time.monotonic() + _RETRY_SECONDS
        except (ApiError, OSError) as error:
            reason = retrying(error)
            if reason != entry.obstacle:
                logger.warning("Job %s: %s", job.name, reason.message)
            self._put_off(entry, reason, getattr(error, "retry_after", 0.0))
            return JobStatus(Phase.UNKNOWN, reason)
        self._alarm.set(entry.tracker.due_time)
        return status

    def stop(self, job: Job, grace: float) -> None:
        self._entry(job).tracker.stop(grace)
        self._context.wake()

    def release(self, job: Job) -> None:
        entry = self._entry(job)
        del self._entries[job.name]
        entry.tracker.close()
        try:
            if entry.tracker.kept:
                lifecycle.restore_time_to_live(self._api, entry.objects)
            elif entry.tracker.manifest is None:  # A create whose reply was lost may have worked.
                self._api.delete(self._settings.job_kind.resource.path(self._namespace, job.name))
        except ApiError as error:
            if error.status != 403 or entry.tracker.manifest is not None:
                logger.warning("Some objects of job %s may be left: %s", job.name, error)

    def discard(self, folders: Sequence[str]) -> None:
        if self._study.has_lasting_checkpoints:
            api, namespace, slug = self._api, self._namespace, self._context.slug
            for some in checkpoint_removal.batches(folders, slug):
                try:
                    if name := removal.start(api, namespace, self._study, slug, self._sample, some):
                        follow = partial(self._follow_removal, name, some)
                        threading.Thread(target=follow, name=name, daemon=True).start()
                except ApiError as error:
                    self._not_removed(some, error)

    def read_folder(self, trial: Trial) -> Parts:
        return retrieval.read(self._api, self._namespace, self._study, self._context.slug, trial)

    def remove_all(self) -> None:
        try:
            lifecycle.remove_study(
                self._api, self._namespace, self._settings.job_kind.resource, self._context.slug
            )
        except ApiError as error:
            selector = f"{labels.STUDY}={self._context.slug}"
            raise HptError(f"Finished jobs labelled {selector} may be left. {error}") from None

    def remove_checkpoints(self) -> None:
        if self._settings.checkpoint_claim is not None:
            slug, folder = self._context.slug, self.checkpoint_dir(0)
            removal.empty_claim(self._api, self._namespace, self._study, slug, folder)

    def close(self) -> None:
        self._alarm.cancel()
        if "_watches" in vars(self):
            for informer, listener in self._watches:
                informer.ignore(listener)
        if self._workloads is not None:
            self._workloads.ignore(self._workload_listener)
        for entry in self._entries.values():
            entry.tracker.close()

    def _provide_owned(self, entry: _Entry) -> None:
        """Until this has worked, the job's Pods wait, and say for what."""
        tracker = entry.tracker
        if tracker.kept and not tracker.ending and time.monotonic() >= entry.provide_time:
            try:
                uid = dig(tracker.manifest, "metadata", "uid")
                lifecycle.provide_owned(self._api, entry.objects, uid)
                entry.provide_time = math.inf
            except ApiError:
                entry.provide_time = time.monotonic() + _RETRY_SECONDS
                self._alarm.set(entry.provide_time)

    def _remove_strays(self) -> None:
        """End the jobs that were launched after the backup. No trial is theirs."""
        kind, slug = self._settings.job_kind, self._context.slug

        def is_stray(job: Manifest) -> bool:
            outlook = kind.outlook(job)
            has_ended = outlook.succeeded or outlook.failure is not None
            return job["metadata"]["name"] not in self._entries and not has_ended

        try:
            lifecycle.remove_jobs(self._api, self._namespace, kind.resource, slug, is_stray)
        except ApiError as error:
            logger.warning("Jobs of %s from after its backup may still run. %s", slug, error)

    def _follow_removal(self, name: str, folders: Sequence[str]) -> None:
        if why := removal.why_failed(self._api, self._namespace, name, removal.DEADLINE_SECONDS):
            self._not_removed(folders, sentence(why))

    def _not_removed(self, folders: Sequence[str], why: object) -> None:
        self._backends.failed_cleanups += 1
        checkpoint_removal.warn(folders, why)

    def _put_off(self, entry: _Entry, reason: Reason, seconds: float = 0.0) -> None:
        entry.obstacle, entry.retry_time = reason, time.monotonic() + max(seconds, _RETRY_SECONDS)
        self._alarm.set(entry.retry_time)

    def _probe(self, entry: _Entry) -> None:
        now = time.monotonic()
        if not entry.tracker.unnoticed or entry.probe_time is None:
            entry.probe_time = now + _RETRY_SECONDS
        elif now >= max(entry.probe_time, self._next_probe_time):
            # A backlogged controller leaves hundreds of jobs unnoticed, so probes are rate-limited.
            self._next_probe_time = now + _RETRY_SECONDS
            try:
                entry.tracker.saw_refusal(lifecycle.try_pod(self._api, entry.objects))
                entry.probe_time = now + _PROBE_SECONDS
            except ApiError as error:
                entry.probe_time = now + _PROBE_SECONDS if error.passing else math.inf
        if entry.tracker.unnoticed:
            self._alarm.set(max(entry.probe_time, self._next_probe_time))

    def _watch_workloads(self, entry: _Entry) -> None:
        """They only explain a wait, so a job's status never depends on their watch."""
        if self._workloads is not None or not entry.tracker.queued:
            return
        if time.monotonic() < self._next_workloads_time:
            return
        self._next_workloads_time = time.monotonic() + _WORKLOADS_SECONDS
        if resource := kueue.readable_workloads(self._api, self._namespace):
            self._workloads = self._cluster.informer(resource, self._namespace)
            self._workloads.listen(self._workload_listener)

    def _render(self, job: Job) -> job_objects.Objects:
        self._sample = job
        objects = job_objects.render(self._study, self._context.slug, self._namespace, job)
        if owner := self._context.owner:
            named = (owner.api_version, owner.kind, owner.name, owner.uid)
            objects.job["metadata"] |= owner_reference(*named)
        return objects

    def _entry(self, job: Job) -> _Entry:
        if job.name not in self._entries:
            job.make_folder()
            tracker = Tracker(self._api, self._namespace, self._study, job, self._context.wake)
            self._entries[job.name] = _Entry(tracker, self._render(job))
        return self._entries[job.name]

    @cached_property
    def _watches(self) -> list[tuple[Informer, Listener]]:
        """Started by the first status check, once every adopted job is there to get events."""
        listeners = {
            self._settings.job_kind.resource: self._saw_job,
            PODS: self._saw_pod,
            EVENTS: self._saw_event,
        }
        watches = [
            (self._cluster.informer(resource, self._namespace), Listener(saw, self._context.wake))
            for resource, saw in listeners.items()
        ]
        for informer, listener in watches:
            informer.listen(listener)
        return watches

    def _saw_job(self, manifest: Manifest, deleted: bool) -> None:
        name = manifest["metadata"]["name"]
        is_ours = dig(manifest, "metadata", "labels", labels.JOB) == name
        if is_ours and (entry := self._entries.get(name)):
            entry.tracker.saw_job(manifest, deleted)
            self._context.wake()

    def _saw_pod(self, manifest: Manifest, deleted: bool) -> None:
        if entry := self._entries.get(dig(manifest, "metadata", "labels", labels.JOB)):
            entry.tracker.saw_pod(manifest, deleted)
            self._context.wake()

    def _saw_workload(self, workload: Manifest, deleted: bool) -> None:
        for owner in workload["metadata"].get("ownerReferences") or ():
            if entry := self._entry_of(owner["name"]):
                entry.tracker.saw_workload(workload, deleted)
                self._context.wake()

    def _saw_event(self, event: Manifest, deleted: bool) -> None:
        if not deleted and (entry := self._entry_of(str(dig(event, "involvedObject", "name")))):
            entry.tracker.saw_event(event)
            self._context.wake()

    def _entry_of(self, name: str) -> _Entry | None:
        """`name` is a job's, or a Pod's, which is the job's and a few more words."""
        words = name.split("-")
        names = ("-".join(words[:n]) for n in range(len(words), max(len(words) - 8, 0), -1))
        return next(filter(None, map(self._entries.get, names)), None)
