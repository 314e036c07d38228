"""A field of a VO or DTO that nothing fills, and a value that a change stops copying."""

import re
from collections.abc import Container, Iterator

from msgspec.structs import replace

from redline.analysis.beans.copies import Copies, Copy
from redline.analysis.beans.filling import Filling, Unfilled
from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.properties import (
    find_property,
    has_property,
    is_fully_known,
    spans_of,
)
from redline.checks.edited_beans import classes_touched, value_classes
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredType, Property, ResolvedType
from redline.rules.messages import hint
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES

_MAX_ORIGINS_SHOWN = 3
# An old class with more empty fields than these was written ahead of its feature, or has outlived it.
_MAX_EMPTY_FIELDS = 2


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    hits = {hit.key: hit for hit in _never_filled(program)}
    if program.base is not None:
        hits |= {
            hit.key: hit
            for hit in _no_longer_copied(program, program.base)
            if hit.removed or hit.key not in hits
        }
    yield from hits.values()


def _never_filled(program: Program) -> Iterator[Hit]:
    base = program.base
    for view in dict.fromkeys(_views_concerned(program)):
        if not KNOWLEDGE.is_view(view) or program.index.is_test(view.path):
            continue
        unfilled = program.index.shared(Filling).unfilled(view)
        # The change may only now have come to name the class, so the base side would not look at it.
        if unfilled and base is not None and (before := _same_class(base.index.resolver, view)):
            known = {each.field.name for each in base.index.shared(Filling).unfilled(before)}
            unfilled = [each for each in unfilled if each.field.name not in known]
        hits = [_unfilled_hit(program, each) for each in unfilled]
        if program.other is None and len(hits) > _MAX_EMPTY_FIELDS:
            hits = [replace(hit, severity="info") for hit in hits]
        yield from hits if base is not None else program.concerned(hits)


def _views_concerned(program: Program) -> list[DeclaredType]:
    resolver = program.index.resolver
    if program.reviews_everything("java"):
        return [declared for path in program.paths_in("java") for declared in resolver.types_in(path)]
    views = classes_touched(program)
    if (base := program.base) is not None:
        # What the change removes is seen by going from the head back to the base.
        backwards = Program(base.index, base.paths, base.policy, program)
        views += filter(None, (_same_class(resolver, each) for each in classes_touched(backwards)))
        if reshaped := _reshaped(program, base):
            views += filter(
                None, (copy.target.declared for copy in program.index.shared(Copies).near(reshaped))
            )
    return [each for view in views for each in resolver.lineage(view)]


def _same_class(resolver: Resolver, declared: DeclaredType) -> DeclaredType | None:
    """The class on the other side of the change."""
    return resolver.find_type(declared.qualified_name, declared.path)


def _reshaped(program: Program, base: Program) -> list[DeclaredType]:
    """The classes that have lost a property."""
    resolver, before = program.index.resolver, base.index.resolver
    return [
        declared
        for declared in value_classes(program)
        if (old := _same_class(before, declared))
        and before.properties(old.as_type()).keys() - resolver.properties(declared.as_type()).keys()
    ]


def _unfilled_hit(program: Program, unfilled: Unfilled) -> Hit:
    resolver = program.index.resolver
    field = unfilled.field
    origins = sorted(
        unfilled.origins, key=lambda each: (each.step.path not in program.paths, each.copy is None)
    )
    sources = [
        source for each in origins if each.copy for source in each.copy.sources if source and source.declared
    ]
    taken = resolver.properties(field.owner.as_type())
    spare = [name for source in sources for name in resolver.properties(source) if name not in taken]
    causes = [span for source in sources if source.declared for span in spans_of(resolver, source.declared)]
    causes += [origin.span for origin in origins]
    steps = {(each.step.path, each.step.line): each.step for each in origins[:_MAX_ORIGINS_SHOWN]}
    is_fault = program.other or (
        _is_missed(resolver, field, bool(sources)) and not _is_planned(resolver, unfilled)
    )
    return Hit(
        path=field.path,
        line=field.line,
        message=Message.of(
            "unsourced" if sources else "",
            field=f"{field.owner.declaration.name}.{field.name}",
            name=field.name,
            source=str(sources[0]) if sources else "",
            hint=hint(field.name, spare),
        ),
        severity=None if is_fault else "info",
        evidence=(*steps.values(), Note(field.path, field.line, Message.of("empty", name=field.name))),
        key=f"{field.owner.declaration.name}.{field.name}",
        causes=tuple(dict.fromkeys(causes)),
        subject=field.name,
        removed=_removed_setter(program, field),
    )


def _is_missed(resolver: Resolver, field: Property, is_copied: bool) -> bool:
    """Otherwise an old field that nothing fills is only dead, or an option that nobody takes."""
    if field.owner.name.endswith(("VO", "Vo")) and is_copied:
        return True
    if resolver.index.mentioning(field.name, languages=tuple(SCRIPT_LANGUAGES)):
        return is_copied or field.owner.name.endswith(("VO", "Vo"))
    return is_copied and _is_read(resolver, field)


