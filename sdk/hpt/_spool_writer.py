"""The script's end of the spool: appends records, and keeps a relay running to ship them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import time

from hpt import _spool
from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE, TrialEnvironment

_RELAY_CHECK_SECONDS = 3.0
_MEASURE_EVERY_BYTES = 1 << 14


def open_spool(environment: TrialEnvironment, first_wait: float = 0.0) -> SpoolWriter | None:
    """Return a writer in the first folder that takes one.

    `first_wait` is the earliest time at which this process could wait for a verdict.
    """
    if environment.spool_dir:
        folders = [os.path.join(environment.spool_dir, os.uname().nodename)]
    elif environment.address:
        # With a read-only root, /dev/shm is often the only place left.
        roots = (os.environ.get("TMPDIR", "/tmp"), "/dev/shm")
        folders = [os.path.join(root, f"hpt-spool-{environment.job}") for root in roots]
    else:
        return None
    for folder in folders:
        with contextlib.suppress(OSError, ValueError):
            return SpoolWriter(folder, environment, first_wait)
    return None


class SpoolWriter:
    def __init__(self, folder: str, environment: TrialEnvironment, first_wait: float) -> None:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        self._folder = folder
        self.control = _spool.Control(folder)
        self._records = _spool.open_private(folder, _spool.RECORDS, os.O_RDWR | os.O_APPEND)
        self._limit = environment.spool_limit
        self._unmeasured = 0
        self._broken = False
        self.full = self.size() > self._limit
        self._wake: int | None = None
        self._relay_checked = 0.0
        # Loading grpc costs more than all else in a short trial, and the orchestrator can read for
        # itself what such a trial writes.
        self._relay_time = first_wait if environment.spool_dir else 0.0
        self._relay_environment: dict[str, str] | None = None
        if environment.address:
            # Copied now, because scripts edit their environment. Without HPT_TRIAL the relay's
            # own `import hpt` starts no relay.
            self._relay_environment = {
                **{name: value for name, value in os.environ.items() if name != TRIAL_VARIABLE},
                "HPT_RELAY_ADDRESS": environment.address,
                TOKEN_VARIABLE: os.environ.get(TOKEN_VARIABLE, ""),
            }
            if environment.ca is not None:
                self._relay_environment["HPT_RELAY_CA"] = environment.ca
            self._prepare_relay()

    def append(self, lines: bytes) -> bool:
        """After one failure this keeps failing, so that reports stay in order by the log."""
        try:
            self._broken = self._broken or os.write(self._records, lines) != len(lines)
        except OSError:
            self._broken = True
        self._unmeasured += len(lines)
        if self._unmeasured > _MEASURE_EVERY_BYTES and not self._broken:
            self._unmeasured, self.full = 0, self.size() > self._limit
        return not self._broken

    def size(self) -> int:
        return os.fstat(self._records).st_size

    def read(self, offset: int) -> bytes:
        return _spool.read_lines(self._records, offset)

    def wait_until_acknowledged(self, offset: int, seconds: float) -> bool:
        if self._wake is not None:
            with contextlib.suppress(OSError):  # A full FIFO has woken the relay already.
                os.write(self._wake, b"!")
        deadline = time.monotonic() + seconds
        while self.control.acknowledged() < offset:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True

    def keep_relay(self, now: float) -> None:
        """Start a relay if none is running; look only every few seconds."""
        if self._relay_environment is None or now - self._relay_checked < _RELAY_CHECK_SECONDS:
            return
        self._relay_checked = now
        try:
            lock = _spool.open_private(self._folder, _spool.RELAY_LOCK, os.O_RDWR)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._start_relay(lock, self._relay_environment)
            finally:
                os.close(lock)
        except BlockingIOError:
            return
        except (OSError, ValueError):
            self.control[_spool.RELAY_FAILING] = 1

    def _prepare_relay(self) -> None:
        wake = os.path.join(self._folder, _spool.WAKE)
        try:
            # Held until this process and its forks end: that is how the relay knows to leave.
            writers = _spool.open_private(self._folder, _spool.WRITERS_LOCK, os.O_RDWR)
            fcntl.flock(writers, fcntl.LOCK_SH)
            with contextlib.suppress(FileExistsError):
                os.mkfifo(wake, 0o600)
            self._wake = os.open(wake, os.O_RDWR | os.O_NONBLOCK)
        except OSError:
            # This file system has no locks or FIFOs, so all reports go by the spool or the log.
            self._relay_environment = None
            self.control[_spool.RELAY_FAILING] = 1
        self.keep_relay(time.monotonic())

    def _start_relay(self, lock: int, environment: dict[str, str]) -> None:
        relay = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_relay.py")
        command = [sys.executable, relay, self._folder]
        # A shell in between leaves the script with no child, so its own os.wait() cannot hang.
        detached = os.path.exists("/bin/sh")
        if detached:
            delay = self._relay_time - time.monotonic()
            script = f'{{ sleep {delay:.2f}; exec "$@"; }} &' if delay > 0 else '"$@" &'
            command = ["/bin/sh", "-c", script, "sh", *command]
        log = os.path.join(self._folder, _spool.RELAY_LOG)
        # The relay holds the lock as its standard output, and none of the script's pipes.
        actions: list[tuple[int | str, ...]] = [
            (os.POSIX_SPAWN_DUP2, lock, 1),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 2, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        ]
        pid = os.posix_spawn(command[0], command, environment, file_actions=actions)
        if detached:
            with contextlib.suppress(ChildProcessError):  # The script ignores SIGCHLD.
                os.waitpid(pid, 0)
