"""Request data that Bean Validation does not check.

Options, each a regex: `requests` for the names of request classes, `constraints` for the annotations that
validate, and `choices` for the names of fields that hold one of a few values.
"""

import re
from collections.abc import Iterator

from redline.checks.bodies import files_for
from redline.checks.endpoints import endpoints, parameters_of, payloads
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program.facts import Annotation, Variable
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named, dotted_name, is_literal, last_name
from redline.rules.rule import Rule

_PRESENCE = ("NotNull", "NotBlank", "NotEmpty")
_NOT_FROM_CLIENT = ("AuthenticationPrincipal", "RequestAttribute", "SessionAttribute")
_LENGTHS = ("Size", "Length")
_CODE_TYPES = ("String", "Integer", "int", "Short", "Byte")
_PRIMITIVES = ("int", "long", "short", "byte", "boolean", "double", "float", "char")
_OPTIONAL_THROUGHOUT = re.compile(r"Query|Page|Search|Filter|List|Patch")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    requests: dict[DeclaredType, None] = {}
    for endpoint in endpoints(program, rule):
        for parameter in parameters_of(resolver, endpoint):
            carried = payloads(resolver, parameter.type, endpoint)
            is_body = annotation_named(parameter.annotations, "RequestBody") is not None
            if is_body:
                requests |= dict.fromkeys(each for each in carried if each.path in program.paths)
            needs_validation = any(is_body or _has_constraints(program, rule, each) for each in carried)
            if needs_validation and _is_left_unchecked(parameter):
                message = Message.of("parameter", name=parameter.name)
                key = f"{endpoint.label} {parameter.name}"
                yield Hit(path=endpoint.path, line=parameter.line, message=message, key=key)
    for path, _ in files_for(program, rule, with_tests=False):
        named = [
            each for each in resolver.types_in(path) if re.fullmatch(rule.options["requests"], each.name)
        ]
        requests |= dict.fromkeys(each for each in named if each.declaration.kind in ("class", "record"))
    for request in requests:
        yield from _unchecked_fields(program, rule, request)


def _is_left_unchecked(variable: Variable) -> bool:
    """A collection is passed over: its mark may stand on the type argument, which facts do not keep."""
    written = variable.type
    is_single = written is not None and (not written.arguments or written.name == "Mono")
    return is_single and not annotation_named(variable.annotations, "Valid", "Validated", *_NOT_FROM_CLIENT)


def _has_constraints(program: Program, rule: Rule, request: DeclaredType) -> bool:
    properties = program.index.resolver.properties(request.as_type()).values()
    return any(_constraints(program, rule, request, each.annotations) for each in properties)


def _unchecked_fields(program: Program, rule: Rule, request: DeclaredType) -> Iterator[Hit]:
    fields = [field for field in request.declaration.fields if "static" not in field.modifiers]
    problems = [(field, problem) for field in fields if (problem := _problem(program, rule, request, field))]
    for field, problem in problems:
        yield Hit(path=request.path, line=field.line, message=problem, key=f"{request.name} {field.name}")
    is_checked = _has_constraints(program, rule, request)
    if fields and not problems and not is_checked and not _OPTIONAL_THROUGHOUT.search(request.name):
        message = Message.of("unconstrained", name=request.name)
        yield Hit(path=request.path, line=request.declaration.line, message=message, key=request.name)


def _problem(program: Program, rule: Rule, request: DeclaredType, field: Variable) -> Message | None:
    constraints = _constraints(program, rule, request, field.annotations)
    type_name = last_name(field.type.name) if field.type else ""
    is_required = any(map(_says_required, field.annotations))
    if is_required and constraints.isdisjoint(_PRESENCE) and type_name not in _PRIMITIVES:
        return Message.of("required", name=field.name)
    is_choice = any("allowableValues" in each.arguments for each in field.annotations) or re.fullmatch(
        rule.options["choices"], field.name
    )
    if is_choice and type_name in _CODE_TYPES and not constraints.difference(_PRESENCE, _LENGTHS):
        return Message.of("choice", name=field.name, type=type_name)
    part = (
        program.index.resolver.resolve_type(field.type, request.path, request).declared
        if field.type
        else None
    )
    if part and _is_left_unchecked(field) and _has_constraints(program, rule, part):
        return Message.of("part", name=field.name, type=part.name)
    return None


def _says_required(annotation: Annotation) -> bool:
    """As `@Schema`, `@ApiModelProperty` and `@JsonProperty` can."""
    flag, mode = annotation.arguments.get("required"), annotation.arguments.get("requiredMode")
    return is_literal(flag, True) or last_name(dotted_name(mode) or "") == "REQUIRED"


def _constraints(
    program: Program, rule: Rule, owner: DeclaredType, annotations: tuple[Annotation, ...]
) -> set[str]:
    """The standard ones, and those that the project declares with `@Constraint`."""
    names = set()
    for annotation in annotations:
        name = last_name(annotation.name)
        declared = program.index.resolver.resolve_type(annotation.name, owner.path, owner).declared
        is_own = declared and annotation_named(declared.declaration.annotations, "Constraint")
        if is_own or re.fullmatch(rule.options["constraints"], name):
            names.add(name)
    return names
