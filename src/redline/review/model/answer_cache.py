"""What earlier runs asked and were answered, so that only what changed is asked."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.cache import Cache, digest
from redline.review.model.answers import Answer, Claim

# Raised when a stored value changes its shape or meaning. The prompts are part of the keys already.
_FORMAT = 2

Numbers = Mapping[str, list[int]]


class _Stored(Struct):
    answer: Answer
    numbers: dict[str, list[int]]


class AnswerCache:
    def __init__(self, directory: Path | None) -> None:
        self._cache = Cache(directory, f"answers-{_FORMAT}")

    def answer(self, key: str, numbers: Numbers) -> Answer | None:
        """With its lines renumbered: a key covers the code that was shown, but not where it stood."""
        value = self._cache.get(key)
        if value is None:
            return None
        stored = msgspec.json.decode(value, type=_Stored)
        findings = tuple(_moved(claim, stored.numbers, numbers) for claim in stored.answer.findings)
        return replace(stored.answer, findings=findings)

    def keep_answer(self, key: str, answer: Answer, numbers: Numbers) -> None:
        self._cache.put(key, msgspec.json.encode(_Stored(answer, dict(numbers) if answer.findings else {})))

    def was_too_large(self, key: str) -> bool:
        return self._cache.get(digest("too large", key)) is not None

    def keep_too_large(self, key: str) -> None:
        self._cache.put(digest("too large", key), b"")

    def groups(self, scope: str, passage_keys: Iterable[str]) -> list[list[str]]:
        """The groups in which these passages were last asked about, by the keys of their passages."""
        stored = self._cache.get_many(digest("group of", scope, key) for key in passage_keys)
        return [msgspec.json.decode(value, type=list[str]) for value in sorted(set(stored.values()))]

    def keep_groups(self, scope: str, groups: Iterable[Sequence[str]]) -> None:
        self._cache.put_many(
            {digest("group of", scope, group[0]): msgspec.json.encode(group) for group in groups}
        )


def _moved(claim: Claim, then: Numbers, now: Numbers) -> Claim:
    for path, numbers in then.items():
        if f"/{path}".endswith(f"/{claim.path}") and claim.line in numbers:
            moved = dict(zip(numbers, now.get(path, ()), strict=False))
            return replace(claim, line=moved.get(claim.line, claim.line))
    return claim
