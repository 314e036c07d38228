"""SQL that is invalid, always or on some path."""

import re
from collections.abc import Iterator

from redline.analysis.sql.model import Fault, Statement
from redline.checks.sql.reviewed import Reviewed
from redline.findings import Hit

_ALLOWS_TRAILING_COMMAS = re.compile("(?i)duckdb|bigquery|snowflake|clickhouse")


def syntax_errors(reviewed: Reviewed) -> Iterator[Hit]:
    def is_refused(statement: Statement, fault: Fault) -> bool:
        is_trailing = fault.message in ("before", "last") and fault.values["word"] == ","
        return not (is_trailing and _ALLOWS_TRAILING_COMMAS.search(reviewed.index.text(statement.path)))

    return reviewed.hits("syntax", is_refused)
