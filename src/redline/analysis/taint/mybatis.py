"""A MyBatis mapper's method, whose body is its statement: what its parameters put into each `${}`."""

from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.taint.binding import SPLICE
from redline.analysis.taint.declarations import members, signature
from redline.analysis.taint.frame import Frame
from redline.analysis.taint.project import Project, place_name, query
from redline.analysis.taint.strings import as_text
from redline.analysis.taint.summary import Flow, Site
from redline.analysis.taint.taints import merge
from redline.analysis.taint.values import NOTHING_KNOWN, Referent, Value
from redline.program.facts import Placeholder
from redline.program.symbols import DeclaredFunction, DeclaredStatement
from redline.program.walking import annotation_named, dotted_name, last_name
from redline.regexes import lazy_regex

_SAFE_MARK = "SqlInjectionSafe"
_PROVIDERS = ("SelectProvider", "InsertProvider", "UpdateProvider", "DeleteProvider")
_PATH = lazy_regex(r"\w+|\[[^\]]*\]")
_PLAIN_PATH = lazy_regex(r"\w+(?:\.\w+(?:\(\))?|\[[^\]]*\])*")
_WHOLE_PARAMETER = ("_parameter", "list", "collection", "array", "value")
# MyBatis-Plus builds these from a wrapper, whose own methods are the sinks.
_WRAPPER_SEGMENT = lazy_regex(r"\w+\.(?:customSqlSegment|sqlSegment|sqlSelect|sqlSet|sqlComment|sqlFirst)")
_EXAMPLE_CRITERIA = lazy_regex(r"(?:\w+\.)?(?:orderByClause|oredCriteria\[\].*)")
_HAND_WRITTEN_SPLICE = lazy_regex(r"\$\{(?!criterion\.condition\}|(?:example\.)?orderByClause\})")
_FOREIGN_FRAGMENT = lazy_regex(r"""refid\s*=\s*["'][\w$]*\.""")
_GENERATOR_MARKS = ("@mbg.generated", "@mbggenerated")


class Splice(Struct, frozen=True):
    """One `${}` of one statement."""

    site: Site
    expression: str
    is_generated: bool


def splices_in(project: Project, declared: DeclaredStatement) -> Iterator[Splice]:
    statement = declared.statement
    for placeholder in statement.placeholders:
        is_free = placeholder.is_spliced and not placeholder.is_listed
        if is_free and not _WRAPPER_SEGMENT.fullmatch(placeholder.expression):
            place = place_name(
                placeholder.path or declared.path, f"{last_name(statement.namespace)}.{statement.id}"
            )
            site = Site(SPLICE, "sql", place, placeholder.line, f"${{{placeholder.expression}}}")
            yield Splice(site, placeholder.expression, _is_generated(project, declared, placeholder))


def _is_generated(project: Project, declared: DeclaredStatement, placeholder: Placeholder) -> bool:
    """MyBatis Generator's criteria have one shape, and often no marker."""
    statement = declared.statement
    if "ByExample" in statement.id and _EXAMPLE_CRITERIA.fullmatch(placeholder.expression):
        return True
    text = project.index.text(declared.path)
    if not any(mark in text for mark in _GENERATOR_MARKS):
        return False
    own_text = "\n".join(text.split("\n")[statement.line - 1 : statement.end_line])
    return any(mark in own_text for mark in _GENERATOR_MARKS)


def may_hold_hand_written_splice(text: str) -> bool:
    """Spares a scan the parsing of generated mappers."""
    return _HAND_WRITTEN_SPLICE.search(text) is not None if "oredCriteria" in text else "${" in text


def _statements_worth_reading(project: Project, method: DeclaredFunction) -> list[DeclaredStatement]:
    """The statements of a mapper's method, unless the text of its XML shows that they hold no `${}`."""
    if method.owner is None or _is_marked_safe(method):
        return []
    paths = project.index.mentioning(method.name, method.owner.name, languages=("xml",))
    texts = [project.index.text(path) for path in paths]
    is_plain = not any(may_hold_hand_written_splice(text) or _FOREIGN_FRAGMENT.search(text) for text in texts)
    if texts and is_plain and "ByExample" not in method.name and not method.function.annotations:
        return []
    return project.resolver.statements_of(method)


def _is_marked_safe(method: DeclaredFunction) -> bool:
    around = method.owner.declaration.annotations if method.owner else ()
    return annotation_named((*method.function.annotations, *around), _SAFE_MARK) is not None


@query
def splices(project: Project, routine: str) -> tuple[Splice, ...]:
    statements = _statements_worth_reading(project, project.code(routine)[0])
    return tuple(splice for statement in statements for splice in splices_in(project, statement))


