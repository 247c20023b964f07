"""Which GPUs there are, and which job holds how much of each."""

import subprocess
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from hpt_orchestrator.model.records import Placement

_BUSY_MEBIBYTES = 1024
_BUSY_PERCENT = 20
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Card:
    index: str
    uuid: str
    used_mebibytes: int
    busy_percent: int

    @property
    def busy(self) -> bool:
        return self.used_mebibytes >= _BUSY_MEBIBYTES or self.busy_percent >= _BUSY_PERCENT

    def is_called(self, device: str) -> bool:
        return device == self.index or (device.startswith("GPU-") and self.uuid.startswith(device))


def ask_driver() -> list[Card]:
    """Return the cards that nvidia-smi lists, or none if it is missing or fails."""
    query = "--query-gpu=index,uuid,memory.used,utilization.gpu"
    try:
        answer = subprocess.run(
            ["nvidia-smi", query, "--format=csv,noheader,nounits"],
            capture_output=True,
            text=True,
            timeout=20,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [[cell.strip() for cell in line.split(",")] for line in answer.stdout.splitlines()]
    # A MIG or WSL driver gives "[N/A]" for a figure.
    return [
        Card(row[0], row[1], *(int(cell) if cell.isdigit() else 0 for cell in row[2:]))
        for row in rows
        if len(row) == 4 and row[0].isdigit()
    ]


def jobs_that_fit(devices: int, gpus: float) -> int:
    return devices // int(gpus) if gpus >= 1 else devices * int(1 / gpus + _ROUNDING)


IsRunning = Callable[[], bool]


class GpuLedger:
    """What this orchestrator's jobs hold, across its studies.

    A job holds its cards for as long as it runs, also while no study watches it: before its study
    is resumed, and while that is read from the store anew.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: dict[str, Placement] = {}
        self._unwatched: dict[str, IsRunning] = {}
        self._waiting: set[Callable[[], None]] = set()
        self._has_surveyed = False

    def load(self, device: str) -> float:
        with self._lock:
            return sum(held.share for held in self._held.values() if device in held.devices)

    def survey(self, find: Callable[[], Mapping[str, tuple[Placement, IsRunning]]]) -> None:
        """Learn, once, of the jobs that an earlier orchestrator left."""
        with self._lock:
            for job, (placement, is_running) in ({} if self._has_surveyed else find()).items():
                if job not in self._held:
                    self._held[job], self._unwatched[job] = placement, is_running
            self._has_surveyed = True

    def take(
        self,
        job: str,
        port: int,
        devices: Sequence[str],
        gpus: float,
        busy: Collection[str],
        wake: Callable[[], None],
    ) -> Placement | None:
        """Give the job the least loaded devices. If too few have room, `wake` when one is freed."""
        share, wanted = min(gpus, 1.0), max(int(gpus), 1)
        with self._lock:
            self._held.pop(job, None)
            self._unwatched.pop(job, None)
            self.release_ended()
            free = [device for device in devices if self.load(device) + share <= 1 + _ROUNDING]
            if len(free) < wanted:
                self._waiting.add(wake)
                return None
            chosen = sorted(free, key=lambda device: (device in busy, self.load(device)))[:wanted]
            self._held[job] = Placement(port, tuple(sorted(chosen, key=free.index)), share)
            return self._held[job]

    def hold(self, job: str, placement: Placement) -> None:
        with self._lock:
            self._held[job] = placement
            self._unwatched.pop(job, None)

    def release(self, job: str) -> None:
        with self._lock:
            self._unwatched.pop(job, None)
            if (freed := self._held.pop(job, None)) and freed.devices:
                while self._waiting:
                    self._waiting.pop()()

    def release_when_ended(self, job: str, is_running: IsRunning) -> None:
        with self._lock:
            if job in self._held and self._held[job].devices:
                self._unwatched[job] = is_running
            else:
                self.release(job)

    def release_ended(self) -> None:
        """Free what those jobs held that have ended while no study watched them."""
        with self._lock:
            for ended in [name for name, runs in self._unwatched.items() if not runs()]:
                self.release(ended)

    def ports(self) -> set[int]:
        with self._lock:
            return {held.port for held in self._held.values()}
