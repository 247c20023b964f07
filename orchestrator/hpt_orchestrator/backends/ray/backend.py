"""The Ray back end."""

import functools
import itertools
import json
import logging
import os
import posixpath
import socket
import uuid
import zlib
from collections.abc import Sequence
from pathlib import Path

from hpt_orchestrator.backends import checkpoint_removal, folder_reader
from hpt_orchestrator.backends.interface import Context, Job, JobStatus, Phase
from hpt_orchestrator.backends.ray import diagnosis, submission
from hpt_orchestrator.backends.ray.api import Api, RayError, address_from_environment
from hpt_orchestrator.backends.ray.package import Package
from hpt_orchestrator.backends.ray.poller import Poller, jobs_of
from hpt_orchestrator.backends.ray.settings import RaySettings
from hpt_orchestrator.backends.ray.tracker import Tracker
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.model.errors import HptError, InputError, NotFoundError, UnavailableError
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.records import Placement, Trial
from hpt_orchestrator.model.study import Study

logger = logging.getLogger(__name__)

# Above the ports of Ray's workers, and below those that the kernel hands out.
_PORTS = range(20_000, 30_000)


class RayBackend:
    def __init__(self, study: Study, context: Context, backends: Backends) -> None:
        self._study = study
        self._settings = RaySettings.of(study)
        self._context = context
        self._needs = submission.needs(study)
        self._ports: dict[str, int] = {}
        stated = study.checkpoints_dir
        root = os.path.join(study.dir, os.path.expanduser(stated)) if stated else "/tmp"
        self._checkpoints = posixpath.join(os.path.normpath(root), context.slug)
        folder = submission.uploaded_folder(study)
        # The state folder has every study's logs, and the key to their tokens.
        skipped = [context.folder.parent.parent, Path(self._checkpoints)]
        self._package = Package(
            Path(folder) if folder else None,
            self._settings.runtime_env.get("excludes", ()),
            [*skipped, Path(root)] if stated else skipped,
        )

    @functools.cached_property
    def _api(self) -> Api:
        """Found only when needed, so that a dry run needs no cluster."""
        known = self._settings.address or self._context.pinned.get("address")
        return Api(known or address_from_environment())

    @functools.cached_property
    def _poller(self) -> Poller:
        return Poller(self._api, self._context.slug, self._needs, self._context.wake)

    def check(self) -> list[str]:
        study = self._study
        try:
            self._api.jobs()
        except RayError as error:
            if error.status in (401, 403):
                raise InputError(f"{error}.") from None
            advice = "Check that `ray job list` works with that address"
            if not self._settings.address and "address" in self._context.pinned:
                advice = "The study keeps its first address. To move it, set ray.address"
            raise UnavailableError(f"{error}. {advice}.") from None
        self._package.files()
        warnings = [diagnosis.shortage(self._needs, self._api.nodes()) if self._needs else None]
        if study.checkpoints_kept is not None and study.checkpoints_dir is None:
            warnings.append(
                "checkpoints.keep removes folders only from Ray's head node. Set checkpoints.dir "
                "to a folder that every node mounts."
            )
        return list(filter(None, warnings))

    def pin(self) -> dict[str, str]:
        return {"address": self._api.address}

    def default_parallel(self) -> int:
        return 1

    def checkpoint_dir(self, trial: int) -> str:
        return posixpath.join(self._checkpoints, f"trial-{trial}")

    def spool_dir(self, folder: Path) -> None:
        return None

    def adopt(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            self._ports[job.name] = job.attempt.placement.port
            self._tracker(job)

    def reserve(self, name: str) -> Placement | Reason:
        """Ray schedules the job. The port is unique in the study, but may clash with another's."""
        first, held = zlib.crc32(name.encode()) % len(_PORTS), set(self._ports.values())
        ports = itertools.chain(_PORTS[first:], _PORTS)
        self._ports[name] = next((port for port in ports if port not in held), _PORTS[first])
        return Placement(self._ports[name])

    def describe(self, job: Job) -> str:
        folder = submission.uploaded_folder(self._study)
        package = (
            f"<{len(self._package.files())} files: {f'{folder} and ' if folder else ''}the SDK>"
        )
        request = submission.request(self._study, self._context.slug, job, job.name, package)
        return json.dumps(request, indent=2, ensure_ascii=False)

    def launch(self, job: Job) -> None:
        self._tracker(job).launch()

    def status(self, job: Job) -> JobStatus | None:
        tracker, poller = self._tracker(job), self._poller
        if poller.crash is not None:
            raise poller.crash
        fault = None if tracker.ended else poller.fault
        return JobStatus(Phase.UNKNOWN, fault) if fault else tracker.status

    def stop(self, job: Job, grace: float) -> None:
        """The grace is fixed at submission, so it is always the study's `stop_grace`."""
        if self._tracker(job).stop():
            self._poller.wake()

    def release(self, job: Job) -> None:
        tracker = self._tracker(job)
        del self._poller.trackers[job.name]
        self._ports.pop(job.name, None)
        tracker.log.close()
        if not self._settings.keep_jobs:
            self._poller.unwanted.add(job.name)
            try:
                for job_id in tracker.submissions:
                    self._api.delete(job_id)
            except RayError as error:  # Ray deletes no job that is still PENDING.
                logger.debug("Job %s is left for a later sweep: %s", job.name, error)

    def discard(self, folders: Sequence[str]) -> None:
        slug = self._context.slug
        for some in checkpoint_removal.batches(folders, slug):
            job_id = f"{slug}-discard-{uuid.uuid4().hex[:8]}"
            try:
                self._api.submit(submission.removal(slug, job_id, some))
            except RayError as error:
                checkpoint_removal.warn(some, error)

    def read_folder(self, trial: Trial) -> folder_reader.Parts:
        """Ray's jobs API sends no file, so this needs the nodes' shared folder to be here too."""
        folder = trial.checkpoint_dir
        if self._study.checkpoints_dir is None:
            raise NotFoundError(
                f"Its folder is {folder}, on the Ray node that ran it. Copy it from there. "
                "hpt can copy a folder below a checkpoints.dir that its own machine mounts too."
            )
        if not os.path.lexists(folder):
            raise NotFoundError(
                f"Its folder is {folder} on Ray's nodes, and {socket.gethostname()} does not have "
                "that path. Mount it there too, or copy it by hand."
            )
        return folder_reader.from_disk(folder)

    def remove_all(self) -> None:
        try:
            for job in jobs_of(self._api, self._context.slug):
                if job.ended:
                    self._api.delete(job.id)
                elif submission.JOB in job.metadata:
                    self._api.stop(job.id)
        except (RayError, InputError) as error:
            raise HptError(
                f"Ray may still list jobs called {self._context.slug}-*. {error}"
            ) from None

    def close(self) -> None:
        if "_poller" in vars(self):
            self._poller.close()
        if "_api" in vars(self):
            self._api.close()

    def _tracker(self, job: Job) -> Tracker:
        trackers = self._poller.trackers
        if job.name not in trackers:
            job.make_folder()
            submit = functools.partial(self._submit, job)
            trackers[job.name] = Tracker(self._api, self._study, job, submit)
            self._poller.wake()
        return trackers[job.name]

    def _submit(self, job: Job, job_id: str) -> None:
        package = self._package.upload(self._api)
        self._api.submit(submission.request(self._study, self._context.slug, job, job_id, package))
