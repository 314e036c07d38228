"""One tenant's Prometheus metrics. They come from the database, so any replica gives the cluster's."""

from collections.abc import Iterator, Sequence
from typing import Any

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from redline.server.feedback import VERDICTS
from redline.server.queue.jobs import UNFINISHED
from redline.server.services import Services
from redline.server.web import Authenticated, Served
from redline.store.locking import clock
from redline.store.server_tables import FeedbackRow, FindingRow, JobRow, WorkerRow
from redline.store.tables import CallRow

_LATENCY_BOUNDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_SESSION_BOUNDS = (1, 2, 5, 10, 20, 50, 100)

router = APIRouter(include_in_schema=False)


@router.get("/metrics")
def metrics(principal: Authenticated, services: Served) -> Response:
    principal.require("metrics")
    return Response(generate_latest(_Collector(services, principal.tenant)), media_type=CONTENT_TYPE_LATEST)


class _Collector:
    def __init__(self, services: Services, tenant: str) -> None:
        self._services = services
        self._tenant = tenant

    def collect(self) -> list[Metric]:
        limits, tenant = self._services.limits, self._tenant
        families: list[Metric] = [
            GaugeMetricFamily(
                "redline_daily_token_budget", "Tokens for one day.", limits.daily_budget(tenant)
            ),
            GaugeMetricFamily("redline_tokens_today", "Tokens since 00:00 UTC.", limits.spent_today(tenant)),
        ]
        with self._services.store.tenant(tenant).session() as session:
            for measure in (_tool_calls, _latencies, _sessions, _model_calls, _jobs, _findings):
                families += measure(session)
            waiting = GaugeMetricFamily(
                "redline_waiting_calls", "Waiting for a global limit.", labels=["for"]
            )
            for name, line in {"tests": limits.test_runs, "model": limits.model_calls}.items():
                tickets = line.tickets(session)
                waiting.add_metric(
                    [name], sum(one.holder == tenant and not one.is_admitted for one in tickets)
                )
            families.append(waiting)
        for family in families:
            family.samples = [one._replace(labels={"tenant": tenant, **one.labels}) for one in family.samples]
        return families


def _tool_label() -> Any:
    """A caller can make up any number of names, so those of tools that were only ever refused are merged."""
    real = select(CallRow.tool).where(CallRow.kind == "tool", CallRow.outcome == "ok").distinct()
    is_real = (CallRow.outcome != "refused") | CallRow.tool.in_(real.correlate(None))
    return case((is_real, CallRow.tool), else_="(other)").label("tool_name")


def _tool_calls(session: Session) -> Iterator[Metric]:
    calls = CounterMetricFamily("redline_tool_calls", "Calls of tools.", labels=["tool", "outcome"])
    rate = GaugeMetricFamily("redline_tool_success_ratio", "The share that succeeded.", labels=["tool"])
    query = select(_tool_label(), CallRow.outcome, func.count(CallRow.id)).where(CallRow.kind == "tool")
    outcomes: dict[str, dict[str, int]] = {}
    for tool, outcome, count in session.execute(query.group_by("tool_name", CallRow.outcome)):
        calls.add_metric([tool, outcome], count)
        outcomes.setdefault(tool, {})[outcome] = count
    for tool, counts in outcomes.items():
        rate.add_metric([tool], counts.get("ok", 0) / sum(counts.values()))
    yield from (calls, rate)


def _latencies(session: Session) -> Iterator[Metric]:
    seconds = CallRow.duration_ms / 1000.0
    for kind, column in {"tool": CallRow.tool, "model": CallRow.model}.items():
        family = HistogramMetricFamily(f"redline_{kind}_call_seconds", "How long calls took.", labels=[kind])
        query = select(column, *_histogram(seconds, _LATENCY_BOUNDS)).group_by(column)
        for name, *figures in session.execute(
            query.where(CallRow.kind == kind, CallRow.outcome != "refused")
        ):
            _add_histogram(family, [name], _LATENCY_BOUNDS, figures)
        yield family


