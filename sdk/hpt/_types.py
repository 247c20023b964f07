"""The classes that a script sees."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

CHECKPOINT_VARIABLE = "HPT_CHECKPOINT_DIR"
"""Outside a study, the checkpoint folder that a command to reproduce a trial gives its script."""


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


class TrialPaused(SystemExit):
    """The study has set this trial aside, and may continue it from its checkpoint folder.

    It is no TrialPruned, so a handler that tidies up after a pruned trial leaves this one's files.
    """


Trial.__module__ = TrialPruned.__module__ = TrialPaused.__module__ = "hpt"
