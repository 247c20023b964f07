"""The `slurm` block of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SlurmSettings:
    """docs/slurm.md explains each of these."""

    partition: str | None = None
    """Several are joined by commas."""
    time: str | None = None
    """As sbatch takes it."""
    gres: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    options: Mapping[str, str | bool] = field(default_factory=dict)
    """Other long options of sbatch. True stands for one that takes no value."""
    setup: tuple[str, ...] = ()
    srun_args: tuple[str, ...] = ()
    resume_on_timeout: int | bool = 0
    """How many times. True means as long as the trial keeps saving checkpoints."""
