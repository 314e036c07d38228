"""Members that JavaScript's own arrays, texts, sets and maps do not have."""

import re
from collections.abc import Iterator
from functools import cache

from redline.analysis.naming import words_of
from redline.checks.names.faults import Fault, duplicate
from redline.checks.vue.knowledge import meant, words
from redline.data_files import read_beside
from redline.findings import Message
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.scope import Scope
from redline.program.walking import dotted_name, spelling
from redline.rules.messages import hint
from redline.text import split_lines


@cache
def _tables() -> dict[str, dict[str, str]]:
    return read_beside(__file__, dict[str, dict[str, str]], "script_builtins.toml")


@cache
def _lacking(name: str) -> frozenset[str]:
    """The types on which this name would be a mistake that people make. Only then is a type inferred."""
    members, foreign = _tables()["members"], _tables()["foreign"]
    return frozenset(
        owner
        for owner, listed in members.items()
        if name not in words(listed) and (name in words(foreign.get(owner, "")) or meant(name, words(listed)))
    )


_FIGURES = frozenset({"stats", "statistics", "cards", "metrics", "summary", "chart", "series", "data"})


def builtin_members(scope: Scope) -> Iterator[Fault]:
    for member in scope.nodes(ir.Member):
        name, parent = (
            member.name,
            scope.parents.get(member) if member.name == "length" or _lacking(member.name) else None,
        )
        is_called = type(parent) is ir.Call and parent.callee is member
        owners = {"[]", "string", *_lacking(name)} if name == "length" and is_called else _lacking(name)
        if (
            not owners
            or not member.end
            or (member.access == "?" and not is_called and name in ("size", "length"))
        ):
            continue
        owner = _built_in(scope, member.owner)
        is_stored = type(parent) is ir.Assign and parent.target is member
        if owner in owners and not is_stored and not _is_added(scope, name):
            known = words(_tables()["members"].get(owner, "length"))
            message = Message.of(
                name=name + "()" * (name == "length"),
                owner=spelling(member.owner),
                hint=hint(name, known - {name}),
            )
            yield Fault("member", scope.path, member.line, name, message, "warning")


def _built_in(scope: Scope, value: ir.Expression) -> str:
    if (
        type(value) is ir.Name
        and value.name[0].isupper()
        and not scope.local(value)
        and not scope.meaning(value.name)
    ):
        return value.name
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


def _is_added(scope: Scope, name: str) -> bool:
    index = scope.resolver.index
    return any(f"prototype.{name}" in index.text(path) for path in index.mentioning("prototype", name))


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
