"""Follows the event files that an attempt writes anywhere below a folder."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hpt._records import NoteRecord, Record
from hpt_orchestrator.collectors.events import EventFile
from hpt_orchestrator.collectors.found import Found, is_name
from hpt_orchestrator.collectors.trainer_log import TrainerEvents
from hpt_orchestrator.engine.reports.sources import files, notes
from hpt_orchestrator.engine.reports.sources.fence import Fence, resolve, why_unread
from hpt_orchestrator.engine.reports.sources.interface import OneWay
from hpt_orchestrator.engine.reports.sources.writers import PassedOver, Writer, digest

_ENTRIES_PER_READ = 1000
_FILES_PER_READ = 32
_SCAN_SECONDS = 0.25
_TRAINING = ("train", "training")
# Keras and Estimators write the same tags in each of these, so the folder is part of the name.
_SPLITS = (*_TRAINING, "eval", "val", "valid", "validation", "test")


def _walk(root: Path, fence: Fence | None) -> Iterator[Path | None]:
    """Yield each event file's path from the root, and None for any other entry."""
    folders = [root]
    while folders:
        folder = folders.pop()
        if fence and resolve(folder, fence) is None:
            continue
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(Path(entry.path))
                    named = "tfevents" in entry.name and not entry.name.endswith(".profile-empty")
                    yield Path(entry.path).relative_to(root) if named and entry.is_file() else None
        except (OSError, ValueError):
            continue  # It is not there yet, or not any more.


def leftover(root: Path, fence: Fence | None = None) -> tuple[str, ...]:
    """Identify the event files that are there before an attempt starts. No clock is trusted."""
    return tuple(digest(str(path)) for path in _walk(root, fence) if path)


@dataclass
class _Followed:
    path: Path
    writer: Writer
    events: EventFile = field(default_factory=EventFile)
    offset: int = 0
    held: list[Found] = field(default_factory=list)
    """Values from a training folder, which count only if no other folder has their tag."""


class TensorBoardSource(OneWay):
    def __init__(
        self,
        root: Path,
        objective: str | None,
        metrics: Sequence[str],
        left: Collection[str],
        fence: Fence | None = None,
    ) -> None:
        self._fence = fence
        self._root = root
        self._wanted = dict.fromkeys(filter(None, (objective, *metrics)))
        self._only_wanted = bool(metrics)
        self._left = frozenset(left)
        self._files: dict[Path, _Followed] = {}
        self._unread: deque[_Followed] = deque()
        self._scan: Iterator[Path | None] | None = None
        self._next_scan = 0.0
        self._last_round = self._finished = False
        self._folders: dict[str, Path] = {}
        self._trainer = TrainerEvents()
        self._passed_over = PassedOver()

    def read(self, ended: bool) -> list[Record] | None:
        """Go on with a round, which lists the files and then reads each one to its end."""
        if self._finished:
            return None
        idle = self._scan is None and not self._unread
        if ended and not self._last_round:
            self._last_round, self._scan = True, _walk(self._root, self._fence)
        elif idle and self._last_round:
            return self._conclude()
        elif idle and time.monotonic() >= self._next_scan:
            self._scan = _walk(self._root, self._fence)
        if self._scan is not None:
            self._list_more(self._scan)
        records = self._read_more() if self._scan is None else None
        unfinished = ended or self._scan is not None or self._unread
        return [] if records is None and unfinished else records

    def _list_more(self, scan: Iterator[Path | None]) -> None:
        for count, path in enumerate(scan):
            if path and path not in self._files and digest(str(path)) not in self._left:
                self._files[path] = _Followed(path, self._writer(path))
            if count >= _ENTRIES_PER_READ:
                return
        self._scan, self._next_scan = None, time.monotonic() + _SCAN_SECONDS
        # A file's name starts with the time at which it was made.
        self._unread = deque(sorted(self._files.values(), key=lambda one: one.path.name))

    def _writer(self, path: Path, held: bool = False) -> Writer:
        return Writer.collecting(("tensorboard", str(self._root / path.parent)), path.name, held)

    def _read_more(self) -> list[Record] | None:
        for _ in range(min(len(self._unread), _FILES_PER_READ)):
            file = self._unread[0]
            data = self._piece(file)
            file.offset += len(data)
            if len(data) < files.PIECE:
                self._unread.popleft()
            if data:
                records = [r for found in file.events.feed(data) for r in self._take(file, found)]
                if file.events.damaged:
                    records.append(NoteRecord(notes.DAMAGED, (str(self._root / file.path),)))
                return records
        return None

    def _piece(self, file: _Followed) -> bytes:
        if self._fence is None:
            return files.piece(self._root / file.path, file.offset)
        path = resolve(self._root / file.path, self._fence)
        return b"" if path is None else files.piece(path, file.offset, fenced=True)

    def _take(self, file: _Followed, found: Found) -> Iterator[Record]:
        found = self._trainer.apply(found)
        folder, tag = file.path.parent, found.name
        name = f"{folder.name}/{tag}" if folder.name in _SPLITS else tag
        whole = f"/{(self._root / folder).as_posix()}/{tag}"
        for wanted in self._wanted:
            if wanted.endswith(f"/{tag}") and whole.endswith(f"/{wanted}"):
                name = wanted
        if tag in self._wanted and name not in self._wanted:
            if folder.name in _TRAINING:
                file.held.append(found)
            else:
                name = tag
        if name in self._wanted and self._folders.setdefault(name, folder) != folder:
            yield NoteRecord(notes.AMBIGUOUS, (name, str(self._folders[name]), str(folder)))
        if self._only_wanted and name not in self._wanted:
            yield from self._passed_over.records(name)
        elif is_name(name):
            yield from file.writer.records(found._replace(name=name))

    def _conclude(self) -> list[Record]:
        self._finished = True
        records: list[Record] = []
        for file in sorted(self._files.values(), key=lambda one: one.path.name):
            writer = self._writer(file.path, held=True)
            for found in file.held:
                if found.name not in self._folders:
                    records += writer.records(found)
        return records if self._files else [why_unread(self._root, self._fence)]
