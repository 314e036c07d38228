"""A method of a MyBatis mapper that has no statement."""

from collections.abc import Iterator

from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.checks.edited_beans import mappers_under_review
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named
from redline.rules.messages import hint
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    for mapper in program.shared(mappers_under_review):
        # With no XML at all, the statements may be generated or come from another repository.
        files = resolver.mappers.files_of(mapper.qualified_name)
        if files and not any(resolver.file(path).facts.damaged_lines for path in files):
            unbound = [method for method in resolver.methods(mapper) if _is_unbound(resolver, mapper, method)]
            yield from program.concerned([_hit(program, mapper, method, files[0]) for method in unbound])


def _is_unbound(resolver: Resolver, mapper: DeclaredType, method: DeclaredFunction) -> bool:
    function = method.function
    if function.body is not None or annotation_named(function.annotations, *KNOWLEDGE.statement_annotations):
        return False
    if resolver.statements_of(method) or not KNOWLEDGE.only_describe(function.annotations):
        return False
    # A library's base mapper supplies statements under the names of its own methods.
    has_library_base = any(each.declared is None for each in resolver.supertypes(mapper.as_type()))
    if has_library_base and method.name in KNOWLEDGE.generated_statements:
        return False
    is_inherited = annotation_named(function.annotations, "Override") or resolver.overridden(method)
    return not is_inherited and not resolver.implementations(method)


def _hit(program: Program, mapper: DeclaredType, method: DeclaredFunction, xml_path: str) -> Hit:
    resolver = program.index.resolver
    statements = resolver.mappers.statements_of_mapper(mapper)
    spare = {
        each.statement.id: each
        for each in statements
        if not resolver.methods_named(mapper, each.statement.id)
    }
    line = next((each.statement.line for each in (*spare.values(), *statements) if each.path == xml_path), 1)
    last_line = resolver.index.text(xml_path).count("\n") + 1
    return Hit(
        path=method.path,
        line=method.function.line,
        message=Message.of(method=method.label, hint=hint(method.name, spare)),
        severity="info" if program.other is None and not resolver.is_called(method) else None,
        evidence=(Note(xml_path, line, Message.of("absent", name=method.name)),),
        key=method.label,
        causes=(Span(xml_path, 1, last_line),),
        subject=method.name,
    )
