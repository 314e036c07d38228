"""How claims are put to a verifier, with what is already reported there and what the team has dismissed."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from redline.cache import digest
from redline.review.model.addressee import Addressee
from redline.review.model.candidates import Candidate
from redline.review.model.listing import Place
from redline.review.model.rendering import clipped, escape_control_tokens, paragraphs, prompt, reference
from redline.review.model.sources import Sources
from redline.review.model.words import likeness
from redline.review.suppression import precedents

_MAX_CODE_TOKENS = 50
_MAX_REPORTED_TOKENS = 80
_NEARBY_LINES = 3


class Claims(Struct, frozen=True):
    text: str
    key: str
    """Follows the text, but not the numbers of its lines."""


def state_claims(
    sources: Sources, candidates: Sequence[Candidate], earlier: Sequence[Candidate], addressee: Addressee
) -> Claims:
    share = addressee.limit // 8
    lines, stable = [], []
    for number, candidate in enumerate(candidates, 1):
        message = clipped(" ".join(sources.mask(candidate.finding.message).split()), share)
        places = [_named(place, addressee.is_small) for place in reversed(candidate.places)]
        where = sources.mask(", caused at ".join(places), candidate.place.path)
        lines.append(
            prompt("claim", number=number, rule=candidate.demand.label, place=where, message=message)
        )
        stable += [candidate.demand.label, message, *map(_position, candidate.places)]
    reported = list(_reported(sources, candidates, earlier))
    near = clipped(
        "\n".join(prompt("reported", place=place, message=text) for place, text in reported), share
    )
    dismissed = clipped("\n".join(_precedents(sources, candidates)), share)
    text = escape_control_tokens(paragraphs(dismissed, near, "\n".join(lines)))
    return Claims(text, digest(*stable, dismissed, *(text for _, text in reported)))


def _named(place: Place, quotes: bool) -> str:
    """A small model finds a line by its text sooner than by its number."""
    code = f" `{clipped(place.row.text.strip(), _MAX_CODE_TOKENS)}`" if quotes else ""
    return reference(place) + code


def _position(place: Place) -> str:
    block = place.listing.block_of(place.row)
    heading = place.listing.row_at(block.heading_line).text
    return f"{place.path} {heading} {place.row.position - block.rows[0].position} {place.row.text}"


def _reported(
    sources: Sources, candidates: Sequence[Candidate], earlier: Sequence[Candidate]
) -> Iterator[tuple[str, str]]:
    for finding in (*sources.prepared.findings, *(each.finding for each in earlier)):
        lines = range(finding.line - _NEARBY_LINES, finding.end_line + _NEARBY_LINES + 1)
        if any(each.finding.path == finding.path and each.finding.line in lines for each in candidates):
            place = sources.place(finding.path, finding.line, finding.removed_line)
            message = clipped(" ".join(sources.mask(finding.message).split()), _MAX_REPORTED_TOKENS)
            yield sources.mask(reference(place)) if place else "", message


def _precedents(sources: Sources, candidates: Sequence[Candidate]) -> Iterator[str]:
    for rule in dict.fromkeys(each.finding.rule for each in candidates):
        code = " ".join(each.place.row.text for each in candidates if each.finding.rule == rule)
        dismissals = precedents(sources.prepared.change.policy, rule)
        for each in sorted(dismissals, key=lambda dismissal: -likeness(dismissal.code, code)):
            shown = clipped(sources.mask(each.code, each.path).strip(), _MAX_CODE_TOKENS)
            yield prompt("precedent", rule=rule, code=shown, why=sources.mask(each.why))
