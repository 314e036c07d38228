"""A change as numbered lines with secrets masked, fit to be stored and shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal

from msgspec import Struct, structs

from redline.errors import AnalysisError
from redline.findings import Finding
from redline.git.change import Change, FileChange
from redline.git.policy import language_of_reports
from redline.git.private_paths import PrivatePaths
from redline.git.secret_values import secrets_of_change
from redline.git.snapshot import Snapshot
from redline.i18n import tr, translatable, translated, use_language
from redline.secrets.private_files import is_key_content
from redline.text import split_lines

CONTEXT_LINES = 3
MAX_FILES = 1000
MAX_LINES = 10_000
MAX_LINES_OF_A_FILE = 1500
MAX_LINE_LENGTH = 400

_MAX_LINES_OF_A_FINDING = 12
_PRIVATE = translatable("Not shown, as it may hold credentials.")


class DiffLine(Struct, frozen=True, array_like=True, gc=False):
    old: int | None
    """The number in the old file; None for an added line."""
    new: int | None
    """The number in the new file; None for a removed line."""
    text: str

    @property
    def sign(self) -> str:
        if self.old is None:
            return "+"
        return "-" if self.new is None else " "


class DiffHunk(Struct, frozen=True):
    """Consecutive lines. A side that has none of them starts at the line that follows."""

    old_start: int
    new_start: int
    lines: tuple[DiffLine, ...]


class FileDiff(Struct, frozen=True, kw_only=True):
    path: str
    status: Literal["added", "modified", "renamed", "deleted", "unchanged"]
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    hunks: tuple[DiffHunk, ...] = ()
    note: str = ""
    """Why some or all of the lines are missing."""


class Diff(Struct, frozen=True, kw_only=True):
    files: tuple[FileDiff, ...] = ()
    is_scan: bool = False
    """Only the surroundings of findings are here, and no line counts as added."""
    files_left_out: int = 0


def masked_diff(change: Change, findings: Iterable[Finding] = (), unreadable: Sequence[str] = ()) -> Diff:
    """The changed lines and those around the findings, within the limits at the top of this module.

    Files with findings come first, so the limits reach them last. `unreadable` holds the globs of further
    private files.
    """
    found: dict[str, list[Finding]] = defaultdict(list)
    cited: dict[str, set[int]] = defaultdict(set)
    for finding in findings:
        found[finding.path].append(finding)
        for step in finding.evidence:
            cited[step.path].add(step.line)
    changed = {} if change.is_scan else {file.path: file for file in change.files}
    paths = [path for path in found | changed if path in changed or path in change.head]
    reader = _Reader(change, unreadable)
    language = language_of_reports(change.policy)
    room = MAX_LINES
    files = []
    for path in paths[:MAX_FILES]:
        with use_language(language):
            shown = _file_diff(
                reader, path, changed.get(path), found[path], cited[path], min(room, MAX_LINES_OF_A_FILE)
            )
        room -= _length(shown.hunks)
        files.append(shown)
    return Diff(files=tuple(files), is_scan=change.is_scan, files_left_out=len(paths) - len(files))


def hunks_with_context(file: FileChange, old_lines: list[str], new_lines: list[str]) -> list[DiffHunk]:
    """The hunks of a unified diff. The lines may be masked, since masking keeps each in its place."""
    lines = list(_interleaved(file, old_lines, new_lines))
    return _hunks_around(lines, _edited(lines))


class _Reader:
    def __init__(self, change: Change, unreadable: Sequence[str]) -> None:
        self._change = change
        self._secrets = secrets_of_change(change, with_settings=True)
        self._private = [PrivatePaths(side, unreadable) for side in (change.base, change.head)]

    def both_sides(self, file: FileChange | None, path: str) -> list[DiffLine]:
        """Every line of a file, changed or not. Raises AnalysisError with why it cannot be shown."""
        new_lines = self._lines(self._change.head, path)
        if file is None:
            return [DiffLine(number, number, text) for number, text in enumerate(new_lines, 1)]
        old_lines = self._lines(self._change.base, file.old_path) if file.old_path else []
        return list(_interleaved(file, old_lines, new_lines))

    def _lines(self, side: Snapshot, path: str) -> list[str]:
        if any(path in private for private in self._private):
            raise AnalysisError(translated(_PRIVATE))
        try:
            text = side.text(path) if path in side else ""
        except AnalysisError as error:
            raise AnalysisError(tr("Not shown: {reason}.", reason=error.message)) from error
        if text is None:
            raise AnalysisError(tr("Not shown, as it is not a text file."))
        if is_key_content(text[:200].encode()):
            raise AnalysisError(translated(_PRIVATE))
        return split_lines(self._secrets.mask(text, path))


def _file_diff(
    reader: _Reader, path: str, file: FileChange | None, findings: list[Finding], cited: set[int], room: int
) -> FileDiff:
    heading = FileDiff(
        path=path,
        status=file.status if file else "unchanged",
        old_path=file.old_path if file else None,
        added=sum(hunk.new_count for hunk in file.hunks) if file else 0,
        removed=sum(hunk.old_count for hunk in file.hunks) if file else 0,
    )
    try:
        lines = reader.both_sides(file, path)
    except AnalysisError as error:
        return structs.replace(heading, note=error.message)
    flagged = _flagged(lines, findings)
    # A finding has no column, so its fault may lie anywhere on these lines.
    whole = {lines[position] for position in flagged} | {line for line in lines if line.new in cited}
    choices = {
        "": _edited(lines) + flagged,
        tr("Too long to show in full; these are the lines around its findings."): flagged,
    }
    for note, positions in choices.items():
        if len(set(positions)) <= room and (positions or not note):
            hunks = _hunks_around(lines, positions)
            if _length(hunks) <= room:
                return structs.replace(
                    heading, hunks=tuple(_shortened(hunk, whole) for hunk in hunks), note=note
                )
    return structs.replace(heading, note=tr("Too long to show."))


def _interleaved(file: FileChange, old_lines: list[str], new_lines: list[str]) -> Iterator[DiffLine]:
    def unchanged(start: int, stop: int, shift: int) -> Iterator[DiffLine]:
        for number, text in enumerate(new_lines[start - 1 : stop - 1], start):
            yield DiffLine(number + shift, number, text)

    position, shift = 1, 0
    for hunk in file.hunks:
        yield from unchanged(position, hunk.new_start, shift)
        removed = old_lines[hunk.old_start - 1 : hunk.old_lines.stop - 1]
        added = new_lines[hunk.new_start - 1 : hunk.new_lines.stop - 1]
        for number, text in enumerate(removed, hunk.old_start):
            yield DiffLine(number, None, text)
        for number, text in enumerate(added, hunk.new_start):
            yield DiffLine(None, number, text)
        position, shift = hunk.new_lines.stop, hunk.old_lines.stop - hunk.new_lines.stop
    yield from unchanged(position, len(new_lines) + 1, shift)


def _edited(lines: list[DiffLine]) -> list[int]:
    return [position for position, line in enumerate(lines) if line.old is None or line.new is None]


def _flagged(lines: list[DiffLine], findings: list[Finding]) -> list[int]:
    old_numbers = {finding.removed_line for finding in findings if finding.removed_line}
    new_numbers = {
        number
        for finding in findings
        if not finding.removed_line
        for number in range(finding.line, finding.end_line + 1)[:_MAX_LINES_OF_A_FINDING]
    }
    return [
        position for position, line in enumerate(lines) if line.old in old_numbers or line.new in new_numbers
    ]


def _hunks_around(lines: list[DiffLine], positions: list[int]) -> list[DiffHunk]:
    wanted = {position + step for position in positions for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
    hunks = []
    old_start = new_start = 1
    for is_wanted, numbered in groupby(enumerate(lines), lambda entry: entry[0] in wanted):
        run = tuple(line for _, line in numbered)
        if is_wanted:
            hunks.append(DiffHunk(old_start, new_start, run))
        old_start += sum(line.old is not None for line in run)
        new_start += sum(line.new is not None for line in run)
    return hunks


def _shortened(hunk: DiffHunk, whole: set[DiffLine]) -> DiffHunk:
    lines = (
        DiffLine(line.old, line.new, line.text[:MAX_LINE_LENGTH] + "…")
        if len(line.text) > MAX_LINE_LENGTH and line not in whole
        else line
        for line in hunk.lines
    )
    return structs.replace(hunk, lines=tuple(lines))


def _length(hunks: Iterable[DiffHunk]) -> int:
    return sum(len(hunk.lines) for hunk in hunks)
