"""Go."""

from collections.abc import Iterable
from functools import cached_property

from redline.program.facts import FileFacts
from redline.program.go.names import GoNames
from redline.program.go.routes import GoRoutes
from redline.program.go.scope import GoScope
from redline.program.language import Language
from redline.program.route import Route
from redline.program.symbols import DeclaredFunction


class Go(Language):
    route_words = (
        "Handle",
        "HandleFunc",
        "Handler",
        "HandlerFunc",
        "gin",
        "echo",
        "chi",
        "fiber",
        "Group",
        "GET",
        "POST",
        "PUT",
        "PATCH",
        "DELETE",
        "Any",
        "Get",
        "Post",
        "Put",
        "Patch",
        "Delete",
    )

    @staticmethod
    def read(text: str, language: str) -> FileFacts:
        from redline.program.go.frontend import read_go

        return read_go(text)

    @cached_property
    def names(self) -> GoNames:
        return GoNames(self.resolver)

    def scope(self, function: DeclaredFunction) -> GoScope:
        return GoScope(self.resolver, function, self.names)

    def routes_in(self, path: str) -> Iterable[Route]:
        return self._routes.in_file(path)

    @cached_property
    def _routes(self) -> GoRoutes:
        return GoRoutes(self.resolver, self.names)
