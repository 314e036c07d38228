"""A field that a response had before the change, has no more, and that the front end still reads."""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec import Struct

from redline.analysis.shapes.client.usage import Read
from redline.analysis.shapes.client.values import Payload
from redline.analysis.shapes.comparison import Comparison
from redline.checks.api_contract.evidence import (
    Reader,
    defining_spans,
    likeliest_owners,
    reader_notes,
    reader_of,
    severity_of,
    shown_first,
    who_reads,
)
from redline.findings import Hit, Message, Span
from redline.program.shapes import Field, Shape


class _Loss(Struct):
    field: Field
    owner: Payload
    old: Shape
    new: Shape
    readers: list[Reader] = []


def hits(comparison: Comparison) -> Iterator[Hit]:
    losses: dict[tuple[object, ...], _Loss] = {}
    for _, read in sorted(comparison.client.usage.reads.items()) if comparison.routes else ():
        for loss in _losses(comparison, read):
            key = (
                loss.field.owner,
                loss.field.spans[:1],
                loss.field.name,
                _has_other_type(loss) and loss.new.label,
            )
            losses.setdefault(key, loss).readers.append(reader_of(read, loss.owner))
    return (_hit(comparison, loss) for loss in losses.values())


def _losses(comparison: Comparison, read: Read) -> list[_Loss]:
    losses = []
    owners = likeliest_owners(read)
    for owner in (owner for owner in owners if comparison.reaches_changed_route(owner.request)):
        old = comparison.old_shape(owner.request).at(owner.keys)
        new = comparison.new_shape(owner.request).at(owner.keys)
        field = comparison.field_named(old, read.name)
        if field is None and owner.is_inferred and not new.field_spelt_like(read.name):
            # The front end converts the keys on the way.
            field = old.field_spelt_like(read.name)
        if field is None or new.kind != "object" or comparison.field_named(new, read.name):
            continue
        may_be_elsewhere = new.openness not in ("", old.openness) and new.label == old.label
        # `order.newName ?? order.oldName` is how a rename is rolled out.
        alternatives = comparison.client.tolerance(read.place.path).alternatives.get(
            (read.place.line, read.name), ()
        )
        is_ready = any(name in new.fields and name not in old.fields for name in alternatives)
        if not may_be_elsewhere and not is_ready:
            losses.append(_Loss(field, owner, old, new))
    if losses and owners[0].is_inferred:
        # One TypeScript type may describe several responses, of which this place sees only some.
        broken = {loss.owner.request for loss in losses}
        others = [owner for owner in owners if owner.request not in broken]
        if any(read.name in comparison.new_shape(each.request).at(each.keys).fields for each in others):
            return []
    return losses


def _has_other_type(loss: _Loss) -> bool:
    return loss.old.label != loss.new.label


def _hit(comparison: Comparison, loss: _Loss) -> Hit:
    field, readers = loss.field, shown_first(loss.readers)
    match = comparison.new_match(readers[0].request)
    assert match
    kept = next((each for each in loss.new.members if each.declared_name == field.declared_name), None)
    successor = _successor(loss, kept)
    name = field.name or ""
    causes = [*(kept.spans if kept else ()), *defining_spans(comparison, loss.owner)]
    return Hit(
        path=readers[0].place.path,
        line=readers[0].place.line,
        message=Message.of(
            "renamed" if successor else "",
            field=name,
            type=loss.old.label,
            successor=successor or "",
            route=match.route.label,
            readers=who_reads(readers),
        ),
        suggestion=Message.of("read_successor", successor=successor, field=name) if successor else None,
        severity=severity_of(readers),
        evidence=reader_notes(comparison, readers),
        key=f"{loss.old.label}.{field.name}",
        causes=tuple(causes),
        subject=name,
        removed=_removed_declaration(comparison, field),
    )


def _successor(loss: _Loss, kept: Field | None) -> str | None:
    """The new name: that of the same member, or of a new field that is named much like the lost one."""
    if kept is not None:
        return kept.name
    added = [name for name in loss.new.fields if name not in loss.old.fields]
    return next(iter(get_close_matches(loss.field.name or "", added, n=1)), None)


def _removed_declaration(comparison: Comparison, field: Field) -> Span | None:
    """The field's own line, its getter or its annotation, whichever first is gone from its file."""
    assert comparison.old
    for span in field.spans:
        old_lines = comparison.old.index.text(span.path).split("\n")
        new_lines = comparison.new.index.text(span.path).split("\n")
        own = [field.line] if span.line <= field.line <= span.end_line else []
        for line in (*own, *range(span.line, span.end_line + 1)):
            text = old_lines[line - 1]
            names_it = field.declared_name.lower() in text.lower() or (field.name or "") in text
            if names_it and new_lines.count(text) < old_lines.count(text):
                return Span(span.path, line, line)
    return None
