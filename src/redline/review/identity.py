"""What tells whether a finding is the one that a baseline or a dismissal recorded."""

from bisect import bisect_left
from collections import defaultdict

from redline.cache import digest
from redline.errors import AnalysisError
from redline.findings import Finding
from redline.git.snapshot import Snapshot
from redline.secrets import Secret
from redline.secrets.identifying import secrets_for_ids
from redline.secrets.masking import masked
from redline.secrets.secret import pieces_of
from redline.text import split_lines, squeezed

_ID_LENGTH = 12
# Enough to notice another secret, and too little to stand for this one.
_SEAL_LENGTH = 4
_REMOVED_LINE_LENGTH = 400


def finding_id(content: str, path: str) -> str:
    """An id from a digest of what was found, mixed with its file in a way that `without_path` undoes."""
    return f"{without_path(content[:_ID_LENGTH], path):0{_ID_LENGTH}x}"


def without_path(identifier: str, path: str) -> int:
    """Equal for one finding before and after its file is renamed."""
    return int(identifier, 16) ^ int(digest(path)[:_ID_LENGTH], 16)


class LineNames:
    """Names the lines of a snapshot without their numbers, by their text with the masks that ids rest on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._files: dict[str, _File] = {}

    def removed(self, path: str, line: int) -> str:
        text = "".join(self._file(path).lines(with_reported=False).texts[line - 1 : line])
        return squeezed(text if len(text) <= _REMOVED_LINE_LENGTH else text[:_REMOVED_LINE_LENGTH] + "…")

    def within(self, path: str, line: int, start: int, is_a_secret: bool) -> str:
        """Its text, and which of its equals since the line `start` it is.

        A finding about a secret that those masks leave in has it masked too, or its id would confirm a guess.
        """
        file = self._file(path)
        is_left_in = is_a_secret and all(each.certainty == "possible" for each in file.masked.get(line, ()))
        lines = file.lines(with_reported=is_left_in)
        equals = lines.numbers[lines.text(line)]
        return f"{bisect_left(equals, line) - bisect_left(equals, start)} {lines.text(line)}"

    def secrets_on(self, path: str, line: int) -> list[str]:
        file = self._file(path)
        return [secret.value(file.text) for secret in file.masked.get(line) or file.reported.get(line, [])]

    def _file(self, path: str) -> "_File":
        if path not in self._files:
            try:
                self._files[path] = _File(self._snapshot.text(path) or "", path, self._snapshot.secrets(path))
            except AnalysisError:
                # The file has already failed for this reason.
                self._files[path] = _File("", path, [])
        return self._files[path]


class Seals:
    """Check digits of the secrets on a finding's line, which its id and its masked code leave out."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._lines = LineNames(snapshot)

    def of(self, finding: Finding) -> str:
        """Empty for a line without a secret."""
        values = [] if finding.removed_line else self._lines.secrets_on(finding.path, finding.line)
        salt = str(without_path(finding.id, finding.path))
        return digest(salt, *values)[:_SEAL_LENGTH] if values else ""


class _Lines:
    def __init__(self, text: str) -> None:
        self.texts = split_lines(text)
        self.numbers: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(self.texts, 1):
            self.numbers[squeezed(line)].append(number)

    def text(self, line: int) -> str:
        return squeezed("".join(self.texts[line - 1 : line]))


class _File:
    def __init__(self, text: str, path: str, secrets: list[Secret]) -> None:
        self.text = text
        self.masked = self._by_line(secrets_for_ids(text, path))
        self.reported = self._by_line([secret for secret in secrets if secret.certainty != "possible"])
        self._lines: dict[bool, _Lines] = {}

    def lines(self, with_reported: bool) -> _Lines:
        if with_reported not in self._lines:
            on_lines = [*self.masked.values(), *(self.reported.values() if with_reported else ())]
            pieces = pieces_of(secret for secrets in on_lines for secret in secrets)
            self._lines[with_reported] = _Lines(masked(self.text, pieces))
        return self._lines[with_reported]

    def _by_line(self, secrets: list[Secret]) -> dict[int, list[Secret]]:
        by_line: dict[int, list[Secret]] = {}
        line, position = 1, 0
        for secret in secrets:
            line += self.text.count("\n", position, secret.start)
            position = secret.start
            by_line.setdefault(line, []).append(secret)
        return by_line
