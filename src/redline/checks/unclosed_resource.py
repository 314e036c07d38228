"""A file, socket or connection that its function opens and does not close.

Options, each a regex for a whole name: `opens` (a dotted call, or `new Type`), `wraps` (types that take
over a resource), `closes`, `views` (methods whose result stands for the resource), `borrows` (functions
that use one and leave it open) and `consumes` (dotted calls that are exceptions to those). With
`needs_finally`, a close that an exception would skip does not count. `parts` lists the methods that open a
part of another resource.
"""

import re
from collections.abc import Iterator
from enum import IntEnum

from redline.checks.bodies import Body, bodies_with
from redline.checks.program import Program
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.walking import called_name, last_name, receiver_of, spelling, walk
from redline.rules.rule import Rule
from redline.text import split_lines


class _Fate(IntEnum):
    """What one use does with a resource. The best of its uses decides."""

    LEFT_OPEN = 0
    CLOSED_ON_SUCCESS = 1
    SETTLED = 2
    """Closed for certain, or handed to code that may close it."""


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    opens = re.compile(rule.options["opens"])
    for body in bodies_with(program, rule, with_tests=False):
        opened = [
            node
            for node in walk(body.block)
            if node.line in body.cues and opens.fullmatch(_opener(body, node))
        ]
        for node in opened:
            if _is_part_of_own_resource(body, rule, node):
                continue
            fate = _Tracker(body, rule).fate(node)
            what = f"What `{_opener(body, node).removeprefix('builtins.')}` opens"
            if fate == _Fate.LEFT_OPEN:
                yield Hit(path=body.path, line=node.line, message=f"{what} is never closed.")
            elif fate == _Fate.CLOSED_ON_SUCCESS and rule.options.get("needs_finally"):
                yield Hit(
                    path=body.path, line=node.line, message=f"{what} stays open if an exception is thrown."
                )


def _opener(body: Body, node: ir.Node) -> str:
    if isinstance(node, ir.New):
        # Such as `new Scanner(System.in)`: only a path or a file is opened here.
        is_given_file = any(_is_file(body, argument) for argument in node.arguments[:1])
        return f"new {last_name(node.type.name)}{'(File)' if is_given_file else ''}"
    # With a callback, it is the callback that gets the resource.
    if not isinstance(node, ir.Call) or any(isinstance(argument, ir.Lambda) for argument in node.arguments):
        return ""
    if isinstance(node.callee, ir.Name) and (
        body.scope.local(node.callee) or body.scope.declared_targets(node)
    ):
        return ""
    return body.scope.qualified_name(node.callee) or spelling(node.callee)


def _is_part_of_own_resource(body: Body, rule: Rule, node: ir.Node) -> bool:
    """A statement ends with its connection, so it leaks only on one that outlives the function."""
    if not isinstance(node, ir.Call) or called_name(node) not in rule.options.get("parts", ()):
        return False
    whole = receiver_of(node)
    return not isinstance(whole, ir.Name) or isinstance(body.scope.local(whole), ir.Declare)


def _is_file(body: Body, argument: ir.Expression) -> bool:
    found = body.scope.type_of(argument)
    return found is not None and found.simple_name in ("File", "Path")


class _Tracker:
    def __init__(self, body: Body, rule: Rule) -> None:
        self._body = body
        self._options = rule.options
        self._parents = body.parents()
        self._followed: set[str] = set()

    def _is(self, option: str, name: str) -> bool:
        return option in self._options and re.fullmatch(self._options[option], name) is not None

    def fate(self, node: ir.Node) -> _Fate:
        parent = self._parents.get(id(node))
        match parent:
            case ir.Declare():
                holder = self._parents.get(id(parent))
                is_managed = isinstance(holder, ir.Try) and any(each is parent for each in holder.resources)
                return _Fate.SETTLED if is_managed else self._fate_of_variable(parent.name)
            case ir.Assign(target=target) if target is node:
                return _Fate.LEFT_OPEN
            case ir.Assign(target=ir.Name() as target) if self._body.scope.local(target):
                return self._fate_of_variable(target.name)
            case ir.Member():
                return self._fate_as_receiver(parent)
            case ir.Call() if self._is("consumes", spelling(parent.callee)):
                return _Fate.SETTLED
            case ir.Call() if self._is("closes", called_name(parent)):
                return self._closing(parent)
            case ir.Call() if self._is("borrows", called_name(parent)):
                return _Fate.SETTLED if self._body.scope.declared_targets(parent) else _Fate.LEFT_OPEN
            case ir.New() if self._is("wraps", last_name(parent.type.name)):
                return self.fate(parent)
            case ir.Cast() | ir.Operation(operator="await"):
                return self.fate(parent)
            case ir.Evaluate() | ir.If() | ir.ForEach() | ir.Operation(operator="==" | "!=" | "!"):
                return _Fate.LEFT_OPEN
        return _Fate.SETTLED

    def _fate_of_variable(self, name: str) -> _Fate:
        if name in self._followed:
            return _Fate.LEFT_OPEN
        self._followed.add(name)
        if self._is_managed_elsewhere(name):
            return _Fate.SETTLED
        uses = [node for node in walk(self._body.block) if isinstance(node, ir.Name) and node.name == name]
        return max(map(self.fate, uses), default=_Fate.LEFT_OPEN)

    def _is_managed_elsewhere(self, name: str) -> bool:
        """By Lombok's `@Cleanup` or Java's `try (name)`, or as a global that lives as long as the program."""
        if self._body.declared.name == MODULE_CODE:
            return True
        function = self._body.declared.function
        lines = split_lines(next(iter(self._body.cues.values())).string)
        text = "\n".join(lines[function.start_line - 1 : function.end_line])
        quoted = re.escape(name)
        forms = (rf"@Cleanup\b[^;=]{{0,200}}\b{quoted}\s*=", rf"try\s*\((?:\w+;\s*)*{quoted}\s*[;)]")
        return any(re.search(form, text) for form in (*forms, rf"global .*\b{quoted}\b"))

    def _fate_as_receiver(self, member: ir.Member) -> _Fate:
        use = self._parents.get(id(member))
        is_called = isinstance(use, ir.Call) and use.callee is member
        if self._is("closes", member.name):
            return self._closing(member) if is_called else _Fate.SETTLED
        if self._is("views", member.name):
            return self.fate(use if use and is_called else member)
        return _Fate.LEFT_OPEN

    def _closing(self, node: ir.Node) -> _Fate:
        while parent := self._parents.get(id(node)):
            is_final = isinstance(parent, ir.Try) and any(each is node for each in parent.final)
            if is_final or isinstance(parent, ir.Lambda | ir.Catch):
                return _Fate.SETTLED
            node = parent
        return _Fate.CLOSED_ON_SUCCESS
