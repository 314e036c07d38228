"""What annotations and routes allow a value to hold."""

import re
from collections.abc import Iterator, Sequence

from redline.analysis.taint.characters import kinds_matching
from redline.analysis.taint.project import Project
from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.python.expressions import annotation_of
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import annotation_named, dotted_name, items_of, last_name, strings_of, walk


def annotations_of(project: Project, variable: Variable | ir.Declare) -> list[Annotation]:
    annotations = list(variable.annotations) if isinstance(variable, Variable) else []
    if project.library.conventions.defaults_annotate and isinstance(variable.value, ir.Call):
        annotations.append(annotation_of(variable.value))
    return annotations


def ruled_out(
    project: Project, annotations: Sequence[Annotation], place: DeclaredFunction | DeclaredVariable
) -> int:
    """The kinds that a value cannot harm if it meets the constraints among `annotations`."""
    library = project.library
    if any(name in library.parameters.plain_annotations for each in annotations for name in _names_in(each)):
        return library.kinds.injections
    kinds = 0
    for annotation in annotations:
        tags = [f"{annotation.name}:{text}" for text in strings_of(annotation.arguments.get("value"))]
        if any(re.search(plain, tag) for plain in library.parameters.plain_tags for tag in tags):
            return library.kinds.injections
        if last_name(annotation.name) in library.parameters.pattern_annotations:
            written = next(filter(None, map(annotation.arguments.get, ("regexp", "pattern", "regex"))), None)
            is_whole = not library.conventions.defaults_annotate
            if isinstance(literal := next(iter(items_of(annotation.arguments.get("value"))), None), ir.New):
                written, is_whole = next(iter(literal.arguments), None), False
            pattern = project.resolver.constant(written, place.path, place.owner)
            if isinstance(pattern, str):
                kinds |= kinds_matching(library.kinds, pattern, is_whole, is_whole)
    return kinds


def ruled_out_by_model(project: Project, field: DeclaredVariable) -> int:
    """The kinds without which a flow is doubtful, if a method of the field's class validates it."""
    markers, kinds = project.library.parameters.field_validators, project.library.kinds
    for method in project.resolver.methods(field.owner) if field.owner and markers else ():
        marker = annotation_named(method.function.annotations, *markers)
        given = marker.arguments.items() if marker else ()
        names = {
            name for key, each in given if key == "value" or key.isdecimal() for name in strings_of(each)
        }
        if field.variable.name in names:
            doubted = (each for each in kinds.by_name.values() if each.doubtful_if_validated)
            return kinds.mask(filter(None, (each.doubtful_if_free_of for each in doubted)))
    return 0


def _names_in(annotation: Annotation) -> Iterator[str]:
    """Its own, and those of the validators that it is given, as in `@Param("id", ParseIntPipe)`."""
    yield last_name(annotation.name)
    for key in ("value", "1", "validate", "validators"):
        for given in items_of(annotation.arguments.get(key)):
            named = given.callee if isinstance(given, ir.Call) else given
            name = last_name(named.type.name if isinstance(named, ir.New) else dotted_name(named) or "")
            if not name.isupper():
                yield name


def ruled_out_by_routes(project: Project, routes: Sequence[str], name: str) -> int:
    """The kinds that a variable cannot harm in any of these routes, such as `/orders/<int:number>`."""
    kinds = project.library.kinds
    ruled = kinds.injections if routes else 0
    for route in routes:
        constraints = project.library.parameters.route_constraints
        found = next(
            filter(None, (re.search(each.replace("NAME", re.escape(name)), route) for each in constraints)),
            None,
        )
        pattern = found.groupdict().get("pattern") if found else None
        ruled &= kinds_matching(kinds, pattern, True, True) if pattern else kinds.injections if found else 0
    return ruled


def validators_of(project: Project, annotations: Sequence[Annotation], path: str) -> tuple[str, ...]:
    """The project's own methods that check a value which has these annotations."""
    resolver, found = project.resolver, []
    for own, method in project.library.conventions.constraints.items():
        for annotation in annotations:
            declared = resolver.resolve_type(annotation.name, path).declared
            constraint = annotation_named(declared.declaration.annotations, own) if declared else None
            for written in walk(list(constraint.arguments.values())) if constraint and declared else ():
                if isinstance(written, ir.Name) and declared:
                    checking = resolver.resolve_type(written.name, declared.path).declared
                    found += resolver.methods_named(checking, method) if checking else []
    return tuple(map(project.name_of, found))
