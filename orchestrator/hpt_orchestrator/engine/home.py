"""The state folder: where the store, logs and checkpoints are by default."""

import contextlib
import functools
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from hpt_orchestrator.backends.interface import Context
from hpt_orchestrator.engine import relocation
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import Attempt, Event, StudyRecord, StudyState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.store import database, disk
from hpt_orchestrator.store.store import Store

KEY_FILE = "token-key"


@dataclass(frozen=True)
class Home:
    path: Path
    db: str | None = None

    @classmethod
    def find(cls, db: str | None = None) -> "Home":
        path = os.path.expanduser(os.environ.get("HPT_HOME") or ".hpt")
        return cls(Path(os.path.abspath(path)), db)

    @property
    def url(self) -> str:
        return self.db or str(self.path / "hpt.db")

    def has_store(self) -> bool:
        return not database.is_missing(self.url)

    def is_lone_copy(self) -> bool:
        """Return whether hpt.db has studies that have run, but none of their folders came along."""
        if self.db is not None or not self.has_store() or self.studies_folder.exists():
            return False
        with contextlib.closing(self.open_store()) as store, store.snapshot() as snapshot:
            return any(stored.record.home for stored in snapshot.studies())

    def create(self) -> None:
        try:
            if not self.path.exists():
                self.path.mkdir(parents=True, exist_ok=True)
                (self.path / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(
                f"Cannot create {self.path}: {error.strerror}. Set HPT_HOME to another folder."
            ) from None

    def open_store(self) -> Store:
        if self.db is None:
            self.create()
        return Store(self.url, functools.partial(relocation.followed, home=self.path))

    def is_full(self) -> bool:
        return disk.is_full(self.path)

    def troubles(self, study: StudyRecord) -> list[Event]:
        """Return the warnings that the store cannot hold, since they are about its disk."""
        if study.state is not StudyState.RUNNING or not self.is_full():
            return []
        message = (
            f"The disk of {self.path} is full, so nothing more can be stored, and these figures "
            "may be old. Free some space. `hpt stop` and `hpt delete` work meanwhile."
        )
        return [Event(time.time(), "warning", message)]

    @property
    def studies_folder(self) -> Path:
        return self.path / "studies"

    def study_folder(self, study: StudyRecord) -> Path:
        return self.studies_folder / study.slug

    def holds(self, record: StudyRecord, study: Study, folder: str) -> bool:
        """Return whether a trial's checkpoint folder is inside its study's folder here."""
        return study.shares_files and Path(folder).is_relative_to(self.study_folder(record))

    def context(self, study: StudyRecord) -> Context:
        owner = study.asked_by if study.asked_by and study.asked_by.owns_jobs else None
        folder, is_restored = self.study_folder(study), bool(study.restore)
        return Context(study.job_slug, folder, study.pinned, owner=owner, is_restored=is_restored)

    def attempt_folder(self, study: StudyRecord, attempt: Attempt) -> Path:
        return self.study_folder(study) / f"trial-{attempt.trial}" / f"attempt-{attempt.number}"

    def served_jobs(self, store: Store) -> list[tuple[Attempt, Path]]:
        """Return each unended attempt of the studies that a service runs, with its folder."""
        with store.snapshot() as snapshot:
            return [
                (attempt, self.attempt_folder(stored.record, attempt))
                for stored in snapshot.unended_studies()
                if stored.record.served
                for attempt in snapshot.live_attempts(stored.id, snapshot.trials(stored.id))
            ]

    def remove_study_folder(self, study: StudyRecord) -> None:
        folder = self.study_folder(study)
        with contextlib.suppress(OSError):  # A keeper that waited for room may now add its result.
            shutil.rmtree(folder)
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise InputError(
                f"The study is deleted, but not all of {folder}: {error}. Remove it by hand."
            ) from None
