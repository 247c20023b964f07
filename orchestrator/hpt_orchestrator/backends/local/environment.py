"""The variables that a local job starts with."""

import math
import os
import re
import sys
from collections.abc import Mapping, Set

from hpt import _ranks
from hpt_orchestrator.backends.local.cards.devices import BY_BUS, CUDA, HIP, ORDER, ROCR
from hpt_orchestrator.model.records import Placement
from hpt_orchestrator.model.study import Resources

_THREADS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# JAX and TensorFlow reserve most of a card at their start. Each row has what makes one take memory
# as it needs it, and the other variables by which a user may have chosen otherwise.
_ON_DEMAND = (
    (
        "XLA_PYTHON_CLIENT_PREALLOCATE",
        "false",
        (
            "XLA_PYTHON_CLIENT_MEM_FRACTION",
            "XLA_CLIENT_MEM_FRACTION",
            "XLA_PYTHON_CLIENT_ALLOCATOR",
        ),
    ),
    ("TF_FORCE_GPU_ALLOW_GROWTH", "true", ("TF_GPU_ALLOCATOR",)),
)
# A trial has a token of its own, and is not a rank of whatever launched the orchestrator.
_WITHHELD = ("HPT_TOKEN", "HPT_ADMIN_TOKEN", "HPT_DB", *_ranks.VARIABLES)
# Libraries detect a launcher by one variable and then read its others, so they go together. Each
# row has the signs of a launcher, and how the names that it sets for one rank begin.
_LAUNCHERS = (
    # The allocation stays, for an srun in the trial. It reads SLURM_NPROCS as it does SLURM_NTASKS.
    (
        ("SLURM_JOB_ID", "SLURM_PROCID", "SLURM_NTASKS"),
        r"SLURM_(NTASKS$|LOCALID|NODEID|GTIDS|STEP_?ID|STEP_(NUM_|NODELIST|TASKS_))",
    ),
    (
        ("RANK", "LOCAL_RANK", "PET_NODE_RANK"),
        r"TORCHELASTIC_|(GROUP|ROLE|LOCAL)_(RANK|WORLD_SIZE)$|ROLE_NAME$|PET_(NODE_RANK|RDZV_)",
    ),
    (("OMPI_COMM_WORLD_RANK",), r"OMPI_(COMM_WORLD_|MCA_(ess|orte_|pmix$))"),
    (("PMI_RANK", "MV2_COMM_WORLD_RANK"), r"PMI_|MPI_LOCAL|MV2_COMM_WORLD_"),
    (("PMIX_RANK",), r"PMIX_(?!MCA_)"),
    (("JSM_NAMESPACE_RANK",), r"JSM_NAMESPACE_"),  # LSF's jsrun.
)


def inherited() -> dict[str, str]:
    launchers = [names for signs, names in _LAUNCHERS if os.environ.keys() & signs]
    variables = {
        name: value
        for name, value in os.environ.items()
        if name not in _WITHHELD and not any(re.match(names, name) for names in launchers)
    }
    if os.environ.keys() & {"RANK", "PET_NODE_RANK"}:
        # That launcher's rank 0 may be on another machine, but a trial's is on this one.
        for name in variables.keys() & {"MASTER_ADDR", "PET_MASTER_ADDR"}:
            variables[name] = "127.0.0.1"
    # Last, so that `python` is found when hpt's environment was never activated, but the user's
    # own choice still wins.
    path = variables.get("PATH", os.defpath).split(os.pathsep)
    variables["PATH"] = os.pathsep.join(dict.fromkeys([*path, os.path.dirname(sys.executable)]))
    return variables


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _for_cards(placement: Placement, given: Set[str]) -> dict[str, str]:
    """`given` has the names of the variables that the user has set."""
    variables = {CUDA: ",".join(placement.devices)}
    if given & {HIP, ROCR}:
        # On AMD this overrides CUDA's, and torch counts ROCR's cards without it. Empty is unset.
        variables[HIP] = variables[CUDA] or "-1"
    if placement.devices and not given & {CUDA, ORDER}:
        # By default CUDA numbers cards fastest first, which is not how the driver does.
        variables[ORDER] = BY_BUS
    for name, value, others in _ON_DEMAND if placement.share < 1 else ():
        if not given & {name, *others}:
            variables[name] = value
    return variables


def for_job(
    resources: Resources, parallel: int, placement: Placement, chosen: Mapping[str, str]
) -> dict[str, str]:
    """Return what hpt sets for a job. `chosen` is the study's own `env`, which wins."""
    variables = {
        "PYTHONUNBUFFERED": "1",
        # Each trial has its own rendezvous, so parallel torchruns do not meet.
        "MASTER_PORT": str(placement.port),
        "PET_MASTER_PORT": str(placement.port),
        "PET_NNODES": "1",
    }
    processes = max(len(placement.devices), 1)
    if placement.devices or resources.gpus == 0:
        variables |= _for_cards(placement, {*os.environ, *chosen})
        variables["PET_NPROC_PER_NODE"] = str(processes)
    user_set_threads = _THREADS[0] in chosen or (_THREADS[0] in os.environ and not resources.cpus)
    if (resources.cpus or parallel > 1) and not user_set_threads:
        cores = math.ceil(resources.cpus) if resources.cpus else _cores() // parallel
        variables.update(dict.fromkeys(_THREADS, str(max(cores // processes, 1))))
    return {**variables, **chosen}
