"""Go's expressions in the intermediate form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from redline.program import ir
from redline.program.facts import Variable
from redline.program.go.literals import number_value, rune_value, string_value
from redline.program.go.signatures import GoSignatures, result_type
from redline.program.go.types import POINTER, PREDECLARED, pointed_to, zero_value
from redline.program.lowering import Link, long_chain, parts, spanning, too_deep
from redline.syntax.parsing import MAX_NESTING, line_of

_UNARY = {"&": "address", "*": "dereference", "<-": "receive"}
_WORDS = {"true": True, "false": False, "nil": None}
_CHAINED = {"call_expression": "function", "selector_expression": "operand"}
_SEQUENCES = ("[]", "[n]")


class GoExpressions(GoSignatures, ABC):
    def __init__(self, source: bytes) -> None:
        super().__init__(source, _LOWERINGS)
        self.local_types = {}
        self.blocks: list[set[str]] = [set()]
        """The variables and functions of the file, and then those of each open block."""
        self.iota = 0

    @abstractmethod
    def body(self, function: Node, parameters: list[Variable], results: list[Variable]) -> ir.Block: ...

    def is_declared(self, name: str) -> bool:
        """Whether it is known to be a value, which hides a predeclared name and is no type."""
        return any(name in block for block in self.blocks)

    def _number(self, node: Node, line: int) -> ir.Expression:
        value = number_value(self.text(node))
        return ir.Operation(line, "?", ()) if value is None else ir.Constant(line, value)

    def _imaginary(self, node: Node, line: int) -> ir.Expression:
        return ir.Operation(line, "imaginary", (ir.Constant(line, number_value(self.text(node)[:-1])),))

    def _string(self, node: Node, line: int) -> ir.Expression:
        return ir.Constant(line, string_value(self.text(node)))

    def _rune(self, node: Node, line: int) -> ir.Expression:
        return ir.Constant(line, rune_value(self.text(node)), "char")

    def _word(self, node: Node, line: int) -> ir.Expression:
        word = node.type
        return (
            ir.Name(line, word) if self.is_declared(word) else ir.Constant(line, _WORDS.get(word, self.iota))
        )

    def _binary(self, node: Node, line: int) -> ir.Expression:
        return self.binary(node, line, {})

    def _unary(self, node: Node, line: int) -> ir.Expression:
        operator = self.text(node.child_by_field_name("operator"))
        operand = self.expression(node.child_by_field_name("operand"))
        if operator == "-" and type(operand) is ir.Constant and isinstance(operand.value, int | float):
            return ir.Constant(line, -operand.value if abs(operand.value) <= 2**63 else -float(operand.value))
        return ir.Operation(line, _UNARY.get(operator, operator), (operand,))

    def _spread(self, node: Node, line: int) -> ir.Expression:
        return ir.Operation(line, "...", self.expressions(node))

    def _index(self, node: Node, line: int) -> ir.Expression:
        owner = self.expression(node.child_by_field_name("operand"))
        return ir.Subscript(line, owner, self.expression(node.child_by_field_name("index")))

    def _slice(self, node: Node, line: int) -> ir.Expression:
        bounds = [node.child_by_field_name(name) for name in ("start", "end", "capacity")]
        limits = [self.expression(each) if each else ir.Constant(line, None) for each in bounds]
        owner = self.expression(node.child_by_field_name("operand"))
        return ir.Operation(line, "slice", (owner, *(limits if bounds[2] else limits[:2])))

    def _assertion(self, node: Node, line: int) -> ir.Expression:
        value = self.expression(node.child_by_field_name("operand"))
        return ir.Cast(line, self.type_name(node.child_by_field_name("type")), value, is_assertion=True)

    def _chain(self, node: Node, line: int) -> ir.Expression:
        """Calls and selections in a row, read without recursion."""
        nodes = []
        first: Node | None = node
        while first is not None and (inner := _CHAINED.get(first.type)):
            nodes.append(first)
            first = first.child_by_field_name(inner)
        links: list[Link] = [
            partial(self._call if each.type == "call_expression" else self._member, each)
            for each in nodes[::-1]
        ]
        return long_chain(self.expression(first), links)

    def _member(self, node: Node, owner: ir.Expression) -> ir.Expression:
        name = node.child_by_field_name("field") or node
        return ir.Member(
            name.start_point[0] + 1, owner, self.text(name), start=node.start_byte, end=node.end_byte
        )

    def _call(self, node: Node, callee: ir.Expression) -> ir.Expression:
        line = callee.line
        arguments = parts(node.child_by_field_name("arguments"))
        if type(callee) is ir.Name and arguments and (built_in := self._built_in(callee, arguments)):
            return spanning(built_in, node)
        values = tuple([self.expression(each) for each in arguments])
        if len(values) == 1 and self._is_pointer_type(callee):
            return spanning(
                ir.Cast(line, self.type_name(node.child_by_field_name("function")), values[0]), node
            )
        if (brackets := node.child_by_field_name("type_arguments")) is not None:
            return spanning(self._instantiated(callee, brackets, values), node)
        return ir.Call(line, callee, values, start=node.start_byte, end=node.end_byte)

    def _built_in(self, callee: ir.Name, arguments: list[Node]) -> ir.Expression | None:
        name, line, first = callee.name, callee.line, arguments[0]
        if not (
            name in PREDECLARED or name in self.local_types or name in ("make", "new")
        ) or self.is_declared(name):
            return None
        if name == "make":
            sizes = tuple(map(self.expression, arguments[1:]))
            return ir.Call(line, callee, sizes, type_arguments=(self.type_name(first),))
        if len(arguments) > 1:
            return None
        if name != "new":
            return ir.Cast(line, ir.TypeName(self.local_types.get(name, name)), self.expression(first))
        if (first.type != "type_identifier" and not first.type.endswith("_type")) or self._starts_at_value(
            first
        ):
            return ir.Operation(line, "address", (ir.Call(line, callee, (self.expression(first),)),))
        return ir.Operation(line, "address", (zero_value(line, self.type_name(first)),))

    def _is_pointer_type(self, callee: ir.Expression) -> bool:
        """`(*T)(p)` converts, and `(*f)(a)` calls."""
        if type(callee) is not ir.Operation or callee.operator != "dereference":
            return False
        while isinstance(callee, ir.Operation | ir.Member | ir.Subscript):
            if isinstance(callee, ir.Operation) and callee.operator != "dereference":
                return callee.operator == "type"
            callee = callee.operands[0] if isinstance(callee, ir.Operation) else callee.owner
        return type(callee) is ir.Name and not self.is_declared(callee.name)

    def _starts_at_value(self, node: Node) -> bool:
        """Whether what the grammar took for a type starts with a variable, as in `new(*p)`."""
        while node.type in (
            "type_elem",
            "pointer_type",
            "qualified_type",
            "generic_type",
            "parenthesized_type",
        ):
            node = next(iter(parts(node)), node.child(0) or node)
        name = self.text(node)
        return node.type.endswith("_identifier") and (name in _WORDS or self.is_declared(name))

    def _instantiated(
        self, callee: ir.Expression, brackets: Node, values: tuple[ir.Expression, ...]
    ) -> ir.Call:
        """`f[T](a)` or `handlers[key](a)`, which only the meaning of the names tells apart."""
        keys = parts(brackets)
        owner = callee.owner if isinstance(callee, ir.Member) else callee
        is_table = isinstance(owner, ir.Name) and any(owner.name in block for block in self.blocks[1:])
        if len(keys) == 1 and (self._starts_at_value(keys[0]) or (is_table and self._is_field(keys[0]))):
            key = self.expression(keys[0])
            entry = ir.Subscript(callee.line, callee, key, start=callee.start, end=brackets.end_byte)
            return ir.Call(callee.line, entry, values)
        return ir.Call(callee.line, callee, values, type_arguments=self.type_arguments(brackets))

    def _is_field(self, key: Node) -> bool:
        return self.text(key) not in PREDECLARED and not self.text(key).startswith(("*", "["))

    def _conversion(self, node: Node, line: int) -> ir.Expression:
        written = node.child_by_field_name("type")
        value = self.expression(node.child_by_field_name("operand"))
        stars = 0
        named = written
        while named is not None and named.type == "pointer_type":
            named, stars = parts(named)[-1], stars + 1
        if named is None or named.type != "generic_type":
            return ir.Cast(line, self.type_name(written), value)
        # The grammar takes every `a[b](c)` for a conversion. Like `T(c)`, it is lowered as a call.
        callee, brackets = parts(named)[0], parts(named)[-1]
        call: ir.Expression = self._instantiated(self.expression(callee), brackets, (value,))
        call.start, call.end = named.start_byte, node.end_byte
        return ir.Operation(line, "dereference", (call,)) if stars else call

    def _name(self, node: Node, line: int) -> ir.Expression:
        name = self.text(node)
        return (
            ir.Constant(line, _WORDS[name])
            if name in _WORDS and not self.is_declared(name)
            else ir.Name(line, name)
        )

    def _qualified(self, node: Node, line: int) -> ir.Expression:
        return ir.Member(line, self._first(node, line), self.text(node.child_by_field_name("name")))

    def _pointer(self, node: Node, line: int) -> ir.Expression:
        return ir.Operation(line, "dereference", self.expressions(node))

    def _generic(self, node: Node, line: int) -> ir.Expression:
        inner = parts(node)
        keys = self.expressions(inner[-1]) if node.type == "generic_type" else self.expressions(node)[1:]
        return ir.Subscript(
            line, self.expression(inner[0]), keys[0] if len(keys) == 1 else ir.Items(line, keys)
        )

    def _type(self, node: Node, line: int) -> ir.Expression:
        return ir.Operation(line, "type", ())

    def _composite(self, node: Node, line: int) -> ir.Expression:
        written = self.type_name(node.child_by_field_name("type"))
        return self._literal(node.child_by_field_name("body") or node, line, written)

    def _literal(self, node: Node, line: int, written: ir.TypeName | None = None) -> ir.Expression:
        is_collection = written is not None and written.name in ("map", *_SEQUENCES)
        inner = written.arguments if written and is_collection else (None,)
        elements = parts(node)
        is_keyed = any(each.type == "keyed_element" for each in elements)
        if not is_keyed and (elements or (written and written.name in _SEQUENCES)):
            return ir.Items(line, tuple([self._element(each, inner[-1]) for each in elements]), written)
        pairs = []
        for element in elements:
            key, value = element.child_by_field_name("key"), element.child_by_field_name("value")
            named = self._element(key, inner[0]) if key else ir.Operation(line, "?", ())
            if type(named) is ir.Name and not is_collection and self._may_be_field(named.name, written):
                named = ir.Constant(named.line, named.name, start=named.start, end=named.end)
            pairs.append(ir.Pair(named, self._element(value or element, inner[-1])))
        return ir.Record(line, tuple(pairs), written)

    def _may_be_field(self, key: str, written: ir.TypeName | None) -> bool:
        """A named type may be a map. Another package's struct has no field in lower case to be set."""
        is_foreign = (
            written is not None and "." in written.name and written.name not in self.local_types.values()
        )
        return not (is_foreign and not key[0].isupper())

    def _element(self, element: Node, written: ir.TypeName | None) -> ir.Expression:
        """An inner literal may leave out its type, and the `&` before that."""
        node = next(iter(parts(element)), element)
        if node.type != "literal_value":
            return self.expression(node)
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise too_deep(node)
        literal = spanning(self._literal(node, line_of(node), written and pointed_to(written)), node)
        self.depth -= 1
        return (
            ir.Operation(literal.line, "address", (literal,))
            if written and written.name == POINTER
            else literal
        )

    def _function(self, node: Node, line: int) -> ir.Expression:
        parameters, results = self.parameters(node.child_by_field_name("parameters")), self.results(node)
        return ir.Lambda(
            line,
            tuple([ir.Declare(each.line, each.name, each.type) for each in parameters]),
            self.body(node, parameters, results),
            rest="".join(each.name for each in parameters[-1:] if each.modifiers),
            returns=result_type(results),
        )


