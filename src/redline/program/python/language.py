"""Python."""

from collections.abc import Iterable
from functools import cached_property

from redline.program.facts import FileFacts
from redline.program.language import Language
from redline.program.python.members import PythonMembers
from redline.program.python.names import PythonNames
from redline.program.python.routes import ROUTE_CUE, PythonRoutes
from redline.program.python.scope import PythonScope
from redline.program.route import Route
from redline.program.symbols import DeclaredFunction


class Python(Language):
    route_words = ("fastapi", "flask", "router", "route", "app")
    route_cue = ROUTE_CUE

    @staticmethod
    def read(text: str, language: str) -> FileFacts:
        from redline.program.python.frontend import read_python

        return read_python(text)

    @cached_property
    def names(self) -> PythonNames:
        return PythonNames(self.resolver)

    def scope(self, function: DeclaredFunction) -> PythonScope:
        return PythonScope(self.resolver, function, self.names, self._members)

    @cached_property
    def _members(self) -> PythonMembers:
        return PythonMembers(self.resolver, self.names)

    def routes_in(self, path: str) -> Iterable[Route]:
        return self._routes.in_file(path)

    @cached_property
    def _routes(self) -> PythonRoutes:
        return PythonRoutes(self.resolver, self.names)
