"""Reads a job's log, without the lines that were meant for us."""

import contextlib
import functools
import os
import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from hpt._records import MARK
from hpt._spool import RECORDS
from hpt_orchestrator.backends.capped_log import HYPERTUNE
from hpt_orchestrator.backends.interface import LOG, REPLICA_PREFIX
from hpt_orchestrator.model.terminal import Screen, plain_lines

_TAIL_BYTES = (1 << 17, 1 << 20, 1 << 22, 1 << 23, 1 << 25)
_EVIDENCE_BYTES = 1 << 21
_MOST_STEPS = 400_000
_PIECE_BYTES = 1 << 16
_CHUNK_BYTES = 1 << 18
_NOT_READ = "[hpt: `hpt logs` has the output before this]"
_LINE_START = re.compile(rb"[\r\n]")
_WHOLE_PIECE = re.compile(rb".*\r(?=[^\n])|.*\n|.+(?=\x1b)", re.S)
_MARKED = re.compile(re.escape(MARK) + rb"\[[^\n]*\n?")
_OF_A_REPLICA = re.compile(rb"^%b" % REPLICA_PREFIX.encode(), re.M)
_CURSOR_UP = re.compile(rb"\x1b\[[0-9]*[AF]")
_REPEATED = re.compile(rb"(?:^%b)?%b\r?\n" % (REPLICA_PREFIX.encode(), HYPERTUNE.pattern), re.M)


def _without_reports(data: bytes) -> bytes:
    data = _MARKED.sub(b"", data)
    return _REPEATED.sub(b"", data) if b'"global_step"' in data else data


@dataclass(frozen=True)
class _Replay:
    """What a terminal shows after the log's bytes from `start` to `offset`."""

    start: int
    offset: int
    screen: Screen
    last_bytes: bytes = b""

    def fits(self, stream: BinaryIO) -> bool:
        """Return whether the file is still the one that was read."""
        stream.seek(self.offset - len(self.last_bytes))
        return stream.read(len(self.last_bytes)) == self.last_bytes


@functools.lru_cache(maxsize=32)
def _last_replay(log: Path) -> deque[_Replay]:
    """Return where a log's replay is kept, so that a poll reads only what is new."""
    return deque(maxlen=1)


def tail(log: Path) -> list[str]:
    """Return the last lines that are not blank, as a terminal would leave them."""
    try:
        with log.open("rb") as stream:
            replay, screen = _replay_end(stream, *_last_replay(log).copy())
    except OSError:
        return []
    _last_replay(log).append(replay)
    lines = screen.lines()
    return [_NOT_READ, *lines] if lines and replay.start and not screen.is_full else lines


def evidence(log: Path) -> list[str]:
    """Return the last lines for a diagnosis. On a terminal, a bar may have covered the error."""
    try:
        with log.open("rb") as stream:
            start = stream.seek(max(stream.seek(0, os.SEEK_END) - _EVIDENCE_BYTES, 0))
            data = stream.read(_EVIDENCE_BYTES)
    except OSError:
        return []
    if start:  # A report that lacks its start would be taken for text.
        data = data.partition(b"\n")[2] or data
    return plain_lines(_without_reports(data).decode(errors="replace"))


def _replay_end(stream: BinaryIO, earlier: _Replay | None = None) -> tuple[_Replay, Screen]:
    """Start ever further back, since redraws and reports may be nearly all of a log's end."""
    end, found = stream.seek(0, os.SEEK_END), None
    for length in _TAIL_BYTES:
        start = max(end - length, 0)
        if earlier and earlier.offset >= start and earlier.fits(stream):
            found = _continued(earlier, stream, end) or found
            break
        stream.seek(start)
        # A report or an escape that lacks its start would be taken for text.
        if start and (whole := _LINE_START.search(stream.read(_PIECE_BYTES))):
            start += whole.start()
        longer = _continued(_Replay(start, start, Screen()), stream, end)
        found = longer or found
        if longer is None or start == 0 or longer[1].is_full:
            break
    assert found is not None  # The shortest length has fewer bytes than _MOST_STEPS.
    return found


def _continued(replay: _Replay, stream: BinaryIO, end: int) -> tuple[_Replay, Screen] | None:
    """Return a later replay and the screen at the log's end, or None if that is too much work.

    The last piece may stop within a report or an escape, so the replay ends before it.
    """
    screen, offset, last_bytes, steps = replay.screen.copy(), replay.offset, replay.last_bytes, 0
    while True:
        stream.seek(offset)
        data = stream.read(_PIECE_BYTES)
        if len(data) < _PIECE_BYTES or offset >= end:
            break
        piece = whole[0] if (whole := _WHOLE_PIECE.match(data)) else data
        steps += screen.feed(_printed(piece))
        if steps > _MOST_STEPS:
            return None
        offset, last_bytes = offset + len(piece), piece[-256:]
    shown = screen.copy()
    shown.feed(_printed(data))
    return _Replay(replay.start, offset, screen, last_bytes), shown


def _printed(data: bytes) -> str:
    if _OF_A_REPLICA.search(data):  # One replica's bar would be drawn over another's lines.
        data = _CURSOR_UP.sub(b"", data)
    return _without_reports(data).decode(errors="replace")


def read(log: Path, offset: int) -> tuple[bytes, int]:
    """Return the next piece, and the offset after it."""
    try:
        with log.open("rb") as stream:
            stream.seek(offset)
            data = stream.read(_CHUNK_BYTES)
            if len(data) == _CHUNK_BYTES:
                data += stream.readline(_CHUNK_BYTES)
    except FileNotFoundError:
        return b"", offset
    return _without_reports(data), offset + len(data)


def last_written(folder: Path) -> float:
    """Return when a job last added to its log or its spool."""
    times = [0.0]
    for path in (folder / LOG, *folder.glob(f"spool/*/{RECORDS}")):
        with contextlib.suppress(OSError):
            times.append(path.stat().st_mtime)
    return max(times)
