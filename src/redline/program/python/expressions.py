"""Python's expressions and type hints in the intermediate form."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.facts import Annotation, Variable
from redline.program.lowering import (
    ExpressionReader,
    choices,
    long_chain,
    parts,
    spanning,
    too_deep,
)
from redline.program.walking import dotted_name, items_of, last_name
from redline.regexes import lazy_regex
from redline.syntax.parsing import MAX_NESTING, line_of, parse

_ESCAPE = lazy_regex(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|([0-7]{1,3})|(.))", re.DOTALL
)
_ESCAPED = dict(zip("ntrabfv\\'\"", "\n\t\r\a\b\f\v\\'\"", strict=True)) | {"\n": ""}
_OWNER_FIELDS = {"attribute": "object", "call": "function", "subscript": "value"}
_OPERATORS = {"and": "&&", "or": "||", "is": "==", "is not": "!="}
_PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list")
_SPLATS = {"list_splat_pattern": ("variadic",), "dictionary_splat_pattern": ("keywords",)}
_TRANSPARENT_HINTS = ("Annotated", "ClassVar", "Final", "Required", "NotRequired")
_CLASS_NAME = lazy_regex(r"_?[A-Z]\w*[a-z]")
_MAX_INTEGER_BITS = 63


class PythonExpressions(ExpressionReader):
    def __init__(self, source: bytes) -> None:
        super().__init__(source, _LOWERINGS)
        self._temporaries = 0

    def assignments(self, target: ir.Expression, value: ir.Expression) -> list[ir.Statement]:
        """`target = value`, with one assignment for each name that it unpacks."""
        line = target.line
        if not isinstance(target, ir.Items):
            return [ir.Evaluate(line, ir.Assign(line, target, value))]
        whole = self.temporary(line, value)
        statements: list[ir.Statement] = [whole]
        position = 0
        for item in target.items:
            if isinstance(item, ir.Operation) and item.operator == "..." and item.operands:
                rest = ir.Operation(line, "slice", (ir.Name(line, whole.name),))
                statements += self.assignments(item.operands[0], rest)
                # What follows the starred name is counted from the end.
                position += 1 - len(target.items)
                continue
            key = ir.Constant(line, position)
            statements += self.assignments(item, ir.Subscript(line, ir.Name(line, whole.name), key))
            position += 1
        return statements

    def temporary(self, line: int, value: ir.Expression | None = None) -> ir.Declare:
        self._temporaries += 1
        return ir.Declare(line, f"<unpacked {self._temporaries}>", None, value)

    def binding(self, node: Node | None, value: ir.Expression | None = None) -> tuple[ir.Declare, ir.Block]:
        """The variable of a loop or a `with`, and the statements that unpack it."""
        target = self.expression(node)
        if isinstance(target, ir.Name):
            return ir.Declare(target.line, target.name, None, value), ()
        variable = self.temporary(target.line, value)
        return variable, tuple(self.assignments(target, ir.Name(target.line, variable.name)))

    def with_item(self, node: Node) -> tuple[ir.Expression, Node | None]:
        """A context manager, and the target after its `as`, which the grammar puts into a last `else`."""
        last = node
        while last.type == "conditional_expression":
            last = parts(last)[-1]
        return self.expression(node), parts(last)[-1] if last.type == "as_pattern" else None

    def parameters(self, node: Node | None) -> tuple[Variable, ...]:
        found: list[Variable] = []
        implied: tuple[str, ...] = ()
        for parameter in parts(node):
            if parameter.type == "positional_separator":
                found = [replace(each, modifiers=("positional-only",)) for each in found]
            elif parameter.type == "keyword_separator":
                implied = ("keyword-only",)
            if parameter.type.endswith("_separator") or parameter.is_error:
                continue
            named = parameter.child_by_field_name("name") or parameter
            if named.type == "typed_parameter":
                named = parts(named)[0]
            default = parameter.child_by_field_name("value")
            written = parameter.child_by_field_name("type")
            hint = None if written is None else self.expression(written)
            found.append(
                Variable(
                    name=self.text(named).lstrip("* "),
                    line=line_of(named),
                    type=None if hint is None else type_of_hint(hint),
                    annotations=annotations_of_hint(hint),
                    modifiers=_SPLATS.get(named.type, implied),
                    value=None if default is None else self.expression(default),
                )
            )
            if named.type in _SPLATS:
                implied = ("keyword-only",)
        return tuple(found)

    def _chain(self, node: Node, line: int) -> ir.Expression:
        links = []
        owner: Node | None = node
        while owner is not None and owner.type in _OWNER_FIELDS:
            links.append(partial(self._link, owner))
            owner = owner.child_by_field_name(_OWNER_FIELDS[owner.type])
        # A call is never cut from its method's name.
        steps: list[Callable[[ir.Expression], ir.Expression]] = []
        while links:
            link = links.pop()
            if links and links[-1].args[0].type == "call":
                steps.append(partial(_both, link, links.pop()))
            else:
                steps.append(link)
        # The grammar may read `*a.b()` as `(*a).b()`.
        if owner is not None and owner.type == "list_splat":
            return ir.Operation(line, "...", (long_chain(self._first(owner, line), steps),))
        return long_chain(self.expression(owner), steps)

    def _link(self, node: Node, owner: ir.Expression) -> ir.Expression:
        return spanning(self._access(node, owner), node)

    def _access(self, node: Node, owner: ir.Expression) -> ir.Expression:
        if node.type == "attribute":
            named = node.child_by_field_name("attribute") or node
            return ir.Member(named.start_point[0] + 1, owner, self.text(named))
        if node.type == "call":
            return self._call(node.child_by_field_name("arguments"), owner)
        keys = [key for key in node.children_by_field_name("subscript") if key.is_named]
        if len(keys) == 1 and keys[0].type == "slice":
            return ir.Operation(owner.line, "slice", (owner, *self.expressions(keys[0])))
        return _subscript(owner, tuple([self.expression(key) for key in keys]))

    def _call(self, written: Node | None, callee: ir.Expression) -> ir.Expression:
        arguments = []
        keywords = []
        for argument in [written] if written and written.type == "generator_expression" else parts(written):
            if argument.type == "keyword_argument":
                value = self.expression(argument.child_by_field_name("value"))
                keywords.append(ir.Keyword(self.text(argument.child_by_field_name("name")), value))
            elif argument.type == "dictionary_splat":
                keywords.append(ir.Keyword("**", self._first(argument, callee.line)))
            else:
                arguments.append(self.expression(argument))
        types: tuple[ir.TypeName, ...] = ()
        if isinstance(callee, ir.Subscript) and _CLASS_NAME.match(last_name(dotted_name(callee.owner) or "")):
            types = tuple(map(type_of_hint, items_of(callee.key)))
            callee = callee.owner
        return ir.Call(callee.line, callee, tuple(arguments), tuple(keywords), types)

    def _binary(self, node: Node, line: int) -> ir.Expression:
        return self.binary(node, line, _OPERATORS)

    def _comparison(self, node: Node, line: int) -> ir.Expression:
        operands = self.expressions(node)
        operators = [operator.type for operator in node.children_by_field_name("operators")]
        tests = []
        for position, operator in enumerate(operators):
            pair = operands[position : position + 2]
            if operator == "not in":
                tests.append(ir.Operation(line, "!", (ir.Operation(line, "in", pair),)))
            else:
                tests.append(
                    ir.Operation(line, _OPERATORS.get(operator, operator), pair, operator in _OPERATORS)
                )
        return tests[0] if len(tests) == 1 else ir.Operation(line, "&&", tuple(tests))

    def _unary(self, node: Node, line: int) -> ir.Expression:
        operator = self.text(node.child_by_field_name("operator"))
        operand = self._first(node, line)
        if operator == "-" and isinstance(operand, ir.Constant) and isinstance(operand.value, int | float):
            return ir.Constant(line, -operand.value)
        return ir.Operation(line, "..." if operator == "*" else operator, (operand,))

    def _conditional(self, node: Node, line: int) -> ir.Expression:
        options = []
        is_named = node.children[0].type == "named_expression"
        while node.type == "conditional_expression" and len(inner := parts(node)) == 3:
            options.append((self.expression(inner[1]), self.expression(inner[0])))
            node = inner[2]
        if not options:
            return self._unknown(node, line)
        # The grammar reads `a := b if c else d` as `(a := b) if c else d`.
        test, first = options[0]
        if is_named and isinstance(first, ir.Assign):
            value = choices([(test, first.value), *options[1:]], self.expression(node))
            return ir.Assign(line, first.target, value)
        return choices(options, self.expression(node))

    def _walrus(self, node: Node, line: int) -> ir.Expression:
        target = self.expression(node.child_by_field_name("name"))
        return ir.Assign(line, target, self.expression(node.child_by_field_name("value")))

    def _collection(self, node: Node, line: int) -> ir.Expression:
        is_list = node.type in ("list", "list_pattern")
        return ir.Items(
            line, self.expressions(node), kind="set" if node.type == "set" else "" if is_list else "tuple"
        )

    def _dictionary(self, node: Node, line: int) -> ir.Expression:
        return ir.Record(line, tuple([self._pair(part) for part in parts(node)]))

    def _pair(self, node: Node) -> ir.Pair:
        if node.type != "pair":
            return ir.Pair(None, self._first(node, line_of(node)))
        key = self.expression(node.child_by_field_name("key"))
        return ir.Pair(key, self.expression(node.child_by_field_name("value")))

    def _lambda(self, node: Node, line: int) -> ir.Expression:
        parameters = self.parameters(node.child_by_field_name("parameters"))
        body = ir.Jump(line, "return", self.expression(node.child_by_field_name("body")))
        return as_lambda(line, parameters, (body,))

    def _comprehension(self, node: Node, line: int) -> ir.Expression:
        element, *clauses = parts(node)
        if self.depth + len(clauses) > MAX_NESTING:
            raise too_deep(node)
        value = (
            ir.Record(line, (self._pair(element),)) if element.type == "pair" else self.expression(element)
        )
        kind = node.type.partition("_")[0]
        if isinstance(value, ir.Operation) and value.operator == "..." and value.operands:
            if self.source.startswith(b"**", element.start_byte - 1):
                kind, value = "dictionary", ir.Record(line, (ir.Pair(None, value.operands[0]),))
            else:
                # `[*a for a in b]` is `[each for a in b for each in a]`.
                each = self.temporary(line)
                result = ir.Jump(line, "return", ir.Name(line, each.name))
                value = _mapped(line, value.operands[0], each, (result,), kind)
        body: ir.Block = (ir.Jump(value.line, "return", value),)
        for clause in reversed(clauses):
            if clause.type == "for_in_clause":
                variable, unpacking = self.binding(clause.child_by_field_name("left"))
                iterable = self.expression(clause.child_by_field_name("right"))
                value = _mapped(line, iterable, variable, (*unpacking, *body), kind)
                body = (ir.Jump(line, "return", value),)
            else:
                body = (ir.If(line_of(clause), self._first(clause, line), body),)
        return value

    def _string(self, node: Node, line: int) -> ir.Expression:
        pieces: list[ir.Expression] = []
        prefix = ""
        for string in parts(node) if node.type == "concatenated_string" else [node]:
            prefix = self.text(string.child(0)).lower()
            for part in string.named_children:
                if part.type == "interpolation":
                    widths = parts(part.child_by_field_name("format_specifier"))
                    pieces += [
                        self.expression(each.child_by_field_name("expression")) for each in (part, *widths)
                    ]
                elif part.type == "string_content":
                    pieces.append(ir.Constant(line_of(part), _string_value(self.text(part), prefix)))
        if "t" in prefix:
            return ir.Operation(line, "t-string", tuple(pieces))
        texts = [piece.value for piece in pieces if isinstance(piece, ir.Constant)]
        if len(texts) == len(pieces):
            return ir.Constant(line, "".join(map(str, texts)), "bytes" if "b" in prefix else "")
        return ir.Operation(line, "template", tuple(pieces))

    def _number(self, node: Node, line: int) -> ir.Expression:
        try:
            value = int(self.text(node), 0) if node.type == "integer" else float(self.text(node))
        except ValueError:
            return ir.Operation(line, "?", ())
        is_huge = isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS
        return ir.Operation(line, "?", ()) if is_huge else ir.Constant(line, value)

    def _generic_hint(self, node: Node, line: int) -> ir.Expression:
        return _subscript(self._first(node, line), self.expressions(parts(node)[-1]))

    def _member_hint(self, node: Node, line: int) -> ir.Expression:
        return ir.Member(line, self._first(node, line), self.text(parts(node)[-1]))


def as_lambda(line: int, parameters: tuple[Variable, ...], body: ir.Block, name: str = "") -> ir.Lambda:
    declared = tuple(
        [
            ir.Declare(each.line, each.name, each.type, each.value, _passing(each), each.annotations)
            for each in parameters
        ]
    )
    gathering = {modifier: each.name for each in parameters for modifier in each.modifiers}
    return ir.Lambda(line, declared, body, name, gathering.get("variadic", ""), gathering.get("keywords", ""))


def _passing(parameter: Variable) -> str:
    return next((each for each in parameter.modifiers if each.endswith("-only")), "")


def annotation_of(decorator: ir.Expression) -> Annotation:
    if not isinstance(decorator, ir.Call):
        return Annotation(dotted_name(decorator) or "?", decorator.line)
    arguments = {str(position or "value"): value for position, value in enumerate(decorator.arguments)}
    arguments |= {keyword.name: keyword.value for keyword in decorator.keywords}
    return Annotation(dotted_name(decorator.callee) or "?", decorator.line, arguments)


def annotations_of_hint(hint: ir.Expression | None) -> tuple[Annotation, ...]:
    """The calls in `Annotated[T, ...]`."""
    match hint:
        case ir.Subscript(owner=owner, key=ir.Items(items=items)):
            if last_name(dotted_name(owner) or "") == "Annotated":
                return tuple([annotation_of(item) for item in items[1:] if isinstance(item, ir.Call)])
    return ()


def type_of_hint(hint: ir.Expression) -> ir.TypeName:
    match hint:
        case ir.Constant(value=None):
            return ir.TypeName("None")
        case ir.Constant(value=str(quoted)) if statements := parts(parse("python", quoted)):
            inner = parts(statements[0]) or statements
            return type_of_hint(PythonExpressions(quoted.encode()).expression(inner[0]))
        case ir.Operation(operator="|", operands=members):
            return ir.TypeName("|", tuple(map(type_of_hint, members)))
        case ir.Items(items=items):
            return ir.TypeName("[,]", tuple(map(type_of_hint, items)))
        case ir.Subscript(owner=owner, key=key):
            return _generic_type(
                dotted_name(owner) or "?", key.items if isinstance(key, ir.Items) else (key,)
            )
    return ir.TypeName(dotted_name(hint) or "?")


def _generic_type(name: str, written: tuple[ir.Expression, ...]) -> ir.TypeName:
    simple = last_name(name)
    if simple == "Literal" or not written:
        return ir.TypeName(name)
    if simple in _TRANSPARENT_HINTS:
        return type_of_hint(written[0])
    arguments = tuple(map(type_of_hint, written))
    if simple == "Optional":
        return ir.TypeName("|", (*arguments, ir.TypeName("None")))
    return ir.TypeName("|" if simple == "Union" else name, arguments)


def _mapped(line: int, iterable: ir.Expression, variable: ir.Declare, body: ir.Block, kind: str) -> ir.Call:
    each = ir.Lambda(line, (variable,), body, ir.COMPREHENSION, modifiers=(kind,))
    return ir.Call(line, ir.Member(line, iterable, "map"), (each,))


def _subscript(owner: ir.Expression, keys: tuple[ir.Expression, ...]) -> ir.Expression:
    return ir.Subscript(owner.line, owner, keys[0] if len(keys) == 1 else ir.Items(owner.line, keys))


def _both(
    first: Callable[[ir.Expression], ir.Expression],
    second: Callable[[ir.Expression], ir.Expression],
    value: ir.Expression,
) -> ir.Expression:
    return second(first(value))


def _string_value(content: str, prefix: str) -> str:
    if "f" in prefix or "t" in prefix:
        content = content.replace("{{", "{").replace("}}", "}")
    return content if "r" in prefix else _ESCAPE.sub(_unescape, content)


def _unescape(escape: re.Match[str]) -> str:
    if escape[5] is not None:
        return _ESCAPED.get(escape[5], escape[0])
    code = int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else chr(code)


def _operation(operator: str) -> Callable[[PythonExpressions, Node, int], ir.Expression]:
    return lambda reader, node, line: ir.Operation(line, operator, reader.expressions(node))


_LOWERINGS: dict[str, Callable[[PythonExpressions, Node, int], ir.Expression]] = {
    **dict.fromkeys(_OWNER_FIELDS, PythonExpressions._chain),
    **dict.fromkeys(("binary_operator", "boolean_operator"), PythonExpressions._binary),
    **dict.fromkeys(("string", "concatenated_string"), PythonExpressions._string),
    **dict.fromkeys(("integer", "float"), PythonExpressions._number),
    **dict.fromkeys((*_PATTERNS, "set"), PythonExpressions._collection),
    **dict.fromkeys(
        ("parenthesized_expression", "type", "as_pattern", "as_pattern_target"), PythonExpressions._first
    ),
    **dict.fromkeys(("list_splat", "list_splat_pattern"), _operation("...")),
    **dict.fromkeys(
        ("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"),
        PythonExpressions._comprehension,
    ),
    "comparison_operator": PythonExpressions._comparison,
    "unary_operator": PythonExpressions._unary,
    "conditional_expression": PythonExpressions._conditional,
    "named_expression": PythonExpressions._walrus,
    "dictionary": PythonExpressions._dictionary,
    "lambda": PythonExpressions._lambda,
    "generic_type": PythonExpressions._generic_hint,
    "member_type": PythonExpressions._member_hint,
    "union_type": _operation("|"),
    "not_operator": _operation("!"),
    "await": _operation("await"),
    "yield": _operation("yield"),
    "true": lambda _, __, line: ir.Constant(line, True),
    "false": lambda _, __, line: ir.Constant(line, False),
    "none": lambda _, __, line: ir.Constant(line, None),
}
