"""What a review or a job is about, and feedback that outlasts its review."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0004"
down_revision = "0003"

_COLUMNS = (("reviews", "commit"), ("reviews", "subject"), ("jobs", "subject"), ("feedback", "repository"))


def upgrade() -> None:
    # With a default, the processes of the earlier version can go on writing until they are replaced.
    for table, name in _COLUMNS:
        op.add_column(table, Column(name, Text, nullable=False, server_default=""))
    op.create_index("ix_feedback_tenant_finding", "feedback", ["tenant", "finding"])
    op.create_index("ix_findings_tenant_rule", "findings", ["tenant", "rule"])
