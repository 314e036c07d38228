"""The controllers under review, and what their handlers run."""

from collections.abc import Iterator

from redline.analysis.access.guards import controllers
from redline.checks.program import Program
from redline.program.call_graph import Edge
from redline.program.files import LANGUAGES
from redline.program.index import Index
from redline.program.routes import Route
from redline.program.symbols import DeclaredFunction


def controllers_under_review(program: Program) -> list[list[Route]]:
    """With only the routes whose handlers are known."""
    found = []
    for language in LANGUAGES:
        paths = set(program.paths_in(language)) if language not in ("xml", "vue") else set()
        for path in sorted(paths.intersection(program.index.routes.serving_files(language) if paths else ())):
            found += [
                [each for each in routes if each.function] for routes in controllers(program.index, path)
            ]
    return found


def run_by(index: Index, handler: DeclaredFunction) -> Iterator[DeclaredFunction]:
    """A handler, what it calls, and the helpers in the files of those."""

    def follows(edge: Edge) -> bool:
        caller = edge.site.caller
        return not edge.callee.is_library and caller.path in (handler.path, edge.callee.path)

    return (each.function for each in index.calls.below([handler], follows))
