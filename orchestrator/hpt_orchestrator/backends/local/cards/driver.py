"""Asks NVIDIA's driver, through NVML. A figure that it does not give is None."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pynvml

Answer = TypeVar("Answer")

BUSY_BYTES = 1 << 30
_BUSY_PERCENT = 20


@dataclass(frozen=True)
class Reading:
    total_memory: int | None = None
    used_memory: int | None = None
    utilization: int | None = None
    """The percentage of the last moment in which some kernel ran. A MIG slice has none."""

    @property
    def is_busy(self) -> bool:
        return (self.used_memory or 0) >= BUSY_BYTES or (self.utilization or 0) >= _BUSY_PERCENT


@dataclass(frozen=True)
class Card:
    """A GPU, or a MIG slice of one."""

    index: str
    """A slice has its GPU's."""
    uuid: str
    model: str
    handle: Any = field(compare=False, repr=False)
    slices: "tuple[Card, ...] | None" = None
    """None unless it is in MIG mode, where only slices compute."""

    def read(self) -> Reading:
        # The first version of this call counts the driver's own reserve as used.
        memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, self.handle, pynvml.nvmlMemory_v2)
        memory = memory or _ask(pynvml.nvmlDeviceGetMemoryInfo, self.handle)
        rates = _ask(pynvml.nvmlDeviceGetUtilizationRates, self.handle)
        return Reading(memory and memory.total, memory and memory.used, rates and rates.gpu)

    def memory_by_pid(self) -> dict[int, int]:
        found = _ask(pynvml.nvmlDeviceGetComputeRunningProcesses_v3, self.handle)
        if found is None:  # An older driver.
            found = _ask(pynvml.nvmlDeviceGetComputeRunningProcesses_v2, self.handle)
        return {one.pid: one.usedGpuMemory for one in found or () if one.usedGpuMemory}


def _ask(call: Callable[..., Answer], *arguments: object) -> Answer | None:
    try:
        return call(*arguments)
    except pynvml.NVMLError:
        return None


@functools.cache
def _connect() -> None:
    """Once for the process: without persistence mode, each connection wakes every card."""
    pynvml.nvmlInit()


def fault() -> str:
    """Return why a driver that is installed does not answer, if so."""
    try:
        _connect()
    except pynvml.NVMLError as error:
        return "" if error.value == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND else str(error)
    return ""


def cards() -> list[Card]:
    """Return the GPUs in the order of nvidia-smi, without any that is lost or forbidden."""
    _ask(_connect)
    found = []
    for index in range(_ask(pynvml.nvmlDeviceGetCount) or 0):
        if card := _card(index, _ask(pynvml.nvmlDeviceGetHandleByIndex, index), is_slice=False):
            found.append(card)
    return found


def _card(index: int, handle: Any, is_slice: bool) -> Card | None:
    if handle is None or (uuid := _ask(pynvml.nvmlDeviceGetUUID, handle)) is None:
        return None
    model = _ask(pynvml.nvmlDeviceGetName, handle) or ""
    return Card(str(index), uuid, model, handle, None if is_slice else _slices(index, handle))


def _slices(index: int, handle: Any) -> tuple[Card, ...] | None:
    current, _ = _ask(pynvml.nvmlDeviceGetMigMode, handle) or (None, None)
    if current != pynvml.NVML_DEVICE_MIG_ENABLE:
        return None
    places = range(_ask(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0)
    handles = (_ask(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, at) for at in places)
    return tuple(card for one in handles if (card := _card(index, one, is_slice=True)))
