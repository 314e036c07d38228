"""Terms: one text for all expressions of a function that mean the same value."""

from functools import cached_property

from redline.analysis.values.facts import SYMBOL
from redline.analysis.values.library import is_named
from redline.program import ir
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE, Variable
from redline.program.locals import Local
from redline.program.scope import Scope
from redline.program.walking import called_name, dotted_name, last_name, receiver_of

_CHOICES = ("&&", "||", "??")
_PURE_OPERATORS = frozenset({"+", "-", "*", "/", "%", "&", "|", "typeof", "instanceof", "dereference", "in"})


class Terms:
    """`this.a` and a bare field `a` are one term, as are `a.size()`, `a.length` and `len(a)`."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.parts: dict[str, frozenset[str]] = {}
        """For each term, itself and those that it is made of."""
        self.stable: set[str] = set()
        """Those that only an assignment in this very function changes."""
        self.volatile: set[str] = set()
        """Those that may differ each time that they are read."""
        self.shared: set[str] = set()
        """Fields, and variables that other functions can assign."""
        self.reassigned: set[str] = set()
        self.contained: set[str] = set()
        """Those that are a part of another."""
        self._terms: dict[ir.Node, str | None] = {}
        self._variables: dict[int | str, str] = {}
        self._escaped = _escaped_names(scope)

    def of(self, node: ir.Node) -> str | None:
        if node not in self._terms:
            self._terms[node] = self._spell(node)
        return self._terms[node]

    def variable(self, local: Local) -> str:
        semantics, name = self.scope.semantics, local.name
        keyword = local.keyword if isinstance(local, ir.Declare) else ""
        is_by_name = self.scope.assignment_declares or (keyword == "var" and not semantics.has_static_types)
        identity = name if is_by_name else id(local)
        if identity not in self._variables:
            term = name if name not in self.parts else f"{name}#{len(self._variables)}"
            self._variables[identity] = term
            self.parts[term] = frozenset({term})
            is_global = self.scope.function.name in (MODULE_CODE, TEMPLATE_CODE) and keyword != "const"
            is_global = is_global and self.scope.locals.outermost.get(name) is local
            (self.shared if is_global or name in self._escaped else self.stable).add(term)
            # An import assigns with no step.
            if self.scope.assignment_declares and name in self._imported:
                self.volatile.add(term)
        if id(local) in self.scope.locals.assignments:
            self.reassigned.add(self._variables[identity])
        return self._variables[identity]

    @cached_property
    def _imported(self) -> set[str]:
        return {
            each.alias
            for each in self.scope.resolver.file(self.scope.path).facts.imports
            if each.within or self.scope.function.name == MODULE_CODE
        }

    def made(self, text: str, *parts: str, is_stable: bool = False) -> str:
        if text not in self.parts:
            self.parts[text] = frozenset({text}).union(*[self.parts[each] for each in parts])
            self.contained.update(parts)
            if is_stable and self.stable.issuperset(parts):
                self.stable.add(text)
            if not self.volatile.isdisjoint(parts):
                self.volatile.add(text)
        return text

    def length(self, term: str) -> str:
        return self.made(f"len({term})", term)

    def membership(self, key: str, holder: str) -> str:
        return self.made(f"{key} in {holder}", key, holder)

    def difference(self, left: str, right: str) -> tuple[str, int]:
        """The term for `left - right` or for its negation, and the sign that tells which."""
        first, second = sorted((left, right))
        return self.made(f"{first} - {second}", first, second, is_stable=True), 1 if first == left else -1

    def linear(self, node: ir.Expression) -> tuple[str | None, float]:
        """As a term plus a number. The term of a mere number is empty."""
        if (number := number_of(node)) is not None:
            return "", number
        match node:
            case ir.Operation(operator="+" | "-", operands=(left, right)) if (
                number := number_of(right)
            ) is not None:
                return self.of(left), number if node.operator == "+" else -number
        return self.of(node), 0

    def constant(self, node: ir.Expression) -> str | None:
        """A literal, or a name such as `Status.PAID` or `Status.PAID.getCode()`."""
        if (number := number_of(node)) is not None:
            return f"{number:g}" if abs(number) < 1e5 and number == int(number) else repr(number)
        if type(node) is ir.Constant:
            return None if node.value is None else repr(node.value)
        suffix = ""
        if type(node) is ir.Call and not node.arguments and type(node.callee) is ir.Member:
            suffix, node = f".{called_name(node)}", receiver_of(node) or node
            if not is_named("pure", suffix[1:]) or type(node) is not ir.Member:
                return None
        if isinstance(node, ir.Name | ir.Member) and node.name.isupper() and len(node.name) > 2:
            name = dotted_name(node)
            return name and f"{SYMBOL}{name.removesuffix(node.name)}{suffix}{SYMBOL}{node.name}"
        return None

    def _spell(self, node: ir.Node) -> str | None:
        kind = type(node)
        if type(node) is ir.Name:
            if local := self.scope.local(node):
                return self.variable(local)
            return self._shared("this" if node.name == "this" else f".{node.name}")
        if (whole := measured(node)) is not None:
            inner = self.of(whole)
            return inner and self.length(inner)
        if type(node) is ir.Member:
            owner = self.of(node.owner)
            if owner == "this" and self.scope.semantics.has_implicit_this:
                return self._shared(f".{node.name}")
            return owner and self.made(f"{owner}.{node.name}", owner)
        if type(node) is ir.Call:
            return self._call(node)
        if type(node) is ir.Constant:
            return self.made(repr(node.value), is_stable=True)
        if type(node) is ir.Subscript:
            owner, key = self.of(node.owner), self.of(node.key)
            return owner and key and self.made(f"{owner}[{key}]", owner, key)
        if type(node) is ir.Cast:
            return self.of(node.value) if not self.scope.semantics.calls_convert else None
        if type(node) is ir.Assign:
            return None if node.operator else self.of(node.target)
        if kind is ir.Conditional or (type(node) is ir.Operation and node.operator in _CHOICES):
            return self.made(f"<choice {len(self._terms)} {node.start} {node.end}>", is_stable=True)
        if (
            type(node) is ir.Operation
            and node.operator in _PURE_OPERATORS
            and (parts := self._all(node.operands))
        ):
            if node.operator == "in":
                return self.membership(parts[0], parts[-1])
            text = f"({node.operator} {' '.join(parts)})"
            return self.made(text, *parts, is_stable=node.operator != "dereference")
        return None

    def _shared(self, term: str) -> str:
        self.shared.add(term)
        return self.made(term)

    def _all(self, nodes: tuple[ir.Expression, ...]) -> list[str] | None:
        terms = [term for each in nodes if (term := self.of(each))]
        return terms if len(terms) == len(nodes) else None

    def _call(self, call: ir.Call) -> str | None:
        callee, name = self.of(call.callee), called_name(call)
        arguments = self._all(call.arguments) if callee and not call.keywords else None
        if callee is None or arguments is None:
            return None
        if len(arguments) == 1 and type(call.callee) is ir.Member and is_named("has_key", name):
            return self.membership(arguments[0], self.of(call.callee.owner) or callee)
        term = self.made(f"{callee}({', '.join(arguments)})", callee, *arguments)
        if not is_named("pure", name):
            self.volatile.add(term)
        return term


def measured(node: ir.Node) -> ir.Expression | None:
    """What a node is the length of."""
    if type(node) is ir.Member:
        return node.owner if node.name == "length" else None
    if type(node) is not ir.Call or not is_named("length", called_name(node)):
        return None
    if type(node.callee) is ir.Member:
        return None if node.arguments else node.callee.owner
    return node.arguments[0] if len(node.arguments) == 1 and called_name(node) == "len" else None


def number_of(node: ir.Node) -> float | None:
    if type(node) is ir.Operation and node.operator == "-" and len(node.operands) == 1:
        number = number_of(node.operands[0])
        return None if number is None else -number
    value = node.value if type(node) is ir.Constant else None
    return (
        value
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**53
        else None
    )


def is_null(node: ir.Node | None) -> bool:
    return type(node) is ir.Constant and node.value is None


def is_chained(value: ir.Node) -> bool:
    """Whether `?.` lets it be undefined."""
    while isinstance(value, ir.Member | ir.Subscript | ir.Call):
        if value.access:
            return value.access == "?"
        value = value.callee if isinstance(value, ir.Call) else value.owner
    return False


def is_optional(parameter: Variable) -> bool:
    """By its default, its type or an annotation."""
    if "variadic" in parameter.modifiers or "keywords" in parameter.modifiers:
        return False
    if parameter.value is not None:
        return is_null(parameter.value)
    for annotation in parameter.annotations:
        required = annotation.arguments.get("required")
        if type(required) is ir.Constant and required.value is False:
            return "defaultValue" not in annotation.arguments and "Optional" not in repr(parameter.type)
        if is_named("allows_null", last_name(annotation.name)):
            return True
    members = parameter.type.arguments if parameter.type and parameter.type.name == "|" else ()
    return "optional" in parameter.modifiers or any(
        each.name in ("None", "null", "undefined") for each in members
    )


def _escaped_names(scope: Scope) -> set[str]:
    """The variables that a lambda, another function or the holder of a pointer may assign."""
    names: set[str] = set()
    if scope.semantics.has_functional_interfaces:
        return names
    for operation in scope.nodes(ir.Operation):
        if operation.operator in ("address", "global", "nonlocal"):
            names.update(each.name for each in operation.operands if type(each) is ir.Name)
    if scope.nodes(ir.Lambda) and not scope.assignment_declares:
        for assign in scope.nodes(ir.Assign):
            if type(assign.target) is ir.Name and (inner := scope.lambda_around(assign)):
                local = scope.local(assign.target)
                if isinstance(local, ir.Declare) and scope.lambda_around(local) is inner:
                    continue
                names.add(assign.target.name)
    return names
