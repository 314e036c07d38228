"""A route that a change removes or moves while the front end calls it."""

from collections.abc import Iterator

from redline.analysis.shapes.client.values import Request
from redline.analysis.shapes.comparison import Comparison, by_site
from redline.analysis.shapes.matching import address_of, label_of
from redline.checks.api_contract.evidence import caller_notes, whole_file
from redline.findings import Hit, Message, Note, Span
from redline.program.backend import SERVER_LANGUAGES
from redline.program.routes import Route
from redline.syntax.languages import language_of


def hits(comparison: Comparison) -> Iterator[Hit]:
    unanswered: dict[Route, list[Request]] = {}
    for request in filter(
        comparison.reaches_changed_route, comparison.client.usage.requests if comparison.routes else ()
    ):
        if (before := comparison.old_match(request)) and comparison.new_match(request) is None:
            now = comparison.new.matcher.best(request) if _has_injected_base(request) else None
            if now is None or now.route.label != before.route.label:
                unanswered.setdefault(before.route, []).append(request)
    return (_removal(comparison, route, requests) for route, requests in unanswered.items())


def _has_injected_base(request: Request) -> bool:
    """A server tells its own pages its context path, as in `base_url + "/logout"`."""
    return "/resources/" in request.site.path and address_of(request).has_unknown_start


def _removal(comparison: Comparison, route: Route, requests: list[Request]) -> Hit:
    assert comparison.old
    backend = comparison.new.backend
    root = comparison.old.backend.application(route).root
    moved = [each for each in backend.routes if each.handler == route.handler]
    successor = next((each for each in moved if backend.application(each).root == root), None)
    sites = list(by_site(requests))
    evidence = caller_notes(requests, Message.shared("calls $REQUEST", request=label_of(requests[0])))
    removed: Span | None = Span(route.path, route.line, route.line)
    causes: list[Span] = []
    message = Message.of(route=route.label, file=sites[0].path)
    if successor is not None:
        context = backend.application(successor).context_path
        target = f"{successor.method} {f'/{context}' if context else ''}{successor.url}"
        message = Message.of("moved", route=route.label, target=target, file=sites[0].path)
        note = Message.of("moved_here", handler=route.handler, target=target)
        evidence = (Note(successor.path, successor.line, note), *evidence)
        places = [(successor.path, successor.line), *successor.prefixes]
        causes = [Span(path, line, line) for path, line in places] + list(
            backend.application(successor).settings
        )
        removed = None if successor.label != route.label or context else _old_setting(comparison, route)
    return Hit(
        path=sites[0].path,
        line=sites[0].line,
        message=message,
        severity=None if any(map(comparison.is_live, requests)) else "warning",
        evidence=evidence,
        key=route.label,
        # A constant in any changed file may be what moved the route.
        causes=(
            *causes,
            *(whole_file(path) for path in comparison.new.paths if language_of(path) in SERVER_LANGUAGES),
        ),
        subject=route.label,
        removed=removed,
    )


def _old_setting(comparison: Comparison, route: Route) -> Span | None:
    assert comparison.old
    return next(iter(comparison.old.backend.application(route).settings), None)
