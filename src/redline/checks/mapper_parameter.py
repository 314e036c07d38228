"""A MyBatis statement that reads a parameter, or a property of one, that its method does not give it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.properties import Absence, find_property, missing_step, spans_of
from redline.checks.edited_beans import mappers_under_review
from redline.checks.program import Program
from redline.checks.unused_java import is_unused_query
from redline.findings import Hit, Message, Note
from redline.program.facts import Placeholder
from redline.program.resolver import Resolver
from redline.program.shapes import span_of
from redline.program.symbols import DeclaredFunction, DeclaredStatement, ResolvedType
from redline.program.walking import annotation_named, last_name
from redline.rules.messages import hint
from redline.rules.rule import Rule

_STEP = re.compile(r"\w+|\[[^\]]*\]")
_POSITIONAL = re.compile(r"(param|arg)\d+")
_COLLECTIONS = ("Collection", "[]")
_UNCHECKED = ResolvedType("?")


class Parameters:
    """What a statement can read, as MyBatis derives it from the method."""

    def __init__(self, resolver: Resolver, method: DeclaredFunction) -> None:
        self.named: dict[str, ResolvedType] = {}
        self.sole: ResolvedType | None = None
        """The one parameter without `@Param`, whose properties are read without its name."""
        self.is_open = False
        """Whether any name may be right."""
        parameters = [each for each in method.function.parameters if each.type]
        for parameter in parameters:
            is_generated = parameter.type and re.fullmatch(KNOWLEDGE.generated_parameter, parameter.type.name)
            written = (
                _UNCHECKED
                if is_generated
                else resolver.resolve_type(parameter.type or "?", method.path, method)
            )
            annotation = annotation_named(parameter.annotations, "Param")
            name = (
                resolver.constant(annotation.arguments.get("value"), method.path, method)
                if annotation
                else parameter.name
            )
            self.is_open |= name is None
            self.named[str(name)] = written
            if annotation is None and last_name(written.name) not in KNOWLEDGE.special_parameter_types:
                self.sole = written
        ordinary = [
            each for each in self.named.values() if each.simple_name not in KNOWLEDGE.special_parameter_types
        ]
        if len(ordinary) != 1:
            self.sole = None
        if self.sole and resolver.is_subtype(self.sole, *_COLLECTIONS):
            names = ("array",) if self.sole.name == "[]" else ("collection", "list")
            self.named |= dict.fromkeys(names, self.sole)
            self.sole = None
        self.is_open |= not parameters


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    for mapper in program.shared(mappers_under_review):
        for statement in resolver.mappers.statements_of_mapper(mapper):
            yield from program.concerned(_mismatches(program, statement))


def _mismatches(program: Program, declared: DeclaredStatement) -> Iterator[Hit]:
    resolver, statement = program.index.resolver, declared.statement
    reads = {each.expression: each for each in reversed((*statement.placeholders, *statement.conditions))}
    methods = resolver.mapper_methods(declared) if reads else []
    # Overloads share one statement, which then tests what it was given.
    if len(methods) != 1:
        return
    parameters = Parameters(resolver, methods[0])
    hits = [_mismatch(resolver, declared, methods[0], parameters, each) for each in reads.values()]
    for hit in {hit.key: hit for hit in sorted(filter(None, hits), key=lambda hit: -hit.line)}.values():
        is_idle = program.other is None and not resolver.is_called(methods[0])
        is_minor = program.other is None and is_unused_query(program.index, methods[0])
        yield replace(hit, severity="warning" if is_idle else None, is_minor_if_old=is_minor)


def _mismatch(
    resolver: Resolver,
    declared: DeclaredStatement,
    method: DeclaredFunction,
    parameters: Parameters,
    read: Placeholder,
) -> Hit | None:
    first, *rest = _STEP.findall(read.expression) or [""]
    if (
        not first
        or parameters.is_open
        or first in KNOWLEDGE.supplied_parameters
        or _POSITIONAL.fullmatch(first)
    ):
        return None
    start, steps = (
        (parameters.sole, [first, *rest]) if parameters.sole else (parameters.named.get(first), rest)
    )
    absence = _absence(resolver, start, steps)
    if (start and not absence) or (read.is_spliced and _is_configured(resolver, first)):
        return None
    path = read.path or declared.path
    label = f"{last_name(declared.statement.namespace)}.{declared.statement.id}"
    here = Note(path, read.line, Message.of("read", expression=read.expression))
    signature = span_of(method.path, method.function)
    if absence is None:
        names = tuple(parameters.named)
        return Hit(
            path=path,
            line=read.line,
            message=Message.of(
                "parameter", statement=label, name=first, names=names, hint=hint(first, names)
            ),
            evidence=(Note(method.path, method.function.line, Message.of("parameters", names=names)), here),
            key=f"{label} {first}",
            causes=(signature,),
            subject=first,
        )
    return Hit(
        path=path,
        line=read.line,
        message=Message.of(
            "property",
            statement=label,
            name=absence.name,
            owner=absence.owner.name,
            hint=absence.hint(resolver),
        ),
        evidence=(absence.evidence(), here),
        key=f"{label} {absence.name}",
        causes=(*spans_of(resolver, absence.owner), signature),
        subject=absence.name,
    )


def _absence(resolver: Resolver, start: ResolvedType | None, steps: list[str]) -> Absence | None:
    for step in steps:
        if start is None:
            break
        if step.startswith("["):
            container = resolver.ancestor(start, *_COLLECTIONS) if step != "[key]" else None
            start = container.arguments[0] if container and container.arguments else None
        elif start.declared and (found := find_property(resolver, start, step)):
            start = found.type
        else:
            return missing_step(resolver, start, [step])
    return None


def _is_configured(resolver: Resolver, name: str) -> bool:
    """Whether `${name}` may be a variable of the MyBatis configuration instead of a parameter."""
    index = resolver.index
    return bool(
        index.mentioning(name, "configuration", "properties", languages=("xml", "yaml", "properties"))
        or index.mentioning(name, "configurationProperties", languages=("xml", "yaml", "properties"))
        or index.mentioning(name, "variables", languages=("yaml", "properties"))
    )
