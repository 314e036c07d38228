"""A static field whose object keeps state while it works, as a `SimpleDateFormat` does."""

import re
from collections.abc import Iterator

from redline.analysis.access.knowledge import KNOWLEDGE
from redline.analysis.access.threads import is_singleton, runs_alone
from redline.analysis.fields import field_of
from redline.analysis.locks import Locks
from redline.checks.inspection import Inspection, note
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, last_name, receiver_of


def find(inspection: Inspection) -> Iterator[Hit]:
    for owner in inspection.types():
        kinds = {
            field.name: last_name(field.type.name)
            for field in owner.declaration.fields
            if "static" in field.modifiers
            and field.type
            and last_name(field.type.name) in inspection.options["words"]
        }
        # `shared-mutable-state` reports the fields of beans.
        for method in inspection.resolver.methods(owner) if kinds and not is_singleton(owner) else ():
            scope = inspection.resolver.scope(method)
            for call in scope.nodes(ir.Call) if not runs_alone(method) and method.name != "main" else ():
                field = field_of(scope, receiver_of(call))
                kind = kinds.get(field.variable.name) if field else None
                if not (
                    field and kind and re.fullmatch(KNOWLEDGE.state.unsafe_types[kind], called_name(call))
                ):
                    continue
                if inspection.index.shared(Locks).held_at(scope, call) == frozenset():
                    del kinds[field.variable.name]
                    notes = (note(field.path, field.variable.line, "field"),)
                    yield inspection.hit(scope, call, "", notes, field=field.variable.name, type=kind)
