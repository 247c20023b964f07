"""One study's use of the cards, from a job's reservation to its release."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from hpt_orchestrator.backends.interface import Context, Job, JobStatus, Phase
from hpt_orchestrator.backends.local import folder
from hpt_orchestrator.backends.local.cards import broker, claims, devices, driver, turns
from hpt_orchestrator.backends.local.cards.claims import Claimant, Hold, Kind
from hpt_orchestrator.backends.local.cards.devices import CUDA, HIP, Device
from hpt_orchestrator.backends.local.cards.meter import Gauge, Meter
from hpt_orchestrator.backends.local.settings import LocalSettings
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Attempt, GpuUse, Placement
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count

_SECONDS_TO_EXIT = 1.0


class StudyCards:
    def __init__(self, study: Study, context: Context, backends: Backends) -> None:
        self._study, self._context = study, context
        self._settings = LocalSettings.of(study)
        asked = study.resources.gpus
        self.gpus = (1 if self._settings.devices else 0) if asked is None else asked
        """What a job gets."""
        self._env = {**os.environ, **study.env}
        self._key = _study_key(context.folder)
        self._broker, self._meter = backends.shared(broker.Broker), backends.shared(Meter)
        self._reserved: dict[str, Hold] = {}
        self._gauges: dict[str, Gauge] = {}

    @cached_property
    def _cards(self) -> list[driver.Card]:
        return driver.cards()

    @cached_property
    def _devices(self) -> list[Device]:
        return devices.usable(self._settings.devices, self._cards, self._env, self.gpus > 1)

    @cached_property
    def _busy(self) -> dict[Device, driver.Reading]:
        """The cards that programs other than hpt's trials used when the study was opened."""
        before = claims.read()
        readings = {device: device.card.read() for device in self._devices if device.card}
        load = turns.loads([*before, *claims.read()])
        return {one: read for one, read in readings.items() if read.is_busy and not load[one.key]}

    def jobs_that_fit(self) -> int:
        if self.gpus >= 1:
            return len(self._devices) // int(self.gpus)
        return len(self._devices) * (claims.WHOLE // claims.parts_of(self.gpus))

    def check(self) -> list[str]:
        env = self._study.env
        is_the_only_card = [env.get(HIP)] == [device.name for device in self._devices]
        for name in (CUDA,) if is_the_only_card or self._cards else (CUDA, HIP):
            if name in env:
                raise InputError(
                    f"env.{name} would give every trial the same GPUs. "
                    "Remove it, and list the cards in local.devices."
                )
        if self.gpus > len(self._devices):
            raise InputError(self._too_few())
        notes = [
            f"GPU {device.name} is already in use ({_use(reading)}). To leave it alone, list the "
            "others in local.devices."
            for device, reading in self._busy.items()
        ]
        if devices.numbers_may_mislead(self._devices, self._cards, self._env):
            notes.append(
                "This machine has different models of GPU, which CUDA may number otherwise than "
                "the driver, so hpt may claim and measure the wrong card. Set "
                f"{devices.ORDER}={devices.BY_BUS}, or name the cards by UUID."
            )
        if self._settings.take_turns and not claims.are_machine_wide():
            notes.append(
                "On this system, other hpt processes cannot see which GPUs this one holds. Give "
                "each its own in local.devices."
            )
        return notes

    def _too_few(self) -> str:
        said = f"resources.gpus: a trial needs {self.gpus:g}, but hpt finds "
        said += f"{count(len(self._devices), 'GPU')} here. "
        if fault := driver.fault():
            said += f"NVIDIA's driver does not answer: {fault.rstrip('.')}. "
        elif self.gpus > 1 and any(card.slices for card in self._cards):
            said += "Cards in MIG mode do not count, since a trial gets one slice at most. "
        return (
            f"{said}It looks at local.devices, then {CUDA} or {HIP}, then NVIDIA's driver. Name "
            "the cards in local.devices, or lower it; --set resources.gpus=0 trains on the CPU."
        )

    def reserve(self, name: str, port: int, alone: bool) -> Placement | Reason:
        if self.gpus > len(self._devices):
            return Reason(Cause.UNSCHEDULABLE, self._too_few())
        share, wanted = 1.0 if alone else min(self.gpus, 1.0), max(int(self.gpus), 1)
        if self._context.is_dry_run:
            return Placement(port, tuple(one.name for one in self._devices[:wanted]), share)
        taken = self._reserve(name, self._claimant(name, share, wanted), self._devices)
        if isinstance(taken, Reason):
            return taken
        names = tuple(one.name for one in self._devices if one.key in taken.cards)
        return Placement(port, names, share)

    def withdraw(self, name: str) -> None:
        self._broker.withdraw(self._claimant(name, 1, 1))

    def _reserve(self, name: str, by: Claimant, among: Sequence[Device]) -> Hold | Reason:
        self._cancel(name)
        try:
            self._broker.survey_once(lambda: self._cover(self._context.others()))
            busy = {device.key for device in self._busy}
            request = turns.Request(by, [one.key for one in among], claims.clock(), busy)
            taken = self._broker.reserve(request, [one.name for one in among], self._context.wake)
        except OSError as error:
            return Reason(Cause.UNSCHEDULABLE, f"It cannot claim a GPU yet: {error.strerror}.")
        if isinstance(taken, Hold):
            self._reserved[name] = taken
            return taken
        needs = count(by.count, "GPU") + " to itself" * (self.gpus < 1)
        if by.share < 1:
            needs = f"{by.share:.3g} of a GPU"
        return Reason(Cause.UNSCHEDULABLE, f"It needs {needs}. {taken}".strip())

    @contextlib.contextmanager
    def handing_over(
        self, job: Job, is_running: Callable[[], bool]
    ) -> Iterator[Sequence[int] | Reason]:
        """Give the descriptors that the job must inherit, or else what it waits for."""
        by, own = self._of(job.attempt), self._placed(job.attempt)
        if not own:
            yield ()
            return
        hold, keys = None, [device.key for device in own]
        try:
            # Its reservation may have been an earlier orchestrator's, or have run out.
            taken = self._reserved.get(job.name) or self._reserve(job.name, by, own)
            hold = None if isinstance(taken, Reason) else broker.claim(Kind.HELD, keys, by)
        finally:
            self._cancel(job.name)
        if hold is None:
            lost = Reason(Cause.UNSCHEDULABLE, "Another trial has just taken its GPU.")
            yield taken if isinstance(taken, Reason) else lost
            return
        with contextlib.ExitStack() as stack:
            # Ours is closed at once, so that the card is freed even if this process is frozen.
            stack.callback(hold.close)
            yield hold.descriptors
            self._gauges[job.name] = self._meter.add(Gauge(by, own, job.folder))
            if not hold.descriptors:
                self._broker.hold_for(by, hold, is_running)
                stack.pop_all()

    def adopt(self, job: Job) -> None:
        if job.name not in self._gauges and (own := self._placed(job.attempt)):
            by, use = self._of(job.attempt), job.attempt.gpu or GpuUse()
            self._gauges[job.name] = self._meter.add(Gauge(by, own, job.folder, use, had_gap=True))
            with contextlib.suppress(OSError):  # Out of descriptors. Most have their own claims.
                self._cover([(job.attempt, job.folder)])

    def annotate(self, job: Job, status: JobStatus) -> JobStatus:
        if names := job.attempt.placement.devices:
            status = replace(status, place=f"GPU {','.join(names)}")
        if (gauge := self._gauges.get(job.name)) is None:
            return replace(status, crowded=bool(names))
        if status.phase is not Phase.ENDED:
            return replace(status, gpu=gauge.figures(final=False))
        self._meter.remove(job.folder)
        crowded = gauge.had_neighbour or gauge.has_gaps
        return replace(status, gpu=gauge.figures(final=True), crowded=crowded)

    def release(self, job: Job) -> None:
        self._cancel(job.name)
        self._meter.remove(job.folder)
        if (gauge := self._gauges.pop(job.name, None)) is None:
            return
        self._broker.drop_proxy(gauge.by)
        # A keeper writes its result just before it exits. The next trial should not queue for that.
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        with contextlib.suppress(OSError):
            while time.monotonic() < deadline and any(
                one.kind is Kind.HELD and one.by.job == gauge.by.job for one in claims.read()
            ):
                time.sleep(0.002)

    def close(self) -> None:
        self._broker.leave(self._key)
        for name in list(self._reserved):
            self._cancel(name)

    def _cancel(self, name: str) -> None:
        if reservation := self._reserved.pop(name, None):
            reservation.close()

    def _placed(self, attempt: Attempt) -> list[Device]:
        names = attempt.placement.devices
        named = (devices.identify(name, self._cards, self._env) for name in names)
        return list({device.key: device for device in named}.values())

    def _claimant(self, name: str, share: float, wanted: int) -> Claimant:
        trial, attempt = map(int, name.split("-")[-2:])
        # A trial that needs a card to itself must wait for it, even with take_turns: false.
        needs = claims.parts_of(share), wanted, self._settings.take_turns or share > self.gpus
        return Claimant(os.geteuid(), self._key, self._study.name, trial, attempt, *needs)

    def _of(self, attempt: Attempt) -> Claimant:
        return self._claimant(attempt.job, attempt.placement.share, len(self._placed(attempt)))

    def _cover(self, jobs: Sequence[tuple[Attempt, Path]]) -> None:
        """Claim the cards of running jobs that have no claims.

        A job may be another study's. That study's key and name are then read from the job's folder.
        """
        found = []
        for attempt, path in jobs:
            if keys := [device.key for device in self._placed(attempt)]:
                by, study = self._of(attempt), path.parents[1]
                if (key := _study_key(study)) != self._key:
                    name = study.name.rpartition("-")[0]
                    by = replace(by, study_key=key, study=name, takes_turns=True)
                found.append((by, keys, partial(_runs_here, path)))
        if found:
            self._broker.cover(found)


def _study_key(path: Path) -> str:
    return claims.digest(os.path.realpath(path), 8)


def _runs_here(path: Path) -> bool:
    return folder.keeper_here(path) is not None


def _use(reading: driver.Reading) -> str:
    memory = [] if reading.used_memory is None else [f"{reading.used_memory >> 20:,} MiB"]
    rate = [] if reading.utilization is None else [f"{reading.utilization}% busy"]
    return ", ".join([*memory, *rate])
