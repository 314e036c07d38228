"""Python's calls and attributes that do not fit, where ty cannot tell."""

import re
from collections.abc import Iterator

from redline.checks.names.faults import Fault
from redline.findings import Message
from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import (
    called_name,
    is_spread,
    last_name,
    names_in,
    receiver_of,
    returned_values,
    spelling,
    walk,
    walk_here,
)
from redline.text import split_lines

PLAIN_DECORATORS = ("staticmethod", "classmethod", "cache", "lru_cache")
_SAMPLE = 8


def call_faults(scope: Scope) -> Iterator[Fault]:
    yield from _decorated_calls(scope)
    yield from _overriders(scope)
    yield from _never_initialised(scope)
    for operation in scope.nodes(ir.Operation):
        if operation.operator == "await" and isinstance(call := operation.operands[0], ir.Call):
            yield from _awaited(scope, call)
    yield from _async_generators(scope)
    for member in scope.nodes(ir.Member):
        if type(member.owner) is ir.Name and member.owner.name == "super" and not scope.local(member.owner):
            yield Fault("type", scope.path, member.line, "super", Message.of("bare-super"))


def _async_generators(scope: Scope) -> Iterator[Fault]:
    """One that is awaited, or read by a plain `for`. ty needs an annotation to tell."""
    text = scope.resolver.index.text(scope.path)
    reads = [each.operands[0] for each in scope.nodes(ir.Operation) if each.operator == "await"]
    reads += [each.iterable for each in scope.nodes(ir.ForEach)]
    for call in (each for each in reads if type(each) is ir.Call and each.end):
        targets = scope.targets(call)
        functions = [each.function for each in targets]
        if functions and all(
            "async" in each.modifiers
            and not each.annotations
            and any(getattr(node, "operator", "") == "yield" for node in walk_here(each.body))
            for each in functions
        ):
            line = scope.parents[call].line
            if "async for" not in "".join(split_lines(text)[line - 1 : call.line]):
                name = called_name(call)
                yield Fault("type", scope.path, call.line, name, Message.of("async-generator", name=name))


def _overriders(scope: Scope) -> Iterator[Fault]:
    """A method that does not take what callers give to the one that it overrides."""
    resolver, own = scope.resolver, scope.function
    marks = {last_name(each.name) for each in own.function.annotations}
    if own.owner is None or own.name[:2] == "__" or marks - {*PLAIN_DECORATORS, "override"}:
        return
    for base in (
        each
        for parent in resolver.lineage(own.owner)[1:]
        for each in resolver.own_methods_named(parent, own.name)
    ):
        if [each.name for each in base.function.parameters] == [
            each.name for each in own.function.parameters
        ]:
            return
        for site in resolver.callers(base):
            caller, call = resolver.scope(site.caller), site.call
            if type(call) is not ir.Call or own not in caller.targets(call) or _misfit(caller, call, base):
                continue
            is_replaced = site.caller.owner is base.owner and resolver.own_methods_named(
                own.owner, site.caller.name
            )
            if not is_replaced and (message := _misfit(caller, call, own)):
                yield Fault(
                    "arguments",
                    own.path,
                    own.function.line,
                    own.name,
                    message,
                    "warning",
                    (base.path, base.function.line),
                )
                return


def _never_initialised(scope: Scope) -> Iterator[Fault]:
    """An attribute that only a base class's `__init__` sets, in a class whose own does not call that."""
    resolver, owner = scope.resolver, scope.function.owner
    own = resolver.own_methods_named(owner, "__init__") if owner and owner.declaration.supertypes else []
    if not owner or not own or names_in(own[0].function.body) & {"super", "__init__", "setattr", "__dict__"}:
        return
    lineage, stored = resolver.lineage(owner), {each.target for each in scope.nodes(ir.Assign)}
    for read in scope.nodes(ir.Member) if len(lineage) > 1 and not resolver.subtypes(owner) else ():
        if spelling(read.owner) != "self" or read in stored or resolver.methods_named(owner, read.name):
            continue
        setters = [
            function
            for each in lineage
            for function, _ in resolver.file(each.path).assignments(each).get(read.name, ())
        ]
        field = resolver.field_named(owner, read.name)
        is_shared = field is not None and "instance" not in field.variable.modifiers
        if (
            setters
            and not is_shared
            and all(each.name == "__init__" and each.owner is not owner for each in setters)
        ):
            message = Message.of("not-initialised", name=read.name, owner=setters[0].called_as)
            yield Fault(
                "unbound",
                scope.path,
                read.line,
                read.name,
                message,
                None,
                (own[0].path, own[0].function.line),
            )
            return


