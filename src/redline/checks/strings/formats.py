"""A template's placeholders against the values that a call gives it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.formats.calls import Filling, Formats, knowledge
from redline.analysis.formats.placeholders import Placeholder, foreign_placeholder, placeholders
from redline.analysis.formats.templates import Template
from redline.checks.code import Code, affected_code
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.java.calls import boxed_name
from redline.program.walking import called_name, is_spread, spelling
from redline.regexes import lazy_regex

_BUILT_PLACEHOLDER = lazy_regex(r"%[-+#\d.]*\0|\{[\w:<>^.]*\0")
_SEVERAL = lazy_regex(r"(?i).*(args|arguments|params|parameters|array|values|map|…)(\(.*\))?")
_SHOWS_EXCEPTION = lazy_regex(
    r"(?i)(\b(e|ex|err\w*|exception|fail\w*|cause|reason|msg|message)|Exception|Error|异常|错误|失败|原因|信息)"
    r"( is| by| info| details?)?\W*\{\}\W*$|(^|[,，.:：])\s*\{\}\W*$"
)


def find(program: Program) -> Iterator[Hit]:
    formats = program.index.shared(Formats)
    for code in program.shared(affected_code):
        if not code.scope.semantics.has_prototypes:
            for filling in formats.fillings(code.scope):
                faults = [_fault(code, filling, template) for template in filling.templates]
                if all(faults) and faults[0]:
                    yield _with_template(faults[0], filling.templates[0])
        if code.scope.semantics.error_type:
            yield from _unpaired(code)


def _with_template(hit: Hit, template: Template) -> Hit:
    if (holder := template.holder) is None:
        return hit
    line, name = holder.variable.line, holder.variable.name
    note = Note(holder.path, line, Message.of("template", name=name))
    return replace(hit, evidence=(note,), causes=(Span(holder.path, line, line),), subject=name)


def _fault(code: Code, filling: Filling, template: Template) -> Hit | None:
    formatter, values, line = filling.formatter, filling.values, filling.node.line
    style, found = formatter.style, placeholders(formatter.style, template.text)
    if _BUILT_PLACEHOLDER.search(template.text):
        return None
    if _has_unknown_values(code, filling, found):
        return None
    foreign = foreign_placeholder(style, template.text)
    if style == "plain":
        is_meant = values or not (formatter.needs_values or foreign.startswith("{"))
        return code.hit(line, "unformatted", placeholder=foreign) if foreign and is_meant else None
    if formatter.needs_values and not values and not any(each.text in ("%s", "%d", "%r") for each in found):
        return None
    wanted = max((each.argument + 1 for each in found if isinstance(each.argument, int)), default=0)
    has_exception = filling.has_exception(code.scope)
    given = len(values) - has_exception
    if foreign and given > wanted:
        is_quoted = style == "numbered" and foreign[1].isdigit()
        return code.hit(line, "quoted" if is_quoted else "style", placeholder=foreign)
    for each in found:
        if (each.argument is None and (values or style != "numbered")) or (
            each.verb == "w" and not formatter.wraps
        ):
            return code.hit(line, "invalid", placeholder=each.text)
    if names := [each.argument for each in found if isinstance(each.argument, str)]:
        known = _given_names(code, filling)
        if missing := [name for name in names if known is not None and name not in known]:
            return code.hit(line, "unnamed", name=missing[0])
        if style == "percent":
            return None
    if given < wanted:
        if has_exception and given + 1 == wanted:
            # The stack trace is logged all the same, so only a value that was meant to stand there is lost.
            hit = code.hit(line, "exception")
            return replace(hit, severity="info") if _SHOWS_EXCEPTION.search(template.text) else hit
        return code.hit(line, "few", wanted=wanted, given=given)
    shown = {each.argument for each in found}
    if not template.is_open and (spare := [at for at in range(given) if at not in shown]):
        hit = code.hit(line, "many", position=spare[0] + 1, value=spelling(values[spare[0]]))
        # A shared message is often given more than it has chosen to show.
        return replace(hit, severity="info") if template.holder and not wanted else hit
    for each in found:
        rejected = knowledge().rejected.get(style, {}).get(each.verb)
        if (
            rejected
            and isinstance(each.argument, int)
            and (kind := code.scope.type_of(values[each.argument]))
        ):
            name = boxed_name(kind) if style == "java" else kind.name.removeprefix("builtins.")
            if name in rejected.split() and not kind.declared:
                value = spelling(values[each.argument])
                return code.hit(line, "type", placeholder=each.text, value=value, type=str(kind))
    return None


def _has_unknown_values(code: Code, filling: Filling, found: tuple[Placeholder, ...]) -> bool:
    """Whether one argument may stand for several values."""
    values = filling.values
    if any(map(is_spread, values)):
        return True
    if len(values) != 1 or isinstance(values[0], ir.Constant | ir.Record):
        return False
    kind = code.scope.type_of(values[0])
    if isinstance(filling.node, ir.Operation):
        is_single = values[0] is not filling.node.operands[1] or (kind and kind.simple_name in ("str", "int"))
        return not is_single and bool(found)
    if kind is None:
        return _SEVERAL.fullmatch(spelling(values[0])) is not None
    is_map = not filling.formatter.takes_exception and not found and code.resolver.is_subtype(kind, "Map")
    return code.scope.semantics.has_overloads and (kind.name == "[]" or is_map)


def _given_names(code: Code, filling: Filling) -> set[object] | None:
    if filling.formatter.style == "fields":
        names: set[object] = {each.name for each in filling.keywords}
        return None if "**" in names else names
    table = filling.values[0] if filling.values else None
    keys = {code.scope.constant(pair.key) for pair in table.pairs} if isinstance(table, ir.Record) else {None}
    return None if None in keys else set(keys)


def _unpaired(code: Code) -> Iterator[Hit]:
    """A structured logger takes a key before each value."""
    for call in code.nodes(ir.Call):
        if len(call.arguments) < 2 or not called_name(call).startswith(("Debug", "Info", "Warn", "Error")):
            continue
        name = code.scope.library_name(call) or ""
        for position in (at for pattern, at in knowledge().pairs.items() if re.fullmatch(pattern, name)):
            message, *rest = call.arguments[position:]
            while rest and "%" not in str(code.scope.constant(message)):
                kind = None if is_spread(rest[0]) else code.scope.type_of(rest[0])
                if kind is None or kind.name in ("any", "log/slog.Attr"):
                    break
                if kind.name != "string" or len(rest) == 1:
                    yield code.hit(call.line, "unpaired", value=spelling(rest[0]))
                    break
                rest = rest[2:]
