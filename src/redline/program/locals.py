"""Which declaration each name in a function's body refers to."""

from collections.abc import Sequence

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Function, Variable
from redline.program.walking import children

Local = ir.Declare | Variable
Visible = dict[str, Local]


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
        self._globals: set[str] = set()
        self._assignment_declares = assignment_declares
        self._visit_all(function.body or (), dict(self.by_name))

    def of(self, name: ir.Name) -> Local | None:
        """A name that is not from this body is looked up by its spelling."""
        return self.declarations.get(id(name), self.by_name.get(name.name))

    def _inherited_by(self, function: ir.Lambda, visible: Visible) -> Visible:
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
        return {name: local for name, local in visible.items() if name not in own or name in shared}

    def _visit_all(self, nodes: Sequence[ir.Node], visible: Visible) -> None:
        for node in nodes:
            if type(node) is ir.Name:
                self.declarations[id(node)] = visible.get(node.name)
            elif type(node) is ir.Member:
                self._visit_all((node.owner,), visible)
            elif type(node) is not ir.Constant:
                self._visit(node, visible)

    def _visit(self, node: ir.Node, visible: Visible) -> None:
        match node:
            case ir.Call():
                for position, argument in enumerate(node.arguments):
                    if isinstance(argument, ir.Lambda | ir.Call):
                        self.arguments[id(argument)] = Argument(node, position)
            case ir.Evaluate() | ir.Jump() | ir.New():
                pass
            case ir.Declare():
                self._visit_all(children(node), visible)
                visible[node.name] = self.by_name[node.name] = node
                return
            case ir.Assign(target=ir.Name() as target):
                self._visit_all((node.value,), visible)
                if target.name in visible:
                    self.assignments.setdefault(id(visible[target.name]), []).append(node.value)
                elif self._assignment_declares and target.name not in self._globals:
                    declared = ir.Declare(node.line, target.name, None, node.value)
                    visible[target.name] = self.by_name[target.name] = declared
                self._visit_all((target,), visible)
                return
            case ir.Operation(operator="address", operands=(ir.Name(name=name),)) if name in visible:
                # Whoever gets the pointer may assign anything.
                self.assignments.setdefault(id(visible[name]), []).append(ir.Operation(node.line, "?", ()))
            case ir.Operation(operator="::"):
                self.references.add(id(node.operands[0]))
            case ir.Operation(operator="global"):
                self._globals.update(each.name for each in node.operands if isinstance(each, ir.Name))
            case ir.Lambda():
                visible = self._inherited_by(node, visible)
                for position, parameter in enumerate(node.parameters):
                    self.lambda_parameters[id(parameter)] = LambdaParameter(node, position)
            case ir.If() if not self._assignment_declares:
                self._visit_all((node.test,), visible)
                self._visit_all(node.then, dict(visible))
                self._visit_all(node.otherwise, dict(visible))
                return
            case ir.ForEach() | ir.While() | ir.Switch() | ir.Try() | ir.Nested() | ir.Catch():
                visible = visible if self._assignment_declares else dict(visible)
                if isinstance(node, ir.ForEach):
                    self.iterables[id(node.variable)] = node.iterable
        self._visit_all(children(node), visible)
