"""Connections, transactions and the schema's version."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from hpt_orchestrator.model.errors import ConflictError, InputError, UnavailableError
from hpt_orchestrator.store import migrations

_BUSY_SECONDS = 30.0


def _parse(url: str) -> sa.URL:
    try:
        parsed = sa.make_url(url) if "://" in url else sa.URL.create("sqlite", database=url)
    except (exc.ArgumentError, ValueError):
        raise InputError("--db is not a database URL. Try sqlite:///path/to/hpt.db.") from None
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InputError("--db must name a SQLite file, as in sqlite:///path/to/hpt.db.")
    return parsed


def is_missing(url: str) -> bool:
    """Return whether opening this database would create a file."""
    return not os.path.exists(str(_parse(url).database))


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # We begin transactions ourselves, so DDL is in them too.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # This is the one statement that does not wait for another process by itself.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")


class Database:
    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self.label = str(parsed.database)
        try:
            Path(self.label).parent.mkdir(parents=True, exist_ok=True)
            if is_missing(url):
                # Studies hold `env`, which may hold secrets.
                Path(self.label).touch(mode=0o600)
        except OSError as error:
            raise InputError(f"Cannot create {self.label}: {error.strerror}.") from None
        self._engine = sa.create_engine(
            parsed, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1
        )
        sa.event.listen(self._engine, "connect", _configure_sqlite)
        # SQLite's own wait for a writer is a coarse sleep; threads queue here instead.
        self._writing = threading.Lock()
        self._migrate()

    @contextlib.contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view of the store."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._writing, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except exc.DBAPIError as error:
            raise UnavailableError(f"The store at {self.label} failed: {error.orig}.") from error

    def _migrate(self) -> None:
        with self.read() as connection:
            stored = None
            if sa.inspect(connection).has_table("alembic_version"):
                stored = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if stored == migrations.REVISIONS[-1]:
            return
        if stored is not None and stored not in migrations.REVISIONS:
            raise ConflictError(
                f"The store at {self.label} has schema {stored}, from a newer hpt or another "
                "program. It was left untouched. Upgrade hpt, or choose another --db."
            )
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", "hpt_orchestrator.store:migrations")
        with self.write() as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
