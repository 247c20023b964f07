"""Reads a job's log, without the lines that were meant for us."""

import contextlib
import re
from pathlib import Path

from hpt._records import MARK
from hpt._spool import RECORDS
from hpt_orchestrator.backends.capped_log import HYPERTUNE
from hpt_orchestrator.backends.interface import LOG, REPLICA_PREFIX
from hpt_orchestrator.model.terminal import plain_lines

_TAIL_BYTES = 1 << 16
_LONGEST_TAIL_BYTES = 1 << 21
_CHUNK_BYTES = 1 << 18
_MARKED = re.compile(re.escape(MARK) + rb"\[[^\n]*\n")
_REPEATED = re.compile(rb"(?:^%b)?%b\r?\n" % (REPLICA_PREFIX.encode(), HYPERTUNE.pattern), re.M)


def _without_reports(data: bytes) -> bytes:
    data = _MARKED.sub(b"", data)
    return _REPEATED.sub(b"", data) if b'"global_step"' in data else data


def size(log: Path) -> int:
    try:
        return log.stat().st_size
    except OSError:
        return 0


def tail(log: Path) -> list[str]:
    """Return the last lines that are not blank."""
    end, data = size(log), b""
    # Reports may fill far more of the log's end than what the script said.
    for length in (_TAIL_BYTES, _LONGEST_TAIL_BYTES):
        try:
            with log.open("rb") as stream:
                stream.seek(max(end - length, 0))
                whole = stream.read(length)
        except OSError:
            return []
        if end > length:  # A report that lacks its start would be taken for text.
            whole = whole.partition(b"\n")[2] or whole
        data = _without_reports(whole)
        if end <= length or len(data) >= len(whole) / 8:
            break
    lines = plain_lines(data[-_TAIL_BYTES:].decode(errors="replace"))
    return [line for line in lines if line.strip()]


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
