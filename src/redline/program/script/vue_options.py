"""A Vue component's options as one record, whether they are written as an object or as a class."""

from redline.program import ir
from redline.program.facts import TEMPLATE_CODE, Annotation, FileFacts, Function, TypeDeclaration
from redline.program.script.vue import DEFINERS
from redline.program.script.vue_tags import Entry
from redline.program.walking import annotation_named, dotted_name, strings_of

_GROUPS = {"get": "computed", "set": "setters", "filter": "filters", "watch": "watch", "option": ""}


def entries(record: ir.Node | None) -> dict[str, Entry]:
    """The plain keys of an object literal. Empty for anything else."""
    pairs = record.pairs if type(record) is ir.Record else ()
    return {str(p.key.value): Entry(p.key.line, p.value) for p in pairs if type(p.key) is ir.Constant}


def is_closed(record: ir.Record) -> bool:
    return all(type(pair.key) is ir.Constant for pair in record.pairs)


def defined_options(value: ir.Expression) -> ir.Expression | None:
    """What is given to `defineComponent` and the like."""
    is_definer = type(value) is ir.Call and value.arguments and dotted_name(value.callee) in DEFINERS
    return value.arguments[0] if is_definer and type(value) is ir.Call else None


def options_of(declared: TypeDeclaration, facts: FileFacts) -> ir.Record:
    """Undoes the front end's reading of the options as a class, which gives `this` a type."""
    groups: dict[str, list[ir.Pair]] = {"": []}

    def add(group: str, name: str, line: int, value: ir.Expression) -> None:
        key = (
            None if name in ("", "...") or (name[0] == "[" and group != "watch") else ir.Constant(line, name)
        )
        given = ir.Name(line, "") if key is None and type(value) is ir.Lambda else value
        groups.setdefault(group, []).append(ir.Pair(key, given))

    is_class = "component" not in declared.modifiers
    for each in facts.functions:
        if each.owner == declared.name and each.name != TEMPLATE_CODE:
            group = next((_GROUPS[word] for word in each.modifiers if word in _GROUPS), "methods")
            group = "" if is_class and each.name == "data" else group
            add(group, each.name.removeprefix("watch "), each.line, _as_lambda(each))
    for field in declared.fields:
        value = field.value or ir.Operation(field.line, "?", ())
        if not is_class and "option" in field.modifiers:
            add("", field.name.lstrip("$"), field.line, value)
        elif not is_class and field.modifiers and field.value:
            add(field.modifiers[0], field.name, field.line, value)
        elif prop := annotation_named(field.annotations, "Prop", "Model", "PropSync", "ModelSync", "VModel"):
            add("props", _prop_name(prop, field.name), field.line, prop.arguments.get("value", value))
            if prop.name != "Prop":
                add("inject", field.name, field.line, value)
        elif is_class:
            add("inject", field.name, field.line, value)
    if is_class:
        given = [each.arguments["value"] for each in declared.annotations if "value" in each.arguments]
        groups[""] += [pair for each in given if type(each) is ir.Record for pair in each.pairs]
        if [each.name for each in declared.supertypes] != ["Vue"]:
            add("", "", declared.line, ir.Name(declared.line, "super"))
    for group, pairs in list(groups.items()):
        if group:
            add("", group, declared.line, ir.Record(declared.line, tuple(pairs)))
    return ir.Record(declared.line, tuple(groups[""]))


def _prop_name(decorator: Annotation, field: str) -> str:
    named = strings_of(decorator.arguments.get("value")) if decorator.name.endswith("Sync") else []
    return named[0] if named else "value" if decorator.name == "VModel" else field


def _as_lambda(function: Function) -> ir.Lambda:
    parameters = tuple([ir.Declare(each.line, each.name) for each in function.parameters])
    return ir.Lambda(function.line, parameters, function.body or (), modifiers=function.modifiers)
