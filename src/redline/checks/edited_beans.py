"""The classes, copies and mappers that a change may affect, found while reading few other files."""

import re
from collections.abc import Iterator

from redline.analysis.beans.copies import Copies, Copy
from redline.analysis.beans.knowledge import KNOWLEDGE
from redline.analysis.beans.properties import declared_in
from redline.checks.edits import edited_functions, namesakes
from redline.checks.program import Program
from redline.program import ir
from redline.program.facts import Function
from redline.program.java.calls import boxed_name
from redline.program.outline import declarations
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType
from redline.program.walking import (
    annotation_named,
    called_name,
    referenced_call,
    spelling,
    walk,
    without_positions,
)

# The JDK's ways to make, gather and compare collections.
_FILLS_NOTHING = re.compile(r"(List|Set|Map|Arrays|Collections|Collectors|Objects)\.\w+|.*\.(collect|toList)")


def refilling_functions(program: Program, path: str) -> list[DeclaredFunction]:
    """The edited ones that may fill or copy values differently."""
    known = program.shared(_refilling_by_path)
    if path not in known:
        known[path] = _refilling(program, path)
    return known[path]


def _refilling_by_path(_: Program) -> dict[str, list[DeclaredFunction]]:
    return {}


def _refilling(program: Program, path: str) -> list[DeclaredFunction]:
    edited, base = edited_functions(program, path), program.base
    if base is None:
        return edited
    earlier = {each: [_filling_code(base, old) for old in namesakes(base, each)] for each in edited}
    return [each for each in edited if not earlier[each] or _filling_code(program, each) not in earlier[each]]


def types_written_in(function: Function) -> list[ir.TypeName]:
    written = [node.type for node in walk(function.body) if isinstance(node, ir.Declare | ir.New | ir.Cast)]
    written += [function.returns, *(each.type for each in function.parameters)]
    return list(dict.fromkeys(filter(None, written)))


def _filling_code(program: Program, declared: DeclaredFunction) -> set[str]:
    """All in a function that could give a field its value, or make an object that needs some."""
    function = declared.function
    fields = declared.owner.declaration.fields if declared.owner else ()
    code = {*_steps(function), *(f"{each.name} {each.type}" for each in fields)}
    for written in types_written_in(function):
        if written.arguments or boxed_name(ResolvedType(written.name)) not in KNOWLEDGE.value_types:
            code.add(repr(written))
    words = set(re.findall(r"\w+", " ".join(code)))
    imports = program.index.resolver.file(declared.path).facts.imports
    code |= {f"{each.module} {each.alias}" for each in imports if each.alias in words}
    marks = [*function.annotations, *(mark for each in function.parameters for mark in each.annotations)]
    return code | set(map(without_positions, marks))


def _steps(function: Function) -> Iterator[str]:
    for node in walk(function.body):
        call = node if isinstance(node, ir.Call) else referenced_call(node)
        if call and not _FILLS_NOTHING.fullmatch(spelling(call.callee)):
            if call.arguments or call is not node or called_name(call) == "builder":
                yield spelling(call)
        elif isinstance(node, ir.Assign):
            yield spelling(node.target)
        elif isinstance(node, ir.New):
            yield f"new {node.type.name} {len(node.arguments)}"
        elif isinstance(node, ir.Declare) and (node.type is None or node.type.name == "var"):
            yield spelling(node.value)


def classes_touched(program: Program) -> list[DeclaredType]:
    """Those that the files under review declare or map, and those that edited functions work with."""
    resolver = program.index.resolver
    found: list[DeclaredType | None] = []
    for path in program.paths_in("java", "xml"):
        facts = resolver.file(path).facts
        found += resolver.types_in(path)
        mapped = {each.type for each in facts.result_mappings}
        mapped |= {each.result_type or "" for each in facts.statements}
        found += [resolver.mappers.type_named(name, path) for name in sorted(mapped)]
        for function in refilling_functions(program, path):
            found += _classes_handled(program, function)
    return list(filter(None, found))


