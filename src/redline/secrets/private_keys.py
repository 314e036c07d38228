"""Private keys between their BEGIN and END lines."""

from collections.abc import Iterator

from redline.secrets.knowledge import PRIVATE_KEY, regex
from redline.secrets.secret import Piece, Secret
from redline.secrets.source import Source
from redline.secrets.values import looks_random

_KEY_BORDER = r"-----(BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_BASE64_RUN = r"\\+[nrt]|(?P<run>[A-Za-z\d/](?:[A-Za-z\d+/=]|\\/)*+)"
_KEY_LINE_LENGTH = 24
# Room between two lines of a key for quotes, indentation, `.append(`, or the headers of an encrypted key.
_KEY_GAP = 160


def find_private_keys(source: Source) -> Iterator[Secret]:
    """Only the key's own characters are pieces, so that the quotes and escapes around them stay."""
    text = source.text
    borders = list(regex(_KEY_BORDER).finditer(text)) if PRIVATE_KEY in source.cues else []
    for position, border in enumerate(borders):
        previous = borders[position - 1] if position else None
        following = borders[position + 1] if position + 1 < len(borders) else None
        if border[1] == "BEGIN":
            runs = _runs(text, border.end(), following.start() if following else len(text))
            pieces = _key_lines(text, runs, border.end())
        elif previous is None or previous[1] == "END":
            # A diff or an excerpt may start in the middle of a key.
            runs = _runs(text, max(previous.end() if previous else 0, border.start() - 8000), border.start())
            lines = [run for run in runs if _is_key_line(text, run) and run.end - run.start >= 60]
            pieces = (
                _key_lines(text, _runs(text, lines[0].start, border.start()), lines[0].start) if lines else []
            )
        else:
            continue
        if pieces:
            is_whole = sum(piece.end - piece.start for piece in pieces) >= 60
            yield Secret("private key", "issued" if is_whole else "possible", tuple(pieces))


def _runs(text: str, start: int, end: int) -> Iterator[Piece]:
    return (Piece(*found.span()) for found in regex(_BASE64_RUN).finditer(text, start, end) if found["run"])


def _key_lines(text: str, runs: Iterator[Piece], start: int) -> list[Piece]:
    pieces: list[Piece] = []
    reached = start
    for run in runs:
        if run.start - reached > _KEY_GAP:
            break
        if _is_key_line(text, run) or (pieces and _is_last_line(text, run)):
            pieces.append(run)
            reached = run.end
    return pieces


def _is_key_line(text: str, run: Piece) -> bool:
    line = text[run.start : run.end]
    return len(line) >= 60 or (len(line) >= _KEY_LINE_LENGTH and looks_random(line.replace("\\", "")))


def _is_last_line(text: str, run: Piece) -> bool:
    is_at_end = regex(r"""(?:\\+[nr]|["'`]|\r?\n)(?:\\+[nr]|append|[^A-Za-z]){0,80}?-----END""").match(
        text, run.end
    )
    return is_at_end is not None and (run.end - run.start) % 4 == 0
