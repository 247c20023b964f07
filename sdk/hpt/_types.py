"""The classes that a script sees."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Trial(NamedTuple):
    """The trial that this process belongs to."""

    study: str
    number: int
    attempt: int
    checkpoint_dir: Path


class TrialPruned(SystemExit):
    """The study has given up on this trial.

    It is a SystemExit, so `except Exception` lets it pass, `finally` blocks run, and the script
    ends with no traceback.
    """


Trial.__module__ = TrialPruned.__module__ = "hpt"
