"""Answers that rest on other answers, to any depth and in circles, on a stack of bounded size."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")
_Question = tuple[dict[Any, Any], Any, Callable[[Any], Any]]

_DEPTH = 60


class _Deferred(BaseException):
    """Not an Exception, since it must pass whatever survives one."""

    def __init__(self, question: _Question) -> None:
        self.question = question


class Recursion:
    """A question that lies too deep is answered first, and those above it are then asked again."""

    def __init__(self) -> None:
        self._depth = 0

    def answer(
        self, known: dict[Key, Answer | None], key: Key, compute: Callable[[Key], Answer | None]
    ) -> Answer | None:
        """`compute(key)`, kept in `known`. While that is under way, the answer for `key` is None."""
        if key in known:
            return known[key]
        if self._depth >= _DEPTH:
            raise _Deferred((known, key, compute))
        if self._depth:
            self._compute(known, key, compute)
            return known[key]
        waiting: list[_Question] = [(known, key, compute)]
        while waiting:
            try:
                self._compute(*waiting[-1])
                waiting.pop()
            except _Deferred as deferred:
                table, interrupted, _ = waiting[-1]
                table[interrupted] = None
                waiting.append(deferred.question)
        return known[key]

    def _compute(self, known: dict[Any, Any], key: Any, compute: Callable[[Any], Any]) -> None:
        known[key] = None
        self._depth += 1
        try:
            known[key] = compute(key)
        except BaseException:
            del known[key]
            raise
        finally:
            self._depth -= 1