def _classes_handled(program: Program, function: DeclaredFunction) -> Iterator[DeclaredType | None]:
    copies = program.index.shared(Copies).in_file(function.path)
    yield from (each.target.declared for each in copies if each.function is function)
    for written in filter(_names_view, types_written_in(function.function)):
        yield from declared_in(program.index.resolver.resolve_type(written, function.path, function))


def _names_view(written: ir.TypeName) -> bool:
    return KNOWLEDGE.is_view_name(written.name.partition(".")[0]) or any(map(_names_view, written.arguments))


def value_classes(program: Program) -> list[DeclaredType]:
    """The classes under review that hold values and whose properties may have changed, with subclasses."""
    return list(program.shared(_value_classes))


def _value_classes(program: Program) -> list[DeclaredType]:
    resolver = program.index.resolver
    found = [
        declared
        for path in program.paths_in("java")
        for declared in resolver.types_in(path)
        if declared.declaration.kind in ("class", "record")
        and not annotation_named(declared.declaration.annotations, *KNOWLEDGE.component_annotations)
        and _may_have_changed(program, declared)
    ]
    return list(
        dict.fromkeys(each for declared in found for each in (declared, *resolver.subtypes(declared)))
    )


def _may_have_changed(program: Program, declared: DeclaredType) -> bool:
    if program.base is None:
        return True
    before = program.base.index.resolver
    old = before.file(declared.path).types.get(declared.declaration.name)
    resolver = program.index.resolver
    # A changed superclass is under review itself, and brings its subclasses along.
    if old and declarations(before.file(old.path).facts) == declarations(resolver.file(declared.path).facts):
        return False
    return old is None or _shape(before, old) != _shape(resolver, declared)


def _shape(resolver: Resolver, declared: DeclaredType) -> set[str]:
    properties = resolver.properties(declared.as_type()).values()
    return {f"{each.name} {each.type} {each.is_readable} {each.is_writable}" for each in properties}


def copies_under_review(program: Program) -> list[Copy]:
    """Those in the files under review, and those of the classes that these files declare."""
    copies = program.index.shared(Copies)
    if program.reviews_everything("java"):
        return [copy for path in program.share_of(copies.paths) for copy in copies.in_file(path)]
    own = [
        copy
        for path in program.paths_in("java")
        if (edited := set(refilling_functions(program, path)))
        for copy in copies.in_file(path)
        if copy.function in edited or copy.path != path
    ]
    return list({id(copy): copy for copy in (*own, *copies.near(value_classes(program)))}.values())


def mappers_under_review(program: Program) -> list[DeclaredType]:
    """The interfaces with statements that are under review, or whose XML or parameter classes are."""
    index, resolver = program.index, program.index.resolver
    interfaces = set(index.mentioning("interface", languages=("java",)))
    if program.reviews_everything("java"):
        paths = set(program.share_of([*interfaces, *index.paths_in("xml")]))
    else:
        naming = index.mentioning_any({each.name for each in value_classes(program)}, ("java",))
        fragments = [resolver.file(path).facts for path in program.paths_in("xml")]
        including = [
            path
            for facts in fragments
            if facts.fragments
            for path in index.mentioning(facts.package, languages=("xml",))
        ]
        paths = {*interfaces.intersection([*naming, *program.paths]), *program.paths_in("xml"), *including}
    found: list[DeclaredType | None] = []
    for path in sorted(paths):
        facts = resolver.file(path).facts
        found += (
            [resolver.find_type(facts.package, path)]
            if facts.language == "xml" and facts.package
            else resolver.types_in(path)
        )
    if program.base is not None:
        before = program.base.index.resolver
        namespaces = {path: before.file(path).facts.package for path in program.base.paths_in("xml")}
        found += [resolver.find_type(namespace, path) for path, namespace in namespaces.items() if namespace]
    return [each for each in dict.fromkeys(found) if each and each.declaration.kind == "interface"]
