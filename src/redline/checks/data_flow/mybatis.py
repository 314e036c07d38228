"""What a call of a mapper puts into the `${}` of its statement."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.checks.data_flow import objects
from redline.checks.data_flow.frame import Frame, Invocation, Site
from redline.checks.data_flow.project import Project
from redline.checks.data_flow.state import ANY
from redline.checks.data_flow.strings import as_text
from redline.checks.data_flow.values import FIXED, NOTHING_KNOWN, Value
from redline.program.facts import Placeholder
from redline.program.symbols import DeclaredFunction, DeclaredStatement
from redline.program.walking import annotation_named, dotted_name, last_name

RULE_KIND = "mybatis"

_SAFE_MARK = "SqlInjectionSafe"
_PROVIDERS = ("SelectProvider", "InsertProvider", "UpdateProvider", "DeleteProvider")
_MAP_VIEWS = {"keys": objects.keys, "keySet": objects.keys, "values": objects.elements}
_PATH = re.compile(r"\w+|\[[^\]]*\]")
_PLAIN_PATH = re.compile(r"\w+(?:\.\w+(?:\(\))?|\[[^\]]*\])*")
_WHOLE_PARAMETER = ("_parameter", "list", "collection", "array", "value")
# MyBatis-Plus builds these from a wrapper, whose own methods are the sinks.
_WRAPPER_SEGMENT = re.compile(r"\w+\.(?:customSqlSegment|sqlSegment|sqlSelect|sqlSet|sqlComment|sqlFirst)")
_EXAMPLE_CRITERIA = re.compile(r"(?:\w+\.)?(?:orderByClause|oredCriteria\[\].*)")
_HAND_WRITTEN_SPLICE = re.compile(r"\$\{(?!criterion\.condition\}|(?:example\.)?orderByClause\})")
_FOREIGN_FRAGMENT = re.compile(r"""refid\s*=\s*["'][\w$]*\.""")
_GENERATOR_MARKS = ("@mbg.generated", "@mbggenerated")


class Splice(Struct, frozen=True):
    """One `${}` of one statement."""

    site: Site
    expression: str
    is_generated: bool


def splices_of(project: Project, declared: DeclaredStatement) -> Iterator[Splice]:
    statement = declared.statement
    for placeholder in statement.placeholders:
        if placeholder.is_spliced and not _WRAPPER_SEGMENT.fullmatch(placeholder.expression):
            owner = f"{last_name(statement.namespace)}.{statement.id}"
            label = f"${{{placeholder.expression}}}"
            site = Site(RULE_KIND, "sql", placeholder.path or declared.path, placeholder.line, label, owner)
            yield Splice(site, placeholder.expression, _is_generated(project, declared, placeholder))


def _is_generated(project: Project, declared: DeclaredStatement, placeholder: Placeholder) -> bool:
    """MyBatis Generator's criteria have one shape, and often no marker."""
    statement = declared.statement
    if "ByExample" in statement.id and _EXAMPLE_CRITERIA.fullmatch(placeholder.expression):
        return True
    text = project.text(declared.path)
    if not any(mark in text for mark in _GENERATOR_MARKS):
        return False
    own_text = "\n".join(text.split("\n")[statement.line - 1 : statement.end_line])
    return any(mark in own_text for mark in _GENERATOR_MARKS)


def may_hold_hand_written_splice(text: str) -> bool:
    """Spares a scan the parsing of generated mappers."""
    return _HAND_WRITTEN_SPLICE.search(text) is not None if "oredCriteria" in text else "${" in text


def statements_worth_reading(project: Project, method: DeclaredFunction) -> list[DeclaredStatement]:
    """The statements of a mapper's method, unless the text of its XML shows that they hold no `${}`."""
    if method.owner is None or is_marked_safe(method):
        return []
    paths = project.index.mentioning(method.name, method.owner.name, languages=("xml",))
    texts = [project.text(path) for path in paths]
    is_plain = not any(may_hold_hand_written_splice(text) or _FOREIGN_FRAGMENT.search(text) for text in texts)
    if texts and is_plain and "ByExample" not in method.name and not method.function.annotations:
        return []
    return project.resolver.statements_of(method)


def is_marked_safe(method: DeclaredFunction) -> bool:
    around = method.owner.declaration.annotations if method.owner else ()
    return annotation_named((*method.function.annotations, *around), _SAFE_MARK) is not None


