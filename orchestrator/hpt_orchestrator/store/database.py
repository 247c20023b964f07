"""Connections, transactions and the schema's version."""

import contextlib
import functools
import importlib
import logging
import math
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from hpt_orchestrator.model.errors import (
    ConflictError,
    DiskFullError,
    InputError,
    StateLostError,
    UnavailableError,
)
from hpt_orchestrator.store import disk, migrations, read_only, shared_file, tables

_Connected = contextlib.AbstractContextManager[sa.Connection]

_BUSY_SECONDS = 30.0
_SQLITE_BUSY, _SQLITE_LOCKED = 5, 6
_POSTGRESQL_DISK_FULL = "53100"
_POSTGRESQL_TIME = sa.literal_column("extract(epoch FROM statement_timestamp())::float8", sa.Double)
_MIGRATION_LOCK = int.from_bytes(b"hpt", "big")
# Without these, a server that drops off the network is waited for as long as TCP likes.
_POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}


def _parse(url: str) -> sa.URL:
    # The URL may hold a password, so no message quotes it.
    examples = "Try sqlite:///path/to/hpt.db or postgresql://user:password@host/database."
    try:
        parsed = sa.make_url(url) if "://" in url else sa.URL.create("sqlite", database=url)
    except (exc.ArgumentError, ValueError):
        raise InputError(f"--db is not a database URL. {examples}") from None
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InputError(f"--db must name a SQLite file or a PostgreSQL database. {examples}")
    return parsed.set(drivername="sqlite")


def file_of(url: str) -> str | None:
    parsed = _parse(url)
    return parsed.database if parsed.drivername == "sqlite" else None


def is_missing(url: str) -> bool:
    """Return whether opening this database would create a file."""
    file = file_of(url)
    return file is not None and not os.path.exists(file)


def _is_busy(error: sqlite3.OperationalError) -> bool:
    code: int | None = getattr(error, "sqlite_errorcode", None)
    if code is None:  # Python 3.10 gives only SQLite's message.
        return "locked" in str(error)
    # The higher bits are the extended result code.
    return code & 0xFF in (_SQLITE_BUSY, _SQLITE_LOCKED)


def _configure_sqlite(journal: str, connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # We begin transactions ourselves, so DDL is in them too.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode={journal}")
            break
        except sqlite3.OperationalError as error:
            # This is the one statement that does not wait for another process by itself.
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")


def _find_or_create(file: Path) -> disk.Landmark:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists():
            file.touch(mode=0o600)  # Studies hold `env`, which may hold secrets.
        if not os.access(file, os.R_OK):
            raise InputError(f"You may not read {file}. Its owner can allow that with chmod.")
        return disk.Landmark(file)
    except OSError as error:
        raise InputError(f"Cannot create {file}: {error.strerror}.") from None


def _open_sqlite(url: sa.URL, journal: str) -> sa.Engine:
    configure = functools.partial(_configure_sqlite, journal)
    engine = sa.create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)
    sa.event.listen(engine, "connect", configure)
    return engine


def _open_postgresql(url: sa.URL) -> sa.Engine:
    # psycopg logs the errors that it also raises, and we report those ourselves.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    settings = {key: value for key, value in _POSTGRESQL_TIMEOUTS.items() if key not in url.query}
    try:
        return sa.create_engine(url, connect_args=settings, pool_pre_ping=True, max_overflow=30)
    except ImportError:
        raise InputError(
            "PostgreSQL needs its driver. Run: pip install 'psycopg[binary]'"
        ) from None


