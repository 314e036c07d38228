"""A Python default argument that all calls share, in a function that changes it or hands it out."""

import re
from collections.abc import Iterator

from redline.checks.bodies import files_for
from redline.checks.program import Program
from redline.findings import Evidence, Hit
from redline.program import ir
from redline.program.facts import Function, Variable
from redline.program.walking import dotted_name, last_name, walk
from redline.rules.rule import Rule
from redline.text import split_lines

_CONTAINERS = ("list", "dict", "set", "defaultdict", "OrderedDict", "deque", "Counter")
_CHANGING = ("append", "extend", "insert", "add", "update", "setdefault", "remove", "sort")
_SHARED_ON_PURPOSE = re.compile(r"^_|cache|memo")
# FastAPI copies a route's defaults for each request.
_ROUTE_DECORATORS = ("get", "post", "put", "patch", "delete")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path, text in files_for(program, rule):
        for declared in program.index.resolver.functions_in(path):
            function = declared.function
            if any(last_name(each.name) in _ROUTE_DECORATORS for each in function.annotations):
                continue
            for parameter in filter(_is_mutable, function.parameters):
                use = _lasting_use(function, parameter.name)
                if use and not _is_tuple(parameter, text):
                    yield Hit(
                        path=path,
                        line=parameter.line,
                        message=f"The default of `{parameter.name}` keeps its changes between calls.",
                        evidence=(Evidence(path, use.line, "it is changed or handed out here"),),
                        subject=parameter.name,
                        key=f"{declared.label} {parameter.name}",
                    )


def _is_mutable(parameter: Variable) -> bool:
    value = parameter.value
    is_made = isinstance(value, ir.Call) and last_name(dotted_name(value.callee) or "") in _CONTAINERS
    is_container = is_made or isinstance(value, ir.Items | ir.Record)
    return is_container and not _SHARED_ON_PURPOSE.search(parameter.name)


def _is_tuple(parameter: Variable, text: str) -> bool:
    """Tuples and lists share one intermediate form, so the text has to tell."""
    if not isinstance(parameter.value, ir.Items):
        return False
    line = split_lines(text)[parameter.value.line - 1]
    return re.search(rf"\b{re.escape(parameter.name)}\b[^=]*=\s*\(", line) is not None


def _lasting_use(function: Function, name: str) -> ir.Node | None:
    for node in walk(function.body):
        match node:
            case ir.Assign(target=ir.Name(name=assigned)) if assigned == name:
                return None
            case (
                ir.Assign(target=ir.Subscript(owner=used))
                | ir.Assign(target=ir.Member(), value=used)
                | ir.Jump(kind="return", value=used)
            ) if dotted_name(used) == name:
                return node
            case ir.Call(callee=ir.Member(owner=used, name=method)) if method in _CHANGING:
                if dotted_name(used) == name:
                    return node
    return None
