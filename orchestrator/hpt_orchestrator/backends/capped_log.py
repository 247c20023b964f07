"""Appends to a job's log without ever making the job wait or fail. Standard library only.

Past its size limit the log keeps only report lines, plus the tail of the other output, where an
error would be. While the disk is full, text is buffered in memory.
"""

import contextlib
import os
import re

MARK = b"#hpt1 "
HYPERTUNE = re.compile(
    rb'\{(?=[^{}\n]*"checkpoint_path": )(?=[^{}\n]*"global_step": ")(?=[^{}\n]*"timestamp": )'
    rb'(?=[^{}\n]*"trial": )[^{}\n]*\}'
)
"""A report of cloudml-hypertune, which prints its last 100 again at every call."""
_REMEMBERED_REPORTS = 10_000
_TAIL_BYTES = 1 << 16
_REDRAW_BYTES = 1 << 10
_BACKLOG_BYTES = 1 << 24
_LONGEST_LINE = 1 << 17
_LEFT_OUT = (
    b"\n[hpt: output is left out here, because the log is at its limit or the disk is full]\n"
)


def _is_report(line: bytes) -> bool:
    return MARK in line or (b'"global_step"' in line and HYPERTUNE.search(line) is not None)


def _last_redraws(line: bytes) -> bytes:
    """Drop a progress bar's earlier redraws, which would push all else out of the tail."""
    if len(line) <= _REDRAW_BYTES:
        return line
    return line[max(line.rfind(b"\r", 0, -_REDRAW_BYTES), 0) :]


def save_cursor(file: os.PathLike[str], cursor: bytes) -> None:
    """Note how far a job's output has been copied. In place, so a kill cannot leave it empty."""
    with contextlib.suppress(OSError), open(file, "r+b" if os.path.exists(file) else "wb") as out:
        out.write(cursor)


class CappedLog:
    def __init__(self, path: str, limit: int) -> None:
        self._path = path
        self._limit = limit
        self._backlog = bytearray()
        self._partial = b""
        self._tail = b""
        self._leaving_out = False
        self._repeated: set[bytes] = set()

    def write(self, data: bytes) -> None:
        size = self._size()
        if size < self._limit and len(self._backlog) < _BACKLOG_BYTES:
            if self._leaving_out:
                self._keep_tail()
            self._backlog += data
        else:
            if not self._leaving_out:
                # The line that was begun is finished first, since it may be a report.
                begun, newline, data = data.partition(b"\n")
                self._backlog += begun + newline + _LEFT_OUT
                self._leaving_out = True
            *lines, partial = (self._partial + data).split(b"\n")
            self._partial = _last_redraws(partial)[-_LONGEST_LINE:]
            if size < 2 * self._limit + _BACKLOG_BYTES and len(self._backlog) < 2 * _BACKLOG_BYTES:
                self._backlog += b"".join(line + b"\n" for line in lines if self._is_news(line))
            # Blank lines too, since nested bars go down by them and up by an escape.
            others = b"".join(_last_redraws(line) + b"\n" for line in lines if not _is_report(line))
            self._tail = (self._tail + others)[-_TAIL_BYTES:]
        self.flush()

    def flush(self) -> bool:
        """Return whether everything is on disk."""
        try:
            if self._backlog:
                with open(self._path, "ab", buffering=0) as log:
                    del self._backlog[: log.write(self._backlog)]
        except FileNotFoundError:
            self._backlog.clear()  # The study's folder was deleted.
        except OSError:
            return False
        return not self._backlog

    def finish(self) -> bool:
        self._keep_tail()
        return self.flush()

    def _is_news(self, line: bytes) -> bool:
        if MARK in line:
            return True
        if line in self._repeated or not _is_report(line):
            return False
        if len(self._repeated) >= _REMEMBERED_REPORTS:
            self._repeated.clear()
        self._repeated.add(line)
        return True

    def _keep_tail(self) -> None:
        self._backlog += self._tail + self._partial
        self._tail = self._partial = b""
        self._leaving_out = False

    def _size(self) -> int:
        try:
            return os.stat(self._path).st_size
        except OSError:
            return 0
