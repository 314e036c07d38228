"""A session's test runs. A review in several rounds runs its tests once."""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from redline.cache import Cache, digest
from redline.findings import Coverage, Finding
from redline.git.change import Change
from redline.git.private_paths import PrivatePaths
from redline.review.failing_tests import add_failing_tests
from redline.review.question_files import question_files
from redline.review.stages import Prepared


class _Outcome(Struct, frozen=True):
    """What a run adds to a review, masked."""

    findings: list[Finding]
    notes: list[str]
    context: list[str]
    failures: dict[str, str]


def add_test_run(prepared: Prepared, scope: str) -> None:
    """Questions quote what tests print, which differs from run to run, so answers need the same run."""
    change = _without_private_files(prepared)
    cache = Cache(prepared.environment.cache_directory, "test-runs")
    sides = (change.base, change.head)
    key = digest(
        scope,
        *(
            digest(*sorted(f"{path} {entry.content_id}" for path, entry in side.entries.items()))
            for side in sides
        ),
    )
    outcome = None
    if prepared.request.is_resumed:
        with suppress(msgspec.DecodeError):
            outcome = msgspec.json.decode(cache.get(key) or b"", type=_Outcome)
    if outcome is None:
        outcome = _run(
            replace(prepared, change=change, findings=[], notes=[], context=[], coverage={}), scope
        )
        cache.put(key, msgspec.json.encode(outcome))
    prepared.findings += outcome.findings
    prepared.notes += outcome.notes
    prepared.context += outcome.context
    prepared.coverage |= {name: Coverage(name, "failed", why) for name, why in outcome.failures.items()}


def _without_private_files(prepared: Prepared) -> Change:
    """What tests print reaches the model and the report."""
    change, unreadable = prepared.change, prepared.environment.unreadable
    base, head = (PrivatePaths(side, unreadable).removed() for side in (change.base, change.head))
    ours = question_files(change)
    files = tuple(file for file in change.files if file.path not in ours)
    return replace(change, base=base, head=head.updated(dict.fromkeys(ours)), files=files)


def _run(blank: Prepared, scope: str) -> _Outcome:
    environment, mask = blank.environment, blank.secrets.mask

    def watch() -> None:
        blank.request.progress(f"Running the {scope} tests", 0, 1)

    watch()
    with environment.test_slot():
        add_failing_tests(blank, scope, environment.settings.sandbox, environment.checkout, watch)
    return _Outcome(
        findings=[
            replace(each, message=mask(each.message), subject=mask(each.subject)) for each in blank.findings
        ],
        notes=list(map(mask, blank.notes)),
        context=list(map(mask, blank.context)),
        failures={name: mask(entry.reason) for name, entry in blank.coverage.items()},
    )
