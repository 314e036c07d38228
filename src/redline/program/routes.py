"""The HTTP routes that a program serves."""

from redline.program.files import LANGUAGES
from redline.program.resolver import Resolver
from redline.program.route import ANY_METHOD, Route, RouteParameter
from redline.program.symbols import DeclaredFunction
from redline.syntax.languages import language_of

__all__ = ["ANY_METHOD", "Route", "RouteParameter", "Routes"]


class Routes:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._index = resolver.index
        self._handled: dict[str, dict[DeclaredFunction | None, list[Route]]] = {}
        self._routes: dict[str, list[Route]] = {}
        self._serving: dict[str, bool] = {}

    def in_file(self, path: str) -> list[Route]:
        """Those that the file's controllers and functions serve, inherited ones included."""
        if path not in self._routes:
            is_code = language_of(path) in LANGUAGES
            self._routes[path] = list(self._resolver.language(path).routes_in(path)) if is_code else []
        return self._routes[path]

    def of(self, function: DeclaredFunction) -> list[Route]:
        """Those that a function handles: in its own file, or in that of a controller that inherits it."""
        owner = function.owner
        is_inherited = owner is not None and bool(function.function.annotations)
        below = self._resolver.subtypes(owner) if owner and is_inherited else []
        paths = dict.fromkeys([function.path, *(each.path for each in below)])
        return [route for path in paths for route in self._by_function(path).get(function, ())]

    def _by_function(self, path: str) -> dict[DeclaredFunction | None, list[Route]]:
        if path not in self._handled:
            handled = self._handled[path] = {}
            for route in self.in_file(path):
                handled.setdefault(route.function, []).append(route)
        return self._handled[path]

    def serving_files(self, *languages: str) -> list[str]:
        """The files outside tests that may serve routes, found without parsing."""
        found = []
        for language in languages or [each for each in LANGUAGES if each != "xml"]:
            if paths := self._index.paths_in(language):
                words = self._resolver.language(paths[0]).route_words
                found += self._index.mentioning_any(words, (language,))
        return [path for path in found if not self._index.is_test(path)]

    def may_serve(self, path: str) -> bool:
        """Whether it is among the `serving_files`."""
        if language_of(path) not in LANGUAGES or path not in self._index.snapshot:
            return False
        if path not in self._serving:
            text, words = self._index.text(path), self._resolver.language(path).route_words
            self._serving[path] = any(word in text for word in words) and not self._index.is_test(path)
        return self._serving[path]

    def all(self, *languages: str) -> list[Route]:
        paths = list(filter(self._has_cue, self.serving_files(*languages)))
        self._index.prefetch(paths)
        return [route for path in paths for route in self.in_file(path)]

    def _has_cue(self, path: str) -> bool:
        cue = self._resolver.language(path).route_cue
        return cue is None or cue.search(self._index.text(path)) is not None
