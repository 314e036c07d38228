"""What protects a part of a program: authorisation, a data scope, validation, a transaction or a lock."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from redline.analysis.access.guards import Guards
from redline.analysis.access.knowledge import KNOWLEDGE, protection_words
from redline.analysis.access.parts import Part
from redline.analysis.blocks import is_in_catch
from redline.analysis.proxies import propagation
from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction
from redline.program.walking import (
    called_name,
    calls_in,
    dotted_name,
    is_literal,
    items_of,
    last_name,
    receiver_of,
    spelling,
    strings_of,
    walk,
)
from redline.text import shortened, squeezed

Kind = Literal["authorization", "scope", "validation", "transaction", "lock"]
Form = Literal["annotation", "middleware", "call", "clause", "filter"]

_WORDS = protection_words()
_LONGEST_NAME = 60


class Protection(Struct, frozen=True):
    kind: Kind
    form: Form
    name: str
    """As a message shows it."""
    line: int
    target: str = ""
    """The parameter that an annotation is on, or the address that middleware is mounted at."""
    node: ir.Node | None = None
    annotation: Annotation | None = None

    @property
    def key(self) -> tuple[str, str, str, bool]:
        return self.kind, squeezed(self.name), self.target, self.asks_only_login

    @property
    def asks_only_login(self) -> bool:
        return self.kind == "authorization" and not self.asks_for_rights and self._says(_WORDS.login_words)

    @property
    def asks_for_rights(self) -> bool:
        return self._says(_WORDS.rights_words)

    def _says(self, words: str) -> bool:
        given = self.annotation.arguments.values() if self.annotation else ()
        text = " ".join([self.name, *(spelling(each) for value in given for each in items_of(value))])
        return self.form in ("annotation", "middleware") and re.search(words, text) is not None


class Protections:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._guards = index.shared(Guards)
        self._of_functions: dict[DeclaredFunction, list[Protection]] = {}

    def of(self, part: Part) -> list[Protection]:
        if part.function is None:
            return list(self._declared(part))
        if part.function not in self._of_functions:
            # A check that calls itself is none for that reason.
            self._of_functions[part.function] = []
            self._of_functions[part.function] = [*self._declared(part), *self._in_body(part)]
        return self._of_functions[part.function]

    def of_function(self, function: DeclaredFunction) -> list[Protection]:
        return self.of(Part.of(self._index, function))

    def inherited(self, function: DeclaredFunction) -> list[Protection]:
        """The annotations of its class and of what it overrides."""
        resolver = self._index.resolver
        owners = resolver.lineage(function.owner) if function.owner else []
        parts = [Part(self._index, each.path, each.name, each) for each in owners]
        parts += [Part.of(self._index, each) for each in resolver.overridden(function)]
        return [each for part in parts for each in self._declared(part)]

    def _declared(self, part: Part) -> Iterator[Protection]:
        for mark in part.annotations:
            if kind := self._kind_of(mark, part):
                yield Protection(kind, "annotation", f"@{last_name(mark.name)}", mark.line, annotation=mark)
        for parameter in part.parameters:
            for mark in parameter.annotations:
                if _is_constraint(mark):
                    name = f"@{last_name(mark.name)}"
                    yield Protection("validation", "annotation", name, mark.line, parameter.name)
            yield from _constraint_arguments(parameter, parameter.name)
        if part.field:
            yield from _constraint_arguments(part.field, "")
        if part.function:
            for guard in self._guards.dependencies(part.function):
                yield Protection("authorization", "annotation", guard.name, guard.line)
            if "synchronized" in part.function.function.modifiers:
                yield Protection("lock", "annotation", "synchronized", part.line)

    def _kind_of(self, mark: Annotation, part: Part) -> Kind | None:
        name = last_name(mark.name)
        if _is_set(mark, "enable", False) or _is_set(mark, "readOnly", True):
            return None
        if re.fullmatch(_WORDS.data_scope_annotation, name):
            return "scope"
        if re.fullmatch(_WORDS.transaction_annotation, name):
            return None if propagation(mark) in ("NOT_SUPPORTED", "NEVER", "SUPPORTS") else "transaction"
        if re.fullmatch(_WORDS.lock_annotation, name):
            return "lock"
        if _is_constraint(mark):
            return "validation"
        is_open = strings_of(mark.arguments.get("value")) in (["permitAll()"], ["permitAll"], ["true"])
        if part.field or is_open or _is_set(mark, "login", False):
            return None
        is_guard = re.fullmatch(_WORDS.enabling_annotation, name) or self._guards.restricts(mark, part.path)
        return "authorization" if is_guard else None

    def _in_body(self, part: Part) -> Iterator[Protection]:
        clauses = [node for node in part.nodes if isinstance(node, ir.If) and _refuses(part, node)]
        tested = {call: clause for clause in clauses for call in _asked(clause.test)}
        named = set()
        mounted = [each for call in part.calls for each in _middleware(call)]
        yield from mounted
        for call in part.calls:
            is_mounted = any(each.name == called_name(call) for each in mounted)
            if not is_mounted and (kind := self._kind_of_call(part, call, call in tested)):
                named.add(tested.get(call))
                yield Protection(kind, "call", _call_name(call), call.line, node=call)
        yield from _owner_filters(part)
        for clause in clauses:
            if clause not in named:
                # The negation that an `assert` stands for has no text of its own.
                test = " ".join(part.source(clause.test).split())
                test = test if clause.test.end else f"!({test})"
                kind = "authorization" if _is_about_caller(part, clause, test) else "validation"
                yield Protection(kind, "clause", shortened(test, _LONGEST_NAME), clause.line, node=clause)
        for node in part.nodes:
            for held in node.resources if isinstance(node, ir.Try) else ():
                if held.name == ir.LOCK:
                    yield Protection("lock", "call", "synchronized", node.line, node=node)
                elif re.fullmatch(_WORDS.lock_name, last_name(spelling(held.value)).removesuffix("()")):
                    yield Protection("lock", "call", spelling(held.value), node.line, node=node)

    def _kind_of_call(self, part: Part, call: ir.Call, is_tested: bool) -> Kind | None:
        name, receiver = called_name(call), last_name(dotted_name(receiver_of(call)) or "")
        if re.fullmatch(_WORDS.permission_call, name) and not re.fullmatch(_WORDS.not_permission_call, name):
            return "authorization"
        if is_tested and re.fullmatch(_WORDS.permission_test, name):
            return "authorization"
        if receiver in _WORDS.permission_owners and name.startswith("check"):
            return "authorization"
        if re.fullmatch(_WORDS.transaction_call, name) or re.fullmatch(_WORDS.transaction_receiver, receiver):
            return "transaction"
        if re.fullmatch(_WORDS.lock_call, name):
            return "lock"
        if receiver in _WORDS.validating_owners:
            return "validation"
        if not re.fullmatch(_WORDS.validating_call, name) or name == "require":
            return None
        if _pairs_user_and_id(part, call):
            return "authorization"
        targets = [each for each in part.scope.targets(call) if not each.is_library]
        if not targets:
            return "validation" if is_tested or re.fullmatch(_WORDS.library_validation, name) else None
        kinds = {each.kind for target in targets for each in self.of_function(target)}
        throws = (each for target in targets for each in self._index.resolver.scope(target).nodes(ir.Jump))
        if "authorization" in kinds and "validation" not in kinds:
            return "authorization"
        is_check = is_tested or "validation" in kinds or any(each.kind == "throw" for each in throws)
        return "validation" if is_check or name.lower().startswith("valid") else None


def mounted_at(call: ir.Call) -> str:
    """`POST /orders` for a call that serves one address, and nothing for one that serves a whole router."""
    address = "".join(strings_of(call.arguments[0])) if call.arguments else ""
    name = called_name(call).upper()
    return f"{name} {address}" if address and name != "USE" else ""


def _middleware(call: ir.Call) -> Iterator[Protection]:
    if not re.fullmatch(_WORDS.mounting_call, name := called_name(call)):
        return
    is_route = name.upper() in ("GET", "POST", "PUT", "PATCH", "DELETE", "ALL", "ANY", "HANDLE", "HANDLEFUNC")
    if is_route and not mounted_at(call).partition(" ")[2].rpartition(" ")[2].startswith("/"):
        return
    arguments = list(call.arguments)
    # The handler itself may be named `authenticate`, but what wraps it is middleware.
    if is_route and not (isinstance(arguments[-1], ir.Call) and arguments[-1].arguments):
        arguments.pop()
    for given in (*arguments, *(each.value for each in call.keywords if each.name == "dependencies")):
        if guard := next(filter(_is_middleware, _names_of(given)), None):
            yield Protection("authorization", "middleware", guard, given.line, mounted_at(call), call)


def _names_of(value: ir.Expression) -> Iterator[str]:
    match value:
        case ir.New():
            yield last_name(value.type.name)
        case ir.Call():
            yield from _names_of(value.callee)
            for each in value.arguments:
                yield from _names_of(each)
        case ir.Items():
            for each in value.items:
                yield from _names_of(each)
        case ir.Name() | ir.Member():
            yield value.name


def _is_middleware(name: str) -> bool:
    patterns = (KNOWLEDGE.authorization.guard_function, _WORDS.middleware_name)
    is_named = any(re.fullmatch(each, name) for each in patterns)
    return is_named and (
        name.lower().startswith(("verify", "check", "require", "authenticate"))
        or not re.fullmatch(_WORDS.not_middleware, name)
    )


def _call_name(call: ir.Call) -> str:
    receiver = dotted_name(receiver_of(call)) or ""
    is_telling = receiver in _WORDS.validating_owners or re.fullmatch(_WORDS.lock_call, called_name(call))
    if receiver in _WORDS.validating_owners and call.arguments:
        return f"{receiver}.{called_name(call)}({spelling(call.arguments[0])})"
    return spelling(call.callee) if is_telling else called_name(call)


def _owner_filters(part: Part) -> Iterator[Protection]:
    """The conditions that limit a query to the rows of one user, and not those that somebody searches by."""
    found: list[tuple[str, ir.Node, Sequence[ir.Node]]] = []
    for call in part.calls:
        given = [*call.arguments, *(each.value for each in call.keywords)]
        if re.fullmatch(_WORDS.filtering_call, name := called_name(call)) and ir.Lambda not in map(
            type, given
        ):
            found.append(
                (
                    " ".join([name, *(each.name for each in call.keywords), part.source(*call.arguments)]),
                    call,
                    given,
                )
            )
        for record in (
            each
            for each in walk(call.arguments[:1])
            if isinstance(each, ir.Record) and re.match(_WORDS.querying_call, name)
        ):
            pairs = (each for each in record.pairs if not isinstance(each.value, ir.Record))
            found += [(key, each.value, [each.value]) for each in pairs for key in strings_of(each.key)]
    for words, node, values in found:
        column = re.search(f"{_WORDS.owner_words}|\\buser\\b", words)
        is_given = any(
            isinstance(each, ir.Name) and re.fullmatch(_WORDS.owner_field, each.name) for each in values
        )
        if column and (is_given or re.search(_WORDS.caller_words, " ".join(map(part.source, values)))):
            yield Protection("scope", "filter", column[0][0].lower() + column[0][1:], node.line, node=node)


def _pairs_user_and_id(part: Part, call: ir.Call) -> bool:
    """`validateAddress(userId, id)` asks whose the address is."""
    texts = [part.source(each) for each in call.arguments]
    users = [
        each
        for each in texts
        if re.fullmatch(_WORDS.owner_field, each) or re.search(_WORDS.caller_words, each)
    ]
    ids = [each for each in texts if each not in users and re.fullmatch(r"[\w.]*(\bid|Id|_id)(\(\))?", each)]
    return (
        len(users) == 1 and bool(ids) and not re.search("(?i)unique|duplicate|not_?exist", called_name(call))
    )


def _asked(test: ir.Expression) -> list[ir.Call]:
    """The calls whose answers decide, and not those that only give them an argument."""
    inner = {each for call in calls_in(test) for each in calls_in(call.arguments)}
    return [call for call in calls_in(test) if call not in inner]


def _refuses(part: Part, clause: ir.If) -> bool:
    """It ends the function with a failure, for another reason than that a call has failed."""
    match clause.then[-1:]:
        case (ir.Jump(kind="throw", value=ir.Name() as thrown),) if part.scope.local(thrown):
            return False
        case (ir.Jump(kind="throw"),):
            pass
        case (ir.Evaluate(value=ir.Call() as call),) if re.fullmatch(_WORDS.refusing_call, called_name(call)):
            pass
        case (ir.Jump(kind="return"),):
            asks_validity = any(
                re.fullmatch("(is)?[vV]alid", dotted_name(each) or "") for each in walk(clause.test)
            )
            if not asks_validity and not re.search(_WORDS.failure_words, part.source(*clause.then)):
                return False
        case _:
            return False
    if any(re.fullmatch(r"e|ex|\w*[eE]rr(or)?", dotted_name(each) or "") for each in walk(clause.test)):
        return False
    return not is_in_catch(part.scope, clause)


def _is_about_caller(part: Part, clause: ir.If, test: str) -> bool:
    is_compared = any(isinstance(each, ir.Operation | ir.Call) for each in walk(clause.test))
    reads_caller = re.search(_WORDS.caller_words, test) is not None
    reads_owner = is_compared and len(re.findall(_WORDS.owner_words, test)) + reads_caller > 1
    is_refusal = re.search(_WORDS.refusal_words, part.source(*clause.then)) is not None
    return reads_owner or (is_refusal and (reads_caller or not re.search(r"\b40[13]\b|[sS]tatus", test)))


def _is_constraint(mark: Annotation) -> bool:
    name = last_name(mark.name)
    is_named = name in _WORDS.cascading_annotations or re.fullmatch(_WORDS.constraint_annotation, name)
    return bool(is_named) and name != "IsOptional"


def _constraint_arguments(variable: Variable, target: str) -> Iterator[Protection]:
    """`Field(gt=0)` and `binding:"required"`."""
    names = [each.name for call in calls_in(variable.value) for each in call.keywords]
    names += [name for mark in variable.annotations if not _is_constraint(mark) for name in mark.arguments]
    names = [name for name in names if re.fullmatch(_WORDS.constraint_keyword, name)]
    for mark in variable.annotations:
        if mark.name in _WORDS.constraint_tags:
            rules = "".join(strings_of(mark.arguments.get("value"))).split(",")
            names += [each.partition("=")[0] for each in rules if each not in ("", "-", "omitempty")]
    for name in names:
        yield Protection("validation", "annotation", name, variable.line, target)


def _is_set(mark: Annotation, name: str, value: bool) -> bool:
    return is_literal(mark.arguments.get(name), value)
