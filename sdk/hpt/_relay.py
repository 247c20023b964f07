"""The relay: a process that ships one spool over gRPC and brings verdicts back.

It is the only part of a trial that loads grpc, which does not survive the forks that a
DataLoader makes. It leaves when no process that could write to the spool is left.
"""

from __future__ import annotations

import os
import sys

if __name__ == "__main__":
    # Run as a file, so that the script's folder cannot shadow a module and the SDK need not be
    # installed. Its parent goes last, so that it cannot shadow one either.
    _package = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if path != os.path.realpath(_package)]
    sys.path.append(os.path.dirname(_package))

import fcntl
import select
import signal
import time
from typing import Callable

from hpt import _spool

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 0.25
_LOCK = 1  # The script passes the relay's lock as standard output.

Send = Callable[[bytes], "tuple[int, int]"]


def _connect() -> Send | None:
    try:
        from hpt._sender import Sender
    except ImportError as error:
        print(f"No gRPC here ({error}). hpt reads reports from a file or the log.", file=sys.stderr)
        return None
    return Sender.from_environment().send


class Relay:
    def __init__(self, folder: str) -> None:
        self._control = _spool.Control(folder)
        self._records = _spool.open_private(folder, _spool.RECORDS, os.O_RDONLY)
        self._writers = _spool.open_private(folder, _spool.WRITERS_LOCK, os.O_RDWR)
        self._wake = os.open(os.path.join(folder, _spool.WAKE), os.O_RDWR | os.O_NONBLOCK)
        self._greeted = False

    def run(self, send: Send | None) -> None:
        if send is None:
            self._control[_spool.RELAY_FAILING] = 1
        while True:
            last = self._writers_are_gone()
            if last:
                # Released first: a process that starts now waits for the writers' lock, then
                # finds no relay and starts its own.
                fcntl.flock(_LOCK, fcntl.LOCK_UN)
                fcntl.flock(self._writers, fcntl.LOCK_UN)
            shipped = send is not None and self._ship(send)
            if last:
                return
            if not shipped:
                time.sleep(_RETRY_SECONDS)
            elif select.select([self._wake], [], [], _POLL_SECONDS)[0]:
                os.read(self._wake, 4096)

    def _writers_are_gone(self) -> bool:
        try:
            fcntl.flock(self._writers, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _ship(self, send: Send) -> bool:
        """Send all that is unacknowledged, and return whether that worked."""
        while True:
            offset = self._control.acknowledged()
            lines = _spool.read_lines(self._records, offset)
            # An empty first batch opens the connection before a verdict depends on it.
            if not lines and self._greeted:
                return True
            try:
                verdict, max_step = send(lines)
            except ConnectionError as error:
                if not self._control[_spool.RELAY_FAILING]:
                    print(f"Cannot reach the orchestrator: {error}", file=sys.stderr)
                self._control[_spool.RELAY_FAILING] = 1
                self._greeted = False
                return False
            self._greeted = True
            self._control[_spool.RELAY_FAILING] = 0
            self._control.answer(_spool.RELAY_ACKNOWLEDGED, offset + len(lines), verdict, max_step)


if __name__ == "__main__":
    os.closerange(3, 4096)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Relay(sys.argv[1]).run(_connect())
