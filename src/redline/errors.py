"""Failures that a user can act on. Each is shown as one message, never as a traceback."""

from collections.abc import Iterable

# Comparing takes time that grows with the square of the length, and a caller chooses the word.
_LONGEST_NAME = 200


class RedlineError(Exception):
    """Bad usage, settings or rule: the run stops with exit status 2."""

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message, path, line)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.message
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.message}"


class AnalysisError(RedlineError):
    """One file cannot be analysed: the review goes on, and ends incomplete."""


class UnreadableError(AnalysisError):
    """The bytes of a file are not to be had, as in a partial clone or without permission."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a misspelt name; empty when nothing is close."""
    name = closest(word, known)
    return f" Did you mean `{name}`?" if name else ""


def closest(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(get_close_matches(word[:_LONGEST_NAME], list(known), n=1))
