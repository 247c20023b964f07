"""Stops that the store could not take, kept in the study's folder until an owner can store them.

A note is an empty file, which needs no block of a full disk. Without one, a job that hpt ended
would look like one that crashed.
"""

import contextlib
import os
from pathlib import Path

from hpt_orchestrator.engine import reserve
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.study_loop import BY_USER, INTERRUPTED, Requests
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.records import Attempt, StudyRecord, TrialState

_STUDY = "study"
_DISK_WAS_FULL = "disk-was-full"
_WARNING = (
    "The disk was full when trials were stopped, so their last checkpoints may be missing or cut "
    "short. Free some space before you resume."
)


class StopNotes:
    def __init__(self, home: Home, study: StudyRecord) -> None:
        self._home = home
        self.folder: Path = home.study_folder(study) / "stops"

    def add_study(self) -> None:
        self._add(_STUDY)

    def add_trial(self, number: int) -> None:
        self._add(f"trial-{number}")

    def add_job(self, attempt: Attempt) -> None:
        self._add(attempt.job)

    def add_full_disk(self) -> None:
        self._add(_DISK_WAS_FULL)

    def forget_study(self) -> None:
        """The user has asked for the study to run again."""
        self._remove(_STUDY)

    def store(self, ledger: Ledger, supervisor: Supervisor, requests: Requests) -> None:
        """Call this before the jobs are looked at."""
        try:
            names = set(os.listdir(self.folder))
        except OSError:
            return
        if _STUDY in names:
            requests.stop_study = True
        for number in sorted(ledger.open | ledger.paused) if names else ():
            if f"trial-{number}" in names:
                supervisor.stop(number, TrialState.STOPPED, BY_USER)
            elif (live := ledger.live.get(number)) and live.attempt.job in names:
                supervisor.stop(number, TrialState.PENDING, INTERRUPTED)
        if _DISK_WAS_FULL in names:
            with ledger.transaction():
                ledger.warn(_DISK_WAS_FULL, _WARNING)
        for name in names - {_STUDY}:
            self._remove(name)

    def _add(self, name: str) -> None:
        for _ in range(2):
            with contextlib.suppress(OSError):
                self.folder.mkdir(exist_ok=True)
                (self.folder / name).touch()
                return
            reserve.release(self._home.path)  # It may have failed for want of an inode.

    def _remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / name).unlink()
