"""What an edit of a function touches, so that a review follows only the data that passes there."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from redline.analysis.taint.library import called_names
from redline.analysis.taint.project import Project
from redline.analysis.taint.summary import Focus
from redline.program import ir
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, is_same_code, walk, without_positions

_MAX_COMPARED_LINES = 2000


def focus_of(
    head: Project, new: DeclaredFunction, base: Project, old: DeclaredFunction
) -> tuple[Focus, Focus] | None:
    """For the head and for the base. None if the edit may bear on all of the function."""
    if not is_same_code(new.function.annotations, old.function.annotations):
        return None
    added, removed = _changed_lines(head.text_of(new), base.text_of(old))
    if not (added or removed):
        return None
    start = old.function.start_line
    gone = [node for node in walk(old.function.body) if node.line - start in removed]
    come = [node for node in walk(new.function.body) if node.line - new.function.start_line in added]
    kept = {called_name(node) for node in come if isinstance(node, ir.Call)}
    kept.update(name for file in head.library.files for sink in file.sink for name in called_names(sink))
    was = {without_positions(each) for each in old.function.parameters}
    names = {each.name for each in new.function.parameters if without_positions(each) not in was}
    tests = [node.test for node in gone if isinstance(node, ir.If | ir.While | ir.Conditional)]
    if _exits(gone) - _exits(come) or any(isinstance(node, ir.Try) for node in come):
        # A guard may have lost its effect.
        tests += [node.test for node in walk(old.function.body) if isinstance(node, ir.If)]
        tests += [
            each.value
            for node in come
            if isinstance(node, ir.Try)
            for each in node.body
            if isinstance(each, ir.Evaluate)
        ]
    checked: list[ir.Node] = list(tests)
    for node in gone:
        match node:
            case ir.Assign(value=ir.Constant(value=bool())) | ir.Declare(value=ir.Constant(value=bool())):
                return None
            case ir.Assign(target=target):
                checked.append(target)
            case ir.Evaluate(value=ir.Call() as call) if called_name(call) not in kept:
                checked.append(call)
    layout = base.layout(old)
    if any(
        layout.keys.keys().isdisjoint(walk(test)) and isinstance(test, ir.Name | ir.Constant)
        for test in tests
    ):
        # A switch that was off may now be on.
        return None
    names.update(node.name for node in walk(checked) if isinstance(node, ir.Name | ir.Member))
    marked = tuple(sorted(names - {"this", "self"}))
    # The base must show what became of the variables that the new lines set, or its old flows would seem new.
    names.update(
        node.target.name
        for node in come
        if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member)
    )
    return Focus(tuple(sorted(added)), marked), Focus(
        tuple(sorted(removed)), tuple(sorted(names - {"this", "self"}))
    )


def _exits(nodes: list[ir.Node]) -> Counter[str]:
    return Counter(node.kind for node in nodes if isinstance(node, ir.Jump))


def _equal_lines(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def _changed_lines(new: str, old: str) -> tuple[set[int], set[int]]:
    """The lines of each text that the other lacks there, counted from 0."""
    now, before = new.split("\n"), old.split("\n")
    added, removed = set(range(len(now))), set(range(len(before)))
    start = _equal_lines(now, before)
    end = _equal_lines(now[start:][::-1], before[start:][::-1])
    blocks = [(0, 0, start), (len(now) - end, len(before) - end, end)]
    middles = now[start : len(now) - end], before[start : len(before) - end]
    if len(middles[0]) + len(middles[1]) <= _MAX_COMPARED_LINES:
        matcher = SequenceMatcher(None, *middles)
        blocks += [(start + here, start + there, size) for here, there, size in matcher.get_matching_blocks()]
    for here, there, size in blocks:
        added.difference_update(range(here, here + size))
        removed.difference_update(range(there, there + size))
    return added, removed
