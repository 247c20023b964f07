import contextlib
import sqlite3
import time
from types import SimpleNamespace

import sqlalchemy as sa

from hpt_orchestrator.store import database, migrations
from hpt_orchestrator.store.database import Database, migrate


def contents(path):
    """Return each statement's lines. Queries name their columns, so their order is left out."""
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return sorted(sorted(statement.splitlines()) for statement in connection.iterdump())


def test_new_sqlite_store_is_what_the_migrations_would_build(tmp_path):
    Database(str(tmp_path / "new.db")).close()
    engine = sa.create_engine(f"sqlite:///{tmp_path}/migrated.db")
    with engine.begin() as connection:
        migrate(connection, migrations.REVISIONS[-1])
    engine.dispose()
    assert contents(tmp_path / "new.db") == contents(tmp_path / "migrated.db")


def test_store_that_another_process_has_locked_opens_once_it_is_free(tmp_path, monkeypatch):
    other = sqlite3.connect(tmp_path / "hpt.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    waits = []
    stand_in_for_time = SimpleNamespace(
        monotonic=time.monotonic, sleep=lambda _: waits.append(other.close())
    )
    monkeypatch.setattr(database, "time", stand_in_for_time)
    database.Database(str(tmp_path / "hpt.db")).close()
    assert len(waits) == 1
