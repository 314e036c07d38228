"""A part of a response that becomes another kind of JSON value while the front end reads it."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.shapes.client.usage import ANY_SCALAR, Expectation
from redline.analysis.shapes.client.values import Wire
from redline.analysis.shapes.comparison import Comparison
from redline.checks.api_contract.evidence import (
    Reader,
    at_most,
    likeliest_owners,
    reader_notes,
    reader_of,
    shown_first,
    spans_on_the_way,
    who_reads,
)
from redline.findings import Hit, Message
from redline.program.shapes import ELEMENT, NOTHING_SENT, SCALAR_KINDS, Field, Shape


class _Retyping(Struct):
    wire: Wire
    field: Field | None
    """None for a whole response, and for the elements of an array."""
    old: Shape
    new: Shape
    readers: list[Reader] = []
    is_relied_on: bool = False


def hits(comparison: Comparison) -> Iterator[Hit]:
    retypings: dict[object, _Retyping] = {}
    uses = _uses(comparison) if comparison.routes else {}
    for wire, all_readers in uses.items():
        if not comparison.reaches_changed_route(wire.request):
            continue
        old = comparison.old_shape(wire.request).at(wire.keys)
        new = comparison.new_shape(wire.request).at(wire.keys)
        if "unknown" in (old.kind, new.kind) or old.kind == NOTHING_SENT or _kind(old) == _kind(new):
            continue
        # To open an envelope is not yet to use what it holds.
        readers = [reader for reader in all_readers if reader.place.path in wire.request.readers]
        expectations = _expectations(comparison, wire, uses)
        if {old.kind, new.kind} == {"string", "number"}:
            converting = {each.place for each in expectations if each.kind == ANY_SCALAR}
            readers = [reader for reader in readers if reader.place not in converting]
        relying = [each for each in expectations if each.kind == _kind(old)]
        is_used_as_before = any(not each.is_declared for each in relying)
        is_adapted = any(each.kind == _kind(new) for each in expectations)
        if not is_used_as_before and (is_adapted or not readers):
            continue
        name = _name(wire)
        parent = comparison.new_shape(wire.request).at(wire.keys[:-1])
        field = parent.fields.get(wire.keys[-1]) if wire.keys else None
        match = comparison.new_match(wire.request)
        old_parent = comparison.old_shape(wire.request).at(wire.keys[:-1])
        key: object = (match and match.route, wire.keys)
        if field and old_parent.label == parent.label:
            # One finding for the field, however many routes send it.
            key = (field.spans, name, old.label, new.label)
        retyping = retypings.setdefault(key, _Retyping(wire, field, old, new))
        retyping.readers += readers + [
            Reader(each.place, wire.request, _note(each, name), each.wire.is_merged) for each in relying
        ]
        retyping.is_relied_on |= bool(relying) or not {old.kind, new.kind}.issubset(SCALAR_KINDS)
    return (_hit(comparison, retyping) for retyping in retypings.values())


def _uses(comparison: Comparison) -> dict[Wire, list[Reader]]:
    """Each part of a response that the front end touches, with the places that read it by name."""
    usage = comparison.client.usage
    uses: dict[Wire, list[Reader]] = {wire: [] for wire in usage.expectations}
    for _, read in sorted(usage.reads.items()):
        for owner in likeliest_owners(read):
            uses.setdefault(Wire(owner.request, owner.keys), [])
            uses.setdefault(Wire(owner.request, (*owner.keys, read.name)), []).append(reader_of(read, owner))
    return uses


def _expectations(comparison: Comparison, wire: Wire, uses: dict[Wire, list[Reader]]) -> list[Expectation]:
    """What is declared or done with it. To read one of its fields is to expect an object."""
    found = list(comparison.client.usage.expectations.get(wire, ()))
    for shape in (comparison.old_shape(wire.request), comparison.new_shape(wire.request)):
        for name in shape.at(wire.keys).fields:
            readers = uses.get(Wire(wire.request, (*wire.keys, name)), ())
            found += [
                Expectation(replace(wire, is_merged=reader.is_merged), "object", reader.place)
                for reader in readers
            ]
    for used, readers in uses.items():
        if used.request is wire.request and used.keys[:-1] == (*wire.keys, ELEMENT):
            found += [
                Expectation(replace(wire, is_merged=reader.is_merged), "array", reader.place)
                for reader in readers
            ]
    return found


def _kind(shape: Shape) -> str:
    return "object" if shape.kind == "map" else shape.kind


def _name(wire: Wire) -> str:
    return next((key for key in reversed(wire.keys) if key != ELEMENT), "")


def _note(expectation: Expectation, name: str) -> Message:
    what = Message.of("field", name=name) if name else Message.of("response")
    return Message.of(
        "declares" if expectation.is_declared else "uses", what=what, kind=_named(expectation.kind)
    )


def _named(kind: str) -> Message:
    return Message.of("object" if kind == "map" else kind)


def _hit(comparison: Comparison, retyping: _Retyping) -> Hit:
    wire, readers = retyping.wire, shown_first(retyping.readers)
    match = comparison.new_match(wire.request)
    assert match
    name = _name(wire)
    part = ("element_of_" if wire.keys[-1:] == (ELEMENT,) else "whole_") + ("field" if name else "response")
    return Hit(
        path=readers[0].place.path,
        line=readers[0].place.line,
        message=Message.of(
            part=Message.of(part, name=name),
            route=match.route.label,
            old=_named(retyping.old.kind),
            new=_named(retyping.new.kind),
            readers=who_reads(readers),
        ),
        severity=at_most(readers) if retyping.is_relied_on else "warning",
        evidence=reader_notes(comparison, readers),
        key=f"{match.route.label} {'.'.join(wire.keys)}",
        causes=tuple(spans_on_the_way(comparison, wire)),
        subject=retyping.field.declared_name if retyping.field else match.route.label,
    )
