"""Each version of a revised study, and the rows of a warm start."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("versions", "priors"):
        op.create_table(
            name,
            sa.Column("study_id", sa.Integer, nullable=False),
            sa.Column("number", sa.Integer, nullable=False),
            sa.Column("record", sa.Text, nullable=False),
            sa.PrimaryKeyConstraint("study_id", "number"),
            sa.ForeignKeyConstraint(["study_id"], ["studies.id"], ondelete="CASCADE"),
        )
