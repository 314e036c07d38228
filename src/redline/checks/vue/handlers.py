"""Handlers that do nothing, never run, or do not get what they read."""

import re
from collections.abc import Iterator

from redline.analysis.blocks import statements_after
from redline.analysis.promises import awaits
from redline.analysis.values.parameters import needs_value
from redline.checks.values.returns import is_tested
from redline.checks.vue.knowledge import known, libraries, words
from redline.checks.vue.view import View, is_top_level, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_tags import Tag
from redline.program.walking import called_name, dotted_name, is_spread, returned_values, walk

Function = tuple[list[tuple[str, bool]], ir.Block]
"""Its parameters, each with whether it may be left out, and its body."""


def misuse(view: View) -> Iterator[Hit]:
    component = view.component
    for tag in component.tags:
        yield from _events(view, tag)
        yield from _one_way(view, tag)
        for name, entry in tag.attributes.items():
            if type(call := entry.value) is ir.Call and re.fullmatch(known().takes_functions, name):
                function = _function(view, component.template, call.callee)
                if function and not any(returned_values(function[1])):
                    yield view.hit(entry.line, called_name(call), "called", attribute=name)
    for scope, call in component.nodes(ir.Call):
        if call.end and (function := _function(view, scope, call.callee)):
            yield from _arguments(view, scope, call, function)
        match call:
            case ir.Call(callee=ir.Member(name="validate", owner=form), arguments=()):
                yield from _unawaited_validation(view, scope, call, form)
            case ir.Call(
                callee=ir.Member(name="validate"), arguments=(ir.Lambda(parameters=(valid, *_)) as done,)
            ):
                if re.fullmatch("(is)?[vV]alid|ok", valid.name) and done.body and not scope.mentions(valid):
                    yield view.hit(call.line, valid.name, "unvalidated")
                for guard in (each for each in done.body[:-1] if type(each) is ir.If and not each.otherwise):
                    is_refusal = (
                        type(guard.test) is ir.Operation
                        and guard.test.operator == "!"
                        and dotted_name(guard.test.operands[0]) == valid.name
                    )
                    if (
                        is_refusal
                        and not any(type(each) is ir.Jump for each in guard.then)
                        and not any(each.start > guard.test.end for each in scope.mentions(valid))
                    ):
                        yield view.hit(guard.line, valid.name, "goes-on")


def _unawaited_validation(
    view: View, scope: ScriptScope, call: ir.Call, form: ir.Expression
) -> Iterator[Hit]:
    """Without a callback, the forms of Element and Ant Design give a promise."""
    tags = view.component.refs.get(path_of(form).removeprefix("$refs."), ())
    if any(tag.name in ("ElForm", "AForm", "NForm") for tag in tags):
        parent = scope.parents.get(call)
        is_taken = is_tested(scope, call) and getattr(parent, "operator", "") != "await"
        if is_taken or (type(parent) is ir.Evaluate and awaits(statements_after(scope, parent))):
            yield view.hit(call.line, "validate", "unawaited")


def _function(view: View, scope: ScriptScope | None, value: ir.Expression) -> Function | None:
    """A method of the component, or a function of its `<script setup>`."""
    if type(value) is ir.Name:
        is_own = scope is not None and view.component.is_setup and is_top_level(scope, value)
    else:
        is_own = type(value) is ir.Member and dotted_name(value.owner) == "this"
    declared = view.component.names.get(getattr(value, "name", "")) if is_own else None
    if declared is None or declared.kind not in ("methods", "binding") or declared.path != view.path:
        return None
    found = [
        each.function for each in view.component.file.functions if each.name == getattr(value, "name", "")
    ]
    if len(found) != 1 or any("variadic" in each.modifiers for each in found[0].parameters):
        return None
    parameters = [
        (each.name, bool(each.value) or "optional" in each.modifiers) for each in found[0].parameters
    ]
    return parameters, found[0].body or ()


def _arguments(view: View, scope: ScriptScope, call: ir.Call, function: Function) -> Iterator[Hit]:
    (parameters, body), name = function, called_name(call)
    if any(map(is_spread, call.arguments)):
        return
    for parameter, is_optional in parameters[len(call.arguments) :]:
        if not is_optional and needs_value(body, parameter):
            yield view.hit(call.line, name, "missing", parameter=parameter)
    for argument, (parameter, _) in zip(call.arguments, parameters, strict=False):
        given = (dotted_name(argument) or "").rpartition(".")[2]
        if not (_is_id(given) or given == "row"):
            continue
        reads = {
            each.name
            for each in walk(body)
            if type(each) is ir.Member and dotted_name(each.owner) == parameter
        }
        if type(argument) is ir.Member and _is_id(given) and given in reads:
            yield view.hit(call.line, name, "part", given=path_of(argument), parameter=parameter)
        elif given == "row" and _is_id(parameter) and not reads:
            yield view.hit(call.line, name, "whole", given=path_of(argument), parameter=parameter)


def _is_id(name: str) -> bool:
    return name == "id" or name.endswith("Id")


def _events(view: View, tag: Tag) -> Iterator[Hit]:
    for event, handler in tag.events.items():
        match handler.value:
            case ir.Lambda(body=(ir.Evaluate(value=ir.Operation(operator="==")),)):
                yield view.hit(handler.line, event, "compares")
            case ir.Name() | ir.Member() if event == "click" and tag.name.lower().strip("<>").endswith(
                "button"
            ):
                parameters, body = _function(view, view.component.template, handler.value) or ([], ())
                if (
                    parameters
                    and _is_id(parameters[0][0])
                    and needs_value(body, parameters[0][0], is_sent=True)
                ):
                    yield view.hit(handler.line, path_of(handler.value), "event", parameter=parameters[0][0])
        is_silent = view.version == 2 and event in words(known().need_native.get(tag.name, ""))
        if is_silent and f"{event}.native" not in tag.events:
            yield view.hit(handler.line, event, "native", tag=tag.name)


def _one_way(view: View, tag: Tag) -> Iterator[Hit]:
    """An input or a dialog that is given its state, and has no way to give it back."""
    models = [path_of(each.value) for each in tag.models().values()]
    if len(models) > len({*models}) and all(models):
        yield view.hit(tag.line, models[0], "twice")
    state = next((each for each in ("modelValue", "visible", "value") if each in tag.attributes), "")
    is_heard = any(not name.startswith(("key", "focus", "blur", "clear")) for name in tag.events)
    if not state or tag.is_open or is_heard or not (path := path_of(tag.attributes[state].value)):
        return
    is_fixed = tag.attributes.keys() & {"disabled", "readonly", "readOnly", "beforeClose", "showClose"}
    is_fixed = is_fixed or {"disabled"} & {name for each in tag.ancestors() for name in each.attributes}
    form = next((each for each in tag.ancestors() if each.name.endswith("Form")), None)
    model = path_of(form.attributes["model"].value) if form and "model" in form.attributes else ""
    is_input = model and path.startswith(f"{model}.") and re.search(known().inputs, tag.name)
    is_asking = tag.name in libraries() and "placeholder" in tag.attributes
    if not is_fixed and (is_input or is_asking or tag.name.endswith(("Dialog", "Drawer"))):
        yield view.hit(tag.attributes[state].line, path, "one-way", tag=tag.name)
