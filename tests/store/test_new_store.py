import contextlib
import sqlite3

import sqlalchemy as sa

from hpt_orchestrator.store import migrations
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
