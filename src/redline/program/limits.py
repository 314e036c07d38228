"""The errors for a file that is past a limit of the front ends."""

from redline.errors import AnalysisError
from redline.i18n import tr
from redline.syntax.parsing import MAX_NESTING

MAX_INCLUSIONS = 2000


def too_deep_at(line: int) -> AnalysisError:
    return AnalysisError(
        tr("line {line} is nested deeper than the limit of {limit}", line=line, limit=MAX_NESTING)
    )


def too_many_inclusions(line: int) -> AnalysisError:
    return AnalysisError(
        tr("line {line} includes more than the limit of {limit} fragments", line=line, limit=MAX_INCLUSIONS)
    )
