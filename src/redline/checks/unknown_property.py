"""A property named in text that the compiler does not read: a result map, a mapping or a query."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.mapstruct import Conversion, conversions_in
from redline.analysis.beans.properties import (
    Absence,
    is_fully_known,
    missing_step,
    spans_of,
)
from redline.checks.edited_beans import value_classes
from redline.checks.program import Program
from redline.checks.unused_java import is_unused_result_map
from redline.findings import Hit, Message, Note
from redline.program.index import Index
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import annotation_named
from redline.regexes import lazy_regex
from redline.rules.rule import Rule

_DERIVED_QUERY = lazy_regex(
    r"(?:find|read|get|query|search|stream|count|exists|delete|remove)(?:[A-Z]\w*?)??By([A-Z]\w*)"
)
_QUOTED = lazy_regex(r"'[^']*+'")
_JPQL_PATH = lazy_regex(r"(?<![\w.:#])(\w++)\.(\w++)")
_QUERY_PARTS = lazy_regex(r"(?:OrderBy|And|Or)(?=[A-Z])|(?<=Desc)(?=[A-Z])|(?<=Asc)(?=[A-Z])")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    index, resolver = program.index, program.index.resolver
    if program.reviews_everything("java"):
        paths = set(program.share_of(index.paths_in("java", "xml")))
    else:
        names = {each.name for each in value_classes(program)}
        aliases = {name[0].lower() + name[1:] for name in names}
        paths = {
            *program.paths,
            *index.mentioning_any(names, ("java", "xml")),
            *index.mentioning_any(aliases, ("xml",)),
        }
    for path in sorted(paths.intersection(index.mentioning("resultMap", languages=("xml",)))):
        yield from program.concerned(_in_result_maps(index, path))
    for path in sorted(paths.intersection(index.mentioning("Mapper", "Mapping", languages=("java",)))):
        for conversion in conversions_in(resolver, path):
            yield from program.concerned(_in_mappings(resolver, conversion))
    repositories = {path for name in KNOWLEDGE.repository_types for path in index.extending(name, ("java",))}
    for path in sorted(paths & repositories):
        for repository in resolver.types_in(path):
            yield from program.concerned(_in_derived_queries(resolver, repository))


def _in_result_maps(index: Index, path: str) -> Iterator[Hit]:
    resolver = index.resolver
    for mapping in resolver.file(path).facts.result_mappings:
        filled = resolver.mappers.type_named(mapping.type, path) if mapping.property else None
        if filled and (absence := missing_step(resolver, filled.as_type(), mapping.property.split("."))):
            hit = _hit(resolver, absence, path, mapping.line, "result-map", mapping.result_map)
            yield replace(hit, is_minor_if_old=is_unused_result_map(index, path, mapping.result_map))


def _in_mappings(resolver: Resolver, conversion: Conversion) -> Iterator[Hit]:
    method = conversion.method
    for mapping in conversion.mappings:
        if mapping.target.strip(".") and (
            absence := missing_step(resolver, conversion.target, mapping.target.split("."))
        ):
            yield _hit(resolver, absence, method.path, mapping.line, "mapping-target", method.label)
        first, *rest = mapping.source.split(".")
        start = conversion.sources.get(first)
        if start is None and len(conversion.sources) == 1 and first:
            start, rest = next(iter(conversion.sources.values())), [first, *rest]
        if absence := missing_step(resolver, start, rest):
            yield _hit(resolver, absence, method.path, mapping.line, "mapping-source", method.label)


def _in_derived_queries(resolver: Resolver, repository: DeclaredType) -> Iterator[Hit]:
    base = resolver.ancestor(repository.as_type(), *KNOWLEDGE.repository_types)
    entity = base.arguments[0] if base and not base.declared and base.arguments else None
    if entity is None or entity.declared is None or not is_fully_known(resolver, entity):
        return
    annotations = entity.declared.declaration.annotations
    if any(each.name.startswith("Named") and "Quer" in each.name for each in annotations):
        return
    stems = [
        name[:1].upper() + name[1:]
        for each in (entity.declared, *resolver.subtypes(entity.declared))
        for name in resolver.properties(each.as_type())
    ]
    for method in resolver.methods(repository):
        yield from _in_written_query(resolver, method, entity)
        if (criteria := _DERIVED_QUERY.fullmatch(method.name)) and _is_derived(resolver, method):
            for part in filter(None, _QUERY_PARTS.split(criteria[1])):
                if part != "Id" and not any(
                    _starts_with_word(part, stem) or part in _QUERY_PARTS.split(stem) for stem in stems
                ):
                    written = part[0] + re.sub(KNOWLEDGE.query_keyword, "", part[1:])
                    absence = Absence(entity.declared, written[:1].lower() + written[1:])
                    yield _hit(
                        resolver, absence, method.path, method.function.line, "derived-query", method.label
                    )


def _in_written_query(resolver: Resolver, method: DeclaredFunction, entity: ResolvedType) -> Iterator[Hit]:
    """`u.name` in the JPQL `select u from User u where u.name = :name`."""
    query = annotation_named(method.function.annotations, "Query")
    if query is None or "nativeQuery" in query.arguments or not _is_jpa_entity(entity):
        return
    text = _QUOTED.sub("", str(resolver.constant(query.arguments.get("value"), method.path, method)))
    aliases = re.findall(rf"(?i:from|update)\s+{re.escape(entity.simple_name)}\s+(?:(?i:as)\s+)?(\w+)", text)
    for alias, name in dict.fromkeys(_JPQL_PATH.findall(text)):
        if (
            alias in aliases
            and name not in ("id", "class")
            and (absence := missing_step(resolver, entity, [name]))
        ):
            yield _hit(resolver, absence, method.path, query.line, "query", method.label)


def _is_jpa_entity(entity: ResolvedType) -> bool:
    annotations = entity.declared.declaration.annotations if entity.declared else ()
    return annotation_named(annotations, "Entity") is not None


def _is_derived(resolver: Resolver, method: DeclaredFunction) -> bool:
    """Its query is not written in an annotation, nor its code in a class named after the repository."""
    function = method.function
    if (
        function.body is not None
        or method.name.endswith("ById")
        or not KNOWLEDGE.only_describe(function.annotations)
    ):
        return False
    return not (method.owner and resolver.index.declaring(f"{method.owner.name}Impl", ("java",)))


def _starts_with_word(part: str, stem: str) -> bool:
    return part.startswith(stem) and not part[len(stem) :][:1].islower()


def _hit(resolver: Resolver, absence: Absence, path: str, line: int, kind: str, place: str) -> Hit:
    return Hit(
        path=path,
        line=line,
        message=Message.of(
            kind, place=place, name=absence.name, owner=absence.owner.name, hint=absence.hint(resolver)
        ),
        evidence=(absence.evidence(), Note(path, line, Message.of("named", name=absence.name))),
        key=f"{kind} {place} {absence.owner.name}.{absence.name}",
        causes=spans_of(resolver, absence.owner),
        subject=absence.name,
    )
