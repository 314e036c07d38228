"""Strings, string builders and streams of characters."""

from collections.abc import Callable

from msgspec.structs import replace

from redline.checks.data_flow import characters, guards, objects, strings
from redline.checks.data_flow.frame import Frame, Invocation
from redline.checks.data_flow.state import TEXT
from redline.checks.data_flow.taints import ELEMENT, Taints, merge, only
from redline.checks.data_flow.values import (
    NOTHING_KNOWN,
    OPAQUE,
    SOME_CONSTANT,
    UNKNOWN,
    Value,
    constant,
    join,
)
from redline.program import ir
from redline.program.walking import dotted_name

PATTERN = "<pattern>"
"""The type of a compiled regular expression, whose constant is its text."""
SUBJECT = "#subject"
"""The text that a matcher was made for."""

_FLAGS = "#flags"


def _new_text(frame: Frame, call: Invocation) -> Value:
    start = [each for each in call.arguments[:1] if not each.is_safe and type(each.constant) is not int]
    return frame.allocate(call.symbol, {TEXT: strings.concatenate(frame, start)})


def _append(frame: Frame, call: Invocation) -> Value | None:
    builder = call.receiver
    if builder is None or not call.arguments or call.symbol.behaviour.sinks:
        return builder
    added = call.arguments[0]
    holds_text = any(TEXT in frame.state.fields(each) for each in builder.objects)
    if added.taints:
        added = added.after(frame.step(call.line, "appended"))
    elif not holds_text and not frame.state.is_tainted(added):
        return builder
    before = objects.read(frame, replace(builder, taints=()), TEXT, Value(symbol=frame.library.text))
    objects.write(frame, builder, TEXT, strings.concatenate(frame, [before, added]))
    return builder


def _cut(frame: Frame, call: Invocation) -> Value | None:
    """Only `text.delete(0, text.length())` is sure to remove what is tainted."""
    match call.node:
        case ir.Call(
            callee=ir.Member(owner=ir.Name(name=name)),
            arguments=(ir.Constant(value=0), ir.Call(callee=ir.Member() as end)),
        ) if call.receiver and len(call.receiver.objects) == 1 and dotted_name(end) == f"{name}.length":
            objects.set_items(frame, call.receiver, [])
    return call.receiver


def _text(frame: Frame, call: Invocation) -> Value | None:
    if not call.operands:
        return None
    subject = call.operands[0]
    if subject.is_safe or subject.referents:
        return Value(subject.taints, UNKNOWN if subject.taints else SOME_CONSTANT, symbol=frame.library.text)
    return strings.concatenate(frame, [subject])


def _concat(frame: Frame, call: Invocation) -> Value | None:
    if any(each.symbol is frame.library.collection for each in call.operands):
        return objects.new_bag(frame, [objects.elements(frame, each) for each in call.operands])
    return strings.concatenate(frame, call.operands)


def _format(frame: Frame, call: Invocation) -> Value | None:
    operands = list(call.operands)
    if len(operands) > 1 and operands[0].symbol is not None and "Locale" in operands[0].symbol.written[0]:
        del operands[0]
    if not operands or call.symbol.behaviour.sinks:
        return None
    template, *arguments = operands
    if frame.language == "java" and len(arguments) == 1:
        arguments = objects.items_of(frame, arguments[0]) or arguments
    if template.symbol is not None and template.symbol.simple_name == "Markup":
        arguments = [each.keeping(~frame.kinds.bits["xss"]) for each in arguments]
    return strings.format_text(frame, template, arguments, call.keywords)


def _join(frame: Frame, call: Invocation) -> Value | None:
    if not call.operands:
        return None
    is_list_first = frame.language == "javascript"
    parts, separator = (
        (call.operands[0], call.operands[-1]) if is_list_first else (call.operands[-1], call.operands[0])
    )
    if separator is parts:
        separator = constant(",")
    items = objects.items_of(frame, parts)
    if items is None:
        joined = strings.concatenate(frame, [objects.elements(frame, parts), separator])
        return replace(joined, constant=SOME_CONSTANT if joined.is_fixed else UNKNOWN, text=OPAQUE)
    return strings.concatenate(frame, [piece for item in items for piece in (separator, item)][1:])


def _replace(frame: Frame, call: Invocation) -> Value | None:
    if len(call.operands) < 3:
        return None
    subject, old, new = call.operands[:3]
    if frame.language == "java" and objects.is_mapping(frame, subject):
        objects.put(frame, subject, old, join(objects.get(frame, subject, old), call.operands[-1]))
        return NOTHING_KNOWN
    if type(old.constant) is int or old.is_safe:
        objects.mix_in(frame, subject, call.operands[-1])
        return subject
    if is_pattern(old):
        is_global = "g" in objects.read(frame, old, _FLAGS).text
        return _substituted(frame, call, subject, new, _removed_by(frame, old, new) if is_global else 0)
    replaces_all = len(call.operands) == 3 and (frame.language != "javascript" or call.name == "replaceAll")
    return _substituted(frame, call, subject, new, _removed_text(frame, old, new) if replaces_all else 0)