def _is_planned(resolver: Resolver, unfilled: Unfilled) -> bool:
    """A TODO names the field, in its class's file or where the objects are made."""
    note = re.compile(rf"(?:TODO|FIXME)\b.*\b{re.escape(unfilled.field.name)}\b", re.ASCII)
    paths = {unfilled.field.path, *(each.step.path for each in unfilled.origins)}
    return any(note.search(resolver.index.text(path)) for path in paths)


def _removed_setter(program: Program, field: Property) -> Span | None:
    """Where a file under review called the field's setter before the change."""
    if program.base is None:
        return None
    before = program.base.index.resolver
    for path in program.base.paths_in("java"):
        for call in _accesses(before, path, field, "set"):
            return Span(path, call.line, call.line)
    return None


def _accesses(resolver: Resolver, path: str, field: Property, *prefixes: str) -> Iterator[ir.Call]:
    """A file's calls of a property's accessors: those with one of the prefixes, and the fluent one."""
    stem = field.name[:1].upper() + field.name[1:]
    for name in (*(prefix + stem for prefix in prefixes), field.name):
        for site in resolver.file(path).call_sites.get(name, ()):
            if isinstance(site.call, ir.Call):
                accessed = resolver.scope(site.caller).accessed_property(site.call)
                if accessed and accessed.owner.qualified_name == field.owner.qualified_name:
                    yield site.call


def _no_longer_copied(program: Program, base: Program) -> Iterator[Hit]:
    """A field that leaves one side of a copy silently stops the value, even if other code still fills it."""
    reshaped = _reshaped(program, base)
    for copy in program.index.shared(Copies).near(reshaped) if reshaped else ():
        source = copy.sources[0] if len(copy.sources) == 1 else None
        if source and (source.declared in reshaped or copy.target.declared in reshaped):
            yield from _lost_values(program, base.index.resolver, copy, source)


def _lost_values(program: Program, before: Resolver, copy: Copy, source: ResolvedType) -> Iterator[Hit]:
    resolver = program.index.resolver
    target = copy.target
    if not (source.declared and target.declared):
        return
    old_source, old_target = _same_class(before, source.declared), _same_class(before, target.declared)
    is_known = is_fully_known(resolver, source) and is_fully_known(resolver, target)
    if not (old_source and old_target and is_known):
        return
    for name, old_field in before.properties(old_target.as_type()).items():
        old_value = find_property(before, old_source.as_type(), name)
        if old_value is None or name in copy.handled or name in copy.renamed.values():
            continue
        value, field = find_property(resolver, source, name), find_property(resolver, target, name)
        if (
            field
            and not has_property(resolver, source, name)
            and not program.index.shared(Copies).is_set_beside(copy, name)
        ):
            yield _lost_hit(copy, old_value, field, "lost", "empty")
        elif value and not field and KNOWLEDGE.is_input(source.declared) and not _is_read(resolver, value):
            yield _lost_hit(copy, old_field, value, "dropped", "unused")
        elif value and not field and KNOWLEDGE.is_view(target.declared):
            yield from _renamed(program, copy, value, before.properties(old_target.as_type()))


def _renamed(program: Program, copy: Copy, value: Property, old_fields: Container[str]) -> Iterator[Hit]:
    """A view's one new field, which has taken the place of one that was copied and is not copied itself."""
    resolver, source = program.index.resolver, copy.sources[0]
    new = [each for name, each in resolver.properties(copy.target).items() if name not in old_fields]
    for field in new if len(new) == 1 else ():
        if (
            source is None
            or has_property(resolver, source, field.name)
            or field.name in (*copy.handled, *copy.renamed, *copy.renamed.values())
        ):
            continue
        if not any(
            call for path in program.paths_in("java") for call in _accesses(resolver, path, field, "set")
        ):
            label = f"{field.owner.declaration.name}.{field.name}"
            message = Message.of(
                "unsourced",
                field=label,
                name=field.name,
                source=str(source),
                hint=hint(field.name, [value.name]),
            )
            note = Note(
                copy.path,
                copy.line,
                Message.of("copy", tool=copy.tool, source=str(source), target=str(copy.target)),
            )
            yield Hit(
                path=field.path,
                line=field.line,
                message=message,
                evidence=(note,),
                key=label,
                subject=field.name,
            )


def _is_read(resolver: Resolver, value: Property) -> bool:
    paths = resolver.index.mentioning(value.owner.name, languages=("java",))
    return any(call for path in paths for call in _accesses(resolver, path, value, "get", "is"))


def _lost_hit(copy: Copy, gone: Property, victim: Property, message: str, note: str) -> Hit:
    names = {"source": str(copy.sources[0]), "target": str(copy.target), "name": victim.name}
    return Hit(
        path=victim.path,
        line=victim.line,
        message=Message.of(message, **names),
        evidence=(
            Note(copy.path, copy.line, Message.of("copy", tool=copy.tool, **names)),
            Note(victim.path, victim.line, Message.of(note, **names)),
        ),
        key=f"{victim.owner.declaration.name}.{victim.name}",
        subject=victim.name,
        removed=Span(gone.path, gone.line, gone.line),
    )
