"""Ways to get reports from a script that does not use the SDK."""

import functools
from dataclasses import dataclass
from typing import Literal

Kind = Literal["regex", "pairs", "json", "tensorboard", "hypertune"]

WRITER_PREFIX = "z"
"""Starts the name of a collector's writer. The SDK's writers are hexadecimal."""
DIGEST_DIGITS = 12


@functools.lru_cache(maxsize=4096)
def source_of(writer: str) -> str:
    """Return the place that a collector's writer reads, or nothing for a script's own writer."""
    return writer[: DIGEST_DIGITS + 1] if writer.startswith(WRITER_PREFIX) else ""


@dataclass(frozen=True)
class Collector:
    kind: Kind
    pattern: str | None = None
    """For regex; and for pairs, where its two groups are the name and the value."""
    path: str | None = None
    """TensorBoard's folder, or a file to read in place of the log. It may hold placeholders."""
    metrics: tuple[str, ...] = ()
    """If any are given, other names are ignored."""

    @property
    def key(self) -> str:
        """The key of the study file that holds its path."""
        return "collect.tensorboard" if self.kind == "tensorboard" else "collect.file"
