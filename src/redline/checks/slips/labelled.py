"""The names under which a function hands its values on: setters, keys, columns, parameters and variables."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from redline.analysis.naming import Named, Words, named, words_of
from redline.analysis.origins import inputs_of
from redline.checks.code import Code
from redline.checks.slips.arguments import parameters_of
from redline.program import ir
from redline.program.symbols import ResolvedType
from redline.program.walking import (
    called_name,
    chain_of,
    receiver_of,
    referenced_call,
    returned_values,
    spelling,
)
from redline.regexes import lazy_regex

VARIABLES = "<variables>"
_CRITERION = lazy_regex(r"and(\w+?)(?:Not)?(?:EqualTo|In|Like|(?:Greater|Less)Than\w*)")
_LOOKUP = lazy_regex(
    r"(?:get|find|select|load|query|delete|remove|validate)(\w*?)(?:Map|List)?(?:By|Batch)?(Ids?|PrimaryKey|Exists)?"
)
_MAKES = lazy_regex(r"(?:create|add|save|insert)([A-Z]\w+)")
_STORES = ("mapper", "dao", "repository", "service", "api")
_KEYING = lazy_regex(r"to(Concurrent)?Map|groupingBy|convert(Multi)?Map|uniqueIndex|groupBy|keyBy")


class Labelled(Struct, frozen=True):
    label: str
    value: ir.Expression
    group: object
    """Equal for the labels of one object or call."""
    how: str = "store"
    """Or `comparison`, `parameter`, or `lookup` for a label that is derived from what is looked up."""
    holder: ir.Expression | None = None
    """The object or class that has the label as a property."""

    @property
    def words(self) -> Words:
        return words_of(self.label)


def labelled_values(code: Code) -> list[Labelled]:
    found = [each for call in code.nodes(ir.Call) for each in _in_call(call)]
    for assign in code.nodes(ir.Assign):
        if not assign.operator and (target := named(assign.target)):
            found.append(Labelled(target.name, assign.value, target.source or "<own>", holder=target.owner))
    found += [
        Labelled(each.name, each.value, VARIABLES)
        for each in code.nodes(ir.Declare)
        if each.value and each.end
    ]
    for left, right in comparisons(code):
        for one, other in ((left, right), (right, left)):
            if (field := named(one)) and field.source != getattr(named(other), "source", None):
                found.append(Labelled(field.name, other, f"<with {field.source}>", "comparison", field.owner))
    for record in code.nodes(ir.Record):
        keyed = [(each.key, each.value) for each in record.pairs]
        found += [
            Labelled(str(key.value), value, record) for key, value in keyed if isinstance(key, ir.Constant)
        ]
    return [each for each in found if len(each.label) > 1 and each.words]


def comparisons(code: Code) -> Iterator[tuple[ir.Expression, ir.Expression]]:
    for operation in code.nodes(ir.Operation):
        if operation.operator in ("==", "!=") and len(operation.operands) == 2:
            yield operation.operands[0], operation.operands[1]
    for call in code.nodes(ir.Call):
        if call.arguments and called_name(call) in ("equals", "equal", "notEqual"):
            *_, left, right = (receiver_of(call) or call, *call.arguments)
            yield left, right
        elif (
            len(call.arguments) == 1
            and isinstance(enum := receiver_of(call), ir.Name)
            and enum.name.endswith("Enum")
        ):
            yield call.arguments[0], enum


def _in_call(call: ir.Call) -> Iterator[Labelled]:
    for each in call.keywords:
        yield Labelled(each.name, each.value, call)
    if not call.arguments:
        return
    name, (chain, start) = called_name(call), chain_of(call)
    if not chain and len(call.arguments) == 1 and not name.startswith("and"):
        return
    group = spelt if (spelt := spelling(start))[:1].islower() else start
    for before, value in pairwise(call.arguments):
        if column := referenced_call(before):
            yield Labelled(called_name(column), value, group, holder=receiver_of(column))
    match call.arguments[-2:]:
        case (ir.Constant(value=str(key)), value) if chain and key.isidentifier():
            yield Labelled(key, value, group)
        case (value,) if chain and name.startswith("set"):
            yield Labelled(name, value, group, holder=start)
        case (value,) if len(chain) > 1 and "uilder" in called_name(chain[0]):
            yield Labelled(name, value, group, holder=start)
        case (value,) if name.startswith("and") and (criterion := _CRITERION.fullmatch(name)):
            yield Labelled(criterion[1], value, group)


def passed_values(code: Code) -> Iterator[Labelled]:
    """Arguments under their parameters' names, and keys under the name of what they look up."""
    if made := _MAKES.fullmatch(code.function.name):
        key = _identifier_of(words_of(made[1]))
        yield from (Labelled(key, each, "<result>", "lookup") for each in returned_values(code.function.body))
    calls: list[ir.Call | ir.New] = [*code.nodes(ir.Call), *code.nodes(ir.New)]
    for call in calls:
        name = called_name(call) if isinstance(call, ir.Call) else ""
        if name.startswith("set") or not any(value_named(code, each) for each in call.arguments):
            continue
        parameters = [each.name for each in parameters_of(code, call)[1] if "variadic" not in each.modifiers]
        if isinstance(call, ir.Call):
            if (
                len(call.arguments) == 1
                and parameters in ([], ["id"], ["ids"])
                and (key := _key_of(call, parameters))
            ):
                yield Labelled(key, call.arguments[0], call, "lookup")
                continue
            owner = receiver_of(call) if name in ("get", "getOrDefault", "containsKey") else None
            for table, value in pairwise((owner, *call.arguments[:1]) if owner else call.arguments):
                if isinstance(table, ir.Name) and (key := _key_of_map(code, table)):
                    yield Labelled(key, value, call, "lookup")
        for parameter, value in zip(parameters, call.arguments, strict=False):
            yield Labelled(parameter, value, call, "parameter")


