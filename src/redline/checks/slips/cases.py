"""One case of several that uses the name of another case, where the rest each use their own."""

import re
from collections.abc import Iterator

from redline.analysis.naming import Words, contains, words_of
from redline.checks.code import Code
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import last_name, spelling, walk

Arm = tuple[ir.Expression, ir.Block]


def foreign_cases(code: Code) -> Iterator[Hit]:
    for arms in _choices(code):
        labels = _distinct([words_of(last_name(spelling(label)).strip("'")) for label, _ in arms])
        if not all(labels) or len(set(labels)) < len(labels):
            continue
        names = [
            [(each, _name(each)) for each in walk(body) if _name(each) and "Util" not in _name(each)]
            for _, body in arms
        ]
        has_own = [
            any(contains(words_of(name), own) for _, name in row)
            for own, row in zip(labels, names, strict=True)
        ]
        for position, row in enumerate(names) if 0 < has_own.count(False) <= max(1, len(arms) // 2) else ():
            for node, name in row if not has_own[position] else ():
                # The name is what sets another case apart.
                models = [
                    at for at, each in enumerate(labels) if has_own[at] and contains(words_of(name), each)
                ]
                users = sum(name in [one for _, one in each] for each in names)
                if (
                    len(models) == 1
                    and not name.islower()
                    and users > 1
                    and (meant := _renamed(code, name, labels[models[0]], labels[position]))
                ):
                    yield code.hit(
                        node.line, "case", label=spelling(arms[position][0]), value=name, meant=meant
                    )
                    break


def _choices(code: Code) -> Iterator[list[Arm]]:
    """The arms of each switch, and of each ladder that compares with constants."""
    for switch in code.nodes(ir.Switch):
        pairs = zip((None, *switch.cases), switch.cases, strict=False)
        arms = [
            (each.labels[0], each.body)
            for before, each in pairs
            if len(each.labels) == 1 and (not before or before.body)
        ]
        if len(arms := [each for each in arms if each[1]]) > 1:
            yield arms
    rungs = {each.otherwise[0] for each in code.nodes(ir.If) if len(each.otherwise) == 1}
    for first in code.nodes(ir.If):
        branch: ir.Node | None = first
        arms = []
        while first not in rungs and isinstance(branch, ir.If) and (branch.otherwise or arms):
            constants = [
                each
                for each in walk(branch.test)
                if isinstance(each, ir.Member | ir.Name) and each.name.isupper()
            ]
            if len(constants) != 1 or (
                arms and spelling(arms[0][0]).split(".")[:-1] != spelling(constants[0]).split(".")[:-1]
            ):
                break
            arms.append((constants[0], branch.then))
            branch = branch.otherwise[0] if len(branch.otherwise) == 1 else None
        if len(arms) > 1:
            yield arms


def _distinct(labels: list[Words]) -> list[Words]:
    shared = set.intersection(*map(set, labels))
    return [tuple(word for word in each if word not in shared) for each in labels]


def _name(node: ir.Node) -> str:
    return (
        node.type.name
        if isinstance(node, ir.New)
        else node.name
        if isinstance(node, ir.Name | ir.Member)
        else ""
    )


def _renamed(code: Code, name: str, old: Words, new: Words) -> str:
    """The name with one case's words in place of the other's, if the code has such a name."""
    found = re.search("(?i)" + "_?".join(old), name)
    if found is None:
        return ""
    spelt = "_".join(new).upper() if name.isupper() else "".join(map(str.title, new))
    meant = (
        name[: found.start()]
        + (spelt if found[0][0].isupper() else spelt[0].lower() + spelt[1:])
        + name[found.end() :]
    )
    if name in code.scope.locals.by_name:
        return next((each for each in code.scope.locals.by_name if words_of(each) == words_of(meant)), "")
    index = code.program.index
    # A label in quotes is no name.
    is_known = re.search(rb"(?<![\"'])" + re.escape(meant.encode()), code.source) or (
        name[0].isupper() and index.declaring(meant, code.scope.names.languages)
    )
    return meant if is_known else ""
