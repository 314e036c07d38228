"""The code that one question shows."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from redline.review.model.excerpts import Excerpt
from redline.review.model.listing import Listing, Place, Row
from redline.review.model.passages import Passage, in_order
from redline.review.model.rendering import file_heading, paragraphs, render_rows
from redline.review.model.sources import Sources


class Shown:
    """The rows that a model has seen."""

    def __init__(self, parts: Iterable[Passage | Excerpt] = ()) -> None:
        self.positions: dict[Listing, set[int]] = {}
        self.add(parts)

    def __contains__(self, place: Place) -> bool:
        return place.row.position in self.positions.get(place.listing, ())

    def add(self, parts: Iterable[Passage | Excerpt]) -> None:
        for part in parts:
            self.positions.setdefault(part.listing, set()).update(row.position for row in part.rows)

    def copy(self) -> "Shown":
        other = Shown()
        other.positions = {listing: set(positions) for listing, positions in self.positions.items()}
        return other

    def numbers(self) -> dict[str, list[int]]:
        """By file, the numbers of its lines in order."""
        return {
            listing.path: [listing.rows[at].line for at in sorted(positions) if listing.rows[at].mark != "-"]
            for listing, positions in self.positions.items()
        }


class View:
    def __init__(
        self,
        sources: Sources,
        passages: Sequence[Passage],
        excerpts: Sequence[Excerpt],
    ) -> None:
        self.passages = passages
        self._sources = sources
        self._excerpts = excerpts

    @property
    def paths(self) -> list[str]:
        """Those under review."""
        return list(dict.fromkeys(passage.path for passage in self.passages))

    def shown(self) -> Shown:
        return Shown([*self.passages, *self._excerpts])

    @cached_property
    def text(self) -> str:
        """Each file once: those under review, and then the others."""
        rows: dict[Listing, list[Row]] = {}
        marked: dict[Listing, set[int]] = {}
        for passage in self.passages:
            rows.setdefault(passage.listing, []).extend(passage.rows)
            positions = [row.position for row in passage.rows] if passage.is_part else passage.block.positions
            marked.setdefault(passage.listing, set()).update(positions)
        notes: dict[Listing, str] = {}
        for excerpt in self._excerpts:
            known = rows.setdefault(excerpt.listing, [])
            taken = {row.position for row in known}
            known += [row for row in excerpt.rows if row.position not in taken]
            notes.setdefault(excerpt.listing, excerpt.note)
        files = []
        for listing, shown in rows.items():
            remarks = self._remarks(listing) if listing in marked else ["context", notes[listing]]
            heading = file_heading(self._sources.mask(listing.path), list(filter(None, remarks)))
            files.append(f"{heading}\n{render_rows(listing, _as_shown(shown, marked.get(listing, set())))}")
        return paragraphs(*files)

    def _remarks(self, listing: Listing) -> list[str]:
        change = listing.change
        status = change.status if change else "modified"
        moved = f"was {self._sources.mask(change.old_path or '')}" if change and status == "renamed" else ""
        return [{"added": "new", "deleted": "deleted"}.get(status, moved)]


def _as_shown(rows: list[Row], marked: set[int]) -> list[Row]:
    """Edits that another question is about stand here as the plain code that they have become."""
    return [
        row if row.position in marked else replace(row, mark=" ")
        for row in in_order(rows)
        if row.position in marked or row.mark != "-"
    ]
