"""Whether a trial has saved anything to resume from."""

import os

from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Study


def has_checkpoint(study: Study, trial: Trial) -> bool | None:
    """Return None where the folder is on another machine."""
    if study.backend != "local":
        return None
    try:
        with os.scandir(trial.checkpoint_dir) as entries:
            return any(entries)
    except OSError:
        return False  # The back end makes the folder at launch, and reports it if it cannot.