@query
def _builders(project: Project, routine: str) -> tuple[tuple[str, Site], ...]:
    """With `@SelectProvider` and its kin, another method builds the statement from the same arguments."""
    method, resolver = project.code(routine)[0], project.resolver
    annotation = annotation_named(method.function.annotations, *_PROVIDERS)
    if annotation is None or _is_marked_safe(method):
        return ()
    written = dotted_name(annotation.arguments.get("type") or annotation.arguments.get("value")) or ""
    provider = resolver.resolve_type(written.removesuffix(".class"), method.path, method.owner).declared
    name = str(
        resolver.constant(annotation.arguments.get("method"), method.path, method.owner) or method.name
    )
    site = Site(
        "sql", "sql", routine, annotation.line - method.function.start_line, f"@{last_name(annotation.name)}"
    )
    return tuple(
        (project.name_of(each), site) for each in (resolver.methods_named(provider, name) if provider else ())
    )


@query
def _parameter_names(project: Project, routine: str) -> tuple[str, ...]:
    """What `@Param` calls each parameter; empty where it is absent."""
    method = project.code(routine)[0]
    marks = [annotation_named(each.annotations, "Param") for each in method.function.parameters]
    written = [mark.arguments.get("value") if mark else None for mark in marks]
    return tuple(str(project.resolver.constant(each, method.path, method.owner) or "") for each in written)


def is_mapper(project: Project, routine: str) -> bool:
    """Whether a method without a body puts its arguments into the text of a statement."""
    return project.library.conventions.has_mappers and bool(
        splices(project, routine) or _builders(project, routine)
    )


def run_statement(frame: Frame) -> None:
    given = [frame.variable(each.name) or NOTHING_KNOWN for each in frame.function.function.parameters]
    marked = _parameter_names(frame.project, frame.routine)
    named: dict[str, Value] = {}
    for position, (parameter, value) in enumerate(
        zip(frame.function.function.parameters, given, strict=True)
    ):
        named |= {f"param{position + 1}": value, f"arg{position}": value}
        if marked[position] or not (len(given) == 1 and value.type and value.type.declared):
            named[marked[position] or parameter.name] = value
    for routine, site in _builders(frame.project, frame.routine):
        takes_map = [each.type_name for each in signature(frame.project, routine).parameters] == ["Map"]
        arguments = [frame.allocate(None, dict(named.items()))] if takes_map and any(marked) else given
        built = frame.apply(Value(referents=(Referent("function", routine),)), arguments)
        frame.expose(built)
        for taint in built.taints:
            frame.reach(taint, site)
    for splice in splices(frame.project, frame.routine):
        value = as_text(frame, _spliced_value(frame, named, len(given), splice.expression))
        frame.expose(value)
        for taint in value.taints:
            frame.reach(taint, splice.site)
        if frame.context.is_root and not (value.basis or value.is_fixed):
            frame.report(Flow(None, splice.site, frame.routine))


def _spliced_value(frame: Frame, named: dict[str, Value], count: int, expression: str) -> Value:
    names = _PATH.findall(expression)
    if not _PLAIN_PATH.fullmatch(expression):
        # An OGNL expression may hold any parameter that it names.
        value = NOTHING_KNOWN
        for used in (named[name] for name in names if name in named):
            value = Value(merge(value.taints, frame.contents(used)), basis=value.basis | used.basis)
        return value
    if names[0] in named:
        value = named[names.pop(0)]
    elif count == 1:
        value = named["param1"]
        if names[0] in _WHOLE_PARAMETER or (value.type is not None and value.type.is_scalar):
            names.pop(0)
    else:
        return NOTHING_KNOWN
    for name in names:
        value = _property(frame, value, name)
    return value


def _property(frame: Frame, owner: Value, name: str) -> Value:
    declared = owner.type.declared if owner.type else ""
    if owner.is_fixed and not owner.objects:
        return Value(constants=())
    if name == "[key]":
        return frame.keys(owner)
    if name.startswith("["):
        key = name[1:-1].strip("'\"")
        return frame.read(owner, key) if key != name[1:-1] else frame.elements(owner)
    if not declared and name in ("keys", "keySet", "values"):
        return frame.new_bag([frame.elements(owner) if name == "values" else frame.keys(owner)])
    getter = f"get{name[:1].upper()}{name[1:]}"
    if declared and members(frame.project, declared, getter).methods:
        value = frame.call_method(owner, getter)
        frame.unknowns.force(value.basis)
        return value
    return frame.read_member(owner, name) if declared else frame.get(owner, Value(constants=(name,)))
