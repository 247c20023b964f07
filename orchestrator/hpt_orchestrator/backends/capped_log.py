"""Appends to a job's log without ever making the job wait or fail. Standard library only.

Past its limit the log takes only marked lines, which are reports, and at the end the last of the
rest, where an error would be. While the disk is full, text waits in memory.
"""

import os

MARK = b"#hpt1 "
_TAIL_BYTES = 1 << 16
_BACKLOG_BYTES = 1 << 24
_LONGEST_LINE = 1 << 17
_LEFT_OUT = (
    b"\n[hpt: output is left out here, because the log is at its limit or the disk is full]\n"
)


class CappedLog:
    def __init__(self, path: str, limit: int) -> None:
        self._path = path
        self._limit = limit
        self._backlog = bytearray()
        self._partial = b""
        self._tail = b""
        self._leaving_out = False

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
            self._partial = partial[-_LONGEST_LINE:]
            if size < 2 * self._limit + _BACKLOG_BYTES and len(self._backlog) < 2 * _BACKLOG_BYTES:
                self._backlog += b"".join(line + b"\n" for line in lines if MARK in line)
            others = b"".join(line + b"\n" for line in lines if line and MARK not in line)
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

    def _keep_tail(self) -> None:
        self._backlog += self._tail + self._partial
        self._tail = self._partial = b""
        self._leaving_out = False

    def _size(self) -> int:
        try:
            return os.stat(self._path).st_size
        except OSError:
            return 0
