"""The local back end."""

import json
import math
import shlex
import shutil
import time
from collections.abc import Callable, Sequence
from functools import partial

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.interface import Context, Job, JobStatus, Phase
from hpt_orchestrator.backends.local import environment, folder, keeper
from hpt_orchestrator.backends.local.cards.claims import POOL_VARIABLE
from hpt_orchestrator.backends.local.cards.study_cards import StudyCards
from hpt_orchestrator.backends.local.end_watch import EndWatch
from hpt_orchestrator.backends.local.ports import Ports
from hpt_orchestrator.backends.local.preload.inside.protocol import MARKER
from hpt_orchestrator.backends.local.settings import LocalSettings
from hpt_orchestrator.backends.local.starter import Process, Starter
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.backends.shared_disk import SHORTAGES, SharedDisk
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Placement
from hpt_orchestrator.model.study import Study

_FOLDER_GONE = Reason(Cause.LOST, "Its folder was deleted or moved while it ran.")


class LocalBackend(SharedDisk):
    def __init__(self, study: Study, context: Context, backends: Backends) -> None:
        super().__init__(study, context)
        self._cards = StudyCards(study, context, backends)
        self._ends = backends.shared(EndWatch)
        self._ports = backends.shared(Ports)
        self._watched: set[str] = set()
        """The jobs whose end a thread waits for."""
        self._keepers: dict[str, Process] = {}
        self._starter = Starter(LocalSettings.of(study).preload)
        self._refused: dict[str, tuple[JobStatus, float]] = {}

    def check(self) -> list[str]:
        self._check_workdir()
        if (self._study.resources.nodes or 1) > 1:
            raise InputError(
                "resources.nodes: the local back end has one node. Choose another with --backend, "
                "or add local: {resources: {nodes: 1}}."
            )
        memory = self._study.resources.memory
        notes = [f"resources.memory ({memory}) is not enforced on local trials."] if memory else []
        return notes + (self._cards.check() if self._cards.gpus else [])

    def pin(self) -> dict[str, str]:
        return {}

    def default_parallel(self) -> int:
        return max(self._cards.jobs_that_fit(), 1) if self._cards.gpus else 1

    def adopt(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            # One that was never launched takes its cards at its launch: they may be in use by now.
            if (job.folder / keeper.CLAIM).exists():
                self._watch(job, partial(folder.wait_for_keeper, job.folder))

    def reserve(self, name: str) -> Placement | Reason:
        return self._reserve(name, alone=False)

    def reserve_alone(self, name: str) -> Placement | Reason:
        return self._reserve(name, alone=True)

    def withdraw(self, name: str) -> None:
        self._cards.withdraw(name)

    def _reserve(self, name: str, alone: bool) -> Placement | Reason:
        port = self._ports.pick()
        placement = self._cards.reserve(name, port, alone) if self._cards.gpus else Placement(port)
        if isinstance(placement, Placement):
            self._ports.held[name] = port
        return placement

    def describe(self, job: Job) -> str:
        launch = job.attempt.launch
        exports = [f"export {k}={shlex.quote(v)}" for k, v in self._variables(job).items()]
        return "\n".join([f"cd {shlex.quote(launch.workdir)}", *exports, launch.display])

    def launch(self, job: Job) -> None:
        if job.name in self._keepers:
            return
        try:
            with self._cards.handing_over(job, partial(self._has_live_keeper, job)) as claims:
                if isinstance(claims, Reason):
                    self._put_off(job, claims)
                    return
                self._keepers[job.name] = process = self._start(job, claims)
        except OSError as error:
            if error.errno in SHORTAGES:
                waiting = Reason(Cause.UNSCHEDULABLE, f"It cannot start yet: {error.strerror}.")
                self._put_off(job, waiting)
            else:
                refusal = Reason(Cause.LAUNCH_REJECTED, f"It could not start: {error}.")
                self._refused[job.name] = JobStatus(Phase.ENDED, refusal), math.inf
            return
        self._watch(job, process.wait)

    def _start(self, job: Job, claims: Sequence[int]) -> Process:
        spec = {
            "argv": job.attempt.launch.argv,
            "workdir": job.attempt.launch.workdir,
            "grace": self._study.stop_grace,
            "log_limit": self._study.max_log_size,
        }
        self._make_folders(job)
        keeper.write_atomically(str(job.folder / keeper.JOB), json.dumps(spec))
        own = {TOKEN_VARIABLE: job.token, MARKER: job.name}
        if claims:
            # An hpt that the job runs shares out the job's cards, and must not wait for them.
            own[POOL_VARIABLE] = str(job.folder)
        env = {**environment.inherited(), **self._variables(job), **own}
        return self._starter.start(job, env, claims)

    def _put_off(self, job: Job, reason: Reason) -> None:
        self._refused[job.name] = JobStatus(Phase.UNKNOWN, reason), time.monotonic() + 1

    def status(self, job: Job) -> JobStatus | None:
        process = self._keepers.get(job.name)
        has_keeper = self._has_live_keeper(job)
        status = folder.read_status(job.folder, job.name)
        is_running = status is not None and status.phase is Phase.RUNNING
        if is_running and not has_keeper and job.name not in self._watched:
            self._watch(job, partial(folder.wait_for_keeper, job.folder))
        refusal, until = self._refused.get(job.name, (None, 0))
        if status is None and time.monotonic() < until:
            return refusal
        if status is None and self._ends.is_watching(job.name):
            status = JobStatus(Phase.UNKNOWN)  # Its keeper starts, or has lost its folder.
        if status is None and job.name in self._watched and not job.folder.exists():
            status = JobStatus(Phase.ENDED, _FOLDER_GONE)
        if status is None and process and not has_keeper and self._starter.was_refused(job):
            self._launch_again(job)
            return self.status(job)
        if status is None and process is not None:
            lost = Reason(Cause.LOST, "Its wrapper process died before it could start the job.")
            status = JobStatus(Phase.UNKNOWN) if has_keeper else JobStatus(Phase.ENDED, lost)
        return status and self._cards.annotate(job, self._starter.annotate(job, status))

    def _launch_again(self, job: Job) -> None:
        """Its claims on cards went with the request that was refused, so it makes new ones."""
        del self._keepers[job.name]
        self._watched.discard(job.name)
        self._cards.release(job)
        self.launch(job)

    def stop(self, job: Job, grace: float) -> None:
        started = job.attempt.start_time or self._ends.is_watching(job.name)
        try:
            if started and not job.folder.exists():
                folder.stop_without_files(job.folder, job.name, grace)
            else:
                folder.stop(job.folder, job.name, grace)
        except OSError as error:
            raise UnavailableError(f"Job {job.name} cannot be stopped yet: {error}.") from error

    def release(self, job: Job) -> None:
        shutil.rmtree(self.spool_dir(job.folder), ignore_errors=True)  # Its reports are stored.
        self._cards.release(job)
        self._ports.held.pop(job.name, None)
        self._watched.discard(job.name)
        self._keepers.pop(job.name, None)
        self._refused.pop(job.name, None)

    def close(self) -> None:
        for job in self._starter.close():
            if job.folder.exists():
                self._launch_again(job)
        self._cards.close()

    def _has_live_keeper(self, job: Job) -> bool:
        """Only a keeper that this back end started counts."""
        process = self._keepers.get(job.name)
        return process is not None and process.poll() is None

    def _watch(self, job: Job, wait_for_end: Callable[[], object]) -> None:
        """Follow a started job, and tell the engine when it ends."""
        self._cards.adopt(job)
        self._ports.held[job.name] = job.attempt.placement.port
        self._watched.add(job.name)
        self._ends.watch(job.name, wait_for_end, self._context.wake)

    def _variables(self, job: Job) -> dict[str, str]:
        study, attempt = self._study, job.attempt
        parallel = min(study.parallel or self.default_parallel(), study.planned_trials)
        variables = environment.for_job(
            study.resources, parallel, attempt.placement, attempt.launch.env
        )
        return {**variables, TRIAL_VARIABLE: job.trial_variable}
