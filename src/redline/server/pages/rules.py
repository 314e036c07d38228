"""Each rule's statistics, and one rule with its findings."""

from datetime import datetime, timedelta
from operator import attrgetter
from typing import Literal

from fastapi import APIRouter, Request, Response

from redline.review.model.system_prompt import general_concerns
from redline.server.errors import NotFoundError
from redline.server.pages.rendering import (
    PAGE_SIZE,
    PageNumber,
    Pager,
    PageRoute,
    render_page,
    repository_names,
    sorted_by,
)
from redline.server.rule_statistics import RuleRate
from redline.server.web import Authenticated, Served
from redline.store.records import now

router = APIRouter(route_class=PageRoute)

Days = Literal["", "7", "30", "90"]

_COLUMNS = {name: attrgetter(name) for name in RuleRate.__struct_fields__}


@router.get("/ui/rules")
def list_rules(
    request: Request,
    principal: Authenticated,
    services: Served,
    repository: str = "",
    days: Days = "",
    sort: str = "-hit_rate",
) -> Response:
    rates = sorted_by(services.rules.rates(principal, repository, _start_of(days)), _COLUMNS, sort)
    return render_page(
        request,
        "rules.html",
        rates=[rate for rate in rates if rate.findings],
        quiet=sorted(rate.rule for rate in rates if not rate.findings),
        reviews=rates[0].reviews if rates else 0,
        sort=sort,
        repositories=repository_names(services, principal),
    )


@router.get("/ui/rules/findings")
def show_rule(
    request: Request,
    principal: Authenticated,
    services: Served,
    rule: str,
    repository: str = "",
    days: Days = "",
    page: PageNumber = 1,
) -> Response:
    """The rule is in the query, since its id may hold any character."""
    offset = Pager(page, 0).offset
    findings, total = services.reviews.latest_findings(
        principal, rule, repository, _start_of(days), PAGE_SIZE, offset
    )
    described = services.rules.description(principal, rule, repository)
    if described is None and not total:
        raise NotFoundError("no review here has used that rule")
    return render_page(
        request,
        "rule.html",
        rule=rule,
        described=described,
        concern=general_concerns().get(rule.removeprefix("general-")),
        findings=findings,
        pager=Pager(page, total),
    )


def _start_of(days: Days) -> datetime | None:
    return now() - timedelta(days=int(days)) if days else None
