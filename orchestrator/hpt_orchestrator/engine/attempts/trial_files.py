"""What an ended trial leaves to be shipped: the config that it ran with, and its checkpoints."""

import contextlib
import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hpt_orchestrator.backends import folder_reader, registry
from hpt_orchestrator.backends.folder_reader import FolderReader, Parts
from hpt_orchestrator.engine import relocation
from hpt_orchestrator.engine.attempts import config_copy
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.formats import config_file
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model.errors import ConflictError, HptError, NotFoundError
from hpt_orchestrator.model.records import Attempt, AttemptState, StudyRecord, Trial
from hpt_orchestrator.model.study import ConfigFile, Study
from hpt_orchestrator.model.trial_files import Entry, Note, Part
from hpt_orchestrator.store.store import Store

_LARGEST_CONFIG = 64 << 20
_DISCARDED = (
    "`checkpoints.keep` removed its folder, while other points were ahead of it. "
    "`hpt retry` with its number trains it again."
)


@dataclass(frozen=True)
class _Found:
    record: StudyRecord
    study: Study
    trial: Trial
    attempt: Attempt


@dataclass(frozen=True)
class TrialFiles:
    home: Home
    store: Store
    backends: Callable[[], registry.Backends]

    def read(self, name: str, number: int, attempt: int = 0) -> Parts:
        """`attempt`, unless it is 0, must be the trial's last."""
        found = self._find(name, number, attempt)
        yield from self._config(found)
        has_begun = False
        try:
            with contextlib.closing(self._checkpoints(found)) as parts:
                for part in parts:
                    has_begun = has_begun or isinstance(part, Entry)
                    yield _portable(part, found.trial) if isinstance(part, Entry) else part
        except HptError as error:
            if has_begun:
                raise
            is_kept = (
                found.study.has_lasting_checkpoints or found.attempt.backend != found.study.backend
            )
            yield Note("lost" if is_kept else "absent", str(error))
            return
        # A removal is stored before it starts, and may have taken files before they were listed.
        if self._find(name, number, found.attempt.number).trial.discarded:
            raise ConflictError(
                f"`checkpoints.keep` removed trial {number}'s folder while it was read, since a "
                "better trial has ended. Try again."
            )

    def _find(self, name: str, number: int, wanted: int) -> _Found:
        with self.store.snapshot() as snapshot:
            stored = snapshot.study(name)
            trial = snapshot.trial(stored, number)
            attempts = snapshot.attempts(stored.id, [trial])[number]
        if not (attempts and trial.state.ended and attempts[-1].state is AttemptState.ENDED):
            raise ConflictError(f"Trial {number} has not run to an end, so its files may change.")
        if wanted not in (0, attempts[-1].number):
            raise ConflictError(f"Trial {number} has been run again meanwhile. Try again.")
        record = stored.record
        study = read_record(record)
        return _Found(
            record, study, relocation.located(trial, record, study, self.home.path), attempts[-1]
        )

    def _config(self, found: _Found) -> Iterator[Part]:
        attempt, now, number = found.attempt, found.study.config, found.trial.number
        kept = config_copy.file_of(attempt, self.home.attempt_folder(found.record, attempt))
        if kept is None:
            if now is not None:
                yield Note("warning", f"Trial {number} ran with no config, so none is saved.")
        elif now and attempt.template and attempt.template.config == config_file.digest(now):
            # Merged anew, since the script may have written over its copy.
            yield ConfigFile(kept.name, config_file.merged(now, found.trial.params))
        else:
            changed = f"The study's config has changed since trial {number} ran"
            if text := _text_of(kept):
                yield ConfigFile(kept.name, text)
                yield Note("warning", f"{changed}. The saved {kept.name} is the one that it had.")
            else:
                yield Note("warning", f"{changed}, and {kept} cannot be read, so none is saved.")

    def _checkpoints(self, found: _Found) -> Parts:
        trial, ran_on = found.trial, found.attempt.backend
        if trial.folder_lasts is False:
            yield Note(
                "absent", "Its checkpoint folder was on no lasting volume, and went with its job."
            )
            return
        if trial.discarded:
            raise NotFoundError(_DISCARDED)
        if registry.row(ran_on).shares_files:
            yield from folder_reader.from_disk(trial.checkpoint_dir)
            return
        first_error = None
        for record, study in _sites(found):
            backend = self.backends().build(study, self.home.context(record))
            with contextlib.closing(backend):
                if not isinstance(backend, FolderReader):
                    continue
                try:
                    yield from backend.read_folder(trial)
                    return
                except NotFoundError as error:
                    first_error = first_error or error
        raise first_error or HptError(
            f"Its folder is {trial.checkpoint_dir}, as its {ran_on} job saw it. Copy it by hand."
        )


def _text_of(file: Path) -> str:
    with contextlib.suppress(OSError, UnicodeError):
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_CONFIG:
            return file.read_bytes().decode()
    return ""


def _sites(found: _Found) -> Iterator[tuple[StudyRecord, Study]]:
    """Yield the study as it is and as it was before each move, where the trial may have run."""
    for record in reversed(found.record.at_each_site):
        study = read_record(record)
        if study.backend == found.attempt.backend:
            yield record, study


def _portable(entry: Entry, trial: Trial) -> Part:
    """Make a link that names the folder's own place, such as last.ckpt, hold in a copy."""
    if entry.kind != "link":
        return entry
    here = posixpath.dirname(entry.path)
    if not posixpath.normpath(posixpath.join(here, entry.target)).startswith(("/", "../")):
        return entry
    folder = trial.checkpoint_dir
    for root in filter(None, (folder, os.path.realpath(folder), trial.former_dir)):
        target = posixpath.normpath(posixpath.join(root, here, entry.target))
        if f"{target}/".startswith(f"{root}/"):
            return replace(entry, target=posixpath.relpath(target, posixpath.join(root, here)))
    return entry
