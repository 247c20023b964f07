"""Writes many of a study's rows at once, straight through the driver.

SQLAlchemy's work on each row costs more than the database's. And sqlite3 gives up the GIL for each
row of `executemany`, then waits for it behind any busy thread, so there one statement takes many.
"""

import functools
import itertools
from collections.abc import Sequence

import sqlalchemy as sa

Rows = Sequence[tuple[object, ...]]

_MOST_ROWS = 512


def write_rows(
    connection: sa.Connection, table: sa.Table, study_id: int, columns: tuple[str, ...], rows: Rows
) -> None:
    """Insert the rows in order. One that holds a `record` replaces the row with its key."""
    if rows and connection.dialect.name != "sqlite":
        connection.exec_driver_sql(_statement(table, study_id, columns, "%s", 1), list(rows))
        return
    while rows:
        # Only powers of two, so that few statements need be kept prepared.
        count = min(1 << len(rows).bit_length() - 1, _MOST_ROWS)
        values = tuple(itertools.chain.from_iterable(rows[:count]))
        connection.exec_driver_sql(_statement(table, study_id, columns, "?", count), values)
        rows = rows[count:]


@functools.lru_cache(maxsize=256)
def _statement(
    table: sa.Table, study_id: int, columns: tuple[str, ...], mark: str, count: int
) -> str:
    names = ", ".join(f'"{name}"' for name in ("study_id", *columns))
    row = f"({study_id:d}{f', {mark}' * len(columns)})"
    insert = f"INSERT INTO {table.name} ({names}) VALUES {', '.join([row] * count)}"
    if "record" not in columns:
        return insert
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    changing = (name for name in columns if not table.c[name].primary_key)
    settings = ", ".join(f'"{name}" = excluded."{name}"' for name in changing)
    return f"{insert} ON CONFLICT ({key}) DO UPDATE SET {settings}"
