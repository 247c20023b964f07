"""The `slurm` block of a study."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SlurmSettings:
    """docs/slurm.md explains each of these."""
