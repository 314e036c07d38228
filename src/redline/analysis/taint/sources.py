"""Where tainted data enters: calls, well-known names, and the parameters of request handlers."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from redline.analysis.taint import formats
from redline.analysis.taint.declarations import Field
from redline.analysis.taint.endpoints import Bound, provided
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.library import UNVALIDATED
from redline.analysis.taint.project import label_of
from redline.analysis.taint.sinks import applies
from redline.analysis.taint.summary import TYPE
from redline.analysis.taint.taints import OUTSIDE, Source, Taint, Taints, kinds_of, merge, without_cleared
from redline.analysis.taint.values import Referent, Value


def new_taint(frame: Frame, source: Source, name: str, kinds: int) -> Taints:
    taints = (Taint((f"{OUTSIDE}{source.origin} {name}",), kinds, source),) if kinds else ()
    return without_cleared(taints, frame.state.cleared) if frame.state.cleared else taints


def from_call(frame: Frame, call: Call, entries: Iterable[formats.Source]) -> Taints:
    taints: Taints = ()
    for entry in entries:
        if applies(frame, entry, call):
            if call.receiver and frame.kinds.origins[entry.origin].any_type:
                # A generator that is passed in may be a strong one.
                frame.want(call.receiver, TYPE)
            # The same parameter read twice is the same data, so that checking it once is enough.
            here = f"{label_of(frame.routine)}@{frame.line}"
            keys = [repr(each.constant) if each.is_constant else here for each in call.arguments]
            source = Source(entry.origin, call.label, frame.routine, frame.line, entry.unless_fixed_route)
            name = f"{call.label}({','.join(keys)})"
            taints = merge(taints, new_taint(frame, source, name, frame.kinds.of_source(entry)))
    return taints


def given_to(frame: Frame, call: Call, callback: formats.Callback, type_name: str) -> Value:
    """An argument that a library passes to a function of the project."""
    taints: Taints = ()
    if callback.origin:
        source = Source(callback.origin, call.label, frame.routine, frame.line)
        taints = new_taint(
            frame, source, f"{call.label}@{frame.line}", frame.kinds.of_origin[callback.origin]
        )
    return frame.opaque(frame.library.named(type_name) if type_name != "?" else None, taints)


def by_name(frame: Frame, name: str, value: Value) -> Value:
    """`value`, tainted if a variable called `name` holds a secret or the like."""
    entries = frame.library.entries_named(name)
    if not entries:
        return value
    if value.is_fixed or value.referents or (value.type and value.type.is_class and not value.type.is_text):
        return value
    for entry in entries:
        if isinstance(entry, formats.Source):
            kinds = frame.kinds.of_source(entry)
            # In a review, an input of the edited routine only stands for what a caller might pass.
            held = [each for each in value.taints if each.source or not frame.context.is_root]
            if not any(taint.kinds & kinds == kinds for taint in held):
                source = Source(entry.origin, name, frame.routine, frame.line)
                value = value.with_taints(value.taints + new_taint(frame, source, name, kinds))
    return value


def bound_value(
    frame: Frame, bound: Bound, origin: str, routine: str, providers: tuple[str, ...] = ()
) -> Value:
    """What a framework passes for a parameter of `routine`."""
    provider = bound.provider
    if provider is None or provider.name in providers:
        source = Source(origin, bound.name, routine, bound.line)
        taints = new_taint(frame, source, f"{label_of(routine)} {bound.name}", bound.kinds)
        return _accepted(frame, frame.opaque(bound.type, taints), bound.validators)
    home, parameters = provided(frame.project, provider.kind, provider.name, origin)
    keywords = {
        each.name: bound_value(
            frame,
            each if home else replace(each, line=bound.line),
            origin,
            home or routine,
            (*providers, provider.name),
        )
        for each in parameters
    }
    value = frame.attempt(lambda: frame.apply(Value(referents=(provider,)), [], keywords))
    frame.unknowns.force(value.basis)
    return frame.typed(value, bound.type) if frame.contents(value) else frame.opaque(bound.type or value.type)


def validated(frame: Frame, value: Value, field: Field) -> Value:
    """A field of request data, less what its constraints rule out where they were checked."""
    unchecked = frame.kinds.bits[UNVALIDATED]
    kept = [
        each if each.kinds & unchecked else each.keeping(each.kinds & ~field.ruled_out)
        for each in value.taints
    ]
    value = value.with_taints(tuple([each for each in kept if each.kinds]))
    return value if kinds_of(value.taints) & unchecked else _accepted(frame, value, field.validators)


def _accepted(frame: Frame, value: Value, validators: tuple[str, ...]) -> Value:
    """`value` once the project's own validators have passed it."""
    for routine in validators if value.taints else ():
        check = Value(referents=(Referent("bare", routine),))
        verdict = frame.attempt(partial(frame.apply, check, [value], None, frame.opaque(None)))
        value = value.without(verdict.shows(True) or {})
    return value
