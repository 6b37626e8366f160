"""A writer holds the note of a loose file for as long as it may be copying it."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("loose", sa.Column("held_until", sa.Double(), nullable=True))
