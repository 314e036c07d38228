"""A field's first value that Lombok's builder leaves out."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named, called_name, chain_of
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    index = program.index
    for path in program.paths_in("java"):
        text = index.text(path)
        if ("@Builder" not in text and "@SuperBuilder" not in text) or index.is_test(path):
            continue
        for owner in index.resolver.types_in(path):
            if annotation_named(owner.declaration.annotations, "Builder", "SuperBuilder"):
                for count, hit in enumerate(_lost(index, owner)):
                    # In a review the first may be old, and so not shown.
                    yield replace(hit, is_minor_if_old=bool(count))


def _lost(index: Index, owner: DeclaredType) -> Iterator[Hit]:
    for field in owner.declaration.fields:
        is_zero = field.value is None or (
            isinstance(field.value, ir.Constant) and field.value.value in (None, 0)
        )
        if is_zero or {"static", "final"}.intersection(field.modifiers):
            continue
        if annotation_named(field.annotations, "Default", "Singular", "Deprecated"):
            continue
        message = Message.of("built", name=field.name)
        notes = [
            Note(path, line, message)
            for path, line, given in _builds(index, owner)
            if field.name not in given
        ]
        if notes:
            yield Hit(
                path=owner.path,
                line=field.line,
                message=Message.of(name=field.name),
                evidence=tuple(notes[:3]),
                key=f"{owner.name}.{field.name}",
            )


def _builds(index: Index, owner: DeclaredType) -> Iterator[tuple[str, int, set[str]]]:
    """Each whole chain from `builder()` to `build()`, with the names that it calls."""
    for path in index.mentioning(owner.name, "builder", languages=("java",)):
        for site in index.resolver.file(path).call_sites.get("build", ()) if not index.is_test(path) else ():
            chain, start = chain_of(site.call) if isinstance(site.call, ir.Call) else ([], None)
            built = index.resolver.scope(site.caller).type_of(start)
            if chain and called_name(chain[0]) == "builder" and built and built.declared is owner:
                yield path, chain[0].line, set(map(called_name, chain))
