"""Go."""

from functools import cached_property

from redline.program.facts import FileFacts
from redline.program.language import Language
from redline.program.script.names import ScriptNames
from redline.program.script.scope import ScriptScope
from redline.program.symbols import DeclaredFunction


class Go(Language):
    @staticmethod
    def read(text: str, language: str) -> FileFacts:
        from redline.program.go.frontend import read_go

        return read_go(text)

    @cached_property
    def names(self) -> ScriptNames:
        return ScriptNames(self.resolver)

    def scope(self, function: DeclaredFunction) -> ScriptScope:
        return ScriptScope(self.resolver, function, self.names)
