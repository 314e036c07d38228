"""Picking a call's arguments as a library file names them, and noticing tainted data among them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from redline.analysis.taint import formats
from redline.analysis.taint.declarations import members
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.grading import is_mild_in
from redline.analysis.taint.heap import is_input
from redline.analysis.taint.state import CLOSED
from redline.analysis.taint.strings import as_text
from redline.analysis.taint.summary import SHAPE, TYPE, Flow, Site
from redline.analysis.taint.taints import ANY, Taints, kinds_of
from redline.analysis.taint.values import NOTHING_KNOWN, OPAQUE, Value, constant
from redline.program import ir

METHOD = "<method> "
"""Starts the field that holds a method of an anonymous class."""
_ABSENT = "<absent>"
_FUNCTION = "<function>"
_SHELL_OPTIONS = frozenset({"-c", "/c", "/C", "-Command"})
_LISTS = ("[]", "ArrayList", "List", "list")


def select(frame: Frame, call: Call, selector: formats.Selector) -> Sequence[Value]:
    """The values that `selector` names; none if the call leaves them out."""
    if isinstance(selector, int):
        return call.arguments[selector : selector + 1]
    if selector == "*":
        return call.given
    if selector == "this":
        return [] if call.receiver is None else [call.receiver]
    if selector.endswith(".."):
        return call.arguments[int(selector[:-2]) :]
    first, *path = selector.split(".")
    if first.isdecimal():
        values = select(frame, call, int(first))
    else:
        values = [call.keywords[first]] if first in call.keywords else []
    for key in path:
        values = [field for value in values if (field := _field(frame, value, key))]
    return values


def _field(frame: Frame, value: Value, key: str) -> Value | None:
    """A field that the object is known to have; for `()`, what a function returns."""
    if key == "return":
        return frame.attempt(lambda: frame.apply(value, [])) if value.is_function else None
    if frame.has_field(value, key):
        return frame.read(value, key)
    if not any(map(is_input, value.objects)) or (value.type is not None and value.type.is_scalar):
        return None
    # A caller that passes a literal object says so.
    frame.want(value, TYPE)
    if value.type != frame.library.record:
        return None
    field = frame.read(value, key)
    frame.want(field, SHAPE)
    return field if field.taints or field.constants else None


def applies(frame: Frame, entry: formats.Entry, call: Call) -> bool:
    """Whether the call meets an entry's conditions."""
    for selector, expression in entry.when.items():
        if not any(re.search(expression, text) for text in _described(frame, call, selector)):
            return False
    for selector, expression in entry.unless.items():
        if any(re.search(expression, text) for text in _described(frame, call, selector)):
            return False
    if entry.unless_function_has and re.search(
        entry.unless_function_has, frame.project.text_of(frame.function)
    ):
        return False
    if entry.unless_overridden and _overrides(frame, call.receiver, entry.unless_overridden):
        return False
    if entry.if_marked and not _is_marked(frame, call, entry.if_marked):
        return False
    return not (entry.unless_marked and _is_marked(frame, call, entry.unless_marked))


def _overrides(frame: Frame, receiver: Value | None, name: str) -> bool:
    if receiver is None:
        return False
    is_anonymous = frame.has_field(receiver, METHOD + name)
    return is_anonymous or any(members(frame.project, each, name).methods for each in receiver.classes)


def _is_marked(frame: Frame, call: Call, name: str) -> bool:
    values = [
        each for each in (*call.operands, *call.keywords.values()) if not (each.type and each.type.is_scalar)
    ]
    for value in values:
        frame.want(value, TYPE)
    marks = (frame.mark_of(value, name) for value in values)
    return any(mark is not None and mark.constant is True for mark in marks)


def _described(frame: Frame, call: Call, selector: str) -> list[str]:
    values = select(frame, call, selector)
    if values:
        return [text for value in values for text in _describe(frame, value)]
    # An option is only known to be absent from an object whose every field is known.
    holders = select(frame, call, selector.rpartition(".")[0]) if "." in selector else ()
    is_open = (
        not (frame.is_closed(holder) or holder.type == frame.library.record) or frame.has_field(holder, ANY)
        for holder in holders
        if not holder.is_fixed and holder.text == OPAQUE and not (holder.type and holder.type.is_text)
    )
    return [] if any(is_open) else [_ABSENT]


def _describe(frame: Frame, value: Value) -> list[str]:
    """The texts that a condition in a library file is tried on."""
    if value.constants:
        return sorted(map(_spelling, value.constants))
    if value.is_function:
        return [_FUNCTION]
    if value.text == OPAQUE or not value.taints:
        frame.want(value, SHAPE)
    items = frame.items_of(value) or () if frame.is_closed(value) else ()
    types = [
        each.type.written[0]
        for each in (*items, *([] if value.taints and not (value.type and value.type.is_known) else [value]))
        if each.type
    ]
    return [as_text(frame, value).shape, *types, *(item.text for item in items)]


def _spelling(value: object) -> str:
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)[:400]


def check_call(frame: Frame, call: Call, sinks: Iterable[formats.Sink]) -> None:
    values = (*call.operands, *call.keywords.values())
    held = 0
    for value in values:
        held |= frame.kinds_in(value)
    for sink in sinks:
        if frame.context.is_thorough:
            frame.expose(*[each for selector in sink.arguments for each in select(frame, call, selector)])
        if held & frame.kinds.mask(sink.kinds):
            for taints in _exposed(frame, sink, call):
                report(frame, sink, taints, call.label)


def fires(frame: Frame, sink: formats.Sink, call: Call) -> bool:
    return bool(_exposed(frame, sink, call))