def _sessions(session: Session) -> Iterator[Metric]:
    in_sessions = select(func.count(CallRow.id).label("calls"))
    in_sessions = in_sessions.where(CallRow.kind == "tool", CallRow.conversation != "")
    sizes = in_sessions.group_by(CallRow.user, CallRow.conversation).subquery()
    family = HistogramMetricFamily("redline_calls_per_session", "Tool calls in one conversation or job.")
    figures = session.execute(select(*_histogram(sizes.c.calls, _SESSION_BOUNDS))).one()
    _add_histogram(family, [], _SESSION_BOUNDS, figures)
    yield family


def _model_calls(session: Session) -> Iterator[Metric]:
    calls = CounterMetricFamily("redline_model_calls", "Requests to models.", labels=["model", "tool"])
    tokens = CounterMetricFamily("redline_tokens", "Tokens.", labels=["model", "tool", "direction"])
    cost = CounterMetricFamily("redline_cost", "By the configured prices.", labels=["model", "tool"])
    sums = (func.sum(column) for column in (CallRow.input_tokens, CallRow.output_tokens, CallRow.cost))
    query = select(CallRow.model, CallRow.tool, func.count(CallRow.id), *sums).where(CallRow.kind == "model")
    for model, tool, count, *totals in session.execute(query.group_by(CallRow.model, CallRow.tool)):
        read, written, price = map(float, totals)
        calls.add_metric([model, tool], count)
        tokens.add_metric([model, tool, "input"], read)
        tokens.add_metric([model, tool, "output"], written)
        cost.add_metric([model, tool], price)
    yield from (calls, tokens, cost)


def _jobs(session: Session) -> Iterator[Metric]:
    finished = CounterMetricFamily("redline_jobs", "Jobs that have ended.", labels=["kind", "status"])
    unfinished = dict.fromkeys(UNFINISHED, 0)
    query = select(JobRow.kind, JobRow.status, func.count(JobRow.id)).group_by(JobRow.kind, JobRow.status)
    for kind, status, count in session.execute(query):
        if status in unfinished:
            unfinished[status] += count
        else:
            finished.add_metric([kind, status], count)
    workers = session.scalar(select(func.count(WorkerRow.id)).where(WorkerRow.expires > clock(session)))
    yield finished
    yield GaugeMetricFamily("redline_queue_depth", "Jobs that wait for a worker.", unfinished["queued"])
    yield GaugeMetricFamily("redline_running_jobs", "Jobs under way.", unfinished["running"])
    yield GaugeMetricFamily("redline_workers", "Living workers, which all tenants share.", workers)


def _findings(session: Session) -> Iterator[Metric]:
    found = CounterMetricFamily("redline_findings", "Findings in stored reviews.", labels=["severity"])
    by_severity = select(FindingRow.severity, func.count(FindingRow.id)).group_by(FindingRow.severity)
    for severity, count in session.execute(by_severity):
        found.add_metric([severity], count)
    ratings = GaugeMetricFamily("redline_ratings", "Users' verdicts on findings.", labels=["verdict"])
    by_verdict = select(FeedbackRow.verdict, func.count(FeedbackRow.user)).group_by(FeedbackRow.verdict)
    counts = dict(session.execute(by_verdict).all())
    for verdict in VERDICTS:
        ratings.add_metric([verdict], counts.get(verdict, 0))
    share = counts.get("useful", 0) / sum(counts.values()) if counts else float("nan")
    yield from (found, ratings)
    yield GaugeMetricFamily(
        "redline_findings_useful_ratio", "The share of verdicts that are `useful`.", share
    )


def _histogram(value: Any, bounds: Sequence[float]) -> list[Any]:
    """The columns for a sum, a count for each bound, and the count of all."""
    counts = [func.sum(case((value <= bound, 1), else_=0)) for bound in bounds]
    return [func.sum(value), *counts, func.count(value)]


def _add_histogram(
    family: HistogramMetricFamily, labels: list[str], bounds: Sequence[float], figures: Sequence[Any]
) -> None:
    total, *counts = (float(figure or 0) for figure in figures)
    names = [*(str(float(bound)) for bound in bounds), "+Inf"]
    family.add_metric(labels, list(zip(names, counts, strict=True)), total)
