"""Building text out of values."""

import re
from collections.abc import Mapping, Sequence

from redline.checks.data_flow import objects
from redline.checks.data_flow.folding import spelt
from redline.checks.data_flow.frame import Frame
from redline.checks.data_flow.state import TEXT
from redline.checks.data_flow.taints import Taints, merge, only
from redline.checks.data_flow.values import (
    OPAQUE,
    SOME_CONSTANT,
    UNKNOWN,
    UNTRUSTED,
    Value,
    constant,
    join_all,
    shortened,
)

_PERCENT_FIELD = re.compile(
    r"%(?:\((?P<name>\w+)\)|(?P<number>\d{1,3})\$)?[-+ #0,.\d]{0,12}(?P<type>[a-zA-Z%])"
)
_BRACE_FIELD = re.compile(r"\{\{|\}\}|\{(?P<name>\w{0,80})(?P<path>[^{}:!,]{0,80})[^{}]{0,40}\}")
_NUMERIC_CONVERSIONS = "dfxXoeEgGi"
_RUN_OF_HOLES = re.compile("([\x00\x01])\\1+")


def as_text(frame: Frame, value: Value) -> Value:
    """What `value` is when it is put into a string."""
    if not value.objects:
        return value
    built = [fields[TEXT] for fields in map(frame.state.fields, value.objects) if TEXT in fields]
    taints = frame.state.contents(value)
    if built and objects.is_fully_known(frame, value):
        text = join_all(built)
        return Value(taints, UNKNOWN if taints else text.constant, text.text, frame.library.text)
    printer = "__str__" if frame.language == "python" else "toString"
    if taints and any(frame.project.methods(declared, printer) for declared in value.classes):
        printed = frame.call_method(value, printer, (), frame.line)
        return Value(frame.state.contents(printed), text=printed.text, symbol=frame.library.text)
    if value.symbol is not None and value.symbol.declared is not None:
        # Its class decides what it prints, and one that holds a secret rarely prints that.
        taints = only(taints, ~frame.kinds.verbatim)
    return Value(taints, value.constant, value.text, value.symbol if value.is_safe else frame.library.text)


def concatenate(frame: Frame, values: Sequence[Value]) -> Value:
    shape = ""
    taints: Taints = ()
    is_constant = is_fixed = True
    for value in values:
        piece = as_text(frame, value) if value.objects else value
        spelling = spelt(frame.language, piece.constant) if piece.constant is not UNKNOWN else None
        if spelling is not None:
            shape += spelling
            continue
        is_constant = False
        is_fixed = is_fixed and piece.is_fixed
        if piece.taints:
            taints = merge(taints, in_context(frame, shape, piece.taints) if shape else piece.taints)
        shape = shortened(shape + piece.shape)
    if is_constant:
        return Value(constant=shape, text=shortened(shape), symbol=frame.library.text)
    if taints and frame.language != "java":
        taints = only(taints, ~frame.kinds.lost_in_text)
    known = SOME_CONSTANT if is_fixed and not taints else UNKNOWN
    return Value(taints, known, shortened(_RUN_OF_HOLES.sub(r"\1", shape)), frame.library.text)


def in_context(frame: Frame, before: str, taints: Taints) -> Taints:
    """What is left of `taints` when they follow the text `before`, such as a URL's fixed host."""
    before = shortened(before)
    for context in frame.library.contexts:
        if re.search(context.after or "", before):
            kinds = frame.kinds.mask(context.kinds)
            needed = frame.kinds.bits[context.if_free_of] if context.if_free_of else 0
            kept = (
                taint if taint.kinds & needed else taint.keeping(taint.kinds & ~kinds) for taint in taints
            )
            taints = tuple([taint for taint in kept if taint.kinds])
    return taints


def percent_format(frame: Frame, template: Value, arguments: Sequence[Value]) -> Value:
    if not isinstance(template.constant, str):
        return _unknown_format(frame, template, arguments)
    pieces = []
    end = position = 0
    for field in _PERCENT_FIELD.finditer(template.constant):
        pieces.append(constant(template.constant[end : field.start()]))
        end = field.end()
        if field["type"] in "%n":
            pieces.append(constant("%" if field["type"] == "%" else "\n"))
            continue
        if field["name"] and arguments:
            value = objects.read(frame, arguments[0], field["name"])
        else:
            value = _at(arguments, int(field["number"]) - 1 if field["number"] else position)
            position += not field["number"]
        is_number = field["type"] in _NUMERIC_CONVERSIONS
        pieces.append(as_number(frame, value.taints) if is_number else value)
    return concatenate(frame, [*pieces, constant(template.constant[end:])])


def format_text(
    frame: Frame, template: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Fills `{}` fields, or else `%s` fields."""
    text = template.constant
    if not isinstance(text, str):
        return _unknown_format(frame, template, [*arguments, *keywords.values()])
    if frame.language != "python" and _PERCENT_FIELD.search(text) and not re.search(r"\{\d*\}", text):
        return percent_format(frame, template, arguments)
    pieces = []
    end = position = 0
    for field in _BRACE_FIELD.finditer(text):
        pieces.append(constant(text[end : field.start()]))
        end = field.end()
        name = field["name"]
        if name is None:
            value = constant(field[0][0])
        elif not name or name.isdecimal():
            value = _at(arguments, int(name) if name else position)
            position += not name
        else:
            spread = keywords.get("**") or _at(arguments, 0)
            value = keywords.get(name) or objects.read(frame, spread, name)
        for key in re.findall(r"[^.\[\]]+", field["path"] or ""):
            value = objects.read(frame, value, int(key) if key.isdecimal() else key)
        pieces.append(value)
    return concatenate(frame, [*pieces, constant(text[end:])])


def as_number(frame: Frame, taints: Taints) -> Value:
    return Value(only(taints, frame.kinds.any_type) if taints else (), symbol=frame.library.number)


def _at(arguments: Sequence[Value], position: int) -> Value:
    # One argument too few is a list that was spread, or passed for variable arguments.
    return arguments[position] if 0 <= position < len(arguments) else join_all(arguments[-1:])


def _unknown_format(frame: Frame, template: Value, arguments: Sequence[Value]) -> Value:
    start = re.split("[%{]", template.text)[0].rstrip(OPAQUE + UNTRUSTED)
    return concatenate(frame, [constant(start), Value(template.taints), *arguments])
