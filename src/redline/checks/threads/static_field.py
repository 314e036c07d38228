"""A static field that is not thread-safe: a format that keeps state, or a plain map used as a cache."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.access.knowledge import KNOWLEDGE
from redline.analysis.access.threads import is_configuring, is_singleton, runs_alone
from redline.analysis.fields import field_name
from redline.analysis.locks import is_unlocked
from redline.analysis.origins import inputs_of
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import Variable
from redline.program.scope import Scope
from redline.program.states import deciding_tests
from redline.program.walking import called_name, last_name, receiver_of


def find(inspection: Inspection) -> Iterator[Hit]:
    for owner in inspection.types():
        fields = {
            field.name: (field, kind)
            for field in owner.declaration.fields
            if "static" in field.modifiers and (kind := _made_as(field)) in inspection.options["words"]
        }
        # `shared-mutable-state` reports the fields of beans.
        for method in inspection.resolver.methods(owner) if fields and not is_singleton(owner) else ():
            scope = inspection.resolver.scope(method)
            for call in scope.nodes(ir.Call) if not runs_alone(method) and method.name != "main" else ():
                if (name := field_name(scope, receiver_of(call))) not in fields:
                    continue
                field, kind = fields[name]
                if _changes(scope, call, kind) and is_unlocked(inspection.index, scope, call):
                    del fields[name]
                    hit = inspection.hit(
                        scope, call, "", (note(owner.path, call.line, "used"),), field=name, type=kind
                    )
                    yield replace(hit, line=field.line)


def _made_as(field: Variable) -> str:
    written = field.value.type if isinstance(field.value, ir.New) else field.type
    return last_name(written.name) if written else ""


def _changes(scope: Scope, call: ir.Call, kind: str) -> bool:
    name, methods = called_name(call), KNOWLEDGE.state.unsafe_types.get(kind)
    if methods:
        return re.fullmatch(methods, name) is not None
    if is_configuring(scope.function) or name not in ("put", "computeIfAbsent"):
        return False
    tested = inputs_of(scope, deciding_tests(scope, call))
    field = field_name(scope, receiver_of(call))
    return name == "computeIfAbsent" or any(field_name(scope, each) == field for each in tested)
