"""A call that just misses a route, or that reached one before the change."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from redline.analysis.shapes.client.values import HOLE, Request
from redline.analysis.shapes.comparison import Comparison, by_site, call_key
from redline.analysis.shapes.matching import address_of, is_variable, label_of, resource_of, route_segments
from redline.checks.api_contract.evidence import caller_notes, route_note
from redline.findings import Hit, Message, Span
from redline.program.routes import ANY_METHOD, Route

_NEAR_MISS = 0.8
_SERVED_BY_LIBRARIES = frozenset(
    {"login", "logout", "token", "auth", "oauth", "oauth2", "actuator", "search"}
)


def hits(comparison: Comparison) -> Iterator[Hit]:
    for site, requests in by_site(comparison.client.usage.requests).items():
        request = requests[0]
        origin = request.origin or site
        is_under_review = not comparison.new.client_paths.isdisjoint([site.path, origin.path]) or (
            comparison.old is None and comparison.routes
        )
        if (
            not is_under_review
            or any(map(comparison.new_match, requests))
            or not all(map(_is_fully_known, requests))
        ):
            continue
        if any(map(comparison.old_match, requests)) or not _resembles_a_route(comparison, request):
            continue
        if comparison.was_made_before(request):
            continue
        replaced = _replaced_route(comparison, request)
        meant = _near_miss(comparison, request) or replaced
        is_break = bool(meant and comparison.old) and any(map(comparison.is_live, requests))
        meant = meant or _sibling(comparison, request)
        if meant is None or not comparison.new.backend.is_checked(meant):
            continue
        yield Hit(
            path=site.path,
            line=site.line,
            message=Message.of(request=label_of(request), nearest=meant.label),
            severity="critical" if is_break else None,
            evidence=(
                route_note(meant),
                *caller_notes(requests, Message.shared("calls $REQUEST", request=label_of(request))),
            ),
            key=label_of(request),
            causes=(Span(site.path, site.line, site.line + 4), Span(origin.path, origin.line, origin.line)),
            subject=label_of(request),
        )


def _is_fully_known(request: Request) -> bool:
    """Whether enough of the request is known to say that nothing answers it."""
    address = address_of(request)
    is_sure = not request.is_guessed and not address.is_foreign and request.method != ANY_METHOD
    return is_sure and bool(address.segments) and address.segments[0] != HOLE


def _resembles_a_route(comparison: Comparison, request: Request) -> bool:
    """Asked first, since to know whether a call is new takes reading the old front end."""
    backend, asked = comparison.new.backend, set(address_of(request).segments)
    routes = filter(backend.is_checked, backend.routes)
    return any(not asked.isdisjoint(route_segments(route)) for route in routes) or bool(
        _near_miss(comparison, request)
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
    """For a call that a change adds, the most similar route of the resource that it addresses."""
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
    for route in filter(matcher.backend.is_checked, matcher.backend.routes):
        served = tuple(HOLE if is_variable(segment) else segment for segment in route_segments(route))
        if route.method != request.method or not 0 <= len(asked) - len(served) <= 2:
            continue
        differing = [pair for pair in zip(asked[::-1], served[::-1], strict=False) if pair[0] != pair[1]]
        if len(differing) == 1 and SequenceMatcher(None, *differing[0]).ratio() >= _NEAR_MISS:
            return route
    return None
