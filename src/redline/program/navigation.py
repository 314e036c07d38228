"""Outlines, definitions and references by name, for people and agents who read the code."""

import re
from collections.abc import Iterator

from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.index import Index
from redline.program.symbols import DeclaredType, Location, enclosing
from redline.program.walking import last_name, walk
from redline.syntax.languages import language_of
from redline.syntax.parsing import parse
from redline.syntax.vue import split_vue
from redline.text import split_lines

_PROSE = ("comment", "string_fragment", "string_content", "string_literal", "jsx_text")


def outline(index: Index, path: str) -> list[Location]:
    """What a file declares, in its order. A member is named after its owner: `Order.total`."""
    facts = index.facts(path)
    if facts is None:
        return []
    found = [Location(path, each.line, each.line, each.name, "variable") for each in facts.variables]
    for declared in facts.types:
        found.append(Location(path, declared.start_line, declared.end_line, declared.name, declared.kind))
        found += [
            Location(path, each.line, each.line, f"{declared.name}.{each.name}", "field")
            for each in declared.fields
        ]
    for function in facts.functions:
        name, kind = function.name, "method" if function.owner else "function"
        if name == CONSTRUCTOR:
            name, kind = last_name(function.owner or ""), "constructor"
        if not name.startswith("<"):
            name = f"{function.owner}.{name}" if function.owner else name
            found.append(Location(path, function.start_line, function.end_line, name, kind))
    for statement in (*facts.statements, *facts.fragments):
        name = f"{last_name(statement.namespace)}.{statement.id}"
        found.append(Location(path, statement.line, statement.end_line, name, statement.kind))
    return sorted(found)


def definitions(index: Index, name: str) -> list[Location]:
    """Where `name` is declared. It may start with its owner or its package: `shop.Order.total`."""
    name = _normalised(name)
    paths = index.mentioning(last_name(name)) if name else []
    index.prefetch(paths)
    found = []
    for path in paths:
        facts = index.facts(path)
        package = facts.package if facts and facts.language != "xml" else ""
        prefixes = (package, path.rpartition(".")[0].replace("/", "."))
        found += [
            each
            for each in outline(index, path)
            if any(f".{prefix}.{each.name}".endswith(f".{name}") for prefix in prefixes)
            and (each.kind != "constructor" or (each.name.endswith(name) and "." in name))
        ]
    return found


def references(index: Index, name: str) -> list[Location]:
    """The lines of code, not comments or strings, that use `name`, each named after the function around it.

    For `Owner.member`, only uses on that type count, and those on an unknown one in files that name it.
    """
    name = _normalised(name)
    word = last_name(name)
    declared = _lines_declaring(index, word)
    # A nested type is named where the bodies of functions do not show it.
    owners = set() if word and index.declaring(word, ("java",)) else _owners(index, name)
    found = []
    for path in index.mentioning(word) if word else []:
        lines = _lines_using_member(index, path, word, owners) if owners else _lines_using(index, path, word)
        for line in sorted(set(lines)):
            if (path, line) not in declared:
                around = index.resolver.function_at(path, line)
                found.append(Location(path, line, line, around.label if around else word, "reference"))
    return found


def _normalised(name: str) -> str:
    return re.sub("#|::", ".", name.strip().removesuffix("()"))


def _lines_declaring(index: Index, word: str) -> set[tuple[str, int]]:
    paths = index.mentioning(word) if word else []
    index.prefetch(paths)
    lines = set()
    for path in paths:
        if facts := index.facts(path):
            fields = [field for declared in facts.types for field in declared.fields]
            for declarations in (facts.types, facts.functions, facts.variables, fields):
                lines |= {(path, each.line) for each in declarations if last_name(each.name) == word}
    return lines


def _owners(index: Index, name: str) -> set[DeclaredType]:
    """The types that `Owner.member` may mean, with their ancestors and descendants."""
    owner = last_name(name.rpartition(".")[0])
    resolver = index.resolver
    paths = index.declaring(owner) if owner else []
    named = [each for path in paths for each in resolver.types_in(path) if each.name == owner]
    methods = [method for each in named for method in resolver.own_methods_named(each, last_name(name))]
    interfaces = {each.owner for method in methods for each in resolver.overridden(method) if each.owner}
    return interfaces.union(*[(*resolver.lineage(each), *resolver.subtypes(each)) for each in named])


def _lines_using_member(index: Index, path: str, word: str, owners: set[DeclaredType]) -> Iterator[int]:
    resolver = index.resolver
    file = resolver.file(path)
    names_owner = bool(index.mentioning_any({owner.name for owner in owners}, among=[path]))
    if file.facts.language == "xml":
        yield from _lines_using(index, path, word) if names_owner else ()
        return
    for function in file.functions:
        scope = resolver.scope(function)
        for node in walk(function.function.body):
            if isinstance(node, ir.Member) and node.name == word:
                receiver = scope.type_of(node.owner)
                lineage = resolver.lineage(receiver.declared) if receiver and receiver.declared else []
                if (
                    not owners.isdisjoint(lineage[: None if scope.semantics.embeds else 1])
                    if receiver
                    else names_owner
                ):
                    yield node.line
            elif isinstance(node, ir.Name) and node.name == word and scope.local(node) is None:
                visible = [*enclosing(function.owner), *resolver.static_owners(word, path)]
                if file.facts.language == "java" and not owners.isdisjoint(visible):
                    yield node.line


def _lines_using(index: Index, path: str, word: str) -> Iterator[int]:
    text = index.text(path)
    language = language_of(path) or ""
    whole_word = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
    markup = text if language == "xml" else ""
    if language == "vue":
        component = split_vue(text)
        language, text, markup = component.script_language, component.script, component.template
    yield from (number for number, line in enumerate(split_lines(markup), 1) if whole_word.search(line))
    if language == "xml":
        return
    root = parse(language, text)
    for row, line in enumerate(split_lines(text)):
        for found in whole_word.finditer(line) if word in line else ():
            column = len(line[: found.start()].encode())
            node = root.descendant_for_point_range((row, column), (row, column + 1))
            if node is not None and not any(kind in node.type for kind in _PROSE):
                yield row + 1
                break
