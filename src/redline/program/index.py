"""Everything that is known of one snapshot. Nothing is parsed until somebody asks for it."""

import posixpath
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

from redline.program.call_graph import CallGraph
from redline.program.facts import FileFacts
from redline.program.files import LANGUAGES, Files
from redline.program.reading import read_facts
from redline.program.resolver import Resolver
from redline.program.routes import Routes
from redline.program.usage import Usage
from redline.syntax.languages import is_auxiliary_path, is_built_for_tests_only, is_test_path, language_of

Analysis = TypeVar("Analysis")


class Index(Files):
    @cached_property
    def resolver(self) -> Resolver:
        """What names mean, across files."""
        return Resolver(self)

    @cached_property
    def calls(self) -> CallGraph:
        return CallGraph(self.resolver)

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.resolver)

    @cached_property
    def usage(self) -> Usage:
        """Which files declare routes, and which import which."""
        return Usage(self.resolver)

    def shared(self, analyse: Callable[["Index"], Analysis]) -> Analysis:
        """The result of `analyse(self)`, computed once however many ask."""
        if analyse not in self._analyses:
            self._analyses[analyse] = analyse(self)
        return cast(Analysis, self._analyses[analyse])

    @cached_property
    def _analyses(self) -> dict[object, object]:
        return {}

    def forget(self, above: int) -> bool:
        """Drops the facts and all that rests on them, if more than so many files have been read."""
        if len(self._facts) <= above:
            return False
        for name in ("resolver", "calls", "routes", "usage", "_analyses"):
            vars(self).pop(name, None)
        self._facts.clear()
        self._memory.decoded.clear()
        return True

    def is_test(self, path: str) -> bool:
        if not is_test_path(path):
            return False
        if path not in self._tests:
            can_run = language_of(path) in LANGUAGES and not is_built_for_tests_only(path)
            self._tests[path] = not can_run or not (
                self._is_production(path) or self.usage.is_imported(path, self._is_production)
            )
        return self._tests[path]

    def is_auxiliary(self, path: str) -> bool:
        """Whether it is an example, a mock or a developer's script: named so, with no part in production."""
        if not is_auxiliary_path(path):
            return False
        if language_of(path) not in LANGUAGES:
            return True
        if path not in self._auxiliary:
            # The other files of a Go package count as importers, so a mock among them goes by its name.
            is_used = not posixpath.basename(path).startswith("mock_") and self.usage.is_imported(
                path, lambda importer: not (is_auxiliary_path(importer) or self.is_test(importer))
            )
            self._auxiliary[path] = not is_used and ("mock" in path or not self.usage.entry_points(path))
        return self._auxiliary[path]

    @cached_property
    def _auxiliary(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _tests(self) -> dict[str, bool]:
        return {}

    def _is_production(self, path: str) -> bool:
        """By its own path or text, whoever imports it."""
        if not is_test_path(path):
            return True
        if is_built_for_tests_only(path):
            return False
        return not self.usage.holds_tests(path) and bool(self.usage.entry_points(path))

    def _read(self, text: str, language: str) -> FileFacts:
        return read_facts(text, language)
