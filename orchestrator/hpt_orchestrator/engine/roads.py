"""The second road for reports: the spool where we can see it, else marked lines in the log.

A trial owns these files and may do anything to them, so they are read and written with plain
calls, never mapped, and one that cannot be read has nothing to give.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from hpt import _spool


class Road(Protocol):
    def read(self) -> bytes:
        """Return some of the whole lines that have not been read; none if there are none."""

    def answer(self, prune: bool, max_step: int) -> None:
        """Tell the script that what was read is stored, if there is a way to."""

    def unwritten(self) -> int:
        """Return how many reports the script says that it could not write."""


@contextlib.contextmanager
def _opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _lines(path: Path, offset: int) -> bytes:
    try:
        with _opened(path) as descriptor:
            return _spool.read_lines(descriptor, offset)
    except (OSError, OverflowError):
        return b""


class LogRoad:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._offset = 0

    def read(self) -> bytes:
        lines = _lines(self._log, self._offset)
        self._offset += len(lines)
        return lines

    def answer(self, prune: bool, max_step: int) -> None:
        """A log is one way: the script learns of its verdict when its job is ended."""

    def unwritten(self) -> int:
        return 0


class SpoolRoad:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offsets: dict[Path, int] = {}

    def read(self) -> bytes:
        batches = []
        for host in self._hosts():
            # What either road has acknowledged is stored, so it need not be read again.
            offset = max(
                self._offsets.get(host, 0),
                self._field(host, _spool.RELAY_ACKNOWLEDGED),
                self._field(host, _spool.ORCHESTRATOR_ACKNOWLEDGED),
            )
            batches.append(_lines(host / _spool.RECORDS, offset))
            self._offsets[host] = offset + len(batches[-1])
        return b"".join(batches)

    def answer(self, prune: bool, max_step: int) -> None:
        verdict = [(_spool.MAX_STEP, max_step), (_spool.VERDICT, _spool.PRUNE)] if prune else []
        for host, offset in self._offsets.items():
            with contextlib.suppress(OSError), _opened(host / _spool.CONTROL, os.O_RDWR) as control:
                for field, value in (*verdict, (_spool.ORCHESTRATOR_ACKNOWLEDGED, offset)):
                    os.pwrite(control, _spool.FIELD.pack(value), field)

    def unwritten(self) -> int:
        return sum(max(self._field(host, _spool.UNWRITTEN), 0) for host in self._hosts())

    def _hosts(self) -> list[Path]:
        try:
            return list(self._folder.iterdir())
        except OSError:
            return []

    def _field(self, host: Path, field: int) -> int:
        with contextlib.suppress(OSError), _opened(host / _spool.CONTROL) as control:
            return int.from_bytes(
                os.pread(control, _spool.FIELD.size, field), "little", signed=True
            )
        return 0
