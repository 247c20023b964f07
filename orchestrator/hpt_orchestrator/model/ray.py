"""The `ray` block of a study."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RaySettings:
    """docs/ray.md explains each of these."""

    address: str | None = None
