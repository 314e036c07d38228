"""A look-up in a map or a collection with a value of a type that it cannot hold."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import ResolvedType
from redline.program.walking import called_name, receiver_of


def find(inspection: Inspection) -> Iterator[Hit]:
    lookups: dict[str, dict[str, int]] = inspection.options["lookups"]
    for scope in inspection.scopes():
        for call in scope.nodes(ir.Call):
            name = called_name(call)
            if name not in lookups or not call.arguments or not (owner := scope.type_of(receiver_of(call))):
                continue
            container = None if owner.declared else scope.resolver.ancestor(owner, *lookups[name])
            if (
                container is None
                or not container.arguments
                or not (given := scope.type_of(call.arguments[0]))
            ):
                continue
            held = container.arguments[lookups[name][container.simple_name] % len(container.arguments)]
            # That is a position; `java-remove-by-position` judges it.
            if name == "remove" and given.name == "int" and scope.resolver.is_subtype(owner, "List"):
                continue
            if held.name != "[]" and _are_unrelated(inspection, scope, held, given):
                yield inspection.hit(scope, call, method=name, held=str(held), given=str(given))


def _are_unrelated(inspection: Inspection, scope: Scope, *types: ResolvedType) -> bool:
    """One is a value type, and the other a different one, a collection or a class of the project."""
    names = [scope.names.boxes.get(each.name, each.simple_name).rpartition(".")[2] for each in types]
    values = [
        each.declared.declaration.kind == "enum" if each.declared else inspection.fits("value_types", name)
        for each, name in zip(types, names, strict=True)
    ]
    concrete = [
        each.declared.declaration.kind in ("class", "record")
        if each.declared
        else scope.resolver.is_subtype(each, "Collection", "Map", "Optional", "[]")
        for each in types
    ]
    return names[0] != names[1] and any(values) and all(map(max, values, concrete))
