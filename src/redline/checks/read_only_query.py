"""A service's query that runs outside a read-only transaction.

Options, each a regex: `queries` for the names of methods that only read, and `writes` for those of calls
that change or lock something.
"""

import re
from collections.abc import Iterator

from redline.analysis.proxies import propagation
from redline.analysis.round_trips.libraries import access_by
from redline.checks.bodies import bodies_with
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program.facts import Annotation
from redline.program.index import Index
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    receiver_of,
)
from redline.rules.rule import Rule

_WITHOUT_TRANSACTION = ("NOT_SUPPORTED", "NEVER")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    for body in bodies_with(program, rule, cue=r"\bpublic\b", with_tests=False):
        method, modifiers = body.declared, body.declared.function.modifiers
        if "public" not in modifiers or "static" in modifiers or method.owner is None:
            continue
        if not re.fullmatch(rule.options["queries"], method.name):
            continue
        marks = [each for one in (method, *resolver.overridden(method)) for each in one.function.annotations]
        around = [each for owner in resolver.lineage(method.owner) for each in owner.declaration.annotations]
        transaction = annotation_named([*marks, *around], "Transactional")
        if transaction and _is_read_only(resolver, method, transaction):
            continue
        if not annotation_named(marks, "Transactional"):
            is_service = annotation_named(around, "Service", "Transactional")
            own_trips = (access_by(body.scope, call) for call in calls_in(body.block))
            if not is_service or not any(trip and trip.kind == "query" for trip in own_trips):
                continue
        if not any(
            re.fullmatch(rule.options["writes"], name) for name in _names_reached(program.index, method)
        ):
            message = Message.of(method=method.name)
            yield Hit(path=method.path, line=method.function.line, message=message, key=method.label)


def _is_read_only(resolver: Resolver, method: DeclaredFunction, transaction: Annotation) -> bool:
    is_marked = resolver.constant(transaction.arguments.get("readOnly"), method.path, method) is True
    return is_marked or propagation(transaction) in _WITHOUT_TRANSACTION


def _names_reached(index: Index, method: DeclaredFunction) -> Iterator[str]:
    """Of the method, and of the calls by which it leaves the project's code."""
    yield method.name
    for reached in index.calls.below([method]):
        scope = index.resolver.scope(reached.function)
        for call in calls_in(reached.function.function.body):
            has_body = any(each.function.body is not None for each in scope.targets(call))
            # What a local list or a map is told is no write to the database.
            if not has_body and not index.resolver.is_subtype(
                scope.type_of(receiver_of(call)), "Collection", "Map"
            ):
                yield called_name(call)
