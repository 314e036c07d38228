"""A copy by name between classes that call one property differently."""

from collections.abc import Iterator

from redline.analysis.beans.copies import Copies, Copy
from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.properties import has_property, is_fully_known
from redline.analysis.keys import near_miss
from redline.analysis.naming import contains, words_of
from redline.checks.edited_beans import copies_under_review
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program.symbols import Property
from redline.program.walking import annotation_named


def find(program: Program) -> Iterator[Hit]:
    hits = [hit for copy in copies_under_review(program) for hit in _lost(program, copy)]
    # One finding for each pair of properties in a file.
    return program.concerned({(hit.path, hit.evidence): hit for hit in reversed(hits)}.values())


def _lost(program: Program, copy: Copy) -> Iterator[Hit]:
    resolver = program.index.resolver
    source = copy.sources[0] if len(copy.sources) == 1 else None
    if not (source and copy.target.declared and is_fully_known(resolver, source)):
        return
    given, wanted = resolver.properties(source), resolver.properties(copy.target)
    spare = [each for name, each in given.items() if name not in wanted and name not in copy.renamed.values()]
    for name, field in wanted.items():
        if name in given or name in copy.handled or not field.is_writable:
            continue
        value = next(
            (each for each in spare if each.type == field.type and _is_same_thing(each, field)), None
        )
        if value is None or has_property(resolver, source, name) or _is_filled(program, copy, field):
            continue
        if copy.call is None and not resolver.callers(copy.function):
            return
        notes = [
            Note(each.path, each.line, Message.of("declared", name=each.name)) for each in (value, field)
        ]
        message = Message.of(tool=copy.tool, source=f"{source}.{value.name}", target=f"{copy.target}.{name}")
        yield Hit(path=copy.path, line=copy.line, message=message, evidence=tuple(notes), subject=name)


def _is_same_thing(value: Property, field: Property) -> bool:
    """Spelt nearly alike; or one name extends the other, and the target cannot do without the value."""
    if near_miss(value.name, [field.name]):
        return True
    shorter, longer = sorted((words_of(value.name), words_of(field.name)), key=len)
    is_required = annotation_named(field.annotations, "NotNull", "NotEmpty", "NotBlank") is not None
    return is_required and contains(longer, shorter) and shorter[-1:] == longer[-1:] and shorter != ("id",)


def _is_filled(program: Program, copy: Copy, field: Property) -> bool:
    """Or else `unfilled-field` reports it."""
    copies = program.index.shared(Copies)
    # MapStruct converts the elements of a list with the method that the mapper has for one.
    others = [each for each in copies.in_file(copy.path) if not each.call and each.target == copy.target]
    if any(field.name in each.handled for each in others) or copies.is_set_beside(copy, field.name):
        return True
    setter = "set" + field.name[:1].upper() + field.name[1:]
    is_view = KNOWLEDGE.is_view(field.owner) and not program.index.mentioning(
        setter, field.owner.name, languages=("java",)
    )
    return is_view and not field.annotations
