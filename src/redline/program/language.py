"""What the folder of a language gives the rest of the program model."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from redline.program.facts import FileFacts
from redline.program.hierarchy import Names
from redline.program.route import Route
from redline.program.scope import Scope, Scopes
from redline.program.symbols import DeclaredFunction


class Language(ABC):
    """The front end is imported inside `read`, since a review with a warm cache does not need it."""

    route_words: ClassVar[tuple[str, ...]] = ()
    """A file that serves routes has one of these."""
    route_cue: ClassVar[re.Pattern[str] | None] = None
    """Where those words are common: what the text of a file that declares a route has."""

    def __init__(self, resolver: Scopes) -> None:
        self.resolver = resolver

    @staticmethod
    @abstractmethod
    def read(text: str, language: str) -> FileFacts:
        """The front end. Raises AnalysisError for a file that is past a limit."""

    @property
    @abstractmethod
    def names(self) -> Names: ...

    @abstractmethod
    def scope(self, function: DeclaredFunction) -> Scope: ...

    def routes_in(self, path: str) -> Iterable[Route]:
        return ()
