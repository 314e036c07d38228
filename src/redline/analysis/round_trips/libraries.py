"""The calls that are round trips themselves."""

import re
from collections.abc import Iterable
from typing import cast

from msgspec import Struct

from redline.analysis.beans.mapstruct import is_mapstruct_mapper
from redline.analysis.round_trips.knowledge import KNOWLEDGE, Family, Interfaces, Kind, Library, NamedCall
from redline.program import ir
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    dotted_name,
    last_name,
    receiver_of,
    returned_values,
    spelling,
    walk_here,
)
from redline.syntax.languages import language_of

_FAMILIES = {language: each for each in KNOWLEDGE.families.values() for language in each.languages}
LANGUAGES = tuple(_FAMILIES)
_QUERY, _REMOTE = Library(), Library(kind="remote")


class Access(Struct, frozen=True):
    kind: Kind
    store: str
    """The mapper, model or client; equal for calls that may touch the same rows."""
    writes: bool
    has_bulk_form: bool
    needs_address: bool


def access_by(scope: Scope, call: ir.Call) -> Access | None:
    family = _FAMILIES.get(language_of(scope.path) or "")
    library = _library_of(scope, family, call) if family else None
    if library is None:
        return None
    receiver = _receiver_type(scope, call)
    writes = bool(library.writes and re.fullmatch(library.writes, called_name(call))) or says_it_writes(
        scope, call
    )
    has_bulk_form = writes and (
        re.fullmatch(library.bulk, called_name(call)) is not None
        or _declares_bulk_form(scope, receiver, call)
    )
    return Access(library.kind, store_of(scope, call), writes, has_bulk_form, library.needs_address)


def waited_calls(scope: Scope) -> set[ir.Node] | None:
    """Where round trips give promises, the calls whose result is waited for or returned; elsewhere None.

    No other call needs resolving, which spares most of the work.
    """
    family = _FAMILIES.get(language_of(scope.path) or "")
    if family is None or not family.waiting_calls:
        return None
    body = scope.function.function.body
    waited: list[ir.Node] = list(returned_values(body))
    waited += [each for each in scope.nodes(ir.Operation) if each.operator == "await"]
    for call in scope.nodes(ir.Call):
        if called_name(call) in family.waiting_calls:
            waited.append(call)
            if called_name(call).startswith("all"):
                # The promises may have been gathered anywhere.
                return set(scope.nodes(ir.Call))
    return set(calls_in(waited))


def store_of(scope: Scope, call: ir.Call) -> str:
    receiver = _receiver_type(scope, call)
    return receiver.name if receiver else spelling(receiver_of(call))


def says_it_writes(scope: Scope, call: ir.Call) -> bool:
    """By its name, by that of a call that is chained to it, or by the statement or method in it."""
    names = [called_name(call)]
    for parent, child in scope.ancestors(call):
        if isinstance(parent, ir.Member):
            names.append(parent.name)
        elif not (isinstance(parent, ir.Call) and parent.callee is child):
            break
    # What is called on a loaded object, as in `find(id).setName(name)`, is not the database's business.
    is_loaded = (result := scope.type_of(call)) is not None and result.declared is not None
    if any(re.fullmatch(KNOWLEDGE.writing_name, name) for name in names[: 1 if is_loaded else None]):
        return True
    nodes = walk_here([scope.only_value(each) for each in _arguments(call)])
    methods = (each.name for each in call.arguments if isinstance(each, ir.Member) and each.name.isupper())
    return any(re.fullmatch(KNOWLEDGE.writing_text, text) for text in (*methods, *_texts(scope, nodes)))


def spells_address(scope: Scope, call: ir.Call) -> bool:
    """Whether a part of a URL is written in its arguments, as for an API and unlike for a download."""
    nodes = walk_here(
        [scope.only_value(each) for each in walk_here(_arguments(call)) if isinstance(each, ir.Expression)]
    )
    return any("/" in text for text in _texts(scope, nodes))


def _arguments(call: ir.Call) -> list[ir.Expression]:
    return [*call.arguments, *(keyword.value for keyword in call.keywords)]


def _texts(scope: Scope, nodes: Iterable[ir.Node]) -> list[str]:
    values = (scope.constant(node) for node in nodes if isinstance(node, ir.Constant | ir.Name | ir.Member))
    return [value for value in values if isinstance(value, str)]


