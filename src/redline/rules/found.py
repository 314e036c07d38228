"""A pattern's match as a plain value, which can leave the process that parsed the file."""

import msgspec
from msgspec import Struct

from redline.findings import Note
from redline.rules.rule import Rule
from redline.secrets.masking import MASK, masked
from redline.secrets.secret import Piece
from redline.syntax.pattern_readings import METAVARIABLE
from redline.syntax.patterns import Capture, Edit, Match

WHOLE = "match"
"""The name by which `where` and `report` refer to the whole match."""


class Found(Struct, frozen=True):
    captures: dict[str, Capture]
    """The whole match, and the metavariables that the rule asks about."""
    values: dict[str, str]
    """For the placeholders of the rule's texts."""
    edit: Edit | None = None
    """What `fix` makes of it."""
    notes: tuple[Note, ...] = ()
    message: str = ""
    """The name of the message that `where` chose."""

    @property
    def whole(self) -> Capture:
        return self.captures[WHOLE]


def found_from(match: Match, rule: Rule, captured: list[str], shown: list[str], hidden: list[Piece]) -> Found:
    captures = {name: capture for name in captured if (capture := match.capture(name))}
    values = {each.lstrip("$"): _value(match, each, hidden) for each in shown}
    edit = match.rewrite(rule.fix) if rule.fix is not None and match.is_as_written else None
    return Found({WHOLE: match.capture_whole(), **captures}, values, edit)


def _value(match: Match, metavariable: str, hidden: list[Piece]) -> str:
    bound = match.bound(metavariable.lstrip("$")) if hidden else None
    pieces = [each for each in hidden if bound and each.start < bound.end and bound.start < each.end]
    if bound is None or not pieces:
        return match.expand(metavariable)
    if len(bound.text) != bound.end - bound.start:
        return MASK
    return masked(
        bound.text, [Piece(max(each.start - bound.start, 0), each.end - bound.start) for each in pieces]
    )


def metavariables_of(match: object) -> list[str]:
    """The names of those that stand for one node."""
    written = METAVARIABLE.findall(msgspec.json.encode(match).decode())
    names = [each.lstrip("$") for each in written if not each.startswith("$$$")]
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]
