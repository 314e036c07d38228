"""Go."""

from functools import cached_property

from redline.program.facts import FileFacts
from redline.program.go.names import GoNames
from redline.program.go.scope import GoScope
from redline.program.language import Language
from redline.program.symbols import DeclaredFunction


class Go(Language):
    @staticmethod
    def read(text: str, language: str) -> FileFacts:
        from redline.program.go.frontend import read_go

        return read_go(text)

    @cached_property
    def names(self) -> GoNames:
        return GoNames(self.resolver)

    def scope(self, function: DeclaredFunction) -> GoScope:
        return GoScope(self.resolver, function, self.names)
