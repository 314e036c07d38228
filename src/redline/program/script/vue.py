"""The facts of a Vue single-file component.

The template is the function `<template>`. With `<script setup>` it reads the file's top-level names. A
component written as options is the class `default`, of which the template is a method.
"""

from collections.abc import Sequence

from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import TEMPLATE_CODE, FileFacts, Function, TypeDeclaration, Variable
from redline.program.lowering import parts
from redline.program.script.declarations import Header
from redline.program.script.expressions import FUNCTION_KINDS
from redline.program.script.frontend import ModuleReader, unwrapped
from redline.program.script.types import property_name
from redline.program.script.vue_template import TemplateReader
from redline.program.walking import uncast
from redline.syntax.markup import parse_markup
from redline.syntax.parsing import end_line_of, line_of, text_of
from redline.syntax.vue import split_vue

__all__ = ["COMPONENT", "DEFINERS", "REF_MAKERS", "TEMPLATE_CODE", "component_name", "read_vue"]

COMPONENT = "default"

DEFINERS = frozenset({"defineComponent", "defineNuxtComponent", "Vue.extend"})
_FUNCTION_GROUPS = {"methods": (), "computed": ("get",), "filters": ("filter",), "watch": ("watch",)}
REF_MAKERS = frozenset(
    {"ref", "shallowRef", "computed", "toRef", "customRef", "defineModel", "useModel", "useTemplateRef"}
)


def read_vue(text: str) -> FileFacts:
    sections = split_vue(text)
    facts = _ComponentReader().read(sections.script, sections.script_language)
    if not sections.template.strip():
        return replace(facts, language="vue")
    owner = None if sections.is_setup else component_name(facts)
    refs = _refs(facts.variables)
    reader = TemplateReader(is_method=owner is not None, refs=refs)
    line = sections.template.count("\n", 0, len(sections.template) - len(sections.template.lstrip())) + 1
    template = Function(
        name=TEMPLATE_CODE,
        owner=owner,
        line=line,
        start_line=line,
        end_line=sections.template.count("\n") + 1,
        body=reader.read(parse_markup(sections.template)),
    )
    return replace(
        facts,
        language="vue",
        functions=(*facts.functions, template),
        damaged_lines=tuple(sorted({*facts.damaged_lines, *reader.damaged_lines})),
    )


class _ComponentReader(ModuleReader):
    """Reads the options as a class. Its fields are the data, the props, and other options as `$name`."""

    def export_value(self, name: str, value: Node, statement: Node) -> None:
        options = _options(value) if name == COMPONENT else None
        if options is None:
            super().export_value(name, value, statement)
            return
        fields = [field for option in parts(options) for field in self._option(option)]
        line = line_of(statement)
        self.declarations.types.append(
            TypeDeclaration(
                name=COMPONENT,
                kind="class",
                line=line,
                start_line=line,
                end_line=end_line_of(statement),
                modifiers=("export", "component"),
                fields=tuple(fields),
            )
        )

    def _option(self, option: Node) -> list[Variable]:
        name, value = _name_of(option), _value_of(option)
        line = line_of(option)
        if name in _FUNCTION_GROUPS and value.type == "object":
            return [field for member in parts(value) for field in self._group_member(member, name)]
        if value.type in FUNCTION_KINDS:
            header = Header(name, line, line, ("option", *_arrow(value)), owner=COMPONENT)
            function = self.declarations.add_function(value, header)
            return _data_fields(function) if name == "data" else []
        lowered = self.code.expression(value)
        if name == "props":
            props = [Variable(name=key, line=line, modifiers=("prop",)) for key in _keys(lowered)]
            return [*props, Variable(name="$$props", line=line, modifiers=("option",), value=lowered)]
        return [Variable(name=f"${name}", line=line, modifiers=("option",), value=lowered)]

    def _group_member(self, member: Node, group: str) -> list[Variable]:
        name, value = _name_of(member), _value_of(member)
        line = line_of(member)
        modifiers = _FUNCTION_GROUPS[group]
        functions = [value]
        if value.type == "object":
            functions = [_value_of(part) for part in parts(value)]
        elif value.type not in FUNCTION_KINDS:
            value = next(iter(parts(value)), value) if value.type == "spread_element" else value
            lowered = self.code.expression(value)
            return [Variable(name=name or "...", line=line, modifiers=(group,), value=lowered)]
        for function in functions:
            if function.type in FUNCTION_KINDS:
                holder = function if function.type == "method_definition" else function.parent
                is_setter = function is not value and holder is not None and _name_of(holder) == "set"
                kinds = (*(("set",) if is_setter else modifiers), *_arrow(function))
                header = Header(name, line, line, kinds, owner=COMPONENT)
                if group == "watch":
                    header = replace(header, name=f"watch {name}")
                self.declarations.add_function(function, header)
        return []


def _options(value: Node) -> Node | None:
    value = unwrapped(value)
    if value.type == "call_expression" and text_of(value.child_by_field_name("function")) in DEFINERS:
        value = next(iter(parts(value.child_by_field_name("arguments"))), value)
    return value if value.type == "object" else None


def _arrow(function: Node) -> tuple[str, ...]:
    return ("arrow",) if function.type == "arrow_function" else ()


def _name_of(member: Node) -> str:
    if member.type == "shorthand_property_identifier":
        return text_of(member)
    return property_name(member.child_by_field_name("key") or member.child_by_field_name("name"))


def _value_of(member: Node) -> Node:
    return unwrapped(member.child_by_field_name("value") or member)


def _data_fields(data: Function) -> list[Variable]:
    fields = []
    for statement in data.body or ():
        if isinstance(statement, ir.Jump) and isinstance(statement.value, ir.Record):
            fields += [
                Variable(name=str(pair.key.value), line=pair.key.line, value=pair.value)
                for pair in statement.value.pairs
                if isinstance(pair.key, ir.Constant)
            ]
    return fields


def _keys(value: ir.Expression) -> list[str]:
    keys: list[ir.Expression | None] = []
    if isinstance(value, ir.Record):
        keys += [pair.key for pair in value.pairs]
    elif isinstance(value, ir.Items):
        keys += value.items
    return [str(key.value) for key in keys if isinstance(key, ir.Constant)]


def component_name(facts: FileFacts) -> str | None:
    exported = {each.name for each in facts.imports if each.is_exported and each.alias == "default"}
    classes = [declared.name for declared in facts.types if declared.kind == "class"]
    return next((name for name in classes if name == COMPONENT or name in exported), None)


def _refs(variables: Sequence[Variable]) -> set[str]:
    """The names that a template unwraps."""
    refs: set[str] = set()
    for variable in variables:
        match variable.value:
            # `const [model, modifiers] = defineModel()`
            case ir.Subscript(owner=ir.Name(name=whole), key=ir.Constant(value=0)) if whole in refs:
                refs.add(variable.name)
            case value if _is_ref(value):
                refs.add(variable.name)
    return refs


def _is_ref(value: ir.Expression | None) -> bool:
    value = value and uncast(value)
    return (
        isinstance(value, ir.Call) and isinstance(value.callee, ir.Name) and value.callee.name in REF_MAKERS
    )
