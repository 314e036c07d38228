"""The calls of a route, as the evidence of a finding."""

import sys
from collections.abc import Iterable

from redline.checks.api_contract.client.application import is_client_code
from redline.checks.api_contract.client.survey import users_of
from redline.checks.api_contract.client.values import Place, Request
from redline.checks.api_contract.comparison import Comparison
from redline.findings import Evidence, Span
from redline.program.script.angular import component_selector
from redline.program.script.modules import SCRIPTS

_MAX_STEPS = 12


def by_site(requests: Iterable[Request]) -> dict[Place, list[Request]]:
    """One call in the source is one request for each URL that it may have and each chain of callers."""
    sites: dict[Place, list[Request]] = {}
    for request in requests:
        sites.setdefault(request.site, []).append(request)
    return dict(sorted(sites.items()))


def is_live(comparison: Comparison, request: Request) -> bool:
    """False for a function of an API module that nothing uses."""
    index, path = comparison.new.index, request.site.path
    if request.callers or request.readers or path.endswith(".vue") or not request.function.isidentifier():
        return True
    users = [user for user in users_of(index, path) if is_client_code(index, user)]
    mentions = set(index.mentioning(request.function, languages=SCRIPTS))
    is_used_at_home = index.text(path).count(request.function) > 1
    facts = index.facts(path)
    is_component = facts is not None and any(map(component_selector, facts.types))
    return not users or is_used_at_home or is_component or not mentions.isdisjoint(users)


def caller_evidence(requests: list[Request], note: str) -> tuple[Evidence, ...]:
    """Each call, followed by the nearest place in another file that leads to it."""
    steps = []
    for site, group in by_site(requests).items():
        steps.append(Evidence(site.path, site.line, note))
        pages = {
            next((each for each in request.callers if each.path != site.path), None) for request in group
        }
        steps += [
            Evidence(page.path, page.line, "is called from here") for page in sorted(filter(None, pages))
        ]
    return tuple(steps[:_MAX_STEPS])


def whole_file(path: str) -> Span:
    return Span(path, 1, sys.maxsize)
