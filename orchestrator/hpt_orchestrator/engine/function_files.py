"""Which saved functions go with a study when it is deleted."""

from dataclasses import replace
from pathlib import Path

from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.records import StoredStudy
from hpt_orchestrator.store.snapshot import Snapshot


def only_used_by(snapshot: Snapshot, stored: StoredStudy, home: Home) -> set[Path]:
    """Return the files of its function's versions that no other study runs or has run."""
    if home.db is not None:  # A study in another database may use them.
        return set()
    folder = (home.path / function_file.FOLDER).resolve()
    files = {file for file in _files(snapshot, stored) if file.parent == folder}
    for other in snapshot.studies() if files else ():
        if other.id != stored.id:
            files -= _files(snapshot, other)
    return files


def _files(snapshot: Snapshot, stored: StoredStudy) -> set[Path]:
    if function_file.MODULE not in stored.record.spec:
        return set()
    study = read_record(stored.record)
    attempts = snapshot.attempts(stored.id, snapshot.trials(stored.id)).values()
    commands = {study.command, *(a.template.command for one in attempts for a in one if a.template)}
    files = (function_file.file_of(replace(study, command=command)) for command in commands)
    return {file.resolve() for file in files if file is not None}
