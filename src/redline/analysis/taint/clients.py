"""HTTP clients that connect through the project's own code, which may refuse an address."""

import re
from collections.abc import Iterator

from redline.analysis.taint.project import Project, path_of
from redline.analysis.taint.summary import Site
from redline.program import ir
from redline.program.walking import (
    called_name,
    calls_in,
    dotted_name,
    last_name,
    receiver_of,
    returned_values,
    strings_of,
    walk,
)

_MAX_HOPS = 4
"""From a request to its client, its transport, that one's dialer, and a factory of any of them."""


def has_own_transport(project: Project, site: Site, options: str) -> bool:
    """Whether the request or its client has code of the project under an option that matches `options`."""
    declared, line = project.function(site.routine), project.line_of(site.routine, site.line)
    calls = calls_in(declared.function.body) if declared else []
    pending: list[tuple[str, ir.Node]] = [
        (path_of(site.routine), each) for each in calls if each.line == line
    ]
    for _ in range(_MAX_HOPS + 1):
        names: set[tuple[str, str]] = set()
        for path, code in pending:
            for node in walk(code):
                for option, value in _options(node):
                    if re.fullmatch(options, option) and _is_own(project, path, value):
                        return True
                if name := _name(node) if isinstance(node, ir.Name | ir.Member) else "":
                    names.add((path, name))
        pending = [each for path, name in names for each in _set_up(project, path, name)]
    return False


def _options(node: ir.Node) -> Iterator[tuple[str, ir.Expression]]:
    match node:
        case ir.Call():
            yield from ((each.name, each.value) for each in node.keywords)
            yield from ((called_name(node), each) for each in node.arguments[-1:])
        case ir.Record():
            yield from ((key, each.value) for each in node.pairs for key in strings_of(each.key))
        case ir.Assign(target=ir.Member(name=name)):
            yield name, node.value


def _name(value: ir.Node | None) -> str:
    """Of a variable, or of what makes the value."""
    if isinstance(value, ir.Operation) and value.operator in ("address", "::"):
        return _name(value.operands[0])
    if isinstance(value, ir.New | ir.Record | ir.Items):
        return last_name(value.type.name) if value.type else ""
    if isinstance(value, ir.Call):
        return called_name(value)
    return value.name if isinstance(value, ir.Member) else dotted_name(value) or ""


def _is_own(project: Project, path: str, value: ir.Expression) -> bool:
    """A variable or a factory counts for what it gives, which may be a library's plain transport."""
    for _ in range(_MAX_HOPS):
        name = _name(value)
        if isinstance(value, ir.Lambda) or (isinstance(value, ir.New) and value.methods):
            return True
        for home in _homes(project, path, name):
            file = project.resolver.file(home)
            is_passed = not isinstance(value, ir.Call) and any(each.name == name for each in file.functions)
            if is_passed or name in file.types:
                return True
        given = next((each for each in _values(project, path, name) if _name(each[1]) != name), None)
        if given is None:
            break
        path, value = given
    return False


def _homes(project: Project, path: str, name: str) -> list[str]:
    """The file that uses a name, and the one that declares it for this file, if there is just one."""
    if not name:
        return []
    index = project.index
    others = [each for each in index.declaring(name, project.languages) if not index.is_test(each)]
    return [path, *others] if len(others) == 1 else [path]


def _values(project: Project, path: str, name: str) -> list[tuple[str, ir.Expression]]:
    """What a variable of this name is given, or a function returns."""
    for home in _homes(project, path, name):
        found = [
            each.variable.value for each in project.variables_in(home).values() if each.variable.name == name
        ]
        for declared in project.resolver.functions_in(home):
            body = declared.function.body
            found += returned_values(body) if declared.name == name else ()
            for node in walk(body):
                if (isinstance(node, ir.Declare) and node.name == name) or (
                    isinstance(node, ir.Assign) and _name(node.target) == name
                ):
                    found.append(node.value)
        if values := [(home, each) for each in found if each]:
            return values
    return []


def _set_up(project: Project, path: str, name: str) -> Iterator[tuple[str, ir.Node]]:
    """The values of a name, and the statements that configure it, such as `session.mount(...)`."""
    values = _values(project, path, name)
    yield from values
    for home in {home for home, _ in values}:
        for declared in project.resolver.functions_in(home):
            for node in walk(declared.function.body):
                match node:
                    case ir.Evaluate(value=ir.Call() as call) if _name(receiver_of(call)) == name:
                        yield home, call
                    case ir.Assign(target=ir.Member(owner=owner)) if _name(owner) == name:
                        yield home, node
