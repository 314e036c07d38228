"""The one place where the operator's settings become the environment of a review."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.llm.recording import DeferredRecorder, ModelCall, Recorder
from redline.review.links import LinkSource, checkout_links, no_links
from redline.review.request import Environment, LookUpRecord
from redline.store.records import CallRecord
from redline.tools.caller import Caller

if TYPE_CHECKING:
    from redline.tools.context import ToolContext
    from redline.tools.gate import Gate

LOOK_UP_PREFIX = "look_up/"


def review_environment(
    home: Home,
    settings: OperatorSettings,
    caller: Caller,
    made_for: str,
    *,
    checkout: Path | None,
    links: LinkSource | None = None,
    limits: Recorder | None = None,
    watch: Callable[[ModelCall], None] | None = None,
) -> Environment:
    """Model calls and look-ups are audited on the caller's account. `links` are by default the checkout's."""

    def open_recorder() -> Recorder:
        from redline.tools.model_calls import AuditRecorder

        return AuditRecorder(home, settings.records, caller, made_for, limits=limits, watch=watch)

    return Environment(
        settings=settings,
        home=home,
        cache_directory=home.cache_directory,
        checkout=checkout,
        links=links or (checkout_links(checkout, home, settings) if checkout else no_links),
        recorder=DeferredRecorder(open_recorder),
        audit=partial(_record_look_up, home, settings, caller),
    )


def environment_behind(
    gate: "Gate | ToolContext", made_for: str, watch: Callable[[ModelCall], None] | None = None
) -> Environment:
    """For a review of the gate's workspace, within its caller's limits."""
    return review_environment(
        gate.home,
        gate.settings,
        gate.caller,
        made_for,
        checkout=gate.workspace.checkout,
        links=gate.workspace.links,
        limits=gate.model_limits,
        watch=watch,
    )


def _record_look_up(home: Home, settings: OperatorSettings, caller: Caller, look_up: LookUpRecord) -> None:
    from redline.llm.tokens import estimate_tokens
    from redline.store.database import open_store
    from redline.tools.redaction import shorten, summarise_arguments
    from redline.tools.tracing import trace

    record = CallRecord(
        user=caller.user,
        conversation=caller.conversation,
        review=caller.review,
        kind="tool",
        tool=LOOK_UP_PREFIX + look_up.kind,
        outcome=look_up.outcome,
        input=summarise_arguments(dict(look_up.arguments)),
        output=shorten(look_up.text),
        result_tokens=estimate_tokens(look_up.text),
    )
    open_store(home, settings.records).tenant(caller.tenant).calls.add(record)
    with trace(settings.records, "execute_tool", caller) as span:
        span.describe(record, record.input, look_up.text)
