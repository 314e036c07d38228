"""Finding the lines that a model quotes, and fitting its corrected code to them."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from msgspec import Struct

from redline.review.model.answers import Claim
from redline.review.model.listing import Listing, Place, Row
from redline.secrets import MASK
from redline.text import squeezed

_MIN_FRAGMENT = 4
_MIN_LINE_OF_A_QUOTE = 10
_MISCOPIED = 0.8
_GUTTER = re.compile(r"^[ \t]*(?:\d+ ?[-+|:] ?|\d+ |[+-](?![+-]))", re.MULTILINE)
_CODE_FENCE = re.compile(r"\A\s*```[\w+#-]*\n|\n?```\s*\Z")
_NOT_A_WORD = re.compile(r"\W+")


class Quoted(Struct, frozen=True):
    listing: Listing
    rows: tuple[Row, ...]

    @property
    def place(self) -> Place:
        return Place(self.listing, self.rows[0])

    @property
    def is_changed(self) -> bool:
        return any(row.mark != " " for row in self.rows)


class _Text:
    """The rows of one side of a file as one string, in a form that ignores harmless differences."""

    def __init__(self, listing: Listing, rows: list[Row], normalise: Callable[[str], str]) -> None:
        self._listing = listing
        self._rows = rows
        self._texts = [normalise(row.text) for row in rows]
        self._ends = list(accumulate(map(len, self._texts)))
        self._joined = "".join(self._texts)

    def find(self, wanted: str) -> Iterator[Quoted]:
        start = self._joined.find(wanted)
        while start >= 0:
            first, last = bisect_right(self._ends, start), bisect_right(self._ends, start + len(wanted) - 1)
            if len(wanted) >= _MIN_FRAGMENT or wanted == self._texts[first]:
                yield Quoted(self._listing, tuple(self._rows[first : last + 1]))
            start = self._joined.find(wanted, self._ends[first])


class Quotes:
    def __init__(self) -> None:
        self._texts: dict[tuple[Listing, Callable[[str], str]], list[_Text]] = {}

    def find(self, quote: str, listings: Sequence[Listing], accept: Callable[[Quoted], bool]) -> list[Quoted]:
        """Where the quote stands, by the strictest reading that finds it."""
        bare = _bare(quote)
        # A quote may run on into another function, skip lines with an ellipsis, or mix the two sides.
        parts = [part for part in re.split(r"\n|\.\.\.|…", bare) if len(_words(part)) >= _MIN_LINE_OF_A_QUOTE]
        for reading in dict.fromkeys([quote, bare, *parts[:4]]):
            for normalise in (squeezed, _words) if _words(reading) else ():
                texts = (text for listing in listings for text in self._in(listing, normalise))
                if found := [
                    each for text in texts for each in text.find(normalise(reading)) if accept(each)
                ]:
                    return found
        return []

    def _in(self, listing: Listing, normalise: Callable[[str], str]) -> list[_Text]:
        if (listing, normalise) not in self._texts:
            sides = (listing.present, [row for row in listing.changed if row.mark == "-"])
            self._texts[listing, normalise] = [_Text(listing, rows, normalise) for rows in sides]
        return self._texts[listing, normalise]


def miscopied(quote: str, listing: Listing, line: int) -> Quoted | None:
    """The very line that a claim names, if the quote is all but that line."""
    wanted = squeezed(_bare(quote).strip().partition("\n")[0])[:400]
    for row in filter(None, [*listing.between(line, line), listing.removed_row(line)]):
        if wanted and SequenceMatcher(None, wanted, squeezed(row.text)[:400]).ratio() >= _MISCOPIED:
            return Quoted(listing, (row,))
    return None


def suggests_the_same(claim: Claim, quoted: Quoted) -> bool:
    """Its only remedy is the code that is there. A fix that lies elsewhere leaves the quoted line alone."""
    if quoted.rows[0].mark == "-":
        return False
    suggestion = _CODE_FENCE.sub("", claim.suggestion).strip("` \n")
    return _is_present(suggestion or _CODE_FENCE.sub("", claim.replacement), claim, quoted)


def replacement_for(claim: Claim, quoted: Quoted) -> str | None:
    """Corrected code for the whole of the quoted lines, when it is certain what it replaces."""
    first, last = quoted.rows[0], quoted.rows[-1]
    fix = _CODE_FENCE.sub("", claim.replacement).strip("\n").rstrip()
    code = "\n".join(quoted.listing.lines[first.line - 1 : last.line])
    if not fix or first.mark == "-" or MASK in code + fix or _is_present(fix, claim, quoted):
        return None
    if _words(code) != _words(_GUTTER.sub("", claim.quote)) and _words(code) != _words(claim.quote):
        if code.count(claim.quote.strip()) != 1:
            return None
        before, _, after = code.partition(claim.quote.strip())
        is_whole = fix.strip().startswith(before.strip()) and fix.endswith(after.strip())
        if not is_whole:
            return before + fix.strip() + after
    indent = code[: len(code) - len(code.lstrip())]
    head, *rest = fix.split("\n")
    # Models often drop the indentation of the first line only.
    if head == head.lstrip() and rest and all(line.startswith(indent) for line in rest if line):
        is_block_opening = head.endswith(":") and not any(line.startswith(indent + " ") for line in rest)
        if not is_block_opening:
            return indent + fix
    return textwrap.indent(textwrap.dedent(fix), indent)


def _is_present(code: str, claim: Claim, quoted: Quoted) -> bool:
    return squeezed(code) in (squeezed(claim.quote), squeezed("".join(row.text for row in quoted.rows)))


def _bare(quote: str) -> str:
    return _GUTTER.sub("", _CODE_FENCE.sub("", quote))


def _words(text: str) -> str:
    return _NOT_A_WORD.sub("", text)
