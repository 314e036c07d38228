"""Picking a call's arguments as a library file names them, and noticing tainted data among them."""

import re
from collections.abc import Iterable, Mapping, Sequence

from redline.analysis.taint import formats
from redline.checks.data_flow import objects
from redline.checks.data_flow.frame import Frame, Invocation, Site
from redline.checks.data_flow.state import ANY, NEW
from redline.checks.data_flow.strings import as_text
from redline.checks.data_flow.taints import Taints
from redline.checks.data_flow.values import NOTHING_KNOWN, OPAQUE, EnumMember, Value, constant

_ABSENT = "<absent>"
_FUNCTION = "<function>"
_SHELL_OPTIONS = frozenset({"-c", "/c", "/C", "-Command"})


def select(frame: Frame, call: Invocation, selector: formats.Selector) -> Sequence[Value]:
    """The values that `selector` names; none if the call leaves them out."""
    if isinstance(selector, int):
        return call.arguments[selector : selector + 1]
    if selector == "*":
        return [*call.arguments, *call.keywords.values()]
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
        values = [objects.read(frame, value, key) for value in values if _has_field(frame, value, key)]
    return values


def _has_field(frame: Frame, value: Value, key: str) -> bool:
    return any(key in frame.state.fields(object_id) for object_id in value.objects)


def applies(frame: Frame, entry: formats.Entry, call: Invocation) -> bool:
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
    is_anonymous = _has_field(frame, receiver, f"#method {name}")
    return is_anonymous or any(frame.project.methods(declared, name) for declared in receiver.classes)


def _is_marked(frame: Frame, call: Invocation, name: str) -> bool:
    marks = (objects.mark_of(frame, value, f"#{name}") for value in (*call.operands, *call.keywords.values()))
    return any(mark is not None and mark.constant is True for mark in marks)


def _described(frame: Frame, call: Invocation, selector: str) -> list[str]:
    values = select(frame, call, selector)
    if values:
        return [text for value in values for text in describe(frame, value)]
    # An option is only known to be absent from an object whose every field is known.
    holders = select(frame, call, selector.rpartition(".")[0]) if "." in selector else ()
    is_open = (
        not objects.is_fully_known(frame, holder) or _has_field(frame, holder, ANY)
        for holder in holders
        if not holder.is_fixed and holder.text == OPAQUE
    )
    return [] if any(is_open) else [_ABSENT]


def describe(frame: Frame, value: Value) -> list[str]:
    """The texts that a condition in a library file is tried on."""
    if value.possibilities:
        return sorted(map(_spelling, value.possibilities))
    if value.is_function:
        return [_FUNCTION]
    items = objects.items_of(frame, value) or ()
    names = value.symbol.written[:1] if value.symbol is not None and not value.taints else ()
    return [as_text(frame, value).shape, *names, *(item.text for item in items), *_names_of(items)]


def _names_of(items: Iterable[Value]) -> list[str]:
    return [item.symbol.written[0] for item in items if item.symbol is not None]


def _spelling(value: object) -> str:
    if isinstance(value, EnumMember):
        return value.name
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)[:400]


def check_call(frame: Frame, call: Invocation, sinks: Iterable[formats.Sink]) -> None:
    values = (*call.operands, *call.keywords.values())
    if not any(map(frame.state.contents, values)):
        return
    for sink in sinks:
        for taints in _exposed(frame, sink, call):
            report(frame, sink, taints, call.line, call.label)


def fires(frame: Frame, sink: formats.Sink, call: Invocation) -> bool:
    return bool(_exposed(frame, sink, call))


def _exposed(frame: Frame, sink: formats.Sink, call: Invocation) -> list[Taints]:
    """The taints of each argument that the call uses as `sink` describes."""
    values = [value for selector in sink.arguments for value in select(frame, call, selector)]
    if sink.after_condition and values and _may_be_condition(values[0]):
        values = list(call.arguments[1:2])
    if sink.only_types:
        values = [value for value in values if _has_type(frame, value, sink.only_types)]
    tainted = [taints for value in values if (taints := _taints_in(frame, value))]
    if (
        not tainted
        or not applies(frame, sink, call)
        or (sink.runs_program and _is_harmless_run(frame, values))
    ):
        return []
    return tainted


