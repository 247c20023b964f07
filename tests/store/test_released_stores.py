"""What a release stored must open, whole, in every later one.

Each folder in `released` has a dump of a store and what that release printed for it. They are
never edited. A change to the schema, or to a stored record, adds a folder.
"""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sa

from hpt_orchestrator.store.database import migrate

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


def restore(release, url, scratch):
    """PostgreSQL gets the release's own schema by its migrations, and then the same rows."""
    file = url.removeprefix("sqlite:///") if url.startswith("sqlite") else scratch / "dump.db"
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.executescript((release / "store.sql").read_text())
        (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    if url.startswith("sqlite"):
        return
    source, target = (
        sa.create_engine(f"sqlite:///{file}"),
        sa.create_engine(url.replace("://", "+psycopg://")),
    )
    with source.connect() as old, target.begin() as new:
        migrate(new, revision)
        schema = sa.MetaData()
        schema.reflect(old, only=lambda name, _: name != "alembic_version")
        for table in schema.sorted_tables:
            new.execute(table.insert(), [row._asdict() for row in old.execute(table.select())])
            if "id" in table.c:
                new.execute(
                    sa.text(f"SELECT setval('{table.name}_id_seq', max(id)) FROM {table.name}")
                )
    target.dispose()


def holds(actual, expected):
    """Later versions may add keys."""
    if isinstance(expected, dict):
        return all(key in actual and holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return repr(actual) == repr(expected)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_released_store_reads_the_same_and_its_study_goes_on(project, url, release):
    restore(release, url, project.folder)
    project.env["HPT_DB"] = url
    for command, expected in json.loads((release / "printed.json").read_text()).items():
        assert holds(project.json(*command.split()), expected), command

    before = project.trials("old")
    project.hpt("run", release / "study.yaml", "--trials", len(before) + 2)
    after = project.trials("old")
    assert [(t.params, t.state) for t in after[:-2]] == [(t.params, t.state) for t in before]
    assert len({json.dumps(trial.params) for trial in after}) == len(before) + 2
