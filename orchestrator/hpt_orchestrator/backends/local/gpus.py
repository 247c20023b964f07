"""Which GPUs there are, and which job holds how much of each."""

import subprocess
import threading
from collections.abc import Collection, Sequence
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


class GpuLedger:
    """What this orchestrator's jobs hold, across its studies."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: dict[str, Placement] = {}

    def load(self, device: str) -> float:
        with self._lock:
            return sum(held.share for held in self._held.values() if device in held.devices)

    def take(
        self, job: str, port: int, devices: Sequence[str], gpus: float, busy: Collection[str]
    ) -> Placement | None:
        """Give the job the least loaded devices, or return None if too few have room."""
        share, wanted = min(gpus, 1.0), max(int(gpus), 1)
        with self._lock:
            self._held.pop(job, None)
            free = [device for device in devices if self.load(device) + share <= 1 + _ROUNDING]
            if len(free) < wanted:
                return None
            chosen = sorted(free, key=lambda device: (device in busy, self.load(device)))[:wanted]
            self._held[job] = Placement(port, tuple(sorted(chosen, key=free.index)), share)
            return self._held[job]

    def hold(self, job: str, placement: Placement) -> None:
        with self._lock:
            self._held[job] = placement

    def release(self, job: str) -> None:
        with self._lock:
            self._held.pop(job, None)

    def ports(self) -> set[int]:
        with self._lock:
            return {held.port for held in self._held.values()}
