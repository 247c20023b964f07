"""Removes what a study that is being deleted has left outside the state folder."""

import contextlib
from dataclasses import replace

from hpt_orchestrator.backends.interface import KeepsCheckpoints
from hpt_orchestrator.engine.study_runner import Site
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model.errors import HptError
from hpt_orchestrator.model.records import StudyRecord


def remove_elsewhere(site: Site, record: StudyRecord) -> list[str]:
    """Return what could not be removed. A cluster may be gone for good, so that is no error."""
    left: list[str] = []
    with site.store.snapshot() as snapshot:
        trials = snapshot.trials(snapshot.study(record.key).id)
    has_folders = any(trial.checkpoint_dir and not trial.borrowed for trial in trials)
    for one in (*(replace(record, **vars(former)) for former in record.former_sites), record):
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
