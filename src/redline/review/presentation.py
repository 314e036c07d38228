"""Giving findings their source lines and their ids, with every secret masked."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import structs

from redline.cache import digest
from redline.errors import AnalysisError
from redline.findings import SEVERITIES, Evidence, Finding
from redline.program.index import Index
from redline.review.identity import finding_id
from redline.review.stages import Prepared
from redline.secrets import mask
from redline.text import split_lines, squeezed

_MAX_CODE_LINES = 12
_MAX_LINE_LENGTH = 400


class _Source:
    """The masked lines of one side. Whole files are masked, because a secret can span lines."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._lines: dict[str, list[str]] = {}
        self._twins: dict[str, dict[str, list[int]]] = {}

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            try:
                text = self._index.snapshot.text(path) or ""
            except AnalysisError:
                text = ""
            is_harmless = not text or self._index.is_known_to_hold_no_secret(path)
            self._lines[path] = split_lines(text if is_harmless else mask(text, path))
        return self._lines[path]

    def code(self, path: str, line: int, end_line: int) -> str:
        lines = self.lines(path)[line - 1 : min(end_line, line + _MAX_CODE_LINES - 1)]
        return "\n".join(
            text if len(text) <= _MAX_LINE_LENGTH else text[:_MAX_LINE_LENGTH] + "…" for text in lines
        )

    def equal_lines(self, path: str, code: str) -> list[int]:
        if path not in self._twins:
            self._twins[path] = defaultdict(list)
            for number, text in enumerate(self.lines(path), 1):
                self._twins[path][squeezed(text)].append(number)
        return self._twins[path][code]


def present(prepared: Prepared, findings: Iterable[Finding]) -> list[Finding]:
    """The findings as a report shows them, the gravest first."""
    head, base = _Source(prepared.index), _Source(prepared.index.of(prepared.change.base))
    old_paths = {file.path: file.old_path or file.path for file in prepared.change.files}
    taken: Counter[tuple[str, str]] = Counter()
    presented = []
    for finding in sorted(
        findings, key=lambda finding: (finding.path, finding.line, finding.rule, finding.subject)
    ):
        if finding.removed_line:
            code = base.code(old_paths[finding.path], finding.removed_line, finding.removed_line)
            position = squeezed(code)
        else:
            code = head.code(finding.path, finding.line, finding.end_line)
            position = _position(prepared, head, finding)
        identity = digest(finding.rule, mask(finding.subject), position)
        taken[finding.path, identity] += 1
        replacement = finding.replacement
        # Corrected code that holds a secret can be neither shown nor applied.
        if replacement is not None and mask(replacement, finding.path) != replacement:
            replacement = None
        presented.append(
            structs.replace(
                finding,
                id=finding_id(digest(identity, str(taken[finding.path, identity])), finding.path),
                code=code,
                message=mask(finding.message),
                suggestion=mask(finding.suggestion),
                subject=mask(finding.subject),
                replacement=replacement,
                evidence=tuple(_with_code(head, step) for step in finding.evidence),
            )
        )
    return sorted(presented, key=lambda finding: SEVERITIES.index(finding.severity))


def _position(prepared: Prepared, head: _Source, finding: Finding) -> str:
    """Names a line without its number: its function, its text, and which of its equals there it is."""
    facts = prepared.index.facts(finding.path)
    functions = [
        function
        for function in (facts.functions if facts else ())
        if function.start_line <= finding.line <= function.end_line
    ]
    function = max(functions, key=lambda function: function.start_line, default=None)
    start = function.start_line if function else 1
    code = squeezed("".join(head.lines(finding.path)[finding.line - 1 : finding.line]))
    equals = head.equal_lines(finding.path, code)
    earlier = bisect_left(equals, finding.line) - bisect_left(equals, start)
    return f"{function.name if function else ''} {earlier} {code}"


def _with_code(head: _Source, step: Evidence) -> Evidence:
    code = mask(step.code) or head.code(step.path, step.line, step.line)
    return Evidence(step.path, step.line, mask(step.note), code)
