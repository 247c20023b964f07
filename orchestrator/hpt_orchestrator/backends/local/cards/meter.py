"""Samples what running jobs use of their cards, and notes whether any had a neighbour."""

import contextlib
import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

from hpt_orchestrator.backends.local import folder
from hpt_orchestrator.backends.local.cards import claims
from hpt_orchestrator.backends.local.cards.claims import Claimant, Kind
from hpt_orchestrator.backends.local.cards.devices import Device
from hpt_orchestrator.backends.local.cards.driver import BUSY_BYTES, Reading
from hpt_orchestrator.backends.local.cards.rounds import Rounds
from hpt_orchestrator.model.records import GpuUse

_LOOK_SECONDS = 0.25
_GAP_SECONDS = 5.0
"""Unwatched for this long, a job may have had a peak or a neighbour that nobody saw."""
_SHOWN_SECONDS = 10.0


def with_sample(use: GpuUse, sample: Sequence[tuple[Reading, int]]) -> GpuUse:
    """`sample` has each of the job's cards, with the bytes that the job has there, or 0."""
    fullest, held = max(sample, key=lambda pair: pair[1])
    if held > (use.peak_memory or 0):
        use = replace(use, peak_memory=held, card_memory=fullest.total_memory)
    if rates := [reading.utilization for reading, _ in sample if reading.utilization is not None]:
        total = (use.utilization or 0) * use.samples + sum(rates) / len(rates)
        use = replace(use, utilization=total / (use.samples + 1), samples=use.samples + 1)
    return use


@dataclass
class Gauge:
    """One job's figures. Only the meter's thread writes `use`."""

    by: Claimant
    devices: Sequence[Device]
    folder: Path
    use: GpuUse = field(default_factory=GpuUse)
    had_neighbour: bool = False
    """Another job had a claim on one of its cards, or another program held memory there."""
    had_gap: bool = False
    keeper: int | None = None
    looked: float = field(default_factory=time.monotonic)
    _was_beside: bool = False
    _shown: tuple[GpuUse | None, float] = (None, 0.0)

    @property
    def has_gaps(self) -> bool:
        return self.had_gap or time.monotonic() - self.looked > _GAP_SECONDS

    def note(self, sample: Sequence[tuple[Reading, int]]) -> None:
        self.use = with_sample(self.use, sample)
        # Twice in a row, since the card and its processes are not read at the same instant.
        beside = max((reading.used_memory or 0) - held for reading, held in sample) >= BUSY_BYTES
        self.had_neighbour |= beside and self._was_beside
        self._was_beside = beside

    def figures(self, final: bool) -> GpuUse | None:
        """Each change is stored, so those of a running job change only now and then."""
        (shown, when), now, use = self._shown, time.monotonic(), self.use
        has_jumped = (use.peak_memory or 0) > 1.25 * ((shown and shown.peak_memory) or 0)
        is_due = final or shown is None or has_jumped or now - when >= _SHOWN_SECONDS
        if is_due and (use.peak_memory or use.samples):
            self._shown = replace(use, partial=self.has_gaps), now
        return self._shown[0]


class Meter:
    """Studies share it, so that one that is read anew from the store keeps its figures."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._gauges: dict[Path, Gauge] = {}
        self._rounds = Rounds("gpu-meter", _LOOK_SECONDS, self._look)

    def add(self, gauge: Gauge) -> Gauge:
        """Return the job's gauge, which is an earlier one if it has one."""
        with self._lock:
            gauge = self._gauges.setdefault(gauge.folder, gauge)
            gauges = list(self._gauges.values())
        # Now too, since a job may be over before the next look.
        with contextlib.suppress(OSError):
            _note_neighbours(gauges)
        self._rounds.start()
        return gauge

    def remove(self, path: Path) -> None:
        with self._lock:
            self._gauges.pop(path, None)

    def close(self) -> None:
        with self._lock:
            self._gauges.clear()

    def _look(self) -> bool:
        with self._lock:
            gauges = list(self._gauges.values())
        _note_neighbours(gauges)
        cards = {device.card for gauge in gauges for device in gauge.devices if device.card}
        readings = {card: (card.read(), _by_ancestor(card.memory_by_pid())) for card in cards}
        for gauge in gauges:
            gauge.had_gap, gauge.looked = gauge.has_gaps, time.monotonic()
            keeper = folder.keeper_here(gauge.folder)
            if keeper is None and gauge.keeper is not None:
                gauge.looked = math.inf  # It has ended, so nothing more can be missed.
                self.remove(gauge.folder)
            gauge.keeper = keeper
            own = [readings[device.card] for device in gauge.devices if device.card]
            if own and keeper is not None:
                sample = [(reading, held.get(keeper, 0)) for reading, held in own]
                gauge.note(sample)
        return bool(gauges)


def _note_neighbours(gauges: Sequence[Gauge]) -> None:
    held = [one for one in claims.read() if one.kind is Kind.HELD]
    running = {one.by.job for one in held}
    for gauge in gauges:
        cards, job = {device.key for device in gauge.devices}, gauge.by.job
        # Once its own claim is gone, whoever has the card came after it.
        if job in running and any(one.card in cards and one.by.job != job for one in held):
            gauge.had_neighbour = True


def _by_ancestor(memory: Mapping[int, int]) -> dict[int, int]:
    """Return what each process's descendants hold. A keeper adopts its job's orphans."""
    found: dict[int, int] = {}
    for pid, held in memory.items():
        line: set[int] = set()
        # In a container, the driver may give the host's pids, which then are no job's.
        with contextlib.suppress(psutil.Error, OSError):
            while (pid := psutil.Process(pid).ppid()) and pid not in line:
                line.add(pid)
                found[pid] = found.get(pid, 0) + held
    return found
