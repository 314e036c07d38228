"""Which declaration each name in a function's body refers to."""

from collections import ChainMap
from collections.abc import MutableMapping, Sequence

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Function, Variable
from redline.program.walking import children

Local = ir.Declare | Variable
Visible = dict[str, Local]

_HOISTED = ("const", "let", "function", "class")
_BINDING = frozenset(
    {ir.Declare, ir.Assign, ir.Lambda, ir.If, ir.ForEach, ir.While, ir.Switch, ir.Try, ir.Nested, ir.Catch}
)


class Argument(Struct, frozen=True):
    call: ir.Call
    position: int


class LambdaParameter(Struct, frozen=True):
    function: ir.Lambda
    position: int


class Locals:
    """Nodes are told apart by identity, since equal ones can stand in different places."""

    def __init__(self, function: Function, assignment_declares: bool) -> None:
        self.declarations: dict[int, Local | None] = {}
        """For each Name; None if it is not local."""
        self.by_name: Visible = {parameter.name: parameter for parameter in function.parameters}
        self.assignments: dict[int, list[ir.Expression]] = {}
        """For each local, the values that it gets after its declaration."""
        self.iterables: dict[int, ir.Expression] = {}
        """For each loop variable, what it runs over."""
        self.lambda_parameters: dict[int, LambdaParameter] = {}
        self.arguments: dict[int, Argument] = {}
        """For each lambda or call that is passed to a call, where."""
        self.references: set[int] = set()
        """The Member of each method reference."""
        self.resources: set[int] = set()
        """The variables of `with` and `try (...)`."""
        self.receivers: dict[int, ir.Record | None] = {}
        """For each `this` in a lambda that has its own: the object that the lambda is a member of."""
        self.type_parameters: set[str] = set()
        """Those of the lambdas."""
        self.outermost: Visible = dict(self.by_name)
        """What is visible at the end of the body."""
        self._hidden: list[tuple[str, Local | None]] = []
        self._globals: set[str] = set()
        self._holders: dict[ir.Node, ir.Record] = {}
        self._receivers: list[ir.Record | None] = []
        self._variables: MutableMapping[str, Local] = {}
        """Those of `var`, which outlive their block."""
        self._assignment_declares = assignment_declares
        self._visit_block(function.body or ())

    def of(self, name: ir.Name) -> Local | None:
        """A name that is not from this body is looked up by its spelling."""
        return self.declarations.get(id(name), self.by_name.get(name.name))

    def _bind(self, name: str, local: Local | None) -> None:
        self._hidden.append((name, self.outermost.pop(name, None)))
        if local is not None:
            self.outermost[name] = self.by_name[name] = local

    def _leave(self, mark: int) -> None:
        """Undoes what was bound since `_hidden` had this length."""
        while len(self._hidden) > mark:
            name, hidden = self._hidden.pop()
            if hidden is None:
                self.outermost.pop(name, None)
            else:
                self.outermost[name] = hidden

    def _assigned_in(self, function: ir.Lambda) -> set[str]:
        """Where an assignment declares, a nested function's names are its own unless they are `nonlocal`."""
        own: set[str] = set()
        shared: set[str] = set()
        is_function = function.name not in (ir.INLINE_BLOCK, ir.COMPREHENSION)
        pending: list[ir.Node] = list(function.body) if self._assignment_declares and is_function else []
        while pending:
            match node := pending.pop():
                case ir.Assign(target=ir.Name(name=name)):
                    own.add(name)
                case ir.Operation(operator="nonlocal" | "global"):
                    shared.update(each.name for each in node.operands if isinstance(each, ir.Name))
            pending += () if type(node) is ir.Lambda else children(node)
        return own - shared

    def _visit_block(self, nodes: Sequence[ir.Node]) -> None:
        """In scripts and Python, a function may use what its block declares further down."""
        for node in nodes:
            if type(node) is not ir.Declare or node.name in self.outermost:
                continue
            if node.keyword in _HOISTED or (self._assignment_declares and type(node.value) is ir.Lambda):
                self._bind(node.name, node)
        self._visit_all(nodes)

    def _visit_all(self, nodes: Sequence[ir.Node]) -> None:
        for node in nodes:
            if type(node) is ir.Name:
                self.declarations[id(node)] = self.outermost.get(node.name) or self._variables.get(node.name)
                if self._receivers and node.name == "this":
                    self.receivers[id(node)] = self._receivers[-1]
            elif type(node) is ir.Member:
                self._visit_all((node.owner,))
            elif type(node) is not ir.Constant:
                self._visit(node)

    def _visit(self, node: ir.Node) -> None:
        if type(node) is ir.Call:
            for position, argument in enumerate(node.arguments):
                if type(argument) is ir.Lambda or type(argument) is ir.Call:
                    self.arguments[id(argument)] = Argument(node, position)
        elif type(node) is ir.Operation:
            self._note_operation(node)
        elif type(node) is ir.Record:
            self._holders |= {pair.value: node for pair in node.pairs if type(pair.value) is ir.Lambda}
        elif type(node) in _BINDING and self._visit_binding(node):
            return
        self._visit_all(children(node))

    def _note_operation(self, node: ir.Operation) -> None:
        if node.operator == "::":
            self.references.add(id(node.operands[0]))
        elif node.operator == "global":
            self._globals.update(each.name for each in node.operands if type(each) is ir.Name)
        elif node.operator == "address":
            match node.operands:
                case (ir.Name(name=name),) if local := self.outermost.get(name):
                    # Whoever gets the pointer may assign anything.
                    self.assignments.setdefault(id(local), []).append(ir.Operation(node.line, "?", ()))

    def _visit_binding(self, node: ir.Node) -> bool:
        """False if it binds nothing after all, and its children are still to be visited."""
        mark = len(self._hidden)
        if type(node) is ir.Declare:
            self._visit_all(children(node))
            self._bind(node.name, node)
            if node.keyword == "var":
                self._variables[node.name] = node
        elif type(node) is ir.Assign:
            if type(target := node.target) is not ir.Name:
                return False
            self._visit_all((node.value,))
            if local := self.outermost.get(target.name) or self._variables.get(target.name):
                self.assignments.setdefault(id(local), []).append(node.value)
            elif self._assignment_declares and target.name not in self._globals:
                self._bind(target.name, ir.Declare(node.line, target.name, None, node.value))
            self._visit_all((target,))
        elif type(node) is ir.Lambda:
            self._visit_lambda(node)
        elif type(node) is ir.If:
            if self._assignment_declares:
                return False
            self._visit_all((node.test,))
            for branch in (node.then, node.otherwise):
                mark = len(self._hidden)
                self._visit_block(branch)
                self._leave(mark)
        else:
            if type(node) is ir.ForEach:
                self.iterables[id(node.variable)] = node.iterable
            elif type(node) is ir.Try:
                self.resources.update(map(id, node.resources))
            self._visit_block(children(node))
            if not self._assignment_declares:
                self._leave(mark)
        return True

    def _visit_lambda(self, node: ir.Lambda) -> None:
        mark, variables = len(self._hidden), self._variables
        has_receiver = "arrow" not in node.modifiers and node.name != ir.INLINE_BLOCK
        self._receivers += [self._holders.get(node)] * has_receiver
        self._variables = ChainMap({}, variables) if variables else {}
        self.type_parameters.update(node.type_parameters)
        for name in self._assigned_in(node):
            self._bind(name, None)
        for position, parameter in enumerate(node.parameters):
            self.lambda_parameters[id(parameter)] = LambdaParameter(node, position)
        self._visit_all(node.parameters)
        self._visit_block(node.body)
        self._leave(mark)
        self._variables = variables
        del self._receivers[len(self._receivers) - has_receiver :]
