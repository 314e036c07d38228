"""A function's variables and lambdas: what each is called in a summary, and what each lambda captures."""

from collections.abc import Hashable
from functools import cached_property

from redline.program import ir
from redline.program.control_flow import Next, Step, Takes
from redline.program.facts import MODULE_CODE
from redline.program.locals import Local
from redline.program.scope import Scope
from redline.program.walking import children, walk


class Layout:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.lambdas: list[ir.Lambda] = []
        self.keys: dict[ir.Node, str] = {}
        """For each Name and Declare of a local variable, a name that no other variable has."""
        self.captured: dict[ir.Lambda, dict[str, None]] = {}
        self.cells: set[str] = set()
        """The captured variables that may change after they were captured."""
        self.names: dict[ir.Lambda | None, set[str]] = {None: set()}
        """The names that the function and each lambda mention, those of inner lambdas too."""
        self.last_lines: dict[ir.Lambda, int] = {}
        self.lets_this_out = False
        """It uses the current object for more than getting at a member."""
        self._line = 0
        self._first_blocks: dict[ir.Lambda | None, dict[Hashable, int]] = {}
        self.hoisted: dict[ir.Lambda | None, list[ir.Declare]] = {}
        self.decorators: dict[ir.Lambda, list[ir.Expression]] = {}
        function = scope.function.function
        self._keys = {id(each): each.name for each in function.parameters}
        self._this = (
            function.parameters[0].name
            if scope.semantics.receiver_is_parameter and function.parameters
            else "this"
        )
        self._taken = set(self._keys.values())
        self._homes: dict[str, ir.Lambda | None] = dict.fromkeys(self._taken)
        self._uses: list[tuple[ir.Node, ir.Lambda | None]] = []
        self._changing: set[str] = set()
        self._parents: dict[ir.Lambda, ir.Lambda | None] = {}
        is_module = function.name == MODULE_CODE
        self._statics = (
            {each.name for each in scope.resolver.file(scope.path).facts.variables} if is_module else set()
        )
        for statement in function.body or ():
            self._visit(statement, None)
        self._capture()

    @cached_property
    def nodes(self) -> list[ir.Node]:
        return list(walk(self.scope.function.function.body))

    @cached_property
    def positions(self) -> dict[ir.Node, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    @cached_property
    def numbers(self) -> dict[ir.Lambda, int]:
        return {inner: number for number, inner in enumerate(self.lambdas)}

    def first_blocks(self, inner: ir.Lambda | None) -> dict[Hashable, int]:
        """The number of each step's block, and of the block before which a choice or a variable is unset."""
        if inner not in self._first_blocks:
            numbers = self._first_blocks[inner] = {}
            for block in self.scope.graph(inner).blocks:
                for step in block.steps:
                    numbers[step] = block.number
                    if isinstance(step, Takes):
                        numbers.setdefault(step.choice, block.number)
                    elif key := self._block_scoped(step.loop.variable if isinstance(step, Next) else step):
                        numbers.setdefault(key, block.number)
        return self._first_blocks[inner]

    def _block_scoped(self, step: Step) -> str | None:
        if not isinstance(step, ir.Declare) or self.scope.assignment_declares:
            return None
        key = self.keys.get(step)
        return None if key in self.cells or step.keyword in ("var", "function") else key

    def _key(self, local: Local) -> str:
        if (key := self._keys.get(id(local))) is None:
            key = local.name if local.name not in self._taken else f"{local.name}#{len(self._taken)}"
            self._keys[id(local)] = key
            self._taken.add(key)
        return key

    def _visit(self, node: ir.Node, inner: ir.Lambda | None) -> None:
        kind = type(node)
        self._line = max(self._line, node.line)
        if isinstance(node, ir.Name):
            self.lets_this_out = self.lets_this_out or node.name == self._this
            self._name(node, inner)
        elif isinstance(node, ir.Member):
            self.names[inner].add(node.name)
            if isinstance(node.owner, ir.Name):
                self._name(node.owner, inner)
            else:
                self._visit(node.owner, inner)
        elif isinstance(node, ir.Lambda) and node.name != ir.INLINE_BLOCK:
            self.lambdas.append(node)
            self._parents[node], self.names[node] = inner, set()
            for child in children(node):
                self._visit(child, node)
            self.names[inner] |= self.names[node]
            self.last_lines[node] = self._line
        elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Name):
            self._visit(node.value, inner)
            self._name(node.target, inner, is_assigned=True)
        elif kind is not ir.Constant:
            if isinstance(node, ir.New):
                self.names[inner].update(node.type.name.split("."))
                self._constructor(node, inner)
            for child in children(node):
                self._visit(child, inner)
            if isinstance(node, ir.Declare):
                self._declare(node, inner)

    def _name(self, node: ir.Name, inner: ir.Lambda | None, is_assigned: bool = False) -> None:
        self.names[inner].add(node.name)
        # A lambda may name what is declared after it.
        local = self.scope.local(node) or (self._later(node.name, inner) if not is_assigned else None)
        if local is None:
            return
        key = self._key(local)
        if key not in self._homes and is_assigned and self.scope.assignment_declares:
            self._homes[key] = inner
        elif is_assigned or key not in self._homes:
            self._changing.add(key)
        if node.name not in self._statics or self._homes.get(key) is not None:
            self.keys[node] = key
            self._uses.append((node, inner))

    def _constructor(self, node: ir.New, inner: ir.Lambda | None) -> None:
        """Without static types, `new` may name a variable."""
        if not self.scope.semantics.has_static_types:
            name = ir.Name(node.line, node.type.name.partition(".")[0])
            self._name(name, inner)
            if name in self.keys:
                self.keys[node] = self.keys[name]
                self._uses.append((node, inner))

    def _later(self, name: str, inner: ir.Lambda | None) -> Local | None:
        local = self.scope.locals.by_name.get(name) if inner and self.scope.assignment_declares else None
        is_ahead = local is not None and self._keys.get(id(local)) not in self._homes
        return local if is_ahead and id(local) not in self.scope.locals.lambda_parameters else None

    def _declare(self, node: ir.Declare, inner: ir.Lambda | None) -> None:
        key = self._key(node)
        self._homes[key] = inner
        if inner is not None or node.name not in self._statics:
            self.keys[node] = key
        value, decorators = node.value, []
        if node.keyword == "function":
            self.hoisted.setdefault(inner, []).append(node)
        while (
            isinstance(value, ir.Call) and len(value.arguments) == 1 and self.scope.semantics.decorators_wrap
        ):
            decorators.append(value.callee)
            value = value.arguments[0]
        if isinstance(value, ir.Lambda) and decorators and value.name == node.name:
            self.decorators[value] = decorators

    def _capture(self) -> None:
        self.captured = {inner: {} for inner in self.lambdas}
        hoisted = {each.value for declared in self.hoisted.values() for each in declared}
        for node, at in self._uses:
            if (key := self.keys.get(node)) is None:
                continue
            way = []
            home = self._homes.get(key)
            while at is not None and at is not home:
                way.append(at)
                at = self._parents[at]
            if at is not home:
                # Only a lambda elsewhere declares the name, so it is not local here.
                del self.keys[node]
                continue
            for inner in way:
                self.captured[inner][key] = None
            if way and (key in self._changing or way[-1] in hoisted):
                self.cells.add(key)
