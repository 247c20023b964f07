"""Deletes a study: what it left on its back ends, its records, its functions and its folder."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hpt_orchestrator.backends.interface import KeepsCheckpoints
from hpt_orchestrator.engine import reserve
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.study_runner import Site
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.errors import DiskFullError, HptError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Lease, StoredStudy, StudyRecord, StudyState
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes

_TRIES_ON_FULL_DISK = 20
_PARTLY_DELETED = Reason(Cause.STOPPED, "It is partly deleted. Run `hpt delete` again.")

Holding = Callable[[StoredStudy], contextlib.AbstractContextManager[Lease]]
"""Takes a study's lease, and gives it up afterwards."""


class Deletion:
    def __init__(self, site: Site, stored: StoredStudy) -> None:
        self._site, self._stored = site, stored
        with site.store.snapshot() as snapshot:
            self._functions = _own_functions(snapshot, stored, site.home)

    def remove_jobs_and_records(self, holding: Holding) -> list[str]:
        """Return what could not be removed."""
        site, record, left = self._site, self._stored.record, None
        try:
            with holding(self._stored) as lease:
                left = _remove_elsewhere(site, record)
                site.store.delete(lease)
        except DiskFullError:
            left = _remove_elsewhere(site, record) if left is None else left
            _delete_on_full_disk(site, record, holding)
        return left

    def remove_files(self) -> None:
        for file in self._functions:
            with contextlib.suppress(OSError):
                file.unlink()
        self._site.home.remove_study_folder(self._stored.record)


def _delete_on_full_disk(site: Site, record: StudyRecord, holding: Holding) -> None:
    """The folder goes first, since that makes room for the store's own writes."""
    site.home.remove_study_folder(record)
    reserve.release(site.home.path, to_delete=True)
    marked = replace(record, state=StudyState.STOPPED, reason=_PARTLY_DELETED)
    for _ in range(_TRIES_ON_FULL_DISK):
        with contextlib.suppress(DiskFullError), holding(site.stored(record.key)) as lease:
            site.store.commit(lease, Changes(marked))
            site.store.delete_in_pieces(lease)
            return
        time.sleep(0.1)  # Some file systems free their blocks a moment later.
    raise DiskFullError(
        f"The logs and checkpoints of {record.name} are deleted, but the store's disk is still "
        "too full to delete its results. Free a megabyte, and run `hpt delete` again."
    )


def _remove_elsewhere(site: Site, record: StudyRecord) -> list[str]:
    """Return what could not be removed. A cluster may be gone for good, so that is no error."""
    left: list[str] = []
    with site.store.snapshot() as snapshot:
        trials = snapshot.trials(snapshot.study(record.key).id)
    has_folders = any(trial.checkpoint_dir and not trial.borrowed for trial in trials)
    for one in record.at_each_site:
        try:
            backend = site.backends.build(read_record(one), site.home.context(one))
        except HptError as error:
            left.append(f"Its jobs may be left where it ran. {error}")
            continue
        with contextlib.closing(backend):
            steps = [backend.remove_all]
            if has_folders and isinstance(backend, KeepsCheckpoints):
                steps.append(backend.remove_checkpoints)
            for step in steps:
                try:
                    step()
                except HptError as error:
                    left.append(str(error))
    site.backends.failed_cleanups += len(left)
    return list(dict.fromkeys(left))


def _own_functions(snapshot: Snapshot, stored: StoredStudy, home: Home) -> set[Path]:
    """Return the files of its function's versions that no other study runs or has run."""
    if home.db is not None:  # A study in another database may use them.
        return set()
    folder = (home.path / function_file.FOLDER).resolve()
    files = {file for file in _functions(snapshot, stored) if file.parent == folder}
    for other in snapshot.studies() if files else ():
        if other.id != stored.id:
            files -= _functions(snapshot, other)
    return files


def _functions(snapshot: Snapshot, stored: StoredStudy) -> set[Path]:
    if function_file.MODULE not in stored.record.spec:
        return set()
    study = read_record(stored.record)
    attempts = snapshot.attempts(stored.id, snapshot.trials(stored.id)).values()
    commands = {study.command, *(a.template.command for one in attempts for a in one if a.template)}
    files = (function_file.file_of(replace(study, command=command)) for command in commands)
    return {file.resolve() for file in files if file is not None}
