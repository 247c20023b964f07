"""Studies, points, trials, attempts, reports and events."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _create_child(name: str, key: tuple[str, ...], *columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *columns,
        *_required(study_id=sa.Integer),
        sa.PrimaryKeyConstraint(*key),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], ondelete="CASCADE"),
    )


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(name=sa.Text, state=sa.Text, record=sa.Text, revision=sa.BigInteger),
        *_required(epoch=sa.Integer, owner_time=sa.Double, address=sa.Text),
        sa.Column("owner", sa.Text),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    _create_child("points", ("study_id", "number"), *_required(number=sa.Integer, record=sa.Text))
    _create_child(
        "trials",
        ("study_id", "number"),
        *_required(number=sa.Integer, state=sa.Text, revision=sa.BigInteger),
        sa.Column("value", sa.Double),
        *_required(record=sa.Text),
    )
    _create_child(
        "attempts",
        ("study_id", "trial", "number"),
        *_required(trial=sa.Integer, number=sa.Integer, record=sa.Text),
    )
    _create_child(
        "reports",
        ("id",),
        *_required(id=row_id, trial=sa.Integer, attempt=sa.Integer, writer=sa.Text),
        *_required(sequence=sa.BigInteger, name=sa.Text, step=sa.BigInteger),
        sa.Column("value", sa.Double),
        *_required(time=sa.Double, hidden=sa.Boolean),
    )
    attempt = ["study_id", "trial", "attempt"]
    op.create_index("reports_once", "reports", [*attempt, "writer", "sequence"], unique=True)
    op.create_index("reports_by_step", "reports", [*attempt, "name", "step"])
    _create_child(
        "events",
        ("id",),
        *_required(id=row_id, revision=sa.BigInteger, time=sa.Double),
        *_required(level=sa.Text, message=sa.Text),
        sa.Column("key", sa.Text),
    )
    op.create_index("events_by_revision", "events", ["study_id", "revision"])
