"""Members that JavaScript's own arrays, texts, sets and maps do not have."""

import re
from collections.abc import Iterator
from functools import cache

from redline.analysis.naming import words_of
from redline.checks.names.faults import Fault, duplicate
from redline.checks.names.script_types import OF_ANY_OBJECT, ScriptTypes
from redline.checks.names.script_values import is_retyped
from redline.checks.vue.knowledge import meant, words
from redline.data_files import read_beside
from redline.findings import Message
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.scope import Scope
from redline.program.script.scope import ScriptScope
from redline.program.symbols import DeclaredVariable, LibraryName
from redline.program.walking import dotted_name, spelling
from redline.rules.messages import hint
from redline.text import split_lines

_OF_ALL = OF_ANY_OBJECT - {"length"}
_FIGURES = frozenset({"stats", "statistics", "cards", "metrics", "summary", "chart", "series", "data"})


@cache
def _tables() -> dict[str, dict[str, str]]:
    return read_beside(__file__, dict[str, dict[str, str]], "script_builtins.toml")


@cache
def _lacking(name: str) -> frozenset[str]:
    """The types that have no such member."""
    known = _tables()["members"].items()
    return frozenset(
        () if name in _OF_ALL else (owner for owner, listed in known if name not in words(listed))
    )


@cache
def _is_likely(name: str, owner: str) -> bool:
    """Whether people write this name for one of the type's."""
    foreign = words(_tables()["foreign"].get(owner, ""))
    return name in foreign or meant(name, words(_tables()["members"][owner])) is not None


def builtin_members(scope: ScriptScope, types: ScriptTypes) -> Iterator[Fault]:
    calls = {each.callee: each for each in scope.nodes(ir.Call)}
    for member in scope.nodes(ir.Member):
        name, is_called = member.name, member in calls
        if not member.end or (member.access == "?" and not is_called and name in ("size", "length")):
            continue
        if owner := _global_object(scope, member.owner):
            is_wrong = owner in _lacking(name) and (is_called or _is_likely(name, owner))
        elif name == "length" and is_called:
            is_wrong = (owner := _built_in(scope, member.owner)) in ("[]", "string")
        else:
            # Any unknown method counts where the type is beyond doubt.
            is_sure = is_called and (
                types.is_written(scope, member.owner) or _is_literal(scope, member.owner)
            )
            owners = [each for each in _lacking(name) if is_sure or _is_likely(name, each)]
            owner = _built_in(scope, member.owner) if owners else ""
            is_wrong = owner in owners and owner in _tables()["foreign"]
            is_wrong = is_wrong and (_is_likely(name, owner) or not is_retyped(scope, member.owner))
        if (
            is_wrong
            and getattr(scope.parents.get(member), "target", None) is not member
            and not _is_added(scope, owner, name)
        ):
            known = words(_tables()["members"][owner])
            message = Message.of(
                name=name + "()" * (name == "length"),
                owner=spelling(member.owner),
                hint=hint(name, known - {name}),
            )
            yield Fault("member", scope.path, member.line, name, message, "warning")


def _global_object(scope: ScriptScope, value: ir.Expression) -> str:
    """Such as `Math`, or a library's `ElMessage`."""
    name = value.name if type(value) is ir.Name else ""
    is_listed = name in _tables()["members"] and name not in _tables()["foreign"]
    if not is_listed or type(value) is not ir.Name or scope.local(value):
        return ""
    meaning = scope.meaning(name)
    return name if meaning is None or (isinstance(meaning, LibraryName) and "element" in meaning.name) else ""


def _is_literal(scope: ScriptScope, value: ir.Expression) -> bool:
    first = scope.only_value(value)
    return type(first) is ir.Items and first.end > 0


def _built_in(scope: Scope, value: ir.Expression) -> str:
    found = scope.type_of(value)
    if found is None or found.declared:
        return ""
    is_first_value = found.name == "[]" and not found.arguments[0].declared
    if not is_first_value and not (type(value) is ir.Member and scope.path.endswith(".vue")):
        return found.name
    # Inference leaves out what it does not know, so a first value counts only while nothing replaces it.
    text, store = scope.resolver.index.text(scope.path), f"{spelling(value)} = "
    is_replaced = store in text and re.search(rf"\b{re.escape(store)}(?![\['\"`]|new )", text)
    return "" if is_replaced else found.name


def _is_added(scope: Scope, owner: str, name: str) -> bool:
    index = scope.resolver.index
    added = re.compile(
        rf"(?:prototype|\b{re.escape(owner)})\.{re.escape(name)} = |prototype, .{re.escape(name)}\b"
    )
    paths = index.mentioning("prototype" if owner in _tables()["foreign"] else owner, name)
    return any(added.search(index.text(path)) for path in paths)


def repeated_options(scope: Scope) -> Iterator[Fault]:
    """Two entries of a list of choices with one value."""
    for listed in scope.nodes(ir.Items):
        seen: dict[str, int] = {}
        holder = scope.parents.get(listed)
        # Figures on a dashboard have the shape of choices.
        name = next((spelling(each.key) for each in getattr(holder, "pairs", ()) if each.value is listed), "")
        if _FIGURES.intersection(words_of(name or getattr(holder, "name", ""))):
            continue
        for item in listed.items:
            given = {spelling(pair.key): pair.value for pair in item.pairs} if type(item) is ir.Record else {}
            value = given.get("'value'")
            if (
                (
                    value
                    and given.keys() == {"'label'", "'value'"}
                    and (type(value) is ir.Constant or _is_member(value))
                )
                and (first := seen.setdefault(spelling(value), item.line)) != item.line
                and spelling(value) not in ("''", "None", "0")
            ):
                yield duplicate(scope.path, "option", spelling(value), item.line, first)


def _is_member(value: ir.Expression) -> bool:
    return (dotted_name(value) or "")[:1].isupper()


def missing_this(scope: Scope) -> Iterator[Fault]:
    """A component's member, such as `this.$message`, at the top of a module or in an arrow function there."""
    function = scope.function
    if function.owner or function.outer or scope.path.endswith(".vue"):
        return
    for member in scope.nodes(ir.Member):
        if member.name[0] == "$" and dotted_name(member.owner) == "this":
            around = (each for each, _ in scope.ancestors(member) if type(each) is ir.Lambda)
            head = split_lines(scope.resolver.index.text(scope.path))[function.function.line - 1]
            is_unbound = function.name == MODULE_CODE or ("=>" in head and "function" not in head)
            if is_unbound and all("arrow" in each.modifiers for each in around):
                message = Message.of("no-this", name=member.name)
                yield Fault("undefined", scope.path, member.line, member.name, message, "warning")


def uncalled_hooks(scope: Scope) -> Iterator[Fault]:
    """`const store = useStore`, where the variable is then read as the store."""
    for declared in scope.nodes(ir.Declare):
        hook = declared.value
        if type(hook) is ir.Name and re.match("use[A-Z]", hook.name) and not scope.local(hook):
            found = scope.meaning(hook.name)
            is_function = not isinstance(found, DeclaredVariable) or "defineStore" in spelling(
                found.variable.value
            )
            if found and is_function and not declared.name.startswith("use"):
                yield Fault(
                    "type", scope.path, hook.line, hook.name, Message.of("stored-uncalled", name=hook.name)
                )
