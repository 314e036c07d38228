"""What the analysis can do besides passing taint on. Library files say which calls do which of these.

An operation gives the call's result, or None if the call does not have the form that it knows.
"""

from collections.abc import Callable

from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.operations import checks, containers, copies, functions, schemas, text
from redline.analysis.taint.values import Value

OPERATIONS: dict[str, Callable[[Frame, Call], Value | None]] = {
    name: operation
    for module in (checks, containers, copies, functions, schemas, text)
    for name, operation in module.OPERATIONS.items()
}