def check_call(frame: Frame, method: DeclaredFunction, call: Invocation) -> bool:
    """Whether `method` is known to be a mapper's."""
    if "ByExample" not in method.name:
        frame.engine.mapper_calls[method] = None
    is_tainted = any(frame.state.contents(argument) for argument in call.arguments)
    if not is_tainted and method not in frame.engine.watched:
        return False
    statements = statements_worth_reading(frame.project, method)
    if is_tainted:
        _check_provider(frame, method, call)
        frame.consulted |= {method}
    for splice in (each for statement in statements for each in splices_of(frame.project, statement)):
        value = as_text(frame, spliced_value(frame, method, call, splice.expression))
        for taint in value.taints:
            if taint.kinds & frame.kinds.bits[splice.site.kind]:
                frame.reach(taint.after(frame.step(call.line, f"passed to `{method.label}`")), splice.site)
        is_loose = not value.taints and not value.is_fixed
        if frame.engine.splices.get(splice.site) is None:
            frame.engine.splices[splice.site] = (
                frame.step(call.line, f"passed to `{method.label}`") if is_loose else None
            )
    return bool(statements)


def _check_provider(frame: Frame, method: DeclaredFunction, call: Invocation) -> None:
    """With `@SelectProvider` and its kin, another method builds the statement from the same arguments."""
    annotation = annotation_named(method.function.annotations, *_PROVIDERS)
    if annotation is None or is_marked_safe(method):
        return
    resolver, arguments = frame.project.resolver, annotation.arguments
    written = dotted_name(arguments.get("type") or arguments.get("value")) or ""
    provider = resolver.resolve_type(written.removesuffix(".class"), method.path, method.owner).declared
    name = str(resolver.constant(arguments.get("method"), method.path, method.owner) or method.name)
    site = Site("sql", "sql", method.path, annotation.line, f"@{last_name(annotation.name)}", method.label)
    for builder in frame.project.methods(provider, name) if provider else ():
        named = _arguments_by_name(frame, method, call)
        parameters = builder.function.parameters
        takes_map = len(parameters) == 1 and parameters[0].type and parameters[0].type.name == "Map"
        is_wrapped = takes_map and any(each.annotations for each in method.function.parameters)
        given = [frame.allocate(None, dict(named.items()))] if is_wrapped else call.arguments
        for taint in frame.apply(Value(referents=(builder,)), given, call.line).taints:
            if taint.kinds & frame.kinds.bits[site.kind]:
                frame.reach(taint, site)


def spliced_value(frame: Frame, method: DeclaredFunction, call: Invocation, expression: str) -> Value:
    arguments = _arguments_by_name(frame, method, call)
    names = _PATH.findall(expression)
    if not _PLAIN_PATH.fullmatch(expression):
        # An OGNL expression may hold any parameter that it names.
        named = [frame.state.contents(arguments[name]) for name in names if name in arguments]
        return Value(sum(named, ()))
    if names[0] in arguments:
        value = arguments[names.pop(0)]
    elif len(call.arguments) == 1:
        value = arguments["param1"]
        if names[0] in _WHOLE_PARAMETER or (value.symbol is not None and value.symbol.is_scalar):
            names.pop(0)
    else:
        return NOTHING_KNOWN
    for name in names:
        value = _property(frame, value, name, call.line)
    return value


def _arguments_by_name(frame: Frame, method: DeclaredFunction, call: Invocation) -> dict[str, Value]:
    arguments: dict[str, Value] = {}
    parameters = method.function.parameters
    for position, (parameter, given) in enumerate(zip(parameters, call.arguments, strict=False)):
        value = objects.typed(frame, given, frame.project.type_named(parameter.type, method))
        annotation = annotation_named(parameter.annotations, "Param")
        written = annotation.arguments.get("value") if annotation else None
        name = frame.project.resolver.constant(written, method.path, method.owner)
        arguments |= {f"param{position + 1}": value, f"arg{position}": value}
        is_bean = len(parameters) == 1 and value.symbol is not None and value.symbol.declared is not None
        if name or not is_bean:
            arguments[str(name or parameter.name)] = value
    return arguments


def _property(frame: Frame, owner: Value, name: str, line: int) -> Value:
    if owner.is_fixed and not owner.objects:
        return FIXED
    if name == "[key]":
        return objects.keys(frame, owner)
    if name.startswith("["):
        key = name[1:-1].strip("'\"")
        return objects.read(frame, owner, key) if key != name[1:-1] else objects.elements(frame, owner)
    declared = owner.symbol.declared if owner.symbol else None
    if declared is None and name in _MAP_VIEWS:
        return objects.new_bag(frame, [_MAP_VIEWS[name](frame, owner)])
    getter = f"get{name[:1].upper()}{name[1:]}"
    if declared is not None and frame.project.methods(declared, getter):
        value = frame.call_method(owner, getter, (), line)
    elif declared is not None:
        value = frame.read_member(owner, name, line)
    else:
        value = objects.read(frame, owner, name, Value(symbol=objects.element_symbol(owner)))
    was_set = any(name in frame.state.fields(each) for each in owner.objects)
    is_unset = not was_set and not value.taints and objects.is_fully_known(frame, owner)
    return FIXED if is_unset and not any(ANY in frame.state.fields(each) for each in owner.objects) else value
