"""A part of a response that becomes another kind of JSON value while the front end reads it."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.shapes.client.usage import ANY_SCALAR, Expectation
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
from redline.findings import Hit, Message
from redline.program.shapes import ELEMENT, NOTHING_SENT, SCALAR_KINDS, Field, Shape


class _Retyping(Struct):
    payload: Payload
    field: Field | None
    """None for a whole response, and for the elements of an array."""
    old: Shape
    new: Shape
    readers: list[Reader] = []
    is_relied_on: bool = False


def hits(comparison: Comparison) -> Iterator[Hit]:
    retypings: dict[object, _Retyping] = {}
    uses = _uses(comparison) if comparison.routes else {}
    for payload, all_readers in uses.items():
        if not comparison.reaches_changed_route(payload.request):
            continue
        old = comparison.old_shape(payload.request).at(payload.keys)
        new = comparison.new_shape(payload.request).at(payload.keys)
        if "unknown" in (old.kind, new.kind) or old.kind == NOTHING_SENT or _kind(old) == _kind(new):
            continue
        # A wrapper that only takes the value out of its envelope is no reader.
        readers = [reader for reader in all_readers if reader.place.path in payload.request.readers]
        expectations = _expectations(comparison, payload, uses)
        if {old.kind, new.kind} == {"string", "number"}:
            converting = {each.place for each in expectations if each.kind == ANY_SCALAR}
            readers = [reader for reader in readers if reader.place not in converting]
        relying = [each for each in expectations if each.kind == _kind(old)]
        is_used_as_before = any(not each.is_declared for each in relying)
        is_adapted = any(each.kind == _kind(new) for each in expectations)
        if not is_used_as_before and (is_adapted or not readers):
            continue
        name = _name(payload)
        parent = comparison.new_shape(payload.request).at(payload.keys[:-1])
        field = parent.fields.get(payload.keys[-1]) if payload.keys else None
        match = comparison.new_match(payload.request)
        old_parent = comparison.old_shape(payload.request).at(payload.keys[:-1])
        key: object = (match and match.route, payload.keys)
        if field and old_parent.label == parent.label:
            # One finding for the field, however many routes send it.
            key = (field.spans, name, old.label, new.label)
        retyping = retypings.setdefault(key, _Retyping(payload, field, old, new))
        retyping.readers += readers + [
            Reader(each.place, payload.request, _note(each, name), each.payload.is_merged) for each in relying
        ]
        retyping.is_relied_on |= bool(relying) or not {old.kind, new.kind}.issubset(SCALAR_KINDS)
    return (_hit(comparison, retyping) for retyping in retypings.values())


def _uses(comparison: Comparison) -> dict[Payload, list[Reader]]:
    """Each part of a response that the front end touches, with the places that read it by name."""
    usage = comparison.client.usage
    uses: dict[Payload, list[Reader]] = {payload: [] for payload in usage.expectations}
    for _, read in sorted(usage.reads.items()):
        for owner in likeliest_owners(read):
            uses.setdefault(Payload(owner.request, owner.keys), [])
            uses.setdefault(Payload(owner.request, (*owner.keys, read.name)), []).append(
                reader_of(read, owner)
            )
    return uses


def _expectations(
    comparison: Comparison, payload: Payload, uses: dict[Payload, list[Reader]]
) -> list[Expectation]:
    """What is declared or done with it. To read one of its fields is to expect an object."""
    found = list(comparison.client.usage.expectations.get(payload, ()))
    for shape in (comparison.old_shape(payload.request), comparison.new_shape(payload.request)):
        for name in shape.at(payload.keys).fields:
            readers = uses.get(Payload(payload.request, (*payload.keys, name)), ())
            found += [
                Expectation(replace(payload, is_merged=reader.is_merged), "object", reader.place)
                for reader in readers
            ]
    for used, readers in uses.items():
        if used.request is payload.request and used.keys[:-1] == (*payload.keys, ELEMENT):
            found += [
                Expectation(replace(payload, is_merged=reader.is_merged), "array", reader.place)
                for reader in readers
            ]
    return found


def _kind(shape: Shape) -> str:
    return "object" if shape.kind == "map" else shape.kind


def _name(payload: Payload) -> str:
    return next((key for key in reversed(payload.keys) if key != ELEMENT), "")


def _note(expectation: Expectation, name: str) -> Message:
    what = Message.of("field", name=name) if name else Message.of("response")
    return Message.of(
        "declares" if expectation.is_declared else "uses", what=what, kind=_named(expectation.kind)
    )


def _named(kind: str) -> Message:
    return Message.of("object" if kind == "map" else kind)


def _hit(comparison: Comparison, retyping: _Retyping) -> Hit:
    payload, readers = retyping.payload, shown_first(retyping.readers)
    match = comparison.new_match(payload.request)
    assert match
    name = _name(payload)
    part = ("element_of_" if payload.keys[-1:] == (ELEMENT,) else "whole_") + (
        "field" if name else "response"
    )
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
        severity=severity_of(readers) if retyping.is_relied_on else "warning",
        evidence=reader_notes(comparison, readers),
        key=f"{match.route.label} {'.'.join(payload.keys)}",
        causes=tuple(defining_spans(comparison, payload)),
        subject=retyping.field.declared_name if retyping.field else match.route.label,
    )
