"""Reads a SQLite file without writing beside it: in a read-only folder, or on a full disk.

Even a reader of a file in WAL mode needs its -wal and -shm files, and creates them if it must.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from hpt_orchestrator.model.errors import UnavailableError


def _size_of(file: Path, suffix: str) -> int | None:
    try:
        return os.stat(f"{file}-{suffix}").st_size
    except OSError:
        return None


def is_writable(file: Path) -> bool:
    file = file.resolve()
    has_log = any(_size_of(file, suffix) is not None for suffix in ("wal", "journal"))
    return os.access(file, os.W_OK) and (has_log or os.access(file.parent, os.W_OK))


class Reader:
    def __init__(self, file: Path, busy_seconds: float) -> None:
        self._file = file.resolve()
        self._busy_seconds = busy_seconds
        # A connection for each transaction, since the files beside it may have changed.
        self._engine = sa.create_engine("sqlite://", creator=self._open, poolclass=sa.NullPool)

    @contextlib.contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        locks, before = self._can_lock(), self._file.stat().st_mtime_ns
        with self._engine.connect() as connection:
            yield connection
        if not locks and self._file.stat().st_mtime_ns != before:
            raise UnavailableError(f"The store at {self._file} changed as it was read. Try again.")

    def _can_lock(self) -> bool:
        if _size_of(self._file, "wal"):
            return _size_of(self._file, "shm") is not None
        return _size_of(self._file, "journal") is not None

    def _open(self) -> sqlite3.Connection:
        if self._can_lock():
            how = "readonly_shm=1"
        elif _size_of(self._file, "wal"):
            how = "vfs=unix-none"
        else:
            how = "immutable=1"  # This ignores the log, so it is only for a file that has none.
        uri = f"{self._file.as_uri()}?mode=ro&{how}"
        connection = sqlite3.connect(uri, self._busy_seconds, isolation_level=None, uri=True)
        if how == "vfs=unix-none":
            # The log's index is then built in memory, in place of the missing -shm file.
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")
        return connection