class Database:
    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self._sqlite = parsed.drivername == "sqlite"
        self._file = Path(str(parsed.database)).absolute()
        self._landmark = _find_or_create(self._file) if self._sqlite else None
        self._writable = not self._sqlite or read_only.is_writable(self._file)
        if self._sqlite:
            journal = shared_file.journal_mode(self._file) if self._writable else ""
            self._engine = _open_sqlite(parsed, journal)
        else:
            self._engine = _open_postgresql(parsed)
        self.failed_write_time = -math.inf
        """By `time.monotonic`."""
        self.failed_writes = 0
        self.label = "/".join(filter(None, (parsed.host, parsed.database)))
        # SQLite's own wait for a writer is a coarse sleep; threads queue here instead.
        self._writing = threading.Lock() if self._sqlite else contextlib.nullcontext()
        # At exit too, where the last connection to close folds SQLite's log into its file.
        weakref.finalize(self, self._engine.dispose)
        self._migrate(migrations.USABLE)
        if self._sqlite:  # On an overlay file system, opening it to write may change its inode.
            self._landmark = _find_or_create(self._file)

    def raise_if_lost(self) -> None:
        """SQLite goes on with a deleted file, and nobody else would ever see those commits."""
        if self._landmark is not None and self._landmark.is_gone():
            raise StateLostError(
                f"The store at {self.label} was deleted, moved or replaced while hpt used it."
            )

    def raise_if_read_only(self) -> None:
        if not self._writable:
            raise InputError(
                f"The store at {self.label} is read-only, so its studies can be read but not "
                "changed. Work on a copy of its folder, or set HPT_HOME to another."
            )

    @property
    def inode(self) -> int | None:
        """Tells a SQLite file from its copies."""
        return None if self._landmark is None else self._landmark.inode

    @property
    def server_time(self) -> sa.ColumnElement[float] | None:
        """With PostgreSQL, all machines date their leases by its clock, since theirs may differ."""
        return None if self._sqlite else _POSTGRESQL_TIME

    def bytewise(self, column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
        """Return the column for comparisons that no locale has a say in."""
        return column if self._sqlite else column.collate("C")

    def insert(self, table: sa.Table) -> Any:
        """Return an INSERT that takes ON CONFLICT, which both databases spell alike."""
        return importlib.import_module(f"sqlalchemy.dialects.{self._engine.name}").insert(table)

    @contextlib.contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view of the store."""
        begin = "BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(self._connect_to_read, begin) as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[sa.Connection]:
        self.raise_if_read_only()
        # A frozen orchestrator must not keep its study's row locked against its successor.
        begin = (
            "BEGIN IMMEDIATE"
            if self._sqlite
            else "SET LOCAL idle_in_transaction_session_timeout = '15s'"
        )
        try:
            with self._writing, self._transaction(self._engine.connect, begin) as connection:
                yield connection
        except UnavailableError as error:
            if error.__cause__ is not None:
                self.failed_write_time = time.monotonic()
                self.failed_writes += 1
            if "readonly database" in str(error):
                # A connection that was opened while `_reader` had one shares its read-only index.
                self._engine.dispose()
            raise

    def upgrade(self) -> None:
        """Bring a usable schema up to the newest."""
        self._migrate(migrations.REVISIONS[-1:])

    def reuse_log(self) -> None:
        """Fold SQLite's log into its file, so that the next write needs no more room for it."""
        self._checkpoint("RESTART")

    def fold_log(self) -> None:
        """Bring SQLite's own file up to date, as far as that needs no waiting."""
        with contextlib.suppress(UnavailableError):
            self._checkpoint("PASSIVE")

    def close(self) -> None:
        self._engine.dispose()

    def _checkpoint(self, mode: str) -> None:
        if self._sqlite:
            statement = f"PRAGMA wal_checkpoint({mode})"
            with self._writing, self._transaction(self._engine.connect, statement):
                pass

    @functools.cached_property
    def _reader(self) -> read_only.Reader:
        return read_only.Reader(self._file, _BUSY_SECONDS)

    def _connect_to_read(self) -> _Connected:
        if self._writable:
            try:
                return self._engine.connect()
            except exc.OperationalError as error:
                if not isinstance(error.orig, sqlite3.OperationalError) or _is_busy(error.orig):
                    raise
        return self._reader.connect()

    @contextlib.contextmanager
    def _transaction(
        self, connect: Callable[[], _Connected], begin: str
    ) -> Iterator[sa.Connection]:
        self.raise_if_lost()
        try:
            with connect() as connection, connection.begin():
                connection.exec_driver_sql(begin).close()
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            self.raise_if_lost()
            raise self._explain(getattr(error, "orig", error)) from error

    def _explain(self, cause: BaseException) -> UnavailableError:
        said = str(cause).partition("\n")[0].rstrip(".")
        if self._sqlite:  # Under a quota or with no inode left, it speaks only of an I/O error.
            full = "disk is full" in said or disk.is_full(self._file.parent)
        else:
            full = getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        if full:
            return DiskFullError(f"The store at {self.label} failed: its disk is full.")
        return UnavailableError(f"The store at {self.label} failed: {said}.")

    def _migrate(self, enough: Collection[str]) -> None:
        with self.read() as connection:
            stored = None
            if sa.inspect(connection).has_table("alembic_version"):
                stored = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if stored in enough:
            return
        if stored is not None and stored not in migrations.REVISIONS:
            raise ConflictError(
                f"The store at {self.label} has schema {stored}, from a newer hpt or another "
                "program. It was left untouched. Upgrade hpt, or choose another --db."
            )
        with self.write() as connection:
            if not self._sqlite:  # Another process may be migrating too.
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            if self._sqlite and not sa.inspect(connection).get_table_names():
                _create_schema(connection)
            else:
                migrate(connection, migrations.REVISIONS[-1])


def _create_schema(connection: sa.Connection) -> None:
    """Create the schema without Alembic, whose import is a fifth of a first run's start-up."""
    version = sa.Table(
        "alembic_version",
        sa.MetaData(),
        sa.Column("version_num", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
    )
    tables.metadata.create_all(connection, checkfirst=False)
    version.create(connection)
    connection.execute(version.insert().values(version_num=migrations.REVISIONS[-1]))


def migrate(connection: sa.Connection, revision: str) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "hpt_orchestrator.store:migrations")
    command.upgrade(settings, revision)
