"""An attempt's copy of the study's config file.

It is kept in the attempt's folder before the attempt is stored. So a job that is launched after a
crash gets the text that its attempt records, even if the study's file was edited meanwhile.
"""

import contextlib
from pathlib import Path

from hpt_orchestrator.backends.interface import JobConfig
from hpt_orchestrator.formats import config_file
from hpt_orchestrator.model.records import Attempt, Trial
from hpt_orchestrator.model.study import Study

NOTE = "config_copy"
_FOLDER = "config"


def new(study: Study, trial: Trial, folder: Path) -> JobConfig | None:
    """`folder` is the attempt's."""
    if study.config is None:
        return None
    text = config_file.merged(study.config, trial.params)
    return JobConfig(folder / _FOLDER / study.config.name, text)


def file_of(attempt: Attempt, folder: Path) -> Path | None:
    noted = attempt.notes.get(NOTE)
    return folder / _FOLDER / Path(noted[0]).name if noted else None


def of_attempt(study: Study, trial: Trial, attempt: Attempt, folder: Path) -> JobConfig | None:
    if (file := file_of(attempt, folder)) is None:
        return None
    with contextlib.suppress(OSError, UnicodeError):
        if text := file.read_bytes().decode():
            return JobConfig(file, text)
    return JobConfig(file, config_file.merged(study.config, trial.params)) if study.config else None


def kept_path(trial: Trial, attempt: Attempt) -> str:
    """Return where the copy is on the orchestrator's disk, also in a project that has moved."""
    (noted,) = attempt.notes.get(NOTE, ("",))
    if not noted:
        return ""
    inside = Path(noted).parts[-5:]  # From the study's folder on.
    beside = Path(trial.checkpoint_dir).parts
    return str(Path(*beside[:-3], *inside)) if beside[-3:-1] == inside[:2] else noted
