"""What a trial's checkpoint folder shows: whether it has a save, and whether one is under way."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import psutil

from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Study

_QUIET_SECONDS = 1.0
_TOO_SHORT_TO_AIM = 0.25
_MOST_FILES = 5000
# These grow all through training, so the folder would never be still.
_LOG = re.compile(r"tfevents|\.(log|out|err|csv|tsv|jsonl|wandb)$|(^|[\W_])logs?(\.\w+)?$")


def has_checkpoint(study: Study, trial: Trial) -> bool | None:
    """Return None where the folder is on another machine."""
    if not study.shares_files:
        return None
    try:
        with os.scandir(trial.checkpoint_dir) as entries:
            return any(entries)
    except OSError:
        return False  # The back end makes the folder at launch, and reports it if it cannot.


def _paths(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(os.path.realpath(folder)):
        yield from (os.path.join(parent, name) for name in names if not _LOG.search(name))


def saved_files(folder: str) -> dict[str, tuple[float, int]]:
    """Return the time and size of each file that is not a log."""
    found = {}
    for path in itertools.islice(_paths(folder), _MOST_FILES):
        with contextlib.suppress(OSError):
            stat = os.stat(path)
            found[path] = stat.st_mtime, stat.st_size
    return found


def _open_for_writing() -> Iterator[str]:
    """Only Linux tells a file's mode."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            yield from (f.path for f in process.open_files() if getattr(f, "mode", "r") != "r")


@dataclass
class SaveWatch:
    """Watches the folder of a job that has a verdict. No file's time is compared with our clock."""

    folder: str
    _files: dict[str, tuple[float, int]] | None = None
    _changed: set[str] = field(default_factory=set)
    _change_time: float = -math.inf
    _reports: int = 0
    _report_time: float = 0.0
    _saved_steps: int = 0
    """How many steps in a row have had a save."""
    _step_seconds: float = 0.0

    def is_saving(self, reports: int, now: float) -> bool:
        """`reports` counts the objective's."""
        files = saved_files(self.folder)
        if self._files is None:
            self._reports, self._report_time = reports, now
            # Its save may have begun already.
            self._changed = set(sorted(files, key=files.__getitem__)[-1:])
            self._change_time = now if files else -math.inf
        elif files != self._files:
            self._changed |= {path for path in files if files[path] != self._files.get(path)}
            self._change_time = now
        self._files = files
        if reports > self._reports:
            self._saved_steps = (
                self._saved_steps + 1 if self._change_time >= self._report_time else 0
            )
            self._step_seconds = (now - self._report_time) / (reports - self._reports)
            self._reports, self._report_time = reports, now
        if not self._is_between_saves(now):
            return True
        return bool(self._changed) and not self._changed.isdisjoint(_open_for_writing())

    def _is_between_saves(self, now: float) -> bool:
        if self._saved_steps < 2:
            return now - self._change_time >= _QUIET_SECONDS
        # It saves at every step, and is never still for long. So aim a little way into a step.
        still = now - max(self._change_time, self._report_time)
        return self._step_seconds < _TOO_SHORT_TO_AIM or still >= min(
            self._step_seconds / 4, _QUIET_SECONDS
        )
