"""Strings, string builders and streams of characters."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.analysis.taint import characters, guards, strings
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.state import TEXT
from redline.analysis.taint.summary import SHAPE
from redline.analysis.taint.taints import Taints, merge, only
from redline.analysis.taint.values import (
    NOTHING_KNOWN,
    OPAQUE,
    Value,
    constant,
    join,
)
from redline.program import ir
from redline.program.walking import dotted_name

PATTERN = "<pattern>"
"""The type of a compiled regular expression, whose constant is its text."""
SUBJECT = "<subject>"
"""The text that a matcher was made for."""


def _new_text(frame: Frame, call: Call) -> Value:
    start = [each for each in call.arguments[:1] if not each.is_safe and type(each.constant) is not int]
    return frame.allocate(call.type, {TEXT: strings.concatenate(frame, start)})


def _append(frame: Frame, call: Call) -> Value | None:
    builder = call.receiver
    if builder is None or not call.arguments or frame.library.behaviour(call.type).sinks:
        return builder
    added = strings.as_text(frame, call.arguments[0])
    if added.taints or frame.has_field(builder, TEXT) or (builder.type and builder.type.is_class):
        strings.append(frame, builder, added.after(frame.note("appended")))
    return builder


def _cut(frame: Frame, call: Call) -> Value | None:
    """Only `text.delete(0, text.length())` is sure to remove what is tainted."""
    match call.node:
        case ir.Call(
            callee=ir.Member(owner=ir.Name(name=name)),
            arguments=(ir.Constant(value=0), ir.Call(callee=ir.Member() as end)),
        ) if call.receiver and len(call.receiver.objects) == 1 and dotted_name(end) == f"{name}.length":
            frame.set_items(call.receiver, [])
    return call.receiver


def _text(frame: Frame, call: Call) -> Value | None:
    if not call.operands:
        return None
    subject = call.operands[0]
    if subject.is_safe or subject.referents:
        return Value(subject.taints, None if subject.taints else (), type=frame.library.text)
    return strings.concatenate(frame, [subject])


def _concat(frame: Frame, call: Call) -> Value | None:
    if any(each.type == frame.library.collection for each in call.operands):
        return frame.new_bag([frame.elements(each) for each in call.operands])
    return strings.concatenate(frame, call.operands)


def _format(frame: Frame, call: Call) -> Value | None:
    operands = list(call.operands)
    if len(operands) > 1 and operands[0].type is not None and "Locale" in operands[0].type.written[0]:
        del operands[0]
    if not operands or frame.library.behaviour(call.type).sinks:
        return None
    template, *arguments = operands
    if frame.semantics.has_static_types and len(arguments) == 1 and frame.is_closed(arguments[0]):
        arguments = frame.items_of(arguments[0]) or arguments
    if template.type is not None and template.type.simple_name == "Markup":
        arguments = [each.keeping(~frame.kinds.bits["xss"]) for each in arguments]
    return strings.format_text(frame, template, arguments, call.keywords)


def _percent_format(frame: Frame, call: Call) -> Value | None:
    return strings.percent_format(frame, call.arguments[0], call.arguments[1:]) if call.arguments else None


def _join(frame: Frame, call: Call) -> Value | None:
    """`separator.join(parts)`."""
    return _joined(frame, call.operands[-1], call.operands[0]) if call.operands else None


def _join_items(frame: Frame, call: Call) -> Value | None:
    """`parts.join(separator)`."""
    return _joined(frame, call.operands[0], call.operands[-1]) if call.operands else None


def _joined(frame: Frame, parts: Value, separator: Value) -> Value:
    separator = constant(",") if separator is parts else separator
    items = frame.items_of(parts) if frame.is_closed(parts) else None
    if items is None:
        joined = strings.concatenate(frame, [frame.elements(parts), separator])
        return replace(joined, constants=() if joined.is_fixed else None, text=OPAQUE)
    return strings.concatenate(frame, [piece for item in items for piece in (separator, item)][1:])


def _replace(frame: Frame, call: Call, is_everywhere: bool = True) -> Value | None:
    if len(call.operands) < 3:
        return None
    subject, old, new = call.operands[:3]
    if frame.semantics.has_static_types and frame.is_mapping(subject):
        frame.put(subject, old, join(frame.get(subject, old), call.operands[-1]))
        return NOTHING_KNOWN
    if type(old.constant) is int or old.is_safe:
        frame.mix_in(subject, call.operands[-1])
        return subject
    frame.want(old, SHAPE if subject.taints else 0)
    if is_pattern(old):
        return _substituted(frame, call, subject, new, _removed_by(frame, old, new) if "g" in old.text else 0)
    replaces_all = len(call.operands) == 3 and is_everywhere
    return _substituted(frame, call, subject, new, _removed_text(frame, old, new) if replaces_all else 0)


def _replace_first(frame: Frame, call: Call) -> Value | None:
    return _replace(frame, call, is_everywhere=False)


def _substitute(frame: Frame, call: Call) -> Value | None:
    """`sub(pattern, new, subject)`."""
    if len(call.operands) < 3:
        return None
    pattern, new, subject = call.operands[:3]
    return _substituted(frame, call, subject, new, _removed_by(frame, pattern, new))


def _replace_pattern(frame: Frame, call: Call) -> Value | None:
    operands = call.operands
    if len(operands) == 2 and operands[1].is_function and not is_pattern(operands[0]):
        # A list's method of the same name.
        changed = frame.apply(operands[1], [frame.elements(operands[0])])
        frame.write_anywhere(operands[0], changed)
        return NOTHING_KNOWN
    if len(operands) == 2 and is_pattern(operands[0]):
        pattern, new, subject = operands[0], operands[1], frame.read(operands[0], SUBJECT)
    elif len(operands) < 3:
        return None
    else:
        subject, pattern, new = operands[:3]
    return _substituted(frame, call, subject, new, _removed_by(frame, pattern, new))


def _removed_text(frame: Frame, old: Value, new: Value) -> int:
    if not isinstance(old.constant, str) or not isinstance(new.constant, str):
        return 0
    is_doubled_quote = old.constant == "'" and new.constant == "''"
    return guards.without(frame, old) if old.constant not in new.constant or is_doubled_quote else 0


def _removed_by(frame: Frame, pattern: Value, new: Value) -> int:
    frame.want(pattern, SHAPE if frame.live else 0)
    if not isinstance(pattern.constant, str):
        return 0
    removed = characters.kinds_excluding(frame.kinds, pattern.constant, is_removal=True)
    if new.is_function or (pattern.constant == "'" and new.constant == "''"):
        return removed
    if not isinstance(new.constant, str) or any(sign in new.constant for sign in ("$", "\\")):
        return 0
    put_back = (
        name for name, kind in frame.kinds.by_name.items() if set(new.constant) & set(kind.harmless_without)
    )
    return removed & ~frame.kinds.mask(put_back)


def _substituted(frame: Frame, call: Call, subject: Value, new: Value, removed: int) -> Value:
    kept: Taints = frame.derive(frame.contents(subject), f"{call.name}@{frame.line}")
    # A placeholder that stands once in a known text gives its place to what replaces it.
    placeholder = call.operands[1].constant
    is_placed = isinstance(placeholder, str) and subject.text.count(placeholder) == 1
    before = subject.text.partition(str(placeholder))[0] if is_placed else OPAQUE * (subject.text == OPAQUE)
    taints = merge(only(kept, ~removed), strings.in_context(frame, before, new.taints))
    is_fixed = subject.is_fixed and new.is_fixed and not taints
    return Value(taints, () if is_fixed else None, OPAQUE if kept else subject.text, frame.library.text)


def is_pattern(value: Value) -> bool:
    return value.type is not None and value.type.simple_name == PATTERN


def _pattern(frame: Frame, call: Call) -> Value | None:
    """Its constant is the expression, and its text the flags."""
    if not call.arguments:
        return None
    flags = call.arguments[-1] if call.arguments[1:] else constant("")
    # With the multi-line flag, `^` and `$` no longer anchor the whole text.
    named = flags.type.written[0] if flags.type and not flags.is_constant else ""
    is_multiline = "m" in flags.text or named.endswith(("MULTILINE", ".M"))
    texts = tuple([text.strip("^$") if is_multiline else text for text in call.arguments[0].texts])
    return Value(constants=texts or None, text=flags.text, type=frame.library.named(PATTERN))


def _matcher(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or len(call.arguments) != 1:
        return None
    made = frame.allocate(frame.library.named(PATTERN), {SUBJECT: call.arguments[0]})
    return replace(made, constants=call.receiver.constants)


def _group(frame: Frame, call: Call) -> Value | None:
    if call.receiver is None or not is_pattern(call.receiver):
        return None
    subject = frame.read(call.receiver, SUBJECT)
    return Value(matched_part(frame, call.receiver, subject), type=frame.library.text)


def matched_part(frame: Frame, pattern: Value, text: Value) -> Taints:
    """What a pattern finds holds only characters that the pattern admits."""
    expression = pattern.constant
    ruled_out = (
        characters.kinds_matching(frame.kinds, expression, True, True) if isinstance(expression, str) else 0
    )
    return only(frame.derive(text.taints, f"match@{frame.line}"), ~ruled_out)


def _split_extension(frame: Frame, call: Call) -> Value | None:
    """What follows the last dot cannot climb out of a directory."""
    if not call.operands or [each.constant for each in call.operands[1:]] not in ([], [".", 1]):
        return None
    name = call.operands[0]
    stem, extension = (
        Value(frame.derive(name.taints, f"{part}@{frame.line}")) for part in ("stem", "extension")
    )
    return frame.new_list([stem, extension.keeping(~frame.kinds.bits["path"])])


def _character_code(frame: Frame, call: Call) -> Value | None:
    taints = (
        frame.elements(Value(frame.contents(call.receiver)), f"@{frame.line}").taints if call.receiver else ()
    )
    return Value(taints, type=frame.library.character_code) if taints else None


def _fill_argument(frame: Frame, call: Call) -> Value | None:
    """`stream.read(buffer)`, or `reader.read()` for one character."""
    if (
        call.name == "read"
        and not call.arguments
        and call.receiver
        and not frame.library.behaviour(call.type).sinks
    ):
        return _character_code(frame, call)
    taints = frame.contents(call.receiver) if call.receiver else ()
    buffers = [each for each in call.arguments if each.objects]
    if not taints or not buffers or frame.library.behaviour(call.type).sinks:
        return None
    frame.write_anywhere(buffers[0], join(NOTHING_KNOWN, Value(taints)))
    return strings.as_number(frame, ())


OPERATIONS: dict[str, Callable[[Frame, Call], Value | None]] = {
    "new-text": _new_text,
    "append": _append,
    "character-code": _character_code,
    "cut": _cut,
    "text": _text,
    "concat": _concat,
    "format": _format,
    "percent-format": _percent_format,
    "join": _join,
    "join-items": _join_items,
    "replace": _replace,
    "replace-first": _replace_first,
    "substitute": _substitute,
    "replace-pattern": _replace_pattern,
    "pattern": _pattern,
    "matcher": _matcher,
    "group": _group,
    "split-extension": _split_extension,
    "fill-argument": _fill_argument,
}
