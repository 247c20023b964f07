"""Prints records as marked lines in the trial's log, where nobody else can see the spool."""

from __future__ import annotations

import contextlib
import os

from hpt import _spool
from hpt._spool_writer import SpoolWriter

_EXIT_WAIT_SECONDS = 2.0
# A write to a pipe is whole only up to PIPE_BUF, and other ranks share the pipe.
_WHOLE_WRITE = 4096


class LogWriter:
    def __init__(self, spool: SpoolWriter | None) -> None:
        self._spool = spool
        self._printed = 0
        self._stderr: int | None = None
        # A copy, because scripts and loggers redirect their own.
        with contextlib.suppress(OSError):
            self._stderr = os.dup(2)

    def print(self, lines: bytes) -> bool:
        if self._stderr is None:
            return False
        # No empty lines here: a mark is found wherever in a line it stands.
        lines = lines.replace(b"\n\n", b"\n").lstrip(b"\n")
        try:
            while lines:
                end = lines.rfind(b"]\n", 0, _WHOLE_WRITE)
                lines = lines[os.write(self._stderr, lines[: end + 2] if end > 0 else lines) :]
        except OSError:
            return False
        return True

    def print_unacknowledged(self) -> None:
        if self._spool is None:
            return
        self._printed = max(self._printed, self._spool.control.acknowledged())
        while lines := self._spool.read(self._printed):
            self._printed += len(lines)
            self.print(lines)

    def finish(self) -> None:
        """Give the relay a moment, since the spool ends with the container, and print the rest."""
        if self._spool is not None and not self._spool.control[_spool.RELAY_FAILING]:
            self._spool.wait_until_acknowledged(self._spool.size(), _EXIT_WAIT_SECONDS)
        self.print_unacknowledged()
