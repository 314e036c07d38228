"""The units that are grouped into questions: the changed part of one block each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.review.model.listing import Block, Listing, Place, Row, indent_of
from redline.review.model.rendering import GAP_TOKENS, cut_text, row_tokens, tokens_of

_CONTEXT_ROWS = 3
_HEADINGS = 3
_MAX_NEIGHBOUR_TOKENS = 120


class Passage(Struct, frozen=True, kw_only=True, eq=False):
    listing: Listing
    block: Block
    focus: tuple[Row, ...]
    """The rows that it is about: the changed ones, or the one that a claim names."""
    rows: tuple[Row, ...]
    """Those that are always shown."""
    tokens: int
    key: str = ""
    """Follows its content, wherever in its file it stands."""
    is_part: bool = False

    @property
    def path(self) -> str:
        return self.listing.path


def passages_of(listing: Listing) -> list[Passage]:
    passages = []
    seen: Counter[str] = Counter()
    for block in listing.blocks:
        if changed := [row for row in block.rows if row.mark != " "]:
            content = _content_key(listing, block.rows)
            seen[content] += 1
            passages.append(_passage(listing, block, changed, digest(content, str(seen[content]))))
    return passages


def passage_around(place: Place, room: int) -> Passage:
    """About one row, in at most `room` tokens."""
    listing, row = place.listing, place.row
    block = listing.block_of(row)
    key = digest(_content_key(listing, block.rows), str(row.position - block.rows[0].position))
    passage = _passage(listing, block, [row], key)
    if passage.tokens <= room:
        return passage
    rows = (next(_segments(row, room)),)
    return replace(passage, rows=rows, tokens=tokens_of(rows))


def rows_near(block: Block, rows: Iterable[Row], distance: int) -> list[Row]:
    near = {row.position + step for row in rows for step in range(-distance, distance + 1)}
    return [row for row in block.rows if row.position in near]


def in_order(rows: Iterable[Row]) -> list[Row]:
    """Parts of one enormous row keep their order."""
    return sorted(dict.fromkeys(rows), key=lambda row: row.position)


def split_passage(passage: Passage, room: int) -> list[Passage]:
    """Parts of at most `room` tokens that together show every row. Later parts repeat the heading."""
    if passage.tokens <= room:
        return [passage]
    heading = [row for row in passage.rows if row.line == passage.block.heading_line][-1:]
    if tokens_of(heading) > room // 4:
        heading = []
    room -= tokens_of(heading) + GAP_TOKENS
    rows = [segment for whole in passage.rows for segment in _segments(whole, room)]
    parts = []
    for number, part in enumerate(_cut(rows, room)):
        shown = (*(row for row in heading if row.position < part[0].position), *part)
        focus = tuple(row for row in part if row.mark != " ") or (part[0],)
        key = digest(_content_key(passage.listing, shown), str(number))
        parts.append(
            replace(passage, focus=focus, rows=shown, tokens=tokens_of(shown), key=key, is_part=True)
        )
    return parts


def _passage(listing: Listing, block: Block, focus: Sequence[Row], key: str) -> Passage:
    around = rows_near(block, focus, _CONTEXT_ROWS)
    if block.is_function:
        around += listing.between(block.heading_line, block.heading_line)
    else:
        around += [row for row in listing.headings_of(focus[0])[:_HEADINGS] if row.mark == " "]
    rows = tuple(in_order([*focus, *(row for row in around if row_tokens(row) <= _MAX_NEIGHBOUR_TOKENS)]))
    return Passage(
        listing=listing, block=block, focus=tuple(focus), rows=rows, tokens=tokens_of(rows), key=key
    )


def _content_key(listing: Listing, rows: Iterable[Row]) -> str:
    return digest(listing.path, "\n".join(row.mark + row.text for row in rows))


def _cut(rows: list[Row], room: int) -> Iterator[list[Row]]:
    """Cuts before an outer line that its content picks, so that an edit moves few of the cuts."""
    start = used = 0
    for end, row in enumerate(rows):
        follows = end > start and rows[end - 1].position + 1 >= row.position
        used += row_tokens(row) + (0 if follows else GAP_TOKENS)
        while used > room and end > start:
            late = range(end - (end - start) // 5, end + 1)
            cut = min(late, key=lambda at: _as_cut(rows[at]))
            yield rows[start:cut]
            start, used = cut, tokens_of(rows[cut : end + 1])
    yield rows[start:]


def _as_cut(row: Row) -> tuple[bool, int, str]:
    return not row.text.strip(), indent_of(row.text), digest(row.text)


def _segments(row: Row, room: int) -> Iterator[Row]:
    if tokens_of([row]) <= room:
        yield row
        return
    # A tenth is spare for what rendering adds.
    for text in cut_text(row.text, max(10, room * 9 // 10 - tokens_of([replace(row, text="x")]))):
        yield replace(row, text=text)
