"""TypeScript, JavaScript and Vue."""

from collections.abc import Iterable
from functools import cached_property

from redline.program.facts import FileFacts
from redline.program.language import Language
from redline.program.route import Route
from redline.program.script.members import ScriptMembers
from redline.program.script.names import ScriptNames
from redline.program.script.routes import ExpressRoutes
from redline.program.script.scope import ScriptScope
from redline.program.symbols import DeclaredFunction


class Script(Language):
    route_words = ("express",)

    @staticmethod
    def read(text: str, language: str) -> FileFacts:
        if language == "vue":
            from redline.program.script.vue import read_vue

            return read_vue(text)
        from redline.program.script.frontend import read_script

        return read_script(text, language)

    @cached_property
    def names(self) -> ScriptNames:
        return ScriptNames(self.resolver)

    def scope(self, function: DeclaredFunction) -> ScriptScope:
        return ScriptScope(self.resolver, function, self.names, self._members)

    @cached_property
    def _members(self) -> ScriptMembers:
        return ScriptMembers(self.resolver, self.names)

    def routes_in(self, path: str) -> Iterable[Route]:
        return self._routes.in_file(path)

    @cached_property
    def _routes(self) -> ExpressRoutes:
        return ExpressRoutes(self.resolver, self.names.modules)