def _key_of(call: ir.Call, parameters: list[str]) -> str:
    """`userId` for `getUser(id)` and for `userMapper.selectById(id)`."""
    if not (lookup := _LOOKUP.fullmatch(called_name(call))) or not (parameters or lookup[2]):
        return ""
    store = words_of(spelling(receiver_of(call)))
    thing = words_of(lookup[1]) or (store[:-1] if store and store[-1] in _STORES else ())
    return _identifier_of(thing) if "by" not in thing else ""


def _key_of_map(code: Code, table: ir.Name) -> str:
    """By the getter that made the keys of a local map, or else by a name such as `userMap`."""
    words = words_of(table.name)
    if words[-1:] != ("map",) and not table.name.endswith("s"):
        return ""
    made = code.scope.only_value(table)
    if isinstance(made, ir.Call) and called_name(made) == "collect" and made.arguments:
        made = made.arguments[0]
    if isinstance(made, ir.Call) and _KEYING.fullmatch(called_name(made)):
        getter = next(filter(None, map(referenced_call, made.arguments)), None)
        key = words_of(called_name(getter)) if getter else ()
        if key != ("id",):
            return called_name(getter) if getter else ""
    kind = code.scope.type_of(table) if words[-1] == "map" else None
    held = kind.arguments[-1] if kind and len(kind.arguments) == 2 else None
    is_named_after = (
        held and held.declared and words[:-1] and set(words[:-1]) <= set(words_of(held.simple_name))
    )
    return _identifier_of(words[:-1]) if is_named_after else ""


def _identifier_of(thing: Words) -> str:
    return "".join([thing[0], *map(str.title, thing[1:]), "Id"]) if thing else ""


def value_named(code: Code, value: ir.Expression) -> Named | None:
    """Also through a conversion, and for the list that one getter makes of another list."""
    while type(value) is ir.Call:
        name, owner = called_name(value), receiver_of(value)
        if owner and name in ("toString", "longValue", "intValue", "trim", "collect", "toList", "distinct"):
            value = value.arguments[0] if name == "toString" and value.arguments else owner
        elif name in ("valueOf", "singleton", "singletonList") and len(value.arguments) == 1:
            value = value.arguments[0]
        elif name in ("map", "convertList", "convertSet") and value.arguments:
            getter = referenced_call(value.arguments[-1])
            return named(getter) if getter and called_name(getter).startswith("get") else None
        else:
            break
    # An element that is just called `id` is what its list says.
    if type(value) is ir.Name and value.name == "id":
        lists = [each for each in inputs_of(code.scope, value) if isinstance(each, ir.Call | ir.Name)][1:3]
        local = id(code.scope.local(value))
        if local in code.scope.locals.lambda_parameters or local in code.scope.locals.iterables:
            return next((each for each in map(named, lists) if each and each.words[-1] == "ids"), None)
    return named(value)


def class_of(code: Code, holder: ir.Expression | None) -> ResolvedType | None:
    found = code.scope.type_of(holder)
    return found if found and found.declared else None
