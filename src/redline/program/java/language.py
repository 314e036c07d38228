"""Java, with MyBatis's XML."""

from collections.abc import Iterable
from functools import cached_property

from redline.program.facts import FileFacts
from redline.program.java.names import JavaNames
from redline.program.java.routes import spring_routes
from redline.program.java.scope import JavaScope
from redline.program.language import Language
from redline.program.route import Route
from redline.program.symbols import DeclaredFunction


class Java(Language):
    route_words = ("RestController", "Controller", "RequestMapping", "RouterFunction")

    @staticmethod
    def read(text: str, language: str) -> FileFacts:
        from redline.program.java.frontend import read_java
        from redline.program.java.mybatis import read_xml

        return read_xml(text) if language == "xml" else read_java(text)

    @cached_property
    def names(self) -> JavaNames:
        return JavaNames(self.resolver)

    def scope(self, function: DeclaredFunction) -> JavaScope:
        return JavaScope(self.resolver, function, self.names)

    def routes_in(self, path: str) -> Iterable[Route]:
        return spring_routes(self.resolver, path)
