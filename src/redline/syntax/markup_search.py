"""Searching XML and Vue files for elements, attributes and placeholders."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from msgspec import Struct, structs

from redline.syntax.comments import without_comments
from redline.syntax.markup import Attribute, Element, Interpolation, parse_markup
from redline.syntax.markup_readings import (
    Reading,
    Shape,
    as_regex,
    folded,
    in_full,
    names_something,
    reading_of,
)
from redline.syntax.pattern_readings import METAVARIABLE
from redline.syntax.patterns import (
    Bound,
    Code,
    Match,
    Pattern,
)
from redline.syntax.text_patterns import find_all, groups_of

Bindings = dict[str, Bound]

_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")


class _Spot(Struct, frozen=True):
    start: int
    end: int
    shape: Shape
    element: Element | None
    """The element that it is, or whose attribute or text it is."""
    bindings: Bindings
    is_all_named: bool = True
    """The pattern accounts for all of it, so a rewrite loses nothing."""


class Markup:
    """A file, parsed when the first pattern needs it."""

    def __init__(self, text: str, language: str) -> None:
        self.code = Code(text, language)
        self.is_vue = language == "vue"
        self.parents: dict[int, Element] = {}
        """By the start of the child."""

    @cached_property
    def searched(self) -> str:
        """The text with comments and the brackets of CDATA blanked out."""
        text = without_comments(f"file.{self.code.language}", self.code.text)
        return _CDATA.sub(lambda found: " " * len(found[0]), text)

    @cached_property
    def nodes(self) -> list[Element | Interpolation]:
        nodes = []
        pending = parse_markup(self.code.text, is_xml=self.code.language == "xml")[::-1]
        while pending:
            nodes.append(node := pending.pop())
            if isinstance(node, Element):
                self.parents |= {child.extent.start: node for child in node.children}
                pending += reversed(node.children)
        return nodes

    def ancestors(self, element: Element | None) -> Iterator[Element]:
        while element:
            yield element
            element = self.parents.get(element.extent.start)

    def element_at(self, offset: int) -> Element | None:
        before = bisect_left(self.nodes, offset, key=lambda node: node.extent.start)
        last = self.nodes[before - 1] if before else None
        around = self.ancestors(last if isinstance(last, Element) else None)
        return next((each for each in around if offset < each.extent.end), None)


def find_in(markup: Markup, config: dict[str, Any]) -> list[Match]:
    """The matches of an ast-grep configuration whose patterns are all markup, in order."""
    search = _Search(markup)
    constraints = config.get("constraints") or {}
    spots = {
        (spot.start, spot.end): spot
        for spot in search.find(config["rule"])
        if all(
            search.meets(rule, spot.bindings[name])
            for name, rule in constraints.items()
            if name in spot.bindings
        )
    }
    return [Match(markup.code, *at, spots[at].bindings, spots[at].is_all_named) for at in sorted(spots)]


@lru_cache(maxsize=512)
def _script_pattern(code: str) -> Pattern:
    return Pattern(code)


def _merged(first: Bindings | None, second: Bindings | None) -> Bindings | None:
    """None unless both matched, and agree on their metavariables."""
    if first is None or second is None:
        return None
    agree = all(first[name].text.split() == second[name].text.split() for name in first.keys() & second)
    return second | first if agree else None


class _Search:
    def __init__(self, markup: Markup) -> None:
        self._markup = markup
        self._text = markup.code.text
        self._found: dict[int, list[_Spot]] = {}
        self._by_pattern: dict[str, list[_Spot]] = {}

    def find(self, rule: dict[str, Any]) -> list[_Spot]:
        """In the order of the file."""
        if id(rule) not in self._found:
            if "pattern" in rule:
                spots = self._spots(rule["pattern"])
            elif first := next(filter(names_something, rule.get("all", ())), None):
                spots = self.find(first)
            else:
                spots = [spot for option in rule["any"] for spot in self.find(option)]
            held = [(spot, self._holds(rule, spot)) for spot in spots]
            kept = [
                structs.replace(spot, bindings=bindings) for spot, bindings in held if bindings is not None
            ]
            self._found[id(rule)] = sorted(kept, key=lambda spot: spot.start)
        return self._found[id(rule)]

    def meets(self, rule: dict[str, Any], bound: Bound) -> bool:
        """Whether a metavariable's text meets its constraint."""
        return (
            ("regex" not in rule or bool(find_all(rule["regex"], bound.text)))
            and (
                "pattern" not in rule
                or self._value(rule["pattern"], bound.start, bound.end, True) is not None
            )
            and ("not" not in rule or not self.meets(rule["not"], bound))
            and ("any" not in rule or any(self.meets(each, bound) for each in rule["any"]))
            and all(self.meets(each, bound) for each in rule.get("all", ()))
        )

    def _holds(self, rule: dict[str, Any], spot: _Spot) -> Bindings | None:
        if "regex" in rule and not find_all(rule["regex"], self._markup.searched[spot.start : spot.end]):
            return None
        choices: list[Iterator[Bindings | None]] = [
            iter([self._holds(each, spot)]) for each in rule.get("all", ())
        ]
        if "pattern" in rule:
            choices.append(each.bindings for each in self._same(self._spots(rule["pattern"]), spot))
        if "any" in rule:
            choices.append(self._holds(option, spot) for option in rule["any"])
        if "inside" in rule:
            choices.append(each.bindings for each in self._around(rule["inside"], spot))
        if "has" in rule:
            choices.append(each.bindings for each in self._within(rule["has"], spot))
        bindings = spot.bindings
        for options in choices:
            merged = next(
                (each for option in options if (each := _merged(bindings, option)) is not None), None
            )
            if merged is None:
                return None
            bindings = merged
        if "not" in rule and self._holds(rule["not"], structs.replace(spot, bindings=bindings)) is not None:
            return None
        return bindings

    def _same(self, spots: list[_Spot], spot: _Spot) -> Iterator[_Spot]:
        """An element and its attributes count as one thing."""
        if spot.element and spot.shape in ("element", "attributes"):
            return self._on(spots, spot.element)
        return (each for each in _starting(spots, spot.start, spot.start + 1) if each.end == spot.end)

    def _on(self, spots: list[_Spot], element: Element) -> Iterator[_Spot]:
        return iter(_starting(spots, element.extent.start, element.extent.inner_start))

    def _around(self, rule: dict[str, Any], spot: _Spot) -> Iterator[_Spot]:
        ancestors = list(self._markup.ancestors(spot.element))[spot.shape == "element" :]
        for element in ancestors[:1] if rule.get("stopBy") == "neighbor" else ancestors:
            yield from self._on(self.find(rule), element)

    def _within(self, rule: dict[str, Any], spot: _Spot) -> Iterator[_Spot]:
        extent = spot.element.extent if spot.element and spot.shape in ("element", "attributes") else spot
        for each in _starting(self.find(rule), extent.start + 1, extent.end):
            holder = self._markup.parents.get(each.start) if each.shape == "element" else each.element
            if rule.get("stopBy") != "neighbor" or holder is spot.element:
                yield each

    def _spots(self, pattern: str) -> list[_Spot]:
        if pattern not in self._by_pattern:
            reading = reading_of(pattern)
            self._by_pattern[pattern] = list(self._read(reading)) if reading else []
        return self._by_pattern[pattern]

    def _read(self, reading: Reading) -> Iterator[_Spot]:
        markup = self._markup
        if reading.shape == "placeholder":
            for found in find_all(as_regex(reading.text, False), markup.searched):
                element, is_plain = (
                    markup.element_at(found.start()),
                    found[0] == self._text[slice(*found.span())],
                )
                yield _Spot(*found.span(), reading.shape, element, groups_of(found, self._text), is_plain)
            return
        for node in markup.nodes:
            at = node.extent
            if isinstance(node, Element):
                if reading.element and (spot := self._element(reading, reading.element, node)):
                    yield spot
            elif reading.shape == "interpolation":
                bindings = self._value(reading.text[2:-2], at.inner_start, at.inner_end, True)
                if bindings is not None:
                    yield _Spot(at.start, at.end, reading.shape, markup.parents.get(at.start), bindings)

    def _element(self, reading: Reading, wanted: Element, element: Element) -> _Spot | None:
        at = element.extent
        bindings = self._name(wanted.tag, element.tag, at.start + 1, at.start + 1 + len(element.tag))
        others, named, rest, is_all_named = list(element.attributes), [], "", True
        for attribute in wanted.attributes:
            if bindings is None:
                return None
            if attribute.name.startswith("$$$"):
                rest = attribute.name
                continue
            options = (
                (each, _merged(bindings, self._attribute(reading, attribute, each))) for each in others
            )
            found, bindings = next((each for each in options if each[1] is not None), (attribute, None))
            named.append(found)
            others = [each for each in others if each is not found]
            is_all_named &= not self._markup.is_vue or in_full(found.name)[1] == in_full(attribute.name)[1]
        if bindings is None:
            return None
        if reading.shape == "attributes":
            start, end = min(each.extent.start for each in named), max(each.extent.end for each in named)
            is_all_named &= not any(start < each.extent.start < end for each in others)
            return _Spot(start, end, reading.shape, element, bindings, is_all_named)
        if rest[3:]:
            written = " ".join(self._text[each.extent.start : each.extent.end] for each in others)
            bindings |= {rest[3:]: Bound(at.start, at.inner_start, written)}
        is_all_named &= not others or bool(rest[3:])
        inner = wanted.extent
        if inner.end == inner.inner_start:
            # A tag alone says nothing about the content. `<a />` in place of `<a>` would leave `</a>` behind.
            is_alike = reading.text.endswith("/>", 0, inner.end) == self._text.endswith(
                "/>", 0, at.inner_start
            )
            return _Spot(at.start, at.inner_start, "element", element, bindings, is_all_named and is_alike)
        bindings = _merged(bindings, self._content(reading, wanted, element))
        is_all_named &= len(wanted.children) in (0, len(element.children))
        return (
            None if bindings is None else _Spot(at.start, at.end, "element", element, bindings, is_all_named)
        )

    def _content(self, reading: Reading, wanted: Element, element: Element) -> Bindings | None:
        """Text has to match all of the content. Children may stand among others, in any order."""
        at, inner = element.extent, wanted.extent
        if not wanted.children:
            return self._value(
                reading.text[inner.inner_start : inner.inner_end], at.inner_start, at.inner_end
            )
        bindings: Bindings | None = {}
        children = [each for each in element.children if isinstance(each, Element)]
        position, texts = inner.inner_start, []
        for child in (each for each in wanted.children if isinstance(each, Element)):
            spots = filter(None, (self._element(reading, child, each) for each in children))
            options = (_merged(bindings, spot.bindings) for spot in spots)
            bindings = next((each for each in options if each is not None), None)
            texts.append(reading.text[position : child.extent.start])
            position = child.extent.end
        for text in (*texts, reading.text[position : inner.inner_end]):
            if METAVARIABLE.sub("", text).strip():
                bindings = _merged(bindings, self._value(f"$$$ {text} $$$", at.inner_start, at.inner_end))
        return bindings

    def _attribute(self, reading: Reading, wanted: Attribute, attribute: Attribute) -> Bindings | None:
        at, inner = attribute.extent, wanted.extent
        wanted_name, name = wanted.name, attribute.name
        if self._markup.is_vue:
            (wanted_name, wanted_modifiers), (name, modifiers) = in_full(wanted_name), in_full(name)
            if not wanted_modifiers <= modifiers:
                return None
        bindings = self._name(wanted_name, name, at.start, at.start + len(attribute.name))
        if bindings is None or inner.end == inner.start + len(wanted.name):
            return bindings
        is_script = name.startswith("v-") and not name.startswith(("v-for", "v-slot"))
        value = reading.text[inner.inner_start : inner.inner_end]
        return _merged(bindings, self._value(value, at.inner_start, at.inner_end, is_script))

    def _name(self, wanted: str, name: str, start: int, end: int) -> Bindings | None:
        if "$" not in wanted:
            is_same = wanted == name or (self._markup.is_vue and folded(wanted) == folded(name))
            return {} if is_same else None
        if METAVARIABLE.fullmatch(wanted):
            return {} if wanted[1] == "_" else {wanted[1:]: Bound(start, end, self._text[start:end])}
        for found in find_all(as_regex(wanted, True), name):
            return {key: Bound(start, end, text or "") for key, text in found.groupdict().items()}
        return None

    def _value(self, wanted: str, start: int, end: int, is_script: bool = False) -> Bindings | None:
        """What the metavariables stand for, if `wanted` is all that stands between `start` and `end`."""
        wanted, written = wanted.strip(), self._text[start:end]
        start, end = end - len(written.lstrip()), start + len(written.rstrip())
        end = max(start, end)
        if METAVARIABLE.fullmatch(wanted):
            name = wanted.lstrip("$")
            return {name: Bound(start, end, written.strip())} if name[:1].strip("_") else {}
        if is_script and self._markup.is_vue and not _script_pattern(wanted).problem_in("typescript"):
            for match in _script_pattern(wanted).search(Code(f"({written.strip()})", "typescript")):
                if (match.start, match.end) == (1, end - start + 1):
                    return {
                        name: Bound(start + each.start - 1, start + each.end - 1, each.text)
                        for name in (
                            metavariable.lstrip("$") for metavariable in METAVARIABLE.findall(wanted)
                        )
                        if (each := match.bound(name))
                    }
            return None
        for found in find_all(as_regex(wanted, True), self._markup.searched, start, end):
            return groups_of(found, self._text)
        return None


def _starting(spots: list[_Spot], start: int, end: int) -> list[_Spot]:
    first, after = (bisect_left(spots, at, key=lambda spot: spot.start) for at in (start, end))
    return spots[first:after]
