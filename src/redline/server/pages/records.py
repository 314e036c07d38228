"""Cost by day, user and tool, and the audit log."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from redline.errors import RedlineError
from redline.server.pages.chart import Measure, amount_of, draw_chart
from redline.server.pages.rendering import PAGE_SIZE, PageNumber, Pager, PageRoute, render_page, sorted_by
from redline.server.web import Authenticated, Served
from redline.store.records import CallFilter, CallKind, Grouping, Outcome, UsageTotal, now

router = APIRouter(route_class=PageRoute)

_MEASURES: tuple[Measure, ...] = ("cost", "tokens", "calls")
_GROUPINGS: tuple[Grouping, ...] = ("user", "tool", "day")
_COLUMNS: dict[str, Callable[[UsageTotal], Any]] = {
    "name": lambda total: list(total.group.values()),
    **{measure: partial(amount_of, measure=measure) for measure in _MEASURES},
    **{name: attrgetter(name) for name in UsageTotal.__struct_fields__ if name != "group"},
}


@router.get("/ui/usage")
def show_usage(
    request: Request,
    principal: Authenticated,
    services: Served,
    days: Annotated[int, Query(ge=1, le=366)] = 30,
    measure: Measure | None = None,
    sort: str = "",
) -> Response:
    first_day = now().date() - timedelta(days=days - 1)
    wanted = services.calls_visible_to(principal, CallFilter(since=datetime.combine(first_day, time(), UTC)))
    calls = services.records(principal).calls
    [total] = calls.totals((), wanted)
    # A local model costs nothing, and a chart of zeros would say nothing.
    measure = measure or next((each for each in _MEASURES if amount_of(total, each)), "cost")
    orders = {by: sort or ("-name" if by == "day" else f"-{measure}") for by in _GROUPINGS}
    tables = [
        (by, order, sorted_by(calls.totals([by], wanted), _COLUMNS, order)) for by, order in orders.items()
    ]
    shown_days = [first_day + timedelta(days=number) for number in range(days)]
    return render_page(
        request,
        "usage.html",
        days=days,
        measure=measure,
        measures=_MEASURES,
        total=total,
        tables=tables,
        chart=draw_chart(calls.totals(["day", "tool"], wanted), shown_days, measure),
    )


@router.get("/ui/audit")
def show_audit_log(
    request: Request,
    principal: Authenticated,
    services: Served,
    user: str = "",
    tool: str = "",
    model: str = "",
    review: str = "",
    conversation: str = "",
    kind: Literal[CallKind, ""] = "",
    outcome: Literal[Outcome, ""] = "",
    since: str = "",
    until: str = "",
    page: PageNumber = 1,
) -> Response:
    principal.require("audit")
    wanted = CallFilter(
        user=user.strip() or None,
        tool=tool.strip() or None,
        model=model.strip() or None,
        review=review.strip() or None,
        conversation=conversation.strip() or None,
        kind=kind or None,
        outcome=outcome or None,
        since=_midnight(since, days_later=0),
        until=_midnight(until, days_later=1),
    )
    calls = services.records(principal).calls
    pager = Pager(page, calls.count(wanted))
    return render_page(request, "audit.html", calls=calls.find(wanted, PAGE_SIZE, pager.offset), pager=pager)


def _midnight(day: str, days_later: int) -> datetime | None:
    if not day:
        return None
    try:
        return datetime.combine(date.fromisoformat(day) + timedelta(days=days_later), time(), UTC)
    except (ValueError, OverflowError) as error:
        raise RedlineError(f"`{day}` is not a day like 2026-01-31") from error
