"""Giving findings their source lines and their ids, with every secret masked."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from msgspec import structs

from redline.cache import digest
from redline.errors import AnalysisError
from redline.findings import SEVERITIES, Evidence, Finding
from redline.git.snapshot import Snapshot
from redline.program.facts import FileFacts, Function
from redline.review.identity import LineNames, finding_id
from redline.review.running import SECRETS_CHECK
from redline.review.stages import Prepared
from redline.secrets import KnownSecrets, mask_for_ids
from redline.secrets.masking import masked
from redline.secrets.secret import pieces_of
from redline.text import split_lines

_MAX_CODE_LINES = 12
_MAX_LINE_LENGTH = 400
_AROUND_A_NAME = 100


class _Source:
    """The masked lines of one side. Whole files are masked, because a secret can span lines."""

    def __init__(self, snapshot: Snapshot, secrets: KnownSecrets) -> None:
        self._snapshot = snapshot
        self._secrets = secrets
        self._lines: dict[str, list[str]] = {}

    def code(self, path: str, line: int, end_line: int, about: str = "") -> str:
        if path not in self._lines:
            self._lines[path] = split_lines(self._masked(path))
        lines = self._lines[path][line - 1 : min(end_line, line + _MAX_CODE_LINES - 1)]
        return "\n".join(text if len(text) <= _MAX_LINE_LENGTH else _shortened(text, about) for text in lines)

    def _masked(self, path: str) -> str:
        try:
            text = self._snapshot.text(path) or ""
            secrets = self._snapshot.secrets(path)
        except AnalysisError:
            # The file has already failed for this reason.
            return ""
        if secrets or self._secrets.occur_in(text):
            secrets = self._secrets.find(text, path, secrets)
        return masked(text, pieces_of(secrets))


def _shortened(line: str, about: str) -> str:
    """Its start. With a sentence `about` it, also the stretch that has a name from there, or else its end."""
    start, rest = line[:_MAX_LINE_LENGTH], line[_MAX_LINE_LENGTH:]
    if not about:
        return start + "…"
    mentions = (re.search(rf"(?<!\w){re.escape(name)}(?!\w)", rest) for name in about.split("`")[1::2])
    middle = next((each.start() for each in mentions if each), len(rest))
    first, last = max(0, middle - _AROUND_A_NAME), middle + _AROUND_A_NAME
    return f"{start}{' … ' if first else ''}{rest[first:last]}{'…' if rest[last:] else ''}"


def present(prepared: Prepared, findings: Iterable[Finding]) -> list[Finding]:
    """The findings as a report shows them, the gravest first."""
    sides = (prepared.index.snapshot, prepared.change.base)
    head, base = (_Source(side, prepared.secrets) for side in sides)
    head_names, base_names = map(LineNames, sides)
    # The findings of one rule repeat their sentences.
    mask = cache(prepared.secrets.mask)
    functions_in = lru_cache(1)(lambda path: _functions_by_line(prepared.index.facts(path)))
    about_secrets = {rule.id for rule in prepared.rules.rules if rule.check == SECRETS_CHECK}
    old_paths = {file.path: file.old_path or file.path for file in prepared.change.files}
    taken: Counter[tuple[str, str]] = Counter()
    presented = []
    for finding in sorted(
        findings, key=lambda finding: (finding.path, finding.line, finding.rule, finding.subject)
    ):
        if finding.removed_line:
            code = base.code(old_paths[finding.path], finding.removed_line, finding.removed_line)
            position = base_names.removed(old_paths[finding.path], finding.removed_line)
        else:
            code = head.code(finding.path, finding.line, finding.end_line)
            position = _position(
                functions_in(finding.path), head_names, finding, finding.rule in about_secrets
            )
        identity = digest(finding.rule, finding.subject and mask_for_ids(finding.subject), position)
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
                clause=finding.clause and structs.replace(finding.clause, text=mask(finding.clause.text)),
                evidence=tuple(_with_code(head, step, finding.message, mask) for step in finding.evidence),
            )
        )
    return sorted(presented, key=lambda finding: SEVERITIES.index(finding.severity))


def _functions_by_line(facts: FileFacts | None) -> dict[int, Function]:
    """Of those around a line, the one that starts last; of equals, the first."""
    written = [each for each in (facts.functions if facts else ()) if "implicit" not in each.modifiers]
    by_line: dict[int, Function] = {}
    written.sort(key=lambda function: -function.start_line)
    for function in reversed(written):
        by_line |= dict.fromkeys(range(function.start_line, function.end_line + 1), function)
    return by_line


def _position(functions: dict[int, Function], names: LineNames, finding: Finding, is_a_secret: bool) -> str:
    """Names a line without its number: its function, its text, and which of its equals there it is."""
    function = functions.get(finding.line)
    start = function.start_line if function else 1
    return (
        f"{function.name if function else ''} {names.within(finding.path, finding.line, start, is_a_secret)}"
    )


def _with_code(head: _Source, step: Evidence, message: str, mask: Callable[[str], str]) -> Evidence:
    code = mask(step.code) or head.code(step.path, step.line, step.line, f"{step.note} {message}")
    return Evidence(step.path, step.line, mask(step.note), code)
