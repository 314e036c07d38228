"""Building text out of values."""

import re
from collections.abc import Mapping, Sequence

from redline.analysis.taint.declarations import members
from redline.analysis.taint.folding import spelt
from redline.analysis.taint.frame import Frame
from redline.analysis.taint.state import TEXT
from redline.analysis.taint.summary import CONSTANT
from redline.analysis.taint.taints import Taints, merge, only
from redline.analysis.taint.values import OPAQUE, UNTRUSTED, Value, constant, join_all, shortened
from redline.regexes import lazy_regex

_PERCENT_FIELD = lazy_regex(
    r"%(?:\((?P<name>\w+)\)|\[?(?P<number>\d{1,3})[$\]])?[-+ #0,.\d]{0,12}(?P<type>[a-zA-Z%])"
)
_BRACE_FIELD = lazy_regex(r"\{\{|\}\}|\{(?P<name>\w{0,80})(?P<path>[^{}:!,]{0,80})[^{}]{0,40}\}")
_NUMERIC_CONVERSIONS = "dfxXoeEgGi"
_RUN_OF_HOLES = lazy_regex("([\x00\x01])\\1+")


def as_text(frame: Frame, value: Value) -> Value:
    """What `value` is when it is put into a string."""
    if not value.objects:
        return value
    text = frame.library.text
    taints, basis = frame.contents(value), frame.deep_basis(value)
    built = [fields[TEXT] for fields in map(frame.fields, value.objects) if TEXT in fields]
    if built:
        whole = join_all(built)
        is_fixed = not taints and frame.is_closed(value)
        return Value(taints, whole.constants if is_fixed else None, whole.text, text, basis=basis)
    printer = frame.semantics.special_methods.get("text", "")
    is_own = frame.function.name == printer and value.objects == frame.this.objects
    may_print = taints and not (frame.is_printing or is_own)
    if may_print and any(members(frame.project, each, printer).methods for each in value.classes):
        frame.is_printing = True
        printed = frame.call_method(value, printer)
        frame.is_printing = False
        return Value(frame.contents(printed), text=printed.text, type=text, basis=printed.basis)
    if value.type is not None and value.type.declared:
        # Its class decides what it prints, and one that holds a secret rarely prints that.
        taints = only(taints, ~frame.kinds.verbatim)
    return Value(taints, value.constants, value.text, value.type if value.is_safe else text, basis=basis)


def concatenate(frame: Frame, values: Sequence[Value]) -> Value:
    shape = ""
    taints: Taints = ()
    basis = 0
    is_constant = is_fixed = True
    for value in values:
        piece = as_text(frame, value) if value.objects else value
        if piece.taints and shape[:1] == OPAQUE:
            # What starts the text may be a fixed address.
            frame.unknowns.want(values[0].basis, CONSTANT)
        basis |= piece.basis
        if (spelling := spelt(piece.constant)) is not None:
            shape += spelling
            continue
        is_constant = False
        is_fixed = is_fixed and piece.is_fixed
        if piece.taints:
            taints = merge(taints, in_context(frame, shape, piece.taints) if shape else piece.taints)
        shape = shortened(shape + piece.shape)
    if is_constant:
        return Value((), (shape,), shortened(shape), frame.library.text, basis=basis)
    constants = () if is_fixed and not taints else None
    shape = shortened(_RUN_OF_HOLES.sub(r"\1", shape))
    return Value(only(taints, ~frame.kinds.lost_in_text), constants, shape, frame.library.text, basis=basis)


def append(frame: Frame, builder: Value, added: Value) -> None:
    """Adds text to a string builder. Of one that is an input, only what is added here is kept."""
    for path in builder.objects:
        fields = frame.fields(path)
        before = fields.get(TEXT) or Value(inherits=not frame.is_closed(builder))
        after = concatenate(frame, [before, added])
        if before.inherits:
            after = Value(after.taints, None, after.text, basis=after.basis, inherits=True)
        frame.store(path, fields | {TEXT: after if frame.is_single(builder) else join_all([before, after])})
    if added.taints:
        frame.unknowns.force(builder.basis)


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
    text = template.constant
    if not isinstance(text, str):
        return _unknown_format(frame, template, arguments)
    pieces = []
    end = position = 0
    for field in _PERCENT_FIELD.finditer(text):
        pieces.append(constant(text[end : field.start()]))
        end = field.end()
        if field["type"] in "%n":
            pieces.append(constant("%" if field["type"] == "%" else "\n"))
            continue
        if field["name"] and arguments:
            value = frame.read(arguments[0], field["name"])
        else:
            value = _at(arguments, int(field["number"]) - 1 if field["number"] else position)
            position += not field["number"]
        pieces.append(as_number(frame, value.taints) if field["type"] in _NUMERIC_CONVERSIONS else value)
    return concatenate(frame, [*pieces, constant(text[end:])])


def format_text(
    frame: Frame, template: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Fills `{}` fields, or else `%s` fields."""
    text = template.constant
    if not isinstance(text, str):
        return _unknown_format(frame, template, [*arguments, *keywords.values()])
    if (
        _PERCENT_FIELD.search(text)
        and not re.search(r"\{\d*\}", text)
        and not frame.semantics.overloads_operators
    ):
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
            value = keywords.get(name) or frame.read(keywords.get("**") or _at(arguments, 0), name)
        for key in re.findall(r"[^.\[\]]+", field["path"] or ""):
            value = frame.read(value, int(key) if key.isdecimal() else key)
        pieces.append(value)
    return concatenate(frame, [*pieces, constant(text[end:])])


def as_number(frame: Frame, taints: Taints) -> Value:
    return Value(only(taints, frame.kinds.any_type) if taints else (), type=frame.library.number)


def _at(arguments: Sequence[Value], position: int) -> Value:
    # One argument too few is a list that was spread, or passed for variable arguments.
    return arguments[position] if 0 <= position < len(arguments) else join_all(arguments[-1:])


def _unknown_format(frame: Frame, template: Value, arguments: Sequence[Value]) -> Value:
    frame.want(template, CONSTANT)
    start = re.split("[%{]", template.text)[0].rstrip(OPAQUE + UNTRUSTED)
    return concatenate(frame, [constant(start), Value(template.taints, basis=template.basis), *arguments])
