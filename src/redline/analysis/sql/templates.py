"""MyBatis's dynamic SQL, and the statements that it can become."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.sql.tokens import SPLICE, Token, tokens_of
from redline.program.java.mybatis import Element, Text, paths_in, substituted
from redline.program.limits import MAX_INCLUSIONS

_PRESENCE = re.compile(r"""[\w.]+!=(null|''|"")|(null|'')!=[\w.]+|[\w.]+\.(size|length)(\(\))?(>|!=)0""")
# Nested loops double the statement at each level.
_LONGEST_REPEATED = 1000
_TRIMS = {
    "where": {"prefix": "where", "prefixOverrides": "and|or"},
    "set": {"prefix": "set", "prefixOverrides": ",", "suffixOverrides": ","},
}

Fragments = Callable[[str, str], tuple[Element, str] | None]
"""Finds a `<sql>` element and its file, by a `refid` and the file that has it."""


class Branch(Struct, eq=False):
    """An `<if>`, a `<when>` or an `<otherwise>`."""

    test: str
    terms: frozenset[str]
    """What must all be true."""
    path: str
    line: int
    outer: "Branch | None"
    body: "list[Part]" = []

    @property
    def tests_presence(self) -> bool:
        return all(map(_PRESENCE.fullmatch, self.terms))

    @property
    def lineage(self) -> "list[Branch]":
        return [self, *(self.outer.lineage if self.outer else ())]


class Choice(Struct):
    branches: list[Branch]


class Trim(Struct):
    body: "list[Part]"
    prefix: list[Token]
    suffix: list[Token]
    leading: list[list[str]] = []
    trailing: list[list[str]] = []
    separator: list[Token] | None = None
    """For a loop, which is taken to run twice."""


Part = list[Token] | Branch | Choice | Trim


class Variant(Struct):
    tokens: list[Token]
    is_full: bool
    """As many tests hold as can; otherwise as few."""
    chosen: Branch | None = None


class Template:
    def __init__(self, element: Element, path: str, fragments: Fragments, lines: Sequence[int] = ()) -> None:
        """`lines` has the file's line for each line of the element's text, where they differ."""
        self.branches: list[Branch] = []
        self.tokens: list[Token] = []
        """All that are written, comments too."""
        self.is_exact = True
        """False if its variants may be statements that it never becomes."""
        self._fragments = fragments
        self._lines = lines
        self._open: list[Element] = []
        self._included = 0
        self._alternatives: dict[Branch, list[Branch]] = {}
        self._parts = self._read(element, path, {}, None)

    def variants(self) -> Iterator[Variant]:
        """With all tests true, with none, and with each alone; every branch is in a full one."""
        seen: set[Branch] = set()
        yield Variant(self._render(self._parts, True, [], seen), True)
        for branch in self.branches:
            if branch not in seen:
                yield Variant(self._render(self._parts, True, branch.lineage, seen), True, branch)
        for chosen in (None, *self.branches) if self.branches else ():
            yield Variant(
                self._render(self._parts, False, chosen.lineage if chosen else [], set()), False, chosen
            )

    def _render(
        self, parts: list[Part], is_full: bool, chosen: list[Branch], seen: set[Branch]
    ) -> list[Token]:
        true = frozenset().union(*(each.terms for each in chosen))

        def taken(branches: list[Branch], must: bool) -> Branch | None:
            forced = [each for each in branches if each in chosen]
            forced = forced or [each for each in branches if each.terms and each.terms <= true]
            if forced or is_full:
                return (forced or branches)[0]
            return branches[-1] if must else None

        def render(parts: list[Part]) -> list[Token]:
            tokens: list[Token] = []
            for part in parts:
                if isinstance(part, list):
                    tokens += part
                    continue
                if isinstance(part, Trim):
                    tokens += _trimmed(part, render(part.body))
                    continue
                if isinstance(part, Choice):
                    # Without `<otherwise>`, the author takes it that one of the cases holds.
                    branch = taken(part.branches, must=True)
                elif others := self._alternatives.get(part):
                    first = taken(others, must=True)
                    branch = part if first and first.terms == part.terms else None
                else:
                    branch = part if is_full or part.terms <= true else None
                if branch:
                    seen.add(branch)
                    tokens += render(branch.body)
            return tokens

        return render(parts)

    def _line(self, line: int) -> int:
        return self._lines[min(line, len(self._lines)) - 1] if self._lines else line

    def _text(self, text: str, path: str, line: int) -> list[Token]:
        tokens = list(tokens_of(text, path, lambda breaks: self._line(line + breaks)))
        self.tokens += tokens
        self.is_exact &= not any(each.kind == "sign" and each.key in "'\"`{" for each in tokens)
        return [each for each in tokens if each.kind != "comment"]

    def _read(
        self, element: Element, path: str, properties: dict[str, str], outer: Branch | None
    ) -> list[Part]:
        parts: list[Part] = []
        for child in element.content:
            if isinstance(child, Text):
                parts.append(self._text(substituted("".join(child.pieces), properties), path, child.line))
            elif child.tag == "include":
                parts += self._include(child, path, properties, outer)
            elif child.tag == "if":
                parts.append(self._branch(child, path, properties, outer))
            elif child.tag == "choose" and child.elements():
                parts.append(
                    Choice([self._branch(each, path, properties, outer) for each in child.elements()])
                )
            elif child.tag in ("where", "set", "trim", "foreach"):
                parts.append(self._trim(child, path, properties, outer))
            elif child.tag == "script":
                parts += self._read(child, path, properties, outer)
        self._note_alternatives([each for each in parts if isinstance(each, Branch)])
        return parts

    def _note_alternatives(self, siblings: list[Branch]) -> None:
        """Of `<if>`s that test one value in different ways, exactly one is taken to hold."""
        by_value = defaultdict(list)
        for branch in siblings:
            for value in dict.fromkeys(paths_in(branch.test)):
                by_value[value].append(branch)
        for group in by_value.values():
            if len({each.terms for each in group}) > 1 and not all(each.tests_presence for each in group):
                self._alternatives |= {each: group for each in group if each not in self._alternatives}

    def _branch(
        self, element: Element, path: str, properties: dict[str, str], outer: Branch | None
    ) -> Branch:
        test = substituted(element.attributes.get("test", ""), properties)
        terms = [test] if re.search(r"\bor\b|\|\|", test) else re.split(r"\band\b|&&", test)
        squeezed = frozenset(filter(None, ("".join(term.split()) for term in terms)))
        branch = Branch(test, squeezed, path, self._line(element.line), outer)
        self.branches.append(branch)
        branch.body = self._read(element, path, properties, branch)
        return branch

    def _trim(self, element: Element, path: str, properties: dict[str, str], outer: Branch | None) -> Trim:
        attributes = _TRIMS.get(element.tag, element.attributes)

        def written(name: str) -> list[Token]:
            return self._text(substituted(attributes.get(name, ""), properties), path, element.line)

        def overrides(name: str) -> list[list[str]]:
            texts = attributes.get(name, "").split("|")
            return [[each.key for each in tokens_of(text, path, int)] for text in texts if text.strip()]

        known = len(self.branches)
        body = self._read(element, path, properties, outer)
        if element.tag != "foreach":
            leading, trailing = overrides("prefixOverrides"), overrides("suffixOverrides")
            return Trim(body, written("prefix"), written("suffix"), leading, trailing)
        index = attributes.get("index", "")
        self.is_exact &= not any(index in paths_in(each.test) for each in self.branches[known:])
        separator = [replace(each, is_separator=True) for each in written("separator")]
        return Trim(body, written("open"), written("close"), separator=separator)

    def _include(
        self, element: Element, path: str, properties: dict[str, str], outer: Branch | None
    ) -> list[Part]:
        found = self._fragments(substituted(element.attributes.get("refid", "").strip(), properties), path)
        self._included += 1
        if found is None or self._included > MAX_INCLUSIONS or any(found[0] is each for each in self._open):
            self.is_exact = False
            return [self._text(SPLICE, path, element.line)]
        properties = properties | {
            each.attributes.get("name", ""): substituted(each.attributes.get("value", ""), properties)
            for each in element.elements()
        }
        self._open.append(found[0])
        parts = self._read(*found, properties, outer)
        self._open.pop()
        return parts


def _trimmed(trim: Trim, tokens: list[Token]) -> list[Token]:
    if trim.separator is not None:
        again = [*trim.separator, *tokens] if 0 < len(tokens) <= _LONGEST_REPEATED else []
        return [*trim.prefix, *tokens, *again, *trim.suffix]
    for keys in trim.leading:
        if [each.key for each in tokens[: len(keys)]] == keys:
            tokens = tokens[len(keys) :]
            break
    for keys in trim.trailing:
        if [each.key for each in tokens[-len(keys) :]] == keys:
            tokens = tokens[: -len(keys)]
            break
    if not tokens:
        return []
    return [*trim.prefix, replace(tokens[0], is_spaced=True), *tokens[1:], *trim.suffix]


def tokens_in(parts: list[Part]) -> Iterator[Token]:
    """Those of all branches."""
    for part in parts:
        if isinstance(part, list):
            yield from part
        else:
            yield from tokens_in([*part.branches] if isinstance(part, Choice) else part.body)