def _may_be_condition(value: Value) -> bool:
    is_text = value.text != OPAQUE or (value.symbol is not None and value.symbol.is_text)
    return not (is_text or value.taints or value.referents)


def _taints_in(frame: Frame, value: Value) -> Taints:
    return as_text(frame, value).taints if value.objects else value.taints


def report(frame: Frame, sink: formats.Sink, taints: Taints, line: int, label: str) -> None:
    function = frame.function
    for kind in sink.kinds:
        bit = frame.kinds.bits[kind]
        for taint in taints:
            if taint.kinds & bit:
                site = Site(
                    frame.kinds.by_name[kind].reported_as or kind,
                    kind,
                    function.path,
                    line,
                    label,
                    function.label,
                    sink.severity,
                    sink.minor,
                    sink.origins,
                )
                frame.reach(taint, site)


def check_misuse(frame: Frame, call: Invocation, misuse: formats.Misuse) -> None:
    harmless = frame.kinds.by_name[misuse.kind].harmless_inside
    if not applies(frame, misuse, call) or (harmless and re.search(harmless, frame.function.label)):
        return
    culprits = [
        text
        for selector, expression in misuse.when.items()
        for text in _described(frame, call, selector)
        if text != _ABSENT and re.search(expression, text)
    ]
    label = f"{call.label}({culprits[0].replace(OPAQUE, '...')})" if culprits else call.label
    function = frame.function
    site = Site(misuse.kind, misuse.kind, function.path, call.line, label, function.label)
    frame.engine.record_misuse(site, frame)


def check_assignment(frame: Frame, owner: Value, key: Value, value: Value, line: int) -> None:
    """`owner.key = value` or `owner[key] = value`."""
    name = key.constant if isinstance(key.constant, str) else "[]"
    symbol = (owner.symbol or frame.library.unknown).member(name)
    if symbol.assignment_sinks:
        call = Invocation(line, name, symbol, owner, [value], {"key": key})
        check_call(frame, call, symbol.assignment_sinks)


def check_name(frame: Frame, name: str, value: Value, line: int) -> None:
    """Tainted `value` is being given to a variable, or returned from a function, with this name."""
    for entry in frame.library.entries_named(name):
        if isinstance(entry, formats.Sink):
            report(frame, entry, value.taints, line, name)


def check_record(frame: Frame, fields: Mapping[str, Value], line: int) -> None:
    for record in frame.library.records:
        if record.field in fields:
            call = Invocation(line, record.field, frame.library.unknown, None, [fields[record.field]], fields)
            check_call(frame, call, [formats.Sink(kind=record.kind, when=record.when)])


def _has_type(frame: Frame, value: Value, names: Sequence[str]) -> bool:
    symbol = value.symbol
    if symbol is not None and symbol.simple_name in names:
        return True
    if frame.library.text.simple_name not in names or value.is_function:
        return False
    if symbol is not None and frame.library.mappings.find(symbol.written):
        return False
    if any(NEW in frame.state.fields(object_id) for object_id in value.objects):
        return bool(value.taints) and value.text != OPAQUE
    return symbol is None or symbol.is_text or not (symbol.is_class or symbol.arguments or symbol.declared)


def _is_harmless_run(frame: Frame, values: Sequence[Value]) -> bool:
    """Whether these are the separate words of a fixed program that is no shell and no interpreter."""
    words: list[Value] = []
    for value in values:
        items = objects.items_of(frame, value)
        is_list = value.symbol is not None and value.symbol.simple_name in ("[]", "ArrayList", "List", "list")
        if items is None and is_list:
            items = [objects.read(frame, value, 0), objects.elements(frame, value)]
        words += [value] if items is None else items
    program = words[0] if words else NOTHING_KNOWN
    if frame.state.contents(program):
        return False
    options = {option for word in words[1:] for option in word.possibilities} & _SHELL_OPTIONS
    names = [program] if not program.possibilities else map(constant, program.possibilities)
    texts = [name.text for name in names]
    if any(shell.search(text) for shell in frame.library.programs for text in texts):
        return False
    return not options or OPAQUE not in "".join(texts)
