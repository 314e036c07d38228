"""A read of a field that no response which reaches that place has."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches

from msgspec import Struct

from redline.analysis.shapes.client.analysis import ClientAnalysis
from redline.analysis.shapes.client.usage import Read
from redline.analysis.shapes.client.values import Payload, Request
from redline.analysis.shapes.comparison import Comparison
from redline.analysis.shapes.matching import Match
from redline.analysis.shapes.side import Side
from redline.checks.api_contract.evidence import reader_notes, reader_of
from redline.findings import Hit, Message, Note
from redline.program.shapes import Shape

# An error handler or a gateway may answer in the route's place, or wrap its answer.
_ERROR_FIELDS = frozenset(
    {"error", "errors", "message", "msg", "detail", "code", "status", "success", "response"}
)
# A wrapper also sees downloads.
_BLOB_FIELDS = frozenset({"type", "size", "byteLength"})
_ENVELOPE_FIELDS = frozenset({"data", "result"})
_OF_EVERY_OBJECT = frozenset({"constructor", "then", "prototype", "hasOwnProperty", "toString"})
# With this many fields read and none of them sent, it is more likely that the shape is not the right one.
_TOO_MANY_MISSES = 3


class _Miss(Struct, frozen=True):
    read: Read
    owner: Payload
    shape: Shape


def hits(comparison: Comparison) -> Iterator[Hit]:
    new, old = comparison.new, comparison.old
    misses = list(_misses(comparison, new, comparison.client, comparison.new_match))
    known: set[tuple[str | None, str]] = set()
    if misses and old is not None:
        for miss in _misses(comparison, old, comparison.old_client, comparison.old_match):
            path = miss.read.place.path
            known.add((path if path in new.index.snapshot else None, miss.read.name))
    for miss in misses:
        path, name = miss.read.place.path, miss.read.name
        was_sent = comparison.field_named(comparison.old_shape(miss.owner.request).at(miss.owner.keys), name)
        is_known = (path if old is None or path in old.index.snapshot else None, name) in known
        if not was_sent and not is_known:
            yield _hit(comparison, miss)


def _misses(
    comparison: Comparison, side: Side, client: ClientAnalysis, match_of: Callable[[Request], Match | None]
) -> Iterator[_Miss]:
    names: dict[Payload, set[str]] = {}
    for read in client.usage.reads.values():
        for owner in read.owners:
            names.setdefault(owner, set()).add(read.name)
    for _, read in sorted(client.usage.reads.items()):
        if read.has_other_owner or read.name in _OF_EVERY_OBJECT or not read.name.isidentifier():
            continue
        owners = [owner for owner in read.owners if not owner.is_inferred]
        if read.place.path not in side.client_paths and not any(
            comparison.involves(each.request) for each in owners
        ):
            continue
        misses = []
        for owner in client.focus.with_represented(owners):
            if owner not in read.owners and client.heap.may_have_added(owner, read.name):
                break
            match = match_of(owner.request)
            if match is None or match.is_loose or not side.backend.is_checked(match.route):
                break
            shape = side.backend.response(match.route).at(owner.keys)
            if not _surely_lacks(comparison, client, shape, read) or _may_have_other_shape(
                owner, shape, read, names.get(owner, {read.name})
            ):
                break
            misses.append(_Miss(read, owner, shape))
        else:
            followed = [miss for miss in misses if miss.owner in read.owners]
            yield from sorted(followed, key=lambda miss: (miss.owner.is_merged, miss.owner.request.site))[:1]


def _surely_lacks(comparison: Comparison, client: ClientAnalysis, shape: Shape, read: Read) -> bool:
    if (
        shape.kind != "object"
        or shape.openness
        or not shape.fields
        or comparison.field_named(shape, read.name)
    ):
        return False
    tolerance, written = client.tolerance(read.place.path), (read.place.line, read.name)
    if read.name in tolerance.tested or written in tolerance.optional:
        return False
    if any(comparison.field_named(shape, name) for name in tolerance.alternatives.get(written, ())):
        return False
    return not any(variant.openness or read.name in variant.fields for variant in shape.make_variants())


def _may_have_other_shape(owner: Payload, shape: Shape, read: Read, names: set[str]) -> bool:
    if not owner.keys and read.name in _ERROR_FIELDS and not _closest(read.name, shape):
        return True
    if not owner.keys and read.name in _BLOB_FIELDS and read.place.path not in owner.request.readers:
        return True
    is_all_missing = names.isdisjoint(shape.fields)
    return is_all_missing and (len(names) >= _TOO_MANY_MISSES or read.name in _ENVELOPE_FIELDS)


def _closest(name: str, shape: Shape) -> str | None:
    spellings = {key.lower().replace("_", ""): key for key in shape.fields}
    found = get_close_matches(name.lower().replace("_", ""), spellings, n=1, cutoff=0.75)
    return spellings[found[0]] if found else None


def _hit(comparison: Comparison, miss: _Miss) -> Hit:
    read, shape, request = miss.read, miss.shape, miss.owner.request
    match = comparison.new_match(request)
    assert match
    closest = _closest(read.name, shape)
    *call, reader = reader_notes(comparison, [reader_of(read, miss.owner)])
    hidden = next((member for member in shape.members if member.declared_name == read.name), None)
    if hidden and hidden.spans:
        outcome = Message.of(
            "sent_as" if hidden.name else "not_sent", field=read.name, name=hidden.name or ""
        )
        call.insert(1, Note(hidden.spans[0].path, hidden.line, outcome))
    return Hit(
        path=read.place.path,
        line=read.place.line,
        message=Message.of(
            "misspelt" if closest else "",
            field=read.name,
            route=match.route.label,
            type=shape.label,
            closest=closest or "",
        ),
        # A read that a change adds is meant to work; an old one may be a leftover.
        severity="critical" if comparison.old and not miss.owner.is_merged else None,
        evidence=(*call, reader),
        key=f"{shape.label}.{read.name}",
        subject=read.name,
    )