def _exposed(frame: Frame, sink: formats.Sink, call: Call) -> list[Taints]:
    """The taints of each argument that the call uses as `sink` describes."""
    values = [value for selector in sink.arguments for value in select(frame, call, selector)]
    if sink.after_condition and values and _may_be_condition(values[0]):
        values = list(call.arguments[1:2])
    kinds = frame.kinds.mask(sink.kinds)
    harmful = [value for value in values if kinds_of(frame.contents(value)) & kinds]
    if sink.only_types:
        harmful = [value for value in harmful if _has_type(frame, value, sink.only_types)]
        harmful = [value for value in harmful if not _names_a_function(frame, call, value)]
    if (
        not harmful
        or not applies(frame, sink, call)
        or (sink.runs_program and _is_harmless_run(frame, values))
    ):
        return []
    return [as_text(frame, value).taints for value in harmful]


def _names_a_function(frame: Frame, call: Call, value: Value) -> bool:
    """A function that hands itself to a timer is only known by its declaration."""
    written = zip(call.node.arguments if call.node else (), call.arguments, strict=False)
    scope = frame.layout.scope
    return any(each is value and isinstance(scope.only_value(node), ir.Lambda) for node, each in written)


def _may_be_condition(value: Value) -> bool:
    is_text = value.text != OPAQUE or (value.type is not None and value.type.is_text)
    is_object = any(map(is_input, value.objects)) or (value.type is not None and value.type.is_class)
    return value.is_safe or not (is_text or is_object or value.taints or value.referents)


def report(frame: Frame, sink: formats.Sink, taints: Taints, label: str) -> None:
    for kind in sink.kinds:
        rule_kind = frame.kinds.by_name[kind].reported_as or kind
        site = Site(
            rule_kind, kind, frame.routine, frame.line, label, sink.severity, sink.minor, sink.origins
        )
        for taint in taints:
            frame.reach(taint, site)


def check_misuse(frame: Frame, call: Call, misuse: formats.Misuse) -> bool:
    for selector in misuse.when:
        for value in select(frame, call, selector):
            frame.unknowns.asked |= value.basis if not value.constants else 0
    kind, function = frame.kinds.by_name[misuse.kind], frame.function
    harmless = kind.harmless_inside
    if not applies(frame, misuse, call) or (harmless and re.search(harmless, function.label)):
        return False
    culprits = [
        text
        for selector, expression in misuse.when.items()
        for text in _described(frame, call, selector)
        if text != _ABSENT and re.search(expression, text)
    ]
    label = f"{call.label}({culprits[0].replace(OPAQUE, '...')})" if culprits else call.label
    severity = "info" if is_mild_in(frame.project, kind, function) else misuse.severity
    site = Site(misuse.kind, misuse.kind, frame.routine, frame.line, label, severity)
    frame.report(Flow(None, site, frame.routine))
    return True


def check_assignment(frame: Frame, owner: Value, key: Value, value: Value) -> None:
    """`owner.key = value` or `owner[key] = value`."""
    name = key.constant if isinstance(key.constant, str) else "[]"
    assigned = frame.library.member(owner.type, name)
    if sinks := frame.library.assignments.find(assigned.written):
        check_call(frame, Call(name, assigned, owner, [value], {"key": key}), sinks)


def check_name(frame: Frame, name: str, value: Value) -> None:
    """Tainted `value` is being given to a variable, or returned from a function, with this name."""
    for entry in frame.library.entries_named(name):
        if isinstance(entry, formats.Sink) and applies(frame, entry, Call(name, frame.library.unknown)):
            report(frame, entry, value.taints, name)


def check_record(frame: Frame, fields: Mapping[str, Value]) -> None:
    for record in frame.library.records:
        if record.field in fields:
            call = Call(record.field, frame.library.named(record.field), None, [fields[record.field]], fields)
            check_call(frame, call, [formats.Sink(kind=record.kind, when=record.when)])


def _has_type(frame: Frame, value: Value, names: Sequence[str]) -> bool:
    found = value.type
    if found is not None and found.simple_name in names:
        return True
    if found is None or not (found.is_text or found.is_class):
        frame.want(value, TYPE)
    if frame.library.text.simple_name not in names or value.is_function:
        return False
    if found in (frame.library.record, frame.library.collection) and value.text == OPAQUE:
        return False
    if found is not None and frame.library.mappings.find(found.written):
        return False
    if any(CLOSED in frame.fields(path) for path in value.objects):
        return bool(value.taints) and value.text != OPAQUE
    return found is None or found.is_text or not (found.is_class or found.arguments or found.declared)


def _is_harmless_run(frame: Frame, values: Sequence[Value]) -> bool:
    """Whether these are the separate words of a fixed program that is no shell and no interpreter."""
    words: list[Value] = []
    for value in values:
        frame.want(value, TYPE)
        items = None if value.type and value.type.is_text else frame.items_of(value, SHAPE)
        if items is None and value.type is not None and value.type.simple_name in _LISTS:
            items = [frame.read(value, 0), frame.elements(value)]
        words += [value] if items is None else items
    for word in words[:3]:
        frame.want(word, SHAPE)
    program = words[0] if words else NOTHING_KNOWN
    if frame.contents(program):
        return False
    options = {option for word in words[1:] for option in word.texts} & _SHELL_OPTIONS
    texts = [constant(each).text for each in program.constants or ()] or [program.text]
    if any(shell.search(text) for shell in frame.library.programs for text in texts):
        return False
    return not options or OPAQUE not in "".join(texts)
