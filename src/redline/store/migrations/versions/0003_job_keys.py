"""The keys under which jobs wait with their patches."""

from alembic import op
from sqlalchemy import Column, PrimaryKeyConstraint, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "job_keys",
        Column("id", Text, nullable=False),
        Column("secret", Text, nullable=False),
        PrimaryKeyConstraint("id", name="pk_job_keys"),
        prefixes=["UNLOGGED"] if op.get_bind().dialect.name == "postgresql" else [],
    )
