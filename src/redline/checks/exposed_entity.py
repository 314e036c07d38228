"""An endpoint that answers with a persistence class."""

from collections.abc import Iterator

from redline.analysis.beans.properties import declared_in
from redline.checks.endpoints import endpoints, is_entity, payloads
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    for endpoint in endpoints(program, rule):
        for entity, holder in _entities(
            resolver, payloads(resolver, endpoint.function.returns, endpoint)
        ).items():
            name = "" if holder is entity else "within"
            yield Hit(
                path=endpoint.path,
                line=endpoint.function.line,
                message=Message.of(name, endpoint=endpoint.label, entity=entity.name, holder=holder.name),
                evidence=(Note(entity.path, entity.declaration.line, Message.of("entity")),),
                key=f"{endpoint.label} {entity.name}",
            )


def _entities(resolver: Resolver, sent: list[DeclaredType]) -> dict[DeclaredType, DeclaredType]:
    """Each entity that these classes are, extend or hold, with the class that brings it along."""
    found: dict[DeclaredType, DeclaredType] = {}
    for holder in sent:
        parts = [holder]
        for part in parts:
            concrete = [each for each in resolver.lineage(part) if not _is_only_a_base(each)]
            if entity := next((each for each in concrete if is_entity(resolver, each)), None):
                found.setdefault(entity, holder)
                continue
            for member in resolver.properties(part.as_type()).values():
                if member.is_readable and not annotation_named(member.annotations, "JsonIgnore"):
                    parts += [each for each in declared_in(member.type) if each not in parts]
    return found


def _is_only_a_base(declared: DeclaredType) -> bool:
    """Such as `BaseEntity`, or an enum that lives among the entities."""
    declaration = declared.declaration
    is_value = declaration.kind in ("class", "record")
    return not is_value or "abstract" in declaration.modifiers or declared.name.startswith("Base")
