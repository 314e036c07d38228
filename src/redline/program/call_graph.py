"""Who calls whom. Edges are found when they are asked for, and no search has a depth limit."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from redline.program.resolver import Resolver
from redline.program.symbols import CallSite, DeclaredFunction


class Edge(Struct, frozen=True):
    site: CallSite
    callee: DeclaredFunction


class Reached(Struct, frozen=True, eq=False):
    """A function that a search has come to, by its shortest way."""

    function: DeclaredFunction
    edge: Edge | None = None
    previous: "Reached | None" = None

    def edges(self) -> list[Edge]:
        """From where the search started."""
        way: list[Edge] = []
        at: Reached | None = self
        while at and at.edge:
            way.append(at.edge)
            at = at.previous
        return way[::-1]


class CallGraph:
    """A call in a lambda is its function's. A call of an abstract method goes to the implementations."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._outgoing: dict[DeclaredFunction, list[Edge]] = {}

    def sites_in(self, function: DeclaredFunction) -> list[CallSite]:
        """Its calls, `new`s and method references, those of libraries too."""
        return self._resolver.file(function.path).sites_in(function)

    def outgoing(self, function: DeclaredFunction) -> list[Edge]:
        if function not in self._outgoing:
            scope = self._resolver.scope(function)
            self._outgoing[function] = [
                Edge(site, callee) for site in self.sites_in(function) for callee in scope.targets(site.call)
            ]
        return self._outgoing[function]

    def incoming(self, function: DeclaredFunction) -> list[Edge]:
        """Without those from tests."""
        return [Edge(site, function) for site in self._resolver.callers(function)]

    def below(
        self, starts: Iterable[DeclaredFunction], follows: Callable[[Edge], bool] | None = None
    ) -> Iterator[Reached]:
        """`starts` and all that they call, the nearest first. Stop reading to stop the search."""
        return _search(starts, lambda function: [(e, e.callee) for e in self.outgoing(function)], follows)

    def above(
        self, starts: Iterable[DeclaredFunction], follows: Callable[[Edge], bool] | None = None
    ) -> Iterator[Reached]:
        """As `below`, through callers."""
        return _search(
            starts, lambda function: [(e, e.site.caller) for e in self.incoming(function)], follows
        )


def _search(
    starts: Iterable[DeclaredFunction],
    neighbours: Callable[[DeclaredFunction], list[tuple[Edge, DeclaredFunction]]],
    follows: Callable[[Edge], bool] | None,
) -> Iterator[Reached]:
    seen = dict.fromkeys(starts)
    queue = deque(map(Reached, seen))
    yield from list(queue)
    while queue:
        reached = queue.popleft()
        for edge, function in neighbours(reached.function):
            if function not in seen and (follows is None or follows(edge)):
                seen[function] = None
                queue.append(Reached(function, edge, reached))
                yield queue[-1]
