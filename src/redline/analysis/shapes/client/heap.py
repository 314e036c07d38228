"""Reading and writing the members of values. A read of a response's field is noted here."""

from collections.abc import Callable

from redline.analysis.shapes.client.cells import Cells, representatives
from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.usage import Access, Expectation
from redline.analysis.shapes.client.values import (
    HOLE,
    NOTHING,
    UNKNOWN,
    Atom,
    Cell,
    ClientMember,
    Closure,
    Frame,
    Input,
    Library,
    Object,
    Payload,
    Place,
    Response,
    Text,
    Value,
    Values,
    only,
    union,
)
from redline.program.shapes import ELEMENT

BOXED_MEMBERS = "<refs of>"
"""The field that holds what `toRefs` was given."""
NEW_ADDRESS = "<new url>"
"""In the options that an interceptor gets, what it assigns to `url`. Apart from `url`, which it reads."""

_OF_CLIENT = "<member> "
"""Marks what a project has attached to an HTTP client."""
_MAX_CLIENT_DOTS = 2
_FEW_VALUES = 3


class Heap(Cells):
    def __init__(
        self,
        focus: Focus,
        root: Frame,
        invalidate: Callable[[Frame], None],
        named: Callable[[Value, str], Values],
    ) -> None:
        super().__init__(focus, root, invalidate)
        self.globals = root.object("globals")
        """What the project has put on Vue's prototype."""
        self._named = named
        """The members of modules, libraries and components, which take a look-up of names."""

    def fields(self, values: Values) -> list[tuple[str, Values]]:
        """Each field of each object, with those of what is spread into it."""
        owners = only(Object, self.sources(values))
        return [(name, self.own(owner, name)) for owner in owners for name in self.names(owner)]

    def content(self, values: Values) -> Values:
        """`values` with each box replaced by what it holds."""
        for value in values:
            if type(value) is Object and value.is_box:
                break
        else:
            return values
        found: dict[Value, None] = {}
        pending = list(reversed(values))
        while pending:
            value = pending.pop()
            if value not in found and type(value) is Object and value.is_box:
                pending += reversed(self.own(value, "value"))
            found[value] = None
        return tuple([value for value in found if not (type(value) is Object and value.is_box)])

    def sources(self, values: Values, name: str = "") -> Values:
        """`values` and all that is spread into them, but for what a field `name` hides."""
        for value in values:
            if type(value) is Object:
                if value.is_box or value.spreads is not None:
                    break
                value.readers[self.current] = None
        else:
            return values
        found: dict[Value, None] = {}
        pending = list(reversed(self.content(values)))
        while pending:
            value = pending.pop()
            if value not in found and type(value) is Object:
                value.readers[self.current] = None
                if value.spreads is not None and name not in value.overriding:
                    pending += reversed(self.content(value.spreads.values))
            found[value] = None
        return tuple(found)

    def member(self, values: Values, name: str, place: Place | None = None) -> Values:
        """`values.name`. Without a place, the analysis itself asks, and no read is noted."""
        found: list[Values] = []
        payloads: list[Payload] = []
        has_other_owner = False
        if is_flat := len(values) > _FEW_VALUES:
            # Many objects mostly share their sources, which are then visited once.
            boxes = [each for each in only(Object, values) if each.is_box] if name == "value" else []
            found += [self.own(box, name) for box in boxes]
            values = self.sources(
                representatives(tuple([each for each in values if each not in boxes])), name
            )
        for value in values:
            if type(value) is Object and value.is_box and name == "value":
                found.append(self.own(value, name))
                continue
            before = len(found) + len(payloads)
            for source in self.sources((value,), name) if type(value) is Object and not is_flat else (value,):
                if type(source) is Payload:
                    payloads.append(source)
                elif members := self._member_of(source, name, value):
                    found.append(members)
                    has_other_owner |= type(source) in (Object, Response) or source is Atom.UNFOLLOWED
                    if type(source) is Input and place and name in self.focus.new_words.get(place.path, ()):
                        self.note_input(source, place)
            if (
                type(value) is Object
                and not (value.is_box or (is_flat and value.spreads))
                and before == len(found) + len(payloads)
            ):
                found.append(NOTHING)
        if payloads:
            found.append(self._payload_member(payloads, name, place, has_other_owner))
        return found[0] if len(found) == 1 else union(found)

    def note_input(self, given: Input, place: Place) -> None:
        if place.line in self.focus.edits.get(place.path, ()):
            self.current.notes.append(given)

    def path(self, values: Values, dotted: str, place: Place | None = None) -> Values:
        for name in dotted.split("."):
            values = self.elements(values) if name.isdigit() else self.member(values, name, place)
        return values

    def named_member(self, values: Values, names: Values, place: Place, is_optional: bool = False) -> Values:
        """`values[name]`, where a read stands on the line that spells the name."""
        texts = [text for text in only(Text, self.content(names)) if HOLE not in text.text]
        if is_optional or len(texts) > 1:
            self.current.notes += [Access(text.origin or place, text.text, [], True) for text in texts]
        # All strings have the same members, so a crowded place is read through a few of its own.
        spare = set(only(Text, values)[_FEW_VALUES + 1 :]) if len(texts) > 1 else ()
        values = tuple([each for each in values if each not in spare]) if spare else values
        return union([self.path(values, text.text, text.origin or place) for text in texts])

    def elements(self, values: Values) -> Values:
        found: list[Values] = []
        for source in self.sources(values):
            if type(source) is Payload:
                found += [self.focus.part(source, ELEMENT), self.own(self.additions(source), ELEMENT)]
            elif type(source) is Object:
                found.append(self.own(source, ELEMENT))
            elif source is not Atom.NOTHING:
                found.append((source,) if type(source) is Input or source is Atom.UNFOLLOWED else UNKNOWN)
        return union(found)

    def all_members(self, values: Values) -> Values:
        """What `values[key]` may be when the key is not known."""
        return union([self.elements(values), *(held for _, held in self.fields(values))])

    def store(self, owners: Values, name: str, values: Values) -> None:
        for owner in owners:
            if type(owner) is Object and owner.is_box and name == "value":
                self.put(owner, name, values)
                continue
            for target in self.content((owner,)):
                if type(target) is Object:
                    self._store_field(target, name, values)
                elif type(target) is Payload or type(target) is Response:
                    self.put(self.additions(target), name, values)
                elif type(target) is ClientMember and not target.name:
                    self.put(target.settings, _OF_CLIENT + name, values)
                elif type(target) is Library and target.name.rpartition(".")[2] in knowledge().state.holders:
                    self.put(self.globals, name, values)

    def store_by_key(self, owners: Values, keys: Values, values: Values) -> None:
        for key in keys:
            self.store(owners, key.text if type(key) is Text and HOLE not in key.text else ELEMENT, values)

    def merge(self, targets: Values, values: Values) -> None:
        """`Object.assign(targets, values)`."""
        for target in self.content(targets):
            if type(target) is Object or type(target) is Payload:
                holder = target if isinstance(target, Object) else self.additions(target)
                self.spread(holder, values, reveals=bool(holder.overriding))
                holder.overriding = frozenset()

    def additions(self, part: Payload | Response) -> Object:
        """What the front end itself stores in a response."""
        return self._root.object(part)

    def may_have_added(self, part: Payload, name: str) -> bool:
        """Whether the front end itself has stored such a field in it so far."""
        holders = [self.additions(each) for each in (part, Payload(part.request, part.keys))]
        return any(each.spreads or (name in each.fields and each.fields[name].values) for each in holders)

    def expect(self, values: Values, kind: str, place: Place) -> None:
        for payload in only(Payload, self.content(values)) if self.focus.is_change else ():
            if not payload.is_inferred:
                self.current.notes.append(Expectation(payload, kind, place))

    def holds_data(self, values: Values) -> bool:
        """Whether a response that matters, or what may be one, is among the values or anywhere in them."""
        seen = set(values)
        pending = list(values)
        for value in pending:
            kind = type(value)
            if kind is Input or (type(value) is Payload and self.focus.matters(value)):
                return True
            if type(value) is Response and self.focus.matters(Payload(value.request)):
                return True
            if type(value) is Object:
                value.readers[self.current] = None
                held = [self.own(value, name) for name in self.names(value)]
                for inner in union([*held, value.spreads.values if value.spreads else ()]):
                    if inner not in seen:
                        seen.add(inner)
                        pending.append(inner)
        return False

    def _store_field(self, owner: Object, name: str, values: Values) -> None:
        if name == "url" and NEW_ADDRESS in owner.fields:
            self.put(owner, NEW_ADDRESS, values)
            return
        if owner.spreads is not None and owner.merged is None:
            spread = only(Object, self.sources((owner,), name))
            held = union([each.fields[name].values for each in spread if name in each.fields])
            held = (
                self.member((owner,), name) if any(BOXED_MEMBERS in each.fields for each in spread) else held
            )
        else:
            held = owner.fields[name].values if name in owner.fields else ()
        boxes = [box for box in only(Object, held) if box.is_box and box not in values]
        for box in boxes:
            self.put(box, "value", values)
        if not boxes:
            self.put(owner, name, values)

    def _member_of(self, source: Value, name: str, receiver: Value) -> Values:
        if type(source) is Object:
            if BOXED_MEMBERS in source.fields:
                return self._boxed_member(source, name)
            held = self.own(source, name)
            if not held and source.props is not None and name.startswith("$"):
                return self._named(source, name)
            return held if receiver is source else _bound_to(receiver, held)
        if type(source) is Atom or type(source) is Input:
            is_kept = type(source) is Input or source is Atom.UNFOLLOWED
            return (source,) if is_kept else () if source is Atom.NOTHING else UNKNOWN
        if type(source) is Response:
            if name in source.body_members:
                return (Payload(source.request),)
            return UNKNOWN if name in knowledge().responses.members else ()
        if type(source) is ClientMember:
            return self._client_member(source, name)
        return self._named(source, name)

    def _client_member(self, client: ClientMember, name: str) -> Values:
        if name == "defaults":
            return (client.settings,)
        if not client.name and (added := self.own(client.settings, _OF_CLIENT + name)):
            return added
        dotted = f"{client.name}.{name}".lstrip(".")
        is_known = dotted.count(".") <= _MAX_CLIENT_DOTS
        return (ClientMember(client.style, client.settings, dotted),) if is_known else UNKNOWN

    def _boxed_member(self, refs: Object, name: str) -> Values:
        owners = self.own(refs, BOXED_MEMBERS)
        members = self.member(owners, name)
        if any(type(member) is Object and member.is_box for member in members):
            return members
        box = refs.frame.object((refs, name), is_box=True)
        if not box.fields:
            # The ref and the field are one place.
            holders = [each for each in only(Object, self.sources(owners)) if self.own(each, name)]
            box.fields["value"] = holders[0].fields[name] if holders else Cell()
        self.add(box.fields["value"], members)
        return (box,) if members != NOTHING else ()

    def _payload_member(
        self, payloads: list[Payload], name: str, place: Place | None, has_other_owner: bool
    ) -> Values:
        if name == "length":
            if place is not None:
                self.expect(tuple(payloads), "array", place)
            return UNKNOWN
        payloads = [payload for payload in payloads if not payload.is_inferred] or payloads
        holders = [self.additions(payload) for payload in payloads]
        added = [self.own(source, name) for source in only(Object, self.sources(tuple(holders)))]
        if place is not None:
            has_other_owner = has_other_owner or any(added) or any(holder.spreads for holder in holders)
            self.current.notes.append(Access(place, name, payloads, has_other_owner))
        return union([*(self.focus.part(payload, name) for payload in payloads), *added])


def _bound_to(receiver: Value, values: Values) -> Values:
    """A method that is inherited by spreading runs with the inheriting object as `this`."""
    if type(receiver) is not Object or receiver.is_box:
        return values
    return tuple(
        Closure(value.code, value.frame, receiver) if type(value) is Closure and value.receiver else value
        for value in values
    )