_LOWERINGS: dict[str, Callable[[GoExpressions, Node, int], ir.Expression]] = {
    **dict.fromkeys(_CHAINED, GoExpressions._chain),
    **dict.fromkeys(("int_literal", "float_literal"), GoExpressions._number),
    **dict.fromkeys(("interpreted_string_literal", "raw_string_literal"), GoExpressions._string),
    **dict.fromkeys((*_WORDS, "iota"), GoExpressions._word),
    "imaginary_literal": GoExpressions._imaginary,
    "rune_literal": GoExpressions._rune,
    "binary_expression": GoExpressions._binary,
    "unary_expression": GoExpressions._unary,
    "variadic_argument": GoExpressions._spread,
    "index_expression": GoExpressions._index,
    "slice_expression": GoExpressions._slice,
    "type_assertion_expression": GoExpressions._assertion,
    "type_conversion_expression": GoExpressions._conversion,
    "composite_literal": GoExpressions._composite,
    "func_literal": GoExpressions._function,
    **dict.fromkeys(("parenthesized_expression", "parenthesized_type", "type_elem"), GoExpressions._first),
    # Values that the grammar reads as types, where either may stand.
    **dict.fromkeys(("type_identifier", "package_identifier"), GoExpressions._name),
    "qualified_type": GoExpressions._qualified,
    "pointer_type": GoExpressions._pointer,
    **dict.fromkeys(("generic_type", "type_instantiation_expression"), GoExpressions._generic),
    **{
        f"{kind}_type": GoExpressions._type
        for kind in ("slice", "array", "map", "channel", "function", "struct", "interface")
    },
}
