"""Whether a call waits for a database or a remote service, by itself or through helpers."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.beans.mapstruct import is_mapstruct_mapper
from redline.checks.loop_queries.certainty import calls_made, spells_address
from redline.checks.loop_queries.knowledge import KNOWLEDGE, Libraries, NamedCall
from redline.findings import Evidence
from redline.program import ir
from redline.program.java.scope import JavaScope
from redline.program.python.scope import PythonScope
from redline.program.resolver import Resolver
from redline.program.scope import Scope
from redline.program.script.modules import Binding
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import (
    annotation_named,
    called_name,
    calls_in,
    dotted_name,
    last_name,
    receiver_of,
)

MAX_HELPERS = 5
CACHE_READS = ("get", "compute")
_REMOTE = "remote call"


class RoundTrip(Struct, frozen=True):
    kind: str
    name: str
    """The call that makes it."""
    steps: tuple[Evidence, ...]
    """From the first call to that one."""
    could_be_batched: bool = True
    """False for a request to whatever address it is given."""


class RoundTrips:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._by_function: dict[tuple[DeclaredFunction, int], RoundTrip | None] = {}

    def of_call(self, scope: Scope, call: ir.Call, helpers: int = MAX_HELPERS) -> RoundTrip | None:
        if kind := self._kind(scope, call):
            name = call_name(call)
            step = Evidence(scope.path, call.line, f"`{name}` is a {kind}")
            is_open = kind == _REMOTE and not isinstance(scope, JavaScope) and not spells_address(scope, call)
            return RoundTrip(kind, name, (step,), could_be_batched=not is_open)
        targets = scope.targets(call) if helpers else []
        trips = [self.of_function(target, helpers - 1) for target in targets]
        # Which of several implementations runs is not known, so each must make one.
        if not trips or None in trips or (trip := trips[0]) is None:
            return None
        step = Evidence(scope.path, call.line, f"calls `{targets[0].label}`")
        return RoundTrip(
            trip.kind, trip.name, (step, *trip.steps), trip.could_be_batched or spells_address(scope, call)
        )

    def of_function(self, function: DeclaredFunction, helpers: int = MAX_HELPERS) -> RoundTrip | None:
        key = (function, helpers)
        if key not in self._by_function:
            scope = self._resolver.scope(function)
            found = next(self._made_by(scope, helpers), None)
            is_cached = found is not None and self._is_cached(scope, calls_in(function.function.body))
            self._by_function[key] = None if is_cached else found
        return self._by_function[key]

    def _made_by(self, scope: Scope, helpers: int) -> Iterator[RoundTrip]:
        body = scope.function.function.body or ()
        is_java = isinstance(scope, JavaScope)
        for call in calls_in(body) if is_java else calls_made(body):
            trip = self.of_call(scope, call, helpers)
            if trip is None:
                continue
            # A remote call under a condition is most often one that sets something up, once.
            if (
                is_java
                or trip.kind != _REMOTE
                or any(each is call for each in calls_made(body, only_certain=True))
            ):
                yield trip

    def _is_cached(self, scope: Scope, calls: list[ir.Call]) -> bool:
        function = scope.function
        declarations = [function, *self._resolver.overridden(function)]
        if any(
            annotation_named(each.function.annotations, *KNOWLEDGE.cache_annotations) for each in declarations
        ):
            return True
        receivers = [receiver_of(call) for call in calls if called_name(call).startswith(CACHE_READS)]
        fields = [each for each in receivers if isinstance(each, ir.Name) and scope.local(each) is None]
        return any(self._resolver.is_subtype(scope.type_of(each), *KNOWLEDGE.cache_types) for each in fields)

    def _kind(self, scope: Scope, call: ir.Call) -> str | None:
        if isinstance(scope, JavaScope):
            return self._java_kind(scope, call)
        if scope.declared_targets(call):
            return None
        libraries = KNOWLEDGE.python if isinstance(scope, PythonScope) else KNOWLEDGE.script
        name = scope.qualified_name(call.callee)
        if name is None and isinstance(call.callee, ir.Member):
            name = dotted_name(call.callee)
        if name and libraries is KNOWLEDGE.script:
            name = self._through_instance(scope, name)
        known = (each for each in libraries.calls if name and re.fullmatch(each.name, name))
        named = next((each.kind for each in known if self._fits(each, call)), None)
        return named or self._kind_on(libraries, scope.type_of(receiver_of(call)), called_name(call))

    def _fits(self, known: NamedCall, call: ir.Call) -> bool:
        first = last_name(dotted_name(call.arguments[0]) or "") if call.arguments else ""
        is_class = first[:1].isupper() and not first.isupper()
        if (known.takes_class and not is_class) or (known.takes_nothing and call.arguments):
            return False
        return not known.framework or bool(
            self._resolver.index.mentioning(known.framework, languages=("python",))
        )

    def _through_instance(self, scope: Scope, name: str) -> str:
        """`axios.create.get` for `http.get`, where `http` is a module's configured client."""
        first, dot, rest = name.partition(".")
        binding = self._resolver.scripts.lookup(first, scope.path)
        declared = self._resolver.scripts.declaration(binding) if isinstance(binding, Binding) else None
        value = getattr(declared, "value", None)
        created = dotted_name(value.callee) if isinstance(value, ir.Call) else None
        return created + dot + rest if created else name

    def _kind_on(self, libraries: Libraries, receiver: ResolvedType | None, method: str) -> str | None:
        for known in libraries.receivers if receiver else ():
            found = (
                self._resolver.ancestor(receiver, *known.types)
                if receiver and re.fullmatch(known.methods, method)
                else None
            )
            if found and not found.declared and found.name.startswith(known.packages):
                return known.kind
        return None

    def _java_kind(self, scope: Scope, call: ir.Call) -> str | None:
        java = KNOWLEDGE.java
        method = called_name(call)
        written = receiver_of(call)
        owner = scope.function.owner
        receiver = scope.type_of(written) if written else owner.as_type() if owner else None
        if receiver is None:
            return None
        if owner and isinstance(written, ir.Name) and scope.local(written) is None:
            field = self._resolver.field_named(owner, written.name)
            if field and annotation_named(field.variable.annotations, *java.remote_field_annotations):
                return _REMOTE
        declared = scope.declared_targets(call)
        if declared and (declared[0].function.body is not None or declared[0].owner is None):
            return None
        if declared and receiver.declared:
            return self._kind_of_abstract(declared[0], receiver.declared)
        if kind := self._kind_on(java, receiver, method):
            return kind
        is_interface = receiver.declared is None or receiver.declared.declaration.kind == "interface"
        is_named_so = re.fullmatch(java.data_access_name, receiver.simple_name) and re.fullmatch(
            java.data_access_method, method
        )
        if is_interface and is_named_so and self._is_own_or_unknown(scope, receiver):
            return "query"
        return None

    def _is_own_or_unknown(self, scope: Scope, receiver: ResolvedType) -> bool:
        """Libraries have mappers and repositories too, of JSON or sessions, in packages of their own."""
        if re.fullmatch(KNOWLEDGE.java.not_data_access, receiver.simple_name):
            return False
        package = self._resolver.file(scope.path).facts.package.split(".")[:2]
        return (
            bool(receiver.declared)
            or "." not in receiver.name
            or receiver.name.split(".")[: len(package)] == package
        )

    def _kind_of_abstract(self, method: DeclaredFunction, interface: DeclaredType) -> str | None:
        resolver, java = self._resolver, KNOWLEDGE.java
        annotations = interface.declaration.annotations
        if annotation_named(annotations + method.function.annotations, *java.remote_annotations):
            return _REMOTE
        if is_mapstruct_mapper(resolver, interface):
            return None
        is_data_access = (
            annotation_named(annotations, *java.query_annotations)
            or re.fullmatch(java.data_access_name, interface.name)
            or resolver.is_subtype(interface.as_type(), *java.receivers[0].types)
        )
        if is_data_access:
            return None if resolver.implementations(method) else "query"
        return "query" if resolver.statements_of(method) else None


def call_name(call: ir.Call) -> str:
    return (dotted_name(call.callee) or called_name(call)).removeprefix("this.").removeprefix("self.")
