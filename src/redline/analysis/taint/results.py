"""Functions that give several results, of which the last may tell whether they failed."""

from collections.abc import Sequence

from msgspec.structs import replace

from redline.analysis.taint.frame import Frame
from redline.analysis.taint.values import NOTHING_KNOWN, Truth, Value
from redline.program import ir

RESULTS = "<results>"
FAILURE = Value(truth=Truth(is_sure=True))
"""An error that is not null."""


def several(frame: Frame, values: Sequence[Value]) -> Value:
    """They have the truth of the last, so that a caller learns what holds on each way out."""
    made, last = frame.new_list(values), values[-1]
    return replace(made, type=frame.library.named(RESULTS), constants=last.constants, truth=last.truth)


def are_several(value: Value) -> bool:
    return value.type is not None and value.type.simple_name == RESULTS


def result(frame: Frame, whole: Value, position: int) -> Value:
    """A library's call has one value for all its results."""
    if not are_several(whole):
        return Value(frame.contents(whole), basis=whole.basis) if position else whole
    value = frame.read(whole, position)
    return replace(value, truth=whole.truth) if frame.length_of(whole) == position + 1 else value


def returned(frame: Frame, written: ir.Expression | None, value: Value) -> Value:
    """What a `return` gives, in a language where that may be several results."""
    is_several = type(written) is ir.Items and written.type is None
    nodes = written.items if type(written) is ir.Items and is_several else [written]
    values = [frame.operand(each) for each in nodes if each] if is_several else [value]
    declared = frame.inner.returns if frame.inner else frame.function.function.returns
    last = declared.arguments[-1] if declared and is_several and declared.arguments else declared
    if last and last.name == frame.semantics.error_type and _is_failure(frame, nodes[-1]):
        values[-1] = FAILURE
    return several(frame, values) if is_several else next(iter(values), NOTHING_KNOWN)


def _is_failure(frame: Frame, error: ir.Expression | None) -> bool:
    """A variable that was tested, a package's named error, or a literal."""
    if error is not None and (key := frame.layout.keys.get(error)):
        return frame.state.decides((key, "==", None)) is False
    is_named = type(error) is ir.Name or (
        type(error) is ir.Member and bool(frame.operand(error.owner).referents)
    )
    return (
        is_named or type(error) is ir.Record or (type(error) is ir.Operation and error.operator == "address")
    )
