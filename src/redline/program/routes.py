"""The HTTP routes that a program serves."""

from redline.program.index import Index
from redline.program.java import routes as spring
from redline.program.python import routes as python
from redline.program.route import ANY_METHOD, Route, RouteParameter
from redline.program.script import routes as express
from redline.program.script.modules import SCRIPTS
from redline.syntax.languages import language_of

__all__ = ["ANY_METHOD", "Route", "RouteParameter", "Routes"]

_WORDS = {"java": spring.WORDS, "python": python.WORDS} | dict.fromkeys(SCRIPTS, express.WORDS)


class Routes:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._python = python.PythonRoutes(index.resolver)
        self._express = express.ExpressRoutes(index.resolver)
        self._routes: dict[str, list[Route]] = {}

    def in_file(self, path: str) -> list[Route]:
        """Those that the file's controllers and functions serve, inherited ones included."""
        if path not in self._routes:
            language = language_of(path)
            if language == "java":
                routes = list(spring.spring_routes(self._index.resolver, path))
            elif language == "python":
                routes = list(self._python.in_file(path))
            else:
                routes = list(self._express.in_file(path)) if language in SCRIPTS else []
            self._routes[path] = routes
        return self._routes[path]

    def serving_files(self, *languages: str) -> list[str]:
        """The files outside tests that may serve routes, found without parsing."""
        return [
            path
            for language in languages or _WORDS
            for path in self._index.mentioning_any(_WORDS[language], (language,))
            if not self._index.is_test(path)
        ]

    def all(self, *languages: str) -> list[Route]:
        paths = self.serving_files(*languages)
        self._index.prefetch(paths)
        return [route for path in paths for route in self.in_file(path)]