def _replace_pattern(frame: Frame, call: Invocation) -> Value | None:
    operands = call.operands
    if len(operands) == 2 and operands[1].is_function and not is_pattern(operands[0]):
        # A list's method of the same name.
        changed = frame.apply(operands[1], [objects.elements(frame, operands[0])], call.line)
        objects.write_anywhere(frame, operands[0], changed)
        return NOTHING_KNOWN
    if len(operands) == 2 and is_pattern(operands[0]):
        pattern, new, subject = operands[0], operands[1], objects.read(frame, operands[0], SUBJECT)
    elif len(operands) < 3:
        return None
    elif frame.language == "python":
        pattern, new, subject = operands[:3]
    else:
        subject, pattern, new = operands[:3]
    return _substituted(frame, call, subject, new, _removed_by(frame, pattern, new))


def _removed_text(frame: Frame, old: Value, new: Value) -> int:
    if not isinstance(old.constant, str) or not isinstance(new.constant, str):
        return 0
    is_doubled_quote = old.constant == "'" and new.constant == "''"
    return guards.without(frame, old) if old.constant not in new.constant or is_doubled_quote else 0


def _removed_by(frame: Frame, pattern: Value, new: Value) -> int:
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


def _substituted(frame: Frame, call: Invocation, subject: Value, new: Value, removed: int) -> Value:
    kept: Taints = frame.derive(frame.state.contents(subject), f"{call.name}@{call.line}")
    taints = merge(only(kept, ~removed), new.taints)
    is_fixed = subject.is_fixed and new.is_fixed and not taints
    return Value(
        taints, SOME_CONSTANT if is_fixed else UNKNOWN, OPAQUE if kept else subject.text, frame.library.text
    )


def is_pattern(value: Value) -> bool:
    return value.symbol is not None and value.symbol.simple_name == PATTERN


def _pattern(frame: Frame, call: Invocation) -> Value | None:
    if not call.arguments:
        return None
    flags = call.arguments[-1] if call.arguments[1:] else constant("")
    made = frame.allocate(frame.library.named(PATTERN), {_FLAGS: flags})
    # With the multi-line flag, `^` and `$` no longer anchor the whole text.
    names = flags.symbol.written[0] if flags.symbol and not flags.is_constant else ""
    is_multiline = "m" in flags.text or names.endswith(("MULTILINE", ".M"))
    text = call.arguments[0].constant
    return replace(made, constant=text.strip("^$") if is_multiline and isinstance(text, str) else text)


def _matcher(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or len(call.arguments) != 1:
        return None
    made = frame.allocate(frame.library.named(PATTERN), {SUBJECT: call.arguments[0]})
    return replace(made, constant=call.receiver.constant)


def _group(frame: Frame, call: Invocation) -> Value | None:
    if call.receiver is None or not is_pattern(call.receiver):
        return None
    subject = objects.read(frame, call.receiver, SUBJECT)
    return Value(matched_part(frame, call, call.receiver, subject), symbol=frame.library.text)


def matched_part(frame: Frame, call: Invocation, pattern: Value, text: Value) -> Taints:
    """What a pattern finds holds only characters that the pattern admits."""
    expression = pattern.constant
    ruled_out = (
        characters.kinds_matching(frame.kinds, expression, True, True) if isinstance(expression, str) else 0
    )
    return only(frame.derive(text.taints, f"match@{call.line}"), ~ruled_out)


def _split_extension(frame: Frame, call: Invocation) -> Value | None:
    """What follows the last dot cannot climb out of a directory."""
    if not call.operands or [each.constant for each in call.operands[1:]] not in ([], [".", 1]):
        return None
    name = call.operands[0]
    stem, extension = (
        Value(frame.derive(name.taints, f"{part}@{call.line}")) for part in ("stem", "extension")
    )
    return objects.new_list(frame, [stem, extension.keeping(~frame.kinds.bits["path"])])


def _character_code(frame: Frame, call: Invocation) -> Value | None:
    taints = frame.derive(frame.state.contents(call.receiver), ELEMENT) if call.receiver else ()
    return Value(taints, symbol=frame.library.character_code) if taints else None


def _fill_argument(frame: Frame, call: Invocation) -> Value | None:
    """`stream.read(buffer)`, or `reader.read()` for one character."""
    if call.name == "read" and not call.arguments and call.receiver and not call.symbol.behaviour.sinks:
        return _character_code(frame, call)
    taints = frame.state.contents(call.receiver) if call.receiver else ()
    buffers = [each for each in call.arguments if each.objects]
    if not taints or not buffers or call.symbol.behaviour.sinks:
        return None
    objects.write_anywhere(frame, buffers[0], join(NOTHING_KNOWN, Value(taints)))
    return strings.as_number(frame, ())


OPERATIONS: dict[str, Callable[[Frame, Invocation], Value | None]] = {
    "new-text": _new_text,
    "append": _append,
    "character-code": _character_code,
    "cut": _cut,
    "text": _text,
    "concat": _concat,
    "format": _format,
    "join": _join,
    "replace": _replace,
    "replace-pattern": _replace_pattern,
    "pattern": _pattern,
    "matcher": _matcher,
    "group": _group,
    "split-extension": _split_extension,
    "fill-argument": _fill_argument,
}
