"""Which rank this process is, however it was launched. It never imports torch itself."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

# (rank, size) as torchrun, Open MPI, MPICH and srun set them.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    # Ours, for replicas to which their operator gives no rank.
    ("HPT_REPLICA", "HPT_REPLICAS"),
)
# Lightning's own launcher sets no RANK, but a process is rank 0 only if both of these are 0.
_PARTIAL_RANKS = ("LOCAL_RANK", "NODE_RANK")

VARIABLES = (*(name for pair in _LAUNCHERS for name in pair), *_PARTIAL_RANKS)


def _number(variable: str) -> int:
    text = os.environ.get(variable, "")
    if variable == "HPT_REPLICA" and "-" in text:
        # A Pod's name ends with its number, or with five random characters.
        text = text.rpartition("-")[2]
        return int(text) if text.isdecimal() and len(text) < 5 else 0
    return int(text) if text.isdecimal() else 0


def _distributed() -> Any:
    """Return torch.distributed if it has a process group."""
    module = sys.modules.get("torch.distributed")
    return module if getattr(module, "is_initialized", bool)() else None


def _device(torch: Any, distributed: Any) -> Any:
    """Return a device on which the process group can reduce a tensor."""
    # get_backend() says "undefined" after a bare init_process_group(), where this has pairs such
    # as "cuda:nccl". A torch that lacks it has only names.
    config = str(getattr(distributed, "get_backend_config", distributed.get_backend)()).lower()
    kinds = [pair.partition(":")[0].strip() for pair in config.split(",") if ":" in pair]
    kinds = kinds or ["cuda" if config == "nccl" else "cpu"]
    if "cpu" in kinds:
        return "cpu"
    with contextlib.suppress(AttributeError):  # It is init_process_group's device_id.
        if distributed.group.WORLD.bound_device_id is not None:
            return distributed.group.WORLD.bound_device_id
    # A script may move its model to its own card and never call set_device(). Every rank's current
    # card is then the first, and NCCL refuses two ranks on one card.
    with contextlib.suppress(AttributeError):  # Not every kind of device counts its memory.
        cards = getattr(torch, kinds[0])
        if cards.device_count() > 1 and not cards.memory_reserved():
            for index in filter(cards.memory_reserved, range(cards.device_count())):
                return f"{kinds[0]}:{index}"
    return kinds[0]


class Ranks:
    def __init__(self) -> None:
        self._grouped = False
        self._read_environment()

    def _read_environment(self) -> None:
        rank = next((rank for rank, _ in _LAUNCHERS if rank in os.environ), "")
        self.first = not any(_number(name) for name in (rank, *_PARTIAL_RANKS))
        self.several = not self.first or any(_number(size) > 1 for _, size in _LAUNCHERS)

    def refresh(self, thorough: bool) -> None:
        """Look again: a script may become a rank long after its imports."""
        distributed = _distributed()
        if distributed is not None:
            # Remembered, for reports that follow destroy_process_group().
            self._grouped = True
            self.first = distributed.get_rank() == 0
            self.several = distributed.get_world_size() > 1
        elif thorough and not self._grouped:
            self._read_environment()

    def any_rank(self, flag: bool) -> bool:
        """Return whether any rank has the flag. Under torch.distributed this is a collective."""
        distributed = _distributed()
        if distributed is None or distributed.get_world_size() == 1:
            return flag
        torch = sys.modules["torch"]
        flags = torch.tensor([int(flag)], device=_device(torch, distributed))
        distributed.all_reduce(flags, op=distributed.ReduceOp.MAX)
        return bool(flags.item())
