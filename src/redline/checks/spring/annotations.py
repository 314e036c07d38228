"""Annotations that cannot work where they stand, or that were copied and not edited."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from redline.analysis.naming import words_of
from redline.checks.bean_validation import is_never_validated
from redline.checks.inspection import Inspection
from redline.findings import Hit, Message, Value
from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, last_name, names_any, spelling, strings_of
from redline.regexes import lazy_regex

_PERMISSION = lazy_regex(r"'(\w+:[\w:-]+):[\w-]+'")
_FEWEST_AGREEING = 3
_COLLECTIONS = ("List", "Set", "Collection")
_KEY = r"[a-z][\w-]*(?:\.[\w-]+)+"


def find(inspection: Inspection) -> Iterator[Hit]:
    for owner in inspection.types():
        methods = inspection.resolver.file(owner.path).functions_of(owner)
        methods = [each for each in methods if each.function.annotations]
        for method in methods:
            yield from _of_method(inspection, owner, method)
        for field in owner.declaration.fields:
            column = annotation_named(field.annotations, "ExcelProperty")
            if (
                column
                and "converter" not in column.arguments
                and names_any(field.type, ("List", "Set", "Map"))
            ):
                yield _hit(owner.path, column.line, "cell", name=field.name)
        marks = [mark for each in owner.declaration.fields for mark in each.annotations]
        for mark in (*marks, *(mark for each in methods for mark in each.function.annotations)):
            for hit in _of_text(owner, mark):
                is_unseen = hit.message.name == "limit" and is_never_validated(inspection.program, owner)
                yield replace(hit, severity="info") if is_unseen else hit
        yield from _other_verbs(inspection, methods)
        yield from _other_resource(methods)
        yield from _unread_bodies(inspection, methods)


def _hit(path: str, line: int, message: str, /, **values: Value) -> Hit:
    return Hit(path=path, line=line, message=Message.of(message, **values))


def _of_method(inspection: Inspection, owner: DeclaredType, method: DeclaredFunction) -> Iterator[Hit]:
    function, path = method.function, method.path
    returns = last_name(function.returns.name) if function.returns else ""
    marks = {last_name(each.name): each for each in function.annotations}
    if "Cacheable" in marks and returns == "void":
        yield _hit(path, marks["Cacheable"].line, "", name=function.name)
    if "Scheduled" in marks and function.parameters:
        yield _hit(path, function.line, "scheduled", name=function.name)
    if not any(each.endswith("Mapping") for each in marks) or function.body is None:
        return
    is_page = annotation_named(owner.declaration.annotations, "Controller") and "ResponseBody" not in marks
    if (
        is_page
        and inspection.fits("payloads", returns)
        and not annotation_named(owner.declaration.annotations, "ResponseBody")
    ):
        yield _hit(path, function.line, "view", type=returns)
    for before, parameter in pairwise(function.parameters):
        if (
            names_any(parameter.type, ("BindingResult",))
            and not annotation_named(before.annotations, "Valid", "Validated")
            and any(annotation_named(each.annotations, "Valid", "Validated") for each in function.parameters)
        ):
            yield _hit(path, parameter.line, "binding", name=before.name)
    for parameter in function.parameters:
        if parameter.type and (mark := annotation_named(parameter.annotations, "RequestParam")):
            default = "".join(strings_of(mark.arguments.get("defaultValue")))
            if names_any(parameter.type, ("Integer", "int", "Long", "long")) and re.fullmatch(
                r"[^\d$#]+|\d+\.\d+", default
            ):
                yield _hit(path, parameter.line, "default", name=parameter.name, text=default)
            elif re.search(r"[a-z](VO|Vo|DTO|Dto|Param|Request|Form|Query)$", parameter.type.name):
                yield _hit(path, parameter.line, "object", name=parameter.name)
        elif parameter.type and parameter.type.name in _COLLECTIONS and not parameter.annotations:
            if "Override" not in marks:
                yield _hit(path, parameter.line, "collection", name=parameter.name, type=parameter.type.name)
        elif parameter.type and (mark := annotation_named(parameter.annotations, "RequestBody")):
            body = inspection.resolver.resolve_type(parameter.type, path, method).declared
            if any(
                names_any(each.type, ("MultipartFile",)) for each in (body.declaration.fields if body else ())
            ):
                yield _hit(path, parameter.line, "multipart", name=parameter.name)
            elif "GetMapping" in marks and "required" not in mark.arguments:
                hit = _hit(path, parameter.line, "get", name=parameter.name)
                # Every call without a body fails, so an old endpoint's clients are programs that send one.
                yield replace(hit, is_minor_if_old=True)


def _of_text(owner: DeclaredType, mark: Annotation) -> Iterator[Hit]:
    name = last_name(mark.name)
    for key, value in mark.arguments.items():
        for text in strings_of(value):
            is_open = re.search(r"[$#]\{|\{#", text) and text.count("{") > text.count("}")
            if is_open or (
                name == "Value"
                and re.fullmatch(rf"\$?\(?{_KEY}\)?|(\$ )?\{{{_KEY}\}}", text)
                and text.count(".") < 9
                and not re.search(r"\.(com|cn|org|net|\w?ml|json|txt|properties)$", text)
            ):
                yield _hit(owner.path, value.line, "placeholder", text=text[:60])
            elif (name, key) == ("Cacheable", "condition") and "#result" in text:
                yield _hit(owner.path, value.line, "result")
            elif key == "message" and name in ("Size", "Length", "Range", "Max", "Min"):
                limits = {
                    str(each.value) for each in mark.arguments.values() if isinstance(each, ir.Constant)
                }
                said = set(re.findall(r"(?<![\w.])\d+(?![\d.%])", text, re.ASCII)) - {"0", "1"}
                if (
                    said
                    and said.isdisjoint(limits)
                    and len(limits) == len(mark.arguments)
                    and not re.search(r"(?i)位|[kmg]b|天|小时|分|万|元", text)
                ):
                    yield _hit(owner.path, mark.line, "limit", name=name, said=min(said))


def _other_verbs(inspection: Inspection, methods: list[DeclaredFunction]) -> Iterator[Hit]:
    """A permission or a kind of operation that names another action than its method."""
    actions = {verb: group.split()[0] for group in inspection.options["actions"] for verb in group.split()}
    agreeing: list[str] = []
    odd: list[tuple[str, Hit]] = []
    for method in methods:
        own = [actions[each] for each in words_of(method.name) if each in actions]
        for mark in method.function.annotations if own and own[0] != "query" else ():
            for value in mark.arguments.values():
                text = spelling(value)
                found = re.search(r"\w:\w[\w-]*:(\w+)'|Type(?:Enum)?\.([A-Z]+)$", text)
                if said := found and actions.get((found[1] or found[2]).lower()):
                    if said in own:
                        agreeing.append(mark.name)
                    elif (
                        said != "update"
                        and (own[0] != "export" or said != "query")
                        and len(words_of(method.name)) < 4
                    ):
                        odd.append(
                            (
                                mark.name,
                                _hit(
                                    method.path,
                                    mark.line,
                                    "action",
                                    name=method.name,
                                    said=(found[1] or found[2]) if found else "",
                                ),
                            )
                        )
    return (hit for name, hit in odd if agreeing.count(name) > 1)


def _other_resource(methods: list[DeclaredFunction]) -> Iterator[Hit]:
    """The one permission of a controller that is about another thing than all the others."""
    demands = [
        (resource, method, mark)
        for method in methods
        for mark in method.function.annotations
        for value in mark.arguments.values()
        for resource in _PERMISSION.findall(spelling(value))
    ]
    counts = Counter(resource for resource, _, _ in demands).most_common()
    if len(counts) == 2 and counts[0][1] >= _FEWEST_AGREEING and counts[1][1] == 1:
        (usual, _), (odd, _) = counts
        method, mark = next((method, mark) for resource, method, mark in demands if resource == odd)
        is_one_of_two = sum(each is method for _, each, _ in demands) > 1
        if not is_one_of_two and words_of(odd)[-1] not in words_of(method.name):
            yield _hit(method.path, mark.line, "resource", name=method.name, said=odd, usual=usual)


def _unread_bodies(inspection: Inspection, methods: list[DeclaredFunction]) -> Iterator[Hit]:
    """The one handler that stores an object from a form, where its neighbours take theirs as JSON."""
    bodies, forms = [], []
    for method in (each for each in methods if inspection.fits("storing", each.name)):
        parameters = method.function.parameters
        if marked := [each for each in parameters if annotation_named(each.annotations, "RequestBody")]:
            bodies.append(marked[0].type)
        elif not any(names_any(each.type, ("MultipartFile",)) for each in parameters):
            forms += [(method, each) for each in parameters if _is_form(inspection, method, each)]
    if len(forms) == 1 and (len(bodies) > 1 or forms[0][1].type in bodies):
        ((method, parameter),) = forms
        yield _hit(method.path, parameter.line, "form", name=parameter.name)


def _is_form(inspection: Inspection, method: DeclaredFunction, parameter: Variable) -> bool:
    marks = {last_name(each.name) for each in parameter.annotations} - {"Valid", "Validated"}
    if marks or parameter.type is None or not inspection.index.routes.of(method):
        return False
    declared = inspection.resolver.resolve_type(parameter.type, method.path, method).declared
    if declared is None or declared.declaration.kind == "enum":
        return False
    return not any(names_any(each.type, ("MultipartFile",)) for each in declared.declaration.fields)