def _receiver_type(scope: Scope, call: ir.Call) -> ResolvedType | None:
    if written := receiver_of(call):
        return scope.type_of(written)
    owner = scope.function.owner
    return owner.as_type() if owner and scope.semantics.has_implicit_this else None


def _library_of(scope: Scope, family: Family, call: ir.Call) -> Library | None:
    interfaces, method = family.interfaces, called_name(call)
    if interfaces and _is_remote_field(scope, interfaces, receiver_of(call)):
        return _REMOTE
    if declared := scope.declared_targets(call):
        is_abstract = declared[0].function.body is None and declared[0].owner is not None
        receiver = _receiver_type(scope, call) if interfaces and is_abstract else None
        if interfaces and receiver and receiver.declared:
            return _of_abstract(scope, interfaces, declared[0], receiver.declared)
        return None
    if family.calls:
        written = dotted_name(call.callee) if isinstance(call.callee, ir.Member) else None
        names = {scope.library_name(call), scope.qualified_name(call.callee) or written}
        for named in family.calls:
            if any(name and re.fullmatch(named.name, name) for name in names) and _fits(scope, named, call):
                return named
    for known in family.receivers:
        receiver = _receiver_type(scope, call) if re.fullmatch(known.methods, method) else None
        found = scope.resolver.ancestor(receiver, *known.types) if receiver else None
        if found and not found.declared and found.name.startswith(known.packages):
            return known
    is_named_so = interfaces and re.fullmatch(interfaces.data_access_method, method)
    return _QUERY if interfaces and is_named_so and _is_data_access(scope, interfaces, call) else None


def _fits(scope: Scope, known: NamedCall, call: ir.Call) -> bool:
    first = last_name(dotted_name(call.arguments[0]) or "") if call.arguments else ""
    is_class = first[:1].isupper() and not first.isupper()
    if (known.takes_class and not is_class) or (known.takes_nothing and call.arguments):
        return False
    index = scope.resolver.index
    return not known.framework or bool(index.mentioning(known.framework, languages=scope.names.languages))


def _is_remote_field(scope: Scope, interfaces: Interfaces, written: ir.Expression | None) -> bool:
    owner = scope.function.owner
    if owner is None or not isinstance(written, ir.Name) or scope.local(written):
        return False
    field = scope.resolver.field_named(owner, written.name)
    return bool(field and annotation_named(field.variable.annotations, *interfaces.remote_field_annotations))


def _is_data_access(scope: Scope, interfaces: Interfaces, call: ir.Call) -> bool:
    """By its type's name. Libraries have mappers and repositories too, in packages of their own."""
    receiver = _receiver_type(scope, call)
    if receiver is None or not re.fullmatch(interfaces.data_access_name, receiver.simple_name):
        return False
    if re.fullmatch(interfaces.not_data_access, receiver.simple_name):
        return False
    if receiver.declared:
        return receiver.declared.declaration.kind == "interface"
    package = scope.resolver.file(scope.path).facts.package.split(".")[:2]
    return "." not in receiver.name or receiver.name.split(".")[: len(package)] == package


def _of_abstract(
    scope: Scope, interfaces: Interfaces, method: DeclaredFunction, interface: DeclaredType
) -> Library | None:
    resolver = cast(Resolver, scope.resolver)
    annotations = interface.declaration.annotations
    if annotation_named(annotations + method.function.annotations, *interfaces.remote_annotations):
        return _REMOTE
    if is_mapstruct_mapper(resolver, interface):
        return None
    if (
        annotation_named(annotations, *interfaces.query_annotations)
        or re.fullmatch(interfaces.data_access_name, interface.name)
        or resolver.is_subtype(interface.as_type(), *interfaces.query_supertypes)
    ):
        return None if resolver.implementations(method, below=interface) else _QUERY
    return _QUERY if resolver.statements_of(method) else None


def _declares_bulk_form(scope: Scope, receiver: ResolvedType | None, call: ir.Call) -> bool:
    """`insertBatch` beside `insert`, or `deleteByOrderIds` beside `deleteByOrderId`."""
    if receiver is None or receiver.declared is None:
        return False
    name, resolver = called_name(call), scope.resolver
    plain = re.fullmatch(KNOWLEDGE.plain_write, name)
    pattern = re.compile(KNOWLEDGE.bulk_name.format(plain[1] if plain else re.escape(name)))
    methods = (each for owner in resolver.lineage(receiver.declared) for each in resolver.methods(owner))
    return any(each.name != name and pattern.fullmatch(each.name) for each in methods)
