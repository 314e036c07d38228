"""Calls of a Pydantic model with fields that it lacks, or without those that it needs."""

from collections.abc import Iterator

from redline.checks.names.faults import Fault
from redline.checks.names.python_calls import has_spread
from redline.checks.names.python_types import source_of
from redline.checks.program import Program
from redline.findings import Message
from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import DeclaredType
from redline.program.walking import last_name, names_any, spelling
from redline.regexes import lazy_regex

_TAKES_OTHERS = lazy_regex(
    r"alias|extra\W+(?:Extra\.)?allow|def __(?:init|new)__|metaclass"
    r"|root_validator|mode=.(?:before|wrap)|model_config = (?!ConfigDict|\{)"
)
_MAY_BE_LEFT_OUT = ("None", "Any", "ClassVar")
"""In Pydantic 1, a field that allows None needs no value."""


def model_calls(program: Program, scope: Scope) -> Iterator[Fault]:
    for call in scope.nodes(ir.Call):
        if type(call.callee) is not ir.Name or not call.callee.name[0].isupper() or not call.keywords:
            continue
        model = None if scope.local(call.callee) else scope.meaning(call.callee.name)
        if not isinstance(model, DeclaredType) or not (lineage := _models(program, model)):
            continue
        fields = {each.name: each for owner in lineage[::-1] for each in owner.declaration.fields}
        given = {each.name: each.value.line for each in call.keywords if each.name.isidentifier()}
        place = (model.path, model.declaration.line)
        if unknown := [name for name in given if name not in fields]:
            message = Message.of("unknown-field", name=model.name, parameters=tuple(unknown))
            yield Fault("arguments", scope.path, given[unknown[0]], model.name, message, "warning", place)
        elif not has_spread(call) and not any("Annotated" in source_of(program, each) for each in lineage):
            missing = [
                name
                for name, each in fields.items()
                if each.type and name not in given and name[0] != "_" and "instance" not in each.modifiers
                if _has_no_default(each.value) and not names_any(each.type, _MAY_BE_LEFT_OUT)
                if f"{name}: ClassVar" not in "".join(source_of(program, owner) for owner in lineage)
            ]
            if missing:
                message = Message.of("missing-argument", name=model.name, parameters=tuple(missing))
                yield Fault("arguments", scope.path, call.line, model.name, message, "warning", place)


def _has_no_default(value: ir.Expression | None) -> bool:
    if type(value) is ir.Call and last_name(spelling(value.callee)) == "Field":
        is_open = not value.arguments
        return is_open and not any(each.name.startswith("default") for each in value.keywords)
    return value is None


def _models(program: Program, declared: DeclaredType) -> list[DeclaredType]:
    """It and its bases, if they are plain models that take only their fields."""
    resolver = program.index.resolver
    lineage = list(resolver.lineage(declared))
    parents = {last_name(parent.name) for each in lineage for parent in each.declaration.supertypes}
    is_model = parents - {each.name for each in lineage} - {"Generic", "ABC"} == {"BaseModel"}
    is_model = is_model and any("pydantic" in program.index.text(each.path) for each in lineage)
    is_plain = is_model and not any(
        each.declaration.annotations or _TAKES_OTHERS.search(source_of(program, each)) for each in lineage
    )
    return lineage if is_plain else []
