"""A call that reaches no route: because a change took the route away, or because there never was one."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from redline.checks.api_contract.callers import by_site, caller_evidence, is_live, whole_file
from redline.checks.api_contract.client.values import HOLE, Request
from redline.checks.api_contract.comparison import Comparison, call_key
from redline.checks.api_contract.matching import (
    address_of,
    is_variable,
    label_of,
    resource_of,
    route_segments,
)
from redline.findings import Evidence, Hit, Span
from redline.program.routes import Route

_NEAR_MISS = 0.8
_SERVED_BY_LIBRARIES = frozenset(
    {"login", "logout", "token", "auth", "oauth", "oauth2", "actuator", "search"}
)


def removed_routes(comparison: Comparison) -> Iterator[Hit]:
    stranded: dict[Route, list[Request]] = {}
    for request in filter(comparison.reaches_changed_route, comparison.client.usage.requests):
        if (before := comparison.old_match(request)) and comparison.new_match(request) is None:
            stranded.setdefault(before.route, []).append(request)
    return (_removal(comparison, route, requests) for route, requests in stranded.items())


def unknown_routes(comparison: Comparison) -> Iterator[Hit]:
    for site, requests in by_site(comparison.client.usage.requests).items():
        request = requests[0]
        origin = request.origin or site
        is_under_review = not comparison.new.client_paths.isdisjoint([site.path, origin.path]) or (
            comparison.old is None and comparison.routes
        )
        if (
            not is_under_review
            or any(map(comparison.new_match, requests))
            or not all(map(_is_plain, requests))
        ):
            continue
        if any(map(comparison.old_match, requests)) or _was_there_before(comparison, request):
            continue
        replaced = _replaced_route(comparison, request)
        meant = _near_miss(comparison, request) or replaced
        is_break = bool(meant and comparison.old) and any(is_live(comparison, each) for each in requests)
        meant = meant or _sibling(comparison, request)
        if meant is None:
            continue
        yield Hit(
            path=site.path,
            line=site.line,
            message=f"No route answers {label_of(request)}. The nearest is {meant.label}.",
            severity="critical" if is_break else None,
            evidence=(
                Evidence(meant.path, meant.line, f"`{meant.handler}` answers {meant.label}"),
                *caller_evidence(requests, f"calls {label_of(request)}"),
            ),
            key=label_of(request),
            causes=(Span(site.path, site.line, site.line + 4), Span(origin.path, origin.line, origin.line)),
            subject=label_of(request),
        )


def _removal(comparison: Comparison, route: Route, requests: list[Request]) -> Hit:
    assert comparison.old
    backend = comparison.new.backend
    root = comparison.old.backend.application(route).root
    moved = [each for each in backend.routes if each.handler == route.handler]
    successor = next((each for each in moved if backend.application(each).root == root), None)
    sites = list(by_site(requests))
    evidence = caller_evidence(requests, f"calls {label_of(requests[0])}")
    removed: Span | None = Span(route.path, route.line, route.line)
    causes: list[Span] = []
    fate = "is gone"
    if successor is not None:
        context = backend.application(successor).context_path
        fate = f"has moved to {successor.method} {f'/{context}' if context else ''}{successor.url}"
        evidence = (Evidence(successor.path, successor.line, f"`{route.handler}` {fate}"), *evidence)
        places = [(successor.path, successor.line), *successor.prefixes]
        causes = [Span(path, line, line) for path, line in places] + list(
            backend.application(successor).settings
        )
        removed = None if successor.label != route.label or context else _old_setting(comparison, route)
    return Hit(
        path=sites[0].path,
        line=sites[0].line,
        message=f"{route.label} {fate}, but {sites[0].path} still calls it.",
        severity=None if any(is_live(comparison, request) for request in requests) else "warning",
        evidence=evidence,
        key=route.label,
        # A constant in any changed file may be what moved the route.
        causes=(*causes, *map(whole_file, comparison.new.program.paths_in("java", "python"))),
        subject=route.label,
        removed=removed,
    )


def _old_setting(comparison: Comparison, route: Route) -> Span | None:
    assert comparison.old
    return next(iter(comparison.old.backend.application(route).settings), None)


def _is_plain(request: Request) -> bool:
    """Whether enough of the request is known to say that nothing answers it."""
    address = address_of(request)
    is_sure = not request.is_guessed and not address.is_foreign and request.method != "ANY"
    return is_sure and bool(address.segments) and address.segments[0] != HOLE


def _was_there_before(comparison: Comparison, request: Request) -> bool:
    return comparison.old is not None and call_key(request) in map(
        call_key, comparison.old_client.usage.requests
    )


def _replaced_route(comparison: Comparison, request: Request) -> Route | None:
    """The route that the same function called before the change, and that it calls no more."""
    current = set(map(call_key, comparison.client.usage.requests))
    for old in comparison.old_client.usage.requests if comparison.old else ():
        is_same_call = (old.site.path, old.function) == (request.site.path, request.function)
        if is_same_call and call_key(old) not in current and (match := comparison.new.matcher.best(old)):
            own = address_of(request).segments
            # A call that now goes to another server altogether is no mistake.
            if set(own) & set(route_segments(match.route)):
                return match.route
    return None


def _sibling(comparison: Comparison, request: Request) -> Route | None:
    """For a call that a change adds, the likest route of the resource that it addresses."""
    asked = address_of(request).segments
    if comparison.old is None or asked[-1] == HOLE or not _SERVED_BY_LIBRARIES.isdisjoint(asked):
        return None
    resource = resource_of(asked)
    routes = comparison.new.backend.routes_near([resource]) if resource else []
    siblings = [route for route in routes if resource_of(route_segments(route)) == resource]
    label = label_of(request)
    return max(siblings, key=lambda route: SequenceMatcher(None, route.label, label).ratio(), default=None)


def _near_miss(comparison: Comparison, request: Request) -> Route | None:
    """A route that differs by its method, or by a slip in one segment. Libraries add routes unseen."""
    matcher = comparison.new.matcher
    exact = [each for each in matcher.matches(request, any_method=True) if not each.filled_variables]
    if exact and not exact[0].is_loose:
        return exact[0].route
    asked = address_of(request).segments
    for route in matcher.backend.routes:
        served = tuple(HOLE if is_variable(segment) else segment for segment in route_segments(route))
        if route.method != request.method or not 0 <= len(asked) - len(served) <= 2:
            continue
        differing = [pair for pair in zip(asked[::-1], served[::-1], strict=False) if pair[0] != pair[1]]
        if len(differing) == 1 and SequenceMatcher(None, *differing[0]).ratio() >= _NEAR_MISS:
            return route
    return None
