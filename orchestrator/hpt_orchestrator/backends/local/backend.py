"""The local back end."""

import contextlib
import json
import math
import os
import random
import shlex
import shutil
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.interface import Context, Job, JobStatus, Phase
from hpt_orchestrator.backends.local import environment, folder, gpus, keeper
from hpt_orchestrator.backends.local.end_watch import EndWatch
from hpt_orchestrator.backends.local.settings import LocalSettings
from hpt_orchestrator.backends.local.starter import Process, Starter
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.backends.shared_disk import PORTS, SHORTAGES, SharedDisk
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Placement
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count

_FOLDER_GONE = Reason(Cause.LOST, "Its folder was deleted or moved while it ran.")


class LocalBackend(SharedDisk):
    def __init__(self, study: Study, context: Context, backends: Backends) -> None:
        super().__init__(study, context)
        self._settings = LocalSettings.of(study)
        self._ledger = backends.shared(gpus.GpuLedger)
        self._ends = backends.shared(EndWatch)
        asked = study.resources.gpus
        self._gpus = (1 if self._settings.devices else 0) if asked is None else asked
        self._held: set[str] = set()
        self._folders: dict[str, Path] = {}
        """The folders of the jobs whose end a thread waits for."""
        self._keepers: dict[str, Process] = {}
        self._starter = Starter(self._settings.preload)
        self._refused: dict[str, tuple[JobStatus, float]] = {}

    @cached_property
    def _cards(self) -> list[gpus.Card]:
        return gpus.ask_driver()

    @cached_property
    def _devices(self) -> list[str]:
        if self._settings.devices:
            return list(self._settings.devices)
        if "CUDA_VISIBLE_DEVICES" in os.environ:
            listed = (device.strip() for device in os.environ["CUDA_VISIBLE_DEVICES"].split(","))
            hidden = ("", "-1", "NoDevFiles")
            return list(dict.fromkeys(device for device in listed if device not in hidden))
        return [card.index for card in self._cards]

    @cached_property
    def _busy(self) -> dict[str, gpus.Card]:
        return {
            device: card
            for device in self._devices
            for card in self._cards
            if card.is_called(device) and card.busy and not self._ledger.load(device)
        }

    def check(self) -> list[str]:
        self._check_workdir()
        if (self._study.resources.nodes or 1) > 1:
            raise InputError(
                "resources.nodes: the local back end has one node. Choose another with --backend, "
                "or add local: {resources: {nodes: 1}}."
            )
        memory = self._study.resources.memory
        notes = [f"resources.memory ({memory}) is not enforced on local trials."] if memory else []
        return notes + (self._check_gpus() if self._gpus else [])

    def _check_gpus(self) -> list[str]:
        if self._gpus > len(self._devices):
            raise InputError(
                f"resources.gpus: a trial needs {self._gpus}, but hpt finds "
                f"{count(len(self._devices), 'GPU')} here. It looks at local.devices, then "
                "CUDA_VISIBLE_DEVICES, then nvidia-smi. Name the cards in local.devices, or lower "
                "it; --set resources.gpus=0 trains on the CPU."
            )
        if "CUDA_VISIBLE_DEVICES" in self._study.env:
            raise InputError(
                "env.CUDA_VISIBLE_DEVICES would give every trial the same GPUs. "
                "Remove it, and list the cards in local.devices."
            )
        return [
            f"GPU {device} is already in use ({card.used_mebibytes:,} MiB, {card.busy_percent}% "
            "busy). To leave it alone, list the others in local.devices."
            for device, card in self._busy.items()
        ]

    def pin(self) -> dict[str, str]:
        return {}

    def default_parallel(self) -> int:
        return max(gpus.jobs_that_fit(len(self._devices), self._gpus), 1) if self._gpus else 1

    def adopt(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            # One that was never launched takes its cards at its launch: they may be in use by now.
            if (job.folder / keeper.CLAIM).exists():
                self._watch(job, partial(folder.wait_for_keeper, job.folder))

    def reserve(self, name: str) -> Placement | Reason:
        placement = Placement(self._free_port())
        if not self._gpus:
            self._ledger.hold(name, placement)
        elif taken := self._take(name, placement.port, self._devices, self._gpus):
            placement = taken
        else:
            return self._all_taken(self._devices)
        self._held.add(name)
        return placement

    def describe(self, job: Job) -> str:
        launch = job.attempt.launch
        exports = [f"export {k}={shlex.quote(v)}" for k, v in self._variables(job).items()]
        return "\n".join([f"cd {shlex.quote(launch.workdir)}", *exports, launch.display])

    def launch(self, job: Job) -> None:
        if job.name in self._keepers:
            return
        launch, placement = job.attempt.launch, job.attempt.placement
        if job.name not in self._held and (devices := placement.devices):
            if not self._take(job.name, placement.port, devices, placement.share * len(devices)):
                waiting = self._all_taken(devices)
                self._refused[job.name] = JobStatus(Phase.UNKNOWN, waiting), time.monotonic() + 1
                return
            self._held.add(job.name)
        spec = {
            "argv": launch.argv,
            "workdir": launch.workdir,
            "grace": self._study.stop_grace,
            "log_limit": self._study.max_log_size,
        }
        own = {TOKEN_VARIABLE: job.token, folder.MARKER: job.name}
        try:
            self._make_folders(job)
            keeper.write_atomically(str(job.folder / keeper.JOB), json.dumps(spec))
            env = {**environment.inherited(), **self._variables(job), **own}
            process = self._starter.start(job, env)
        except OSError as error:
            if error.errno in SHORTAGES:
                waiting = Reason(Cause.UNSCHEDULABLE, f"It cannot start yet: {error.strerror}.")
                self._refused[job.name] = JobStatus(Phase.UNKNOWN, waiting), time.monotonic() + 1
            else:
                refusal = Reason(Cause.LAUNCH_REJECTED, f"It could not start: {error}.")
                self._refused[job.name] = JobStatus(Phase.ENDED, refusal), math.inf
            return
        self._keepers[job.name] = process
        self._watch(job, process.wait)

    def status(self, job: Job) -> JobStatus | None:
        process = self._keepers.get(job.name)
        starting = process is not None and process.poll() is None
        status = folder.read_status(job.folder, job.name)
        if (
            status
            and status.phase is Phase.RUNNING
            and not starting
            and job.name not in self._folders
        ):
            self._watch(job, partial(folder.wait_for_keeper, job.folder))
        refusal, until = self._refused.get(job.name, (None, 0))
        if status is None and time.monotonic() < until:
            return refusal
        if status is None and self._ends.is_watching(job.name):
            status = JobStatus(Phase.UNKNOWN)  # Its keeper starts, or has lost its folder.
        if status is None and job.name in self._folders and not job.folder.exists():
            status = JobStatus(Phase.ENDED, _FOLDER_GONE)
        if status is None and process is not None:
            lost = Reason(Cause.LOST, "Its keeper process died before it could start the job.")
            status = JobStatus(Phase.UNKNOWN) if starting else JobStatus(Phase.ENDED, lost)
        status, devices = self._starter.annotate(job, status), job.attempt.placement.devices
        return replace(status, place=f"GPU {','.join(devices)}") if status and devices else status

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
        self._ledger.release(job.name)
        self._held.discard(job.name)
        self._folders.pop(job.name, None)
        self._keepers.pop(job.name, None)
        self._refused.pop(job.name, None)

    def close(self) -> None:
        self._starter.close()
        for name in self._held:
            is_running = partial(_is_running, self._folders.get(name), self._keepers.get(name))
            self._ledger.release_when_ended(name, is_running)

    def _take(self, name: str, port: int, devices: Sequence[str], gpus: float) -> Placement | None:
        self._ledger.survey(
            lambda: {
                attempt.job: (attempt.placement, partial(_is_running, path))
                for attempt, path in self._context.others()
                if attempt.placement.devices
            }
        )
        return self._ledger.take(name, port, devices, gpus, self._busy, self._context.wake)

    def _all_taken(self, devices: Sequence[str]) -> Reason:
        return Reason(
            Cause.UNSCHEDULABLE,
            f"It needs {self._gpus} GPU, and other trials hold {', '.join(devices)}.",
        )

    def _watch(self, job: Job, wait_for_end: Callable[[], object]) -> None:
        """Hold a started job's cards, and tell the engine when it ends."""
        self._held.add(job.name)
        self._ledger.hold(job.name, job.attempt.placement)
        self._folders[job.name] = job.folder
        self._ends.watch(job.name, wait_for_end, self._announce_end)

    def _announce_end(self) -> None:
        self._ledger.release_ended()
        self._context.wake()

    def _variables(self, job: Job) -> dict[str, str]:
        study, attempt = self._study, job.attempt
        parallel = min(study.parallel or self.default_parallel(), study.planned_trials)
        variables = environment.for_job(
            study.resources, parallel, attempt.placement, attempt.launch.env
        )
        if attempt.placement.devices and not {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"} & set(
            os.environ
        ):
            # By default CUDA numbers cards fastest first, which is not how nvidia-smi does.
            variables.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
        return {**variables, TRIAL_VARIABLE: job.trial_variable}

    def _free_port(self) -> int:
        taken = self._ledger.ports()
        for port in random.sample(PORTS, 100):
            with socket.socket() as probe, contextlib.suppress(OSError):
                probe.bind(("127.0.0.1", port))
                if port not in taken:
                    break
        return port


def _is_running(path: Path | None, keeper: Process | None = None) -> bool:
    starting = keeper is not None and keeper.poll() is None
    return starting or (path is not None and folder.keeper_here(path) is not None)