def _decorated_calls(scope: Scope) -> Iterator[Fault]:
    """ty loses a signature to a decorator. Another call that fits shows that the decorator keeps it."""
    resolver = scope.resolver
    for call in scope.nodes(ir.Call):
        targets = scope.declared_targets(call) if call.end else []
        if len(targets) != 1 or called_name(call) != targets[0].name:
            continue
        callee = targets[0]
        marks = {
            each.name for each in callee.function.annotations if last_name(each.name) not in PLAIN_DECORATORS
        }
        if not marks or not (message := _misfit(scope, call, callee)):
            continue
        alike = [
            each
            for each in resolver.functions_in(callee.path)
            if marks <= {mark.name for mark in each.function.annotations}
        ]
        fits = [
            _misfit(resolver.scope(site.caller), site.call, each) is None
            for each in sorted(alike, key=lambda each: each is not callee)[:_SAMPLE]
            for site in resolver.callers(each)
            if type(site.call) is ir.Call and not has_spread(site.call) and each.function.parameters
        ]
        if 2 * sum(fits) >= len(fits) > 0:
            yield Fault(
                "arguments",
                scope.path,
                call.line,
                callee.name,
                message,
                "warning",
                (callee.path, callee.function.line),
            )


def has_spread(call: ir.Call) -> bool:
    return any(map(is_spread, call.arguments)) or not all(each.name.isidentifier() for each in call.keywords)


def _misfit(scope: Scope, call: ir.Call, callee: DeclaredFunction) -> Message | None:
    parameters, name = parameters_for(scope.semantics, callee), callee.name
    receiver = scope.inferred_type(receiver_of(call))
    is_unbound = (
        receiver
        and isinstance(receiver.origin, DeclaredType)
        and callee.function.parameters[:1]
        and callee.function.parameters[0].name == "self"
    )
    if has_spread(call) or is_unbound:
        return None
    signs = {sign for each in parameters for sign in each.modifiers}
    named = [each for each in parameters if {"variadic", "keywords"}.isdisjoint(each.modifiers)]
    places = [each.name for each in named if "keyword-only" not in each.modifiers]
    keywords = [each.name for each in call.keywords]
    if "keywords" not in signs and (unknown := sorted({*keywords} - {each.name for each in named})):
        return Message.of("unknown-argument", name=name, parameters=tuple(unknown))
    if "variadic" not in signs and len(call.arguments) > len(places):
        return Message.of("too-many-positional", name=name, surplus=len(call.arguments) - len(places))
    given = (*places[: len(call.arguments)], *keywords)
    missing = tuple(each.name for each in named if each.value is None and each.name not in given)
    return Message.of("missing-argument", name=name, parameters=missing) if missing else None


def _awaited(scope: Scope, call: ir.Call) -> Iterator[Fault]:
    """ty takes an unannotated function, or one that returns `Any`, for one that may return anything."""
    declared = scope.declared_targets(call)
    if len(declared) != 1 or "async" in declared[0].function.modifiers or declared[0].name.startswith("__"):
        return
    function = declared[0].function
    if (
        any(last_name(each.name) not in PLAIN_DECORATORS for each in function.annotations)
        or scope.targets(call) != declared
    ):
        return
    values = list(returned_values(function.body))
    works = any(isinstance(each, ir.Call | ir.Assign) for each in walk(function.body)) and not isinstance(
        (function.body or (None,))[-1], ir.Jump
    )
    is_optional = function.returns is not None and re.search(
        "Await|Future|Task|Coroutine|Deferred", repr(function.returns)
    )
    if not is_optional and (
        any(isinstance(each, ir.Constant | ir.Items | ir.Record) for each in values) or (works and not values)
    ):
        message = Message.of("not-async", name=function.name)
        yield Fault(
            "type", scope.path, call.line, function.name, message, None, (declared[0].path, function.line)
        )
