"""How a study's command names a tuned function: PYTHON -m hpt._function FILE."""

import os
from pathlib import Path

from hpt_orchestrator.model.study import Study

FOLDER = "functions"
"""In the state folder. Studies of one function share its file."""
MODULE = "hpt._function"
_RUNNER = ("-m", MODULE)
_STUDY_DIR = "{{study.dir}}"


def command_for(python: str, file: Path, study_dir: str, project: Path) -> list[str]:
    """Within a project the path is relative, so that a copy of it uses its own file."""
    folder = Path(study_dir).resolve()
    if not folder.is_relative_to(project.resolve()):
        return [python, *_RUNNER, str(file)]
    relative = os.path.relpath(project.resolve() / file.relative_to(project), folder)
    return [python, *_RUNNER, f"{_STUDY_DIR}/{relative}"]


def file_of(study: Study) -> Path | None:
    """Return the file of the study's function, if it has one."""
    if len(study.command) != 4 or tuple(study.command[1:3]) != _RUNNER:
        return None
    return Path(study.command[3].replace(_STUDY_DIR, study.dir))
