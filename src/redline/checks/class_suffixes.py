"""A class whose name does not tell its role.

Options: `request`, `response` and `entity` list the suffixes for each role, and `packages` those for the
classes in and below a package of that name.
"""

from collections.abc import Iterator

from redline.checks.bodies import files_for
from redline.checks.endpoints import (
    ENTITY_ANNOTATIONS,
    endpoints,
    is_entity,
    is_envelope,
    parameters_of,
    payloads,
)
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    hits: dict[DeclaredType, Hit] = {}
    for declared, role, suffixes, use in _roles(program, rule):
        if suffixes and not declared.name.endswith(tuple(suffixes)) and declared not in hits:
            *others, last = suffixes
            wanted = Message.of("suffixes" if others else "suffix", others=tuple(others), last=last)
            hits[declared] = Hit(
                path=declared.path,
                line=declared.declaration.line,
                message=Message.of(name=declared.name, role=role, wanted=wanted),
                evidence=(use,) if use else (),
                key=declared.qualified_name,
            )
    return iter(hits.values())


def _roles(program: Program, rule: Rule) -> Iterator[tuple[DeclaredType, Message, list[str], Note | None]]:
    resolver = program.index.resolver
    for endpoint in endpoints(program, rule):
        use = Note(endpoint.path, endpoint.function.line, Message.of("endpoint"))
        parameters = parameters_of(resolver, endpoint)
        uses = [
            (each.type, "request") for each in parameters if annotation_named(each.annotations, "RequestBody")
        ]
        for written, role in [*uses, (endpoint.function.returns, "response")]:
            for declared in payloads(resolver, written, endpoint):
                is_wrapper = role == "response" and is_envelope(resolver, declared)
                # An entity needs a class of its own here, not another name.
                if not is_entity(resolver, declared) and not is_wrapper:
                    yield declared, Message.of(role), rule.options[role], use
    for path, _ in files_for(program, rule, with_tests=False):
        packages = resolver.file(path).facts.package.split(".")
        package = next((each for each in reversed(packages) if each in rule.options["packages"]), None)
        for declared in resolver.types_in(path):
            declaration = declared.declaration
            if declared.outer or declaration.kind not in ("class", "record") or declaration.type_parameters:
                continue
            if annotation_named(declaration.annotations, *ENTITY_ANNOTATIONS):
                yield declared, Message.of("entity"), rule.options["entity"], None
            elif package and "abstract" not in declaration.modifiers:
                yield declared, Message.of("package", name=package), rule.options["packages"][package], None
