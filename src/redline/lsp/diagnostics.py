"""Problems as the protocol's diagnostics, on the lines that the editor shows now."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from redline.findings import Severity
from redline.lsp.buffers import Buffer
from redline.lsp.problems import Place, Problem

_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "critical": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


class Diagnostics:
    """For one state of the buffers."""

    def __init__(self, buffers: Mapping[Path, Buffer], codec: PositionCodec) -> None:
        self._buffers = buffers
        self._codec = codec
        self._lines: dict[tuple[Path, str], dict[int, tuple[int, str]]] = {}

    def uri(self, file: Path) -> str:
        """As the editor spells it, if the file is open."""
        return self._buffers[file].uri if file in self._buffers else file.as_uri()

    def of(self, problem: Problem) -> types.Diagnostic | None:
        """None if its line has been deleted since the review."""
        if (own := self._range(problem.place)) is None:
            return None
        related = [
            types.DiagnosticRelatedInformation(types.Location(self.uri(place.file), found), note)
            for place, note in problem.related
            if (found := self._range(place))
        ]
        return types.Diagnostic(
            range=own,
            message=problem.message,
            severity=_SEVERITIES[problem.severity],
            code=problem.rule,
            source="redline",
            related_information=related or None,
            data=problem.finding_id and {"id": problem.finding_id},
        )

    def _range(self, place: Place) -> types.Range | None:
        """The line without its indentation."""
        key, buffer = (place.file, place.text), self._buffers.get(place.file)
        if key not in self._lines:
            self._lines[key] = _lines_now(place.text, buffer)
        if place.line not in self._lines[key]:
            start = types.Position(place.line - 1, 0)
            return None if buffer and place.text else types.Range(start, start)
        row, text = self._lines[key][place.line]
        indentation = text[: len(text) - len(text.lstrip())]
        first, last = (self._codec.client_num_units(part) for part in (indentation, text.rstrip() or text))
        return types.Range(types.Position(row, first), types.Position(row, last))


def _lines_now(reviewed: str, buffer: Buffer | None) -> dict[int, tuple[int, str]]:
    """By a reviewed line's number, the row that it has become and that row's text."""
    old = reviewed.split("\n")
    new = buffer.lines if buffer else old
    if not reviewed or new == old:
        return {row + 1: (row, text) for row, text in enumerate(new)}
    lines = {}
    for _, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        for offset in range(old_end - old_start if end > start else 0):
            row = min(start + offset, end - 1)
            lines[old_start + offset + 1] = row, new[row]
    return lines
