"""The parts that a change edits, each as it was and as it is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from redline.analysis.access.parts import Part, declared_parts
from redline.checks.program import Program
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.files import LANGUAGES
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, last_name, walk
from redline.text import split_lines

_LANGUAGES = tuple(each for each in LANGUAGES if each != "xml")
_COMMENT = ("//", "#", "*", "/*")


class Comparison:
    def __init__(self, program: Program) -> None:
        assert program.base
        self.head, self.base = program, program.base

    @cached_property
    def pairs(self) -> dict[Part, Part]:
        """The old form of each part that reads differently now."""
        if not any(
            _lines(self.base, each) - _lines(self.head, self.base.path_on_other_side(each))
            for each in _code(self.base)
        ):
            return {}
        old, new = list(_parts(self.base)), self.edited
        pairs: dict[Part, Part] = {}
        for key in (_by_signature, _by_name, _by_route, _by_body):
            before, now = _unique(old, key, self.base.path_on_other_side), _unique(new, key, str)
            pairs |= {now[each]: part for each, part in before.items() if each in now}
            taken = set(pairs.values())
            old, new = (
                [each for each in old if each not in taken],
                [each for each in new if each not in pairs],
            )
        return pairs

    @cached_property
    def edited(self) -> list[Part]:
        """Those of the head, the new ones too."""
        return list(_parts(self.head))

    @cached_property
    def added_lines(self) -> dict[str, str]:
        """By file, the lines of code that the change writes, wherever it puts them."""
        return {
            path: "\n".join(_lines(self.head, path) - _lines(self.base, self.head.path_on_other_side(path)))
            for path in _code(self.head)
        }

    @cached_property
    def gone_names(self) -> set[str]:
        """Those of the types and fields that the change deletes, also as getters."""
        old, new = (
            {each.name for path in _code(side) for each in declared_parts(side.index, path)}
            for side in (self.base, self.head)
        )
        names = map(last_name, old - new)
        return {form for name in names for form in (name, f"get{name[:1].upper()}{name[1:]}")}


def is_rewritten(old: Part, new: Part) -> bool:
    """So little is left that what it did before says nothing about what it needs now."""
    before, now = ({called_name(call) for call in part.calls} for part in (old, new))
    return len(now - before) > max(2, len(now & before)) or (bool(before) and not new.nodes)


def _code(side: Program) -> list[str]:
    return [
        path
        for path in side.paths_in(*_LANGUAGES)
        if not side.index.is_test(path) and side.index.facts(path) and not side.is_generated_data(path)
    ]


def _lines(side: Program, path: str) -> Counter[str]:
    lines = map(str.strip, split_lines(side.index.text(path)) if path in side.index.snapshot else ())
    return Counter(line for line in lines if line and not line.startswith(_COMMENT))


def _parts(side: Program) -> Iterator[Part]:
    assert side.other
    for path in _code(side):
        there = side.path_on_other_side(path)
        has_other = there in side.other.index.snapshot and side.other.index.facts(there)
        same = set(_texts(side.other, there).values()) if has_other else set()
        yield from declared_parts(side.index, path)
        for function, text in _texts(side, path).items():
            if text not in same:
                yield from Part.of(side.index, function).with_inner()


def _texts(side: Program, path: str) -> dict[DeclaredFunction, Hashable]:
    lines = split_lines(side.index.text(path))
    return {
        each: (each.label, *lines[each.function.start_line - 1 : each.function.end_line])
        for each in side.index.resolver.functions_in(path)
        if each.function.body or each.name != MODULE_CODE
    }


def _unique(
    parts: list[Part], key: Callable[[Part, str], Hashable], path_now: Callable[[str], str]
) -> dict[Hashable, Part]:
    found = defaultdict(list)
    for part in parts:
        found[key(part, path_now(part.path))].append(part)
    return {name: each[0] for name, each in found.items() if name and len(each) == 1}


def _by_signature(part: Part, path: str) -> Hashable:
    return _by_name(part, path), tuple(each.type for each in part.parameters)


def _by_name(part: Part, path: str) -> Hashable:
    return path, part.name, part.function is None


def _by_route(part: Part, path: str) -> Hashable:
    """A handler may be renamed, or move to another controller."""
    is_marked = part.function and part.annotations and part.function.outer is None
    return (
        tuple(each.label for each in part.index.routes.of(part.function))
        if part.function and is_marked
        else None
    )


def _by_body(part: Part, path: str) -> Hashable:
    body = part.function.function.body if part.function else None
    return (path, *map(_essence, walk(body))) if body else None


def _essence(node: ir.Node) -> Hashable:
    """What tells it from others of its kind, apart from the nodes inside it."""
    if type(node) is ir.Constant:
        return "".join(repr(node.value).split())
    return type(node), getattr(node, "name", None), getattr(node, "operator", None)
