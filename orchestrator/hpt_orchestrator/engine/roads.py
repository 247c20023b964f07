"""The second road for reports: the spool where we can see it, else marked lines in the log.

A trial owns these files and may do anything to them, so they are read and written with plain
calls, never mapped, and one that cannot be read has nothing to give.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from hpt import _spool
from hpt._records import MARK, NoteRecord, Record, ReportRecord, parse
from hpt_orchestrator.backends.interface import REPLICA_PREFIX
from hpt_orchestrator.collectors.regex import RegexCollector

CUT_SHORT = "cut_short"
"""A note from a collector: a pattern took only part of this number, and read that value."""

_REPLICA = re.compile(REPLICA_PREFIX.encode())
_LONGEST_LINE = 1 << 18


class Road(Protocol):
    def read(self, ended: bool) -> list[Record] | None:
        """Return the records in the next piece, or None if there is no further piece."""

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

    def read(self, ended: bool) -> list[Record] | None:
        lines = self._next_lines()
        return list(parse(lines)) if lines else None

    def _next_lines(self) -> bytes:
        lines = _lines(self._log, self._offset)
        self._offset += len(lines)
        return lines

    def answer(self, prune: bool, max_step: int) -> None:
        """A log is one way: the script learns of its verdict when its job is ended."""

    def unwritten(self) -> int:
        return 0


class RegexRoad(LogRoad):
    """Reads the first replica's lines; if those never match, at the end, another replica's.

    The same log always gives the same numbered reports, so it may be read again after a restart.
    """

    def __init__(self, log: Path, collector: RegexCollector) -> None:
        super().__init__(log)
        self._collector = collector
        self._replica = b""
        self._other: bytes | None = None
        self._sequence = 0

    def read(self, ended: bool) -> list[Record] | None:
        lines = self._next_lines()
        if not lines and ended:
            lines = self._last_line()
        if not lines and ended and not self._sequence and self._other and not self._replica:
            self._replica, self._offset = self._other, 0
            return []
        if not lines:
            return None
        records: list[Record] = []
        for line in lines.split(b"\n"):
            prefix = _REPLICA.match(line)
            replica = prefix[0] if prefix else b""
            if replica != self._replica and self._other:
                continue
            for found in self._collector.collect(line[len(replica) :].partition(MARK)[0]):
                if replica != self._replica:
                    self._other = replica
                    continue
                self._sequence += 1
                records.append(ReportRecord("log", self._sequence, time.time(), *found[:3]))
                if found.cut_from:
                    records.append(NoteRecord(CUT_SHORT, (found.cut_from, str(found.value))))
        return records

    def _last_line(self) -> bytes:
        """Return what follows the last newline, now that nothing more can."""
        with contextlib.suppress(OSError), _opened(self._log) as descriptor:
            rest = os.pread(descriptor, _LONGEST_LINE, self._offset)
            self._offset += len(rest)
            return rest
        return b""


class SpoolRoad:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offsets: dict[Path, int] = {}

    def read(self, ended: bool) -> list[Record] | None:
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
        return list(parse(b"".join(batches))) if any(batches) else None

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
