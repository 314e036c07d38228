"""JavaScript and TypeScript expressions in the intermediate form."""

import re
from abc import ABC, abstractmethod
from functools import partial

from tree_sitter import Node

from redline.program import ir
from redline.program.lowering import MAX_LINKS, Lowered, assignment, increment, long_chain, parts
from redline.program.script.types import nested_too_deep, read_type, type_arguments
from redline.program.walking import dotted_name
from redline.regexes import lazy_regex
from redline.syntax.parsing import MAX_NESTING, text_of

FUNCTION_KINDS = frozenset(
    {"arrow_function", "function_expression", "generator_function", "method_definition"}
    | {"function_declaration", "generator_function_declaration"}
)
TRANSPARENT_KINDS = frozenset(
    {"parenthesized_expression", "non_null_expression", "satisfies_expression", "instantiation_expression"}
    | {"jsx_expression", "template_substitution", "computed_property_name"}
)

_READ_BY_POSITION = TRANSPARENT_KINDS | {"as_expression", "type_assertion"}
_CHAIN_LINKS = {
    "member_expression": "object",
    "subscript_expression": "object",
    "call_expression": "function",
    "binary_expression": "left",
}
_NAMES = frozenset({"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"})
_LITERALS = {"true": True, "false": False, "null": None, "undefined": None}
_LEAVES = frozenset({"string", "number", "this", "super", "import", "meta_property", *_LITERALS})
_SPELLINGS = {"===": "==", "!==": "!="}
_OPERATORS = {"await_expression": "await", "yield_expression": "yield", "spread_element": "..."}
_ESCAPE = lazy_regex(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_SURROGATES = range(0xD800, 0xE000)
_LONGEST_INTEGER = 2**53


class ExpressionReader(ABC):
    def __init__(self) -> None:
        self.first_line = 1
        """The line of the file on which the parsed text starts."""
        self.first_byte = 0
        self._depth = 0
        self._temporaries = 0

    @abstractmethod
    def function(self, node: Node) -> ir.Lambda: ...

    @abstractmethod
    def destructure(self, pattern: Node, value: ir.Expression) -> list[ir.Assign]: ...

    def line(self, node: Node) -> int:
        return node.start_point[0] + self.first_line

    def spanning(self, lowered: Lowered, node: Node) -> Lowered:
        if not lowered.end:
            lowered.start, lowered.end = node.start_byte + self.first_byte, node.end_byte + self.first_byte
        return lowered

    def name(self, line: int, name: str) -> ir.Expression:
        return ir.Name(line, name)

    def temporary(self, line: int) -> ir.Name:
        self._temporaries += 1
        return ir.Name(line, f"<value {self._temporaries}>")

    def descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise nested_too_deep()

    def ascend(self) -> None:
        self._depth -= 1

    def field(self, node: Node, name: str) -> ir.Expression:
        child = node.child_by_field_name(name)
        return self.expression(child) if child else ir.Operation(self.line(node), "?", ())

    def each(self, node: Node | None) -> tuple[ir.Expression, ...]:
        return (
            tuple([self.expression(part) for part in node.named_children if not part.is_extra])
            if node
            else ()
        )

    def expression(self, node: Node) -> ir.Expression:
        kind, line = node.type, node.start_point[0] + self.first_line
        value = self.name(line, text_of(node)) if kind in _NAMES else self._expression(node, kind, line)
        if not value.end:
            value.start, value.end = node.start_byte + self.first_byte, node.end_byte + self.first_byte
        return value

    def _expression(self, node: Node, kind: str, line: int) -> ir.Expression:
        if kind in _LEAVES:
            return _leaf(node, kind, line)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise nested_too_deep()
        value = self._chain(node, kind) if kind in _CHAIN_LINKS else self._compound(node, kind, line)
        self._depth -= 1
        return value

    def key(self, node: Node) -> ir.Expression:
        if node.type in ("computed_property_name", "string", "number"):
            return self.expression(node)
        return ir.Constant(self.line(node), text_of(node))

    def _compound(self, node: Node, kind: str, line: int) -> ir.Expression:
        if kind in FUNCTION_KINDS:
            return self.function(node)
        if kind == "object":
            return ir.Record(line, tuple([self._pair(part) for part in parts(node)]))
        named_parts = parts(node) if kind in _READ_BY_POSITION else []
        if kind in TRANSPARENT_KINDS and named_parts:
            return self.expression(named_parts[0])
        match kind:
            case "class" | "class_declaration" | "abstract_class_declaration":
                members = parts(node.child_by_field_name("body"))
                return ir.Record(line, tuple([self._pair(member) for member in members]))
            case "array":
                return ir.Items(line, self.each(node))
            case "template_string":
                return self._template(node, line)
            case "regex":
                pattern = ir.Constant(line, text_of(node.child_by_field_name("pattern")))
                flags = ir.Constant(line, text_of(node.child_by_field_name("flags")))
                return ir.New(line, ir.TypeName("RegExp"), (pattern, flags))
            case "ternary_expression":
                test, then = self.field(node, "condition"), self.field(node, "consequence")
                return ir.Conditional(line, test, then, self.field(node, "alternative"))
            case "unary_expression":
                operator = text_of(node.child_by_field_name("operator"))
                return ir.Operation(line, operator, (self.field(node, "argument"),))
            case "assignment_expression" | "augmented_assignment_expression" | "update_expression":
                return self._assignment(node, line)
            case "new_expression":
                return self._new(node, line)
            case "as_expression" if named_parts:
                value = self.expression(named_parts[0])
                return ir.Cast(line, read_type(named_parts[1]), value) if len(named_parts) > 1 else value
            case "type_assertion" if len(named_parts) == 2:
                target = read_type(next(iter(parts(named_parts[0])), None))
                return ir.Cast(line, target, self.expression(named_parts[1]))
            case "sequence_expression":
                return ir.Operation(line, ",", self.each(node))
            case "jsx_element" | "jsx_self_closing_element":
                return self._element(node, line)
        return ir.Operation(line, _OPERATORS.get(kind, "?"), self.each(node))

    def _chain(self, node: Node, kind: str) -> ir.Expression:
        links = []
        is_plain = True
        while kind in _CHAIN_LINKS and (inner := node.child_by_field_name(_CHAIN_LINKS[kind])):
            links.append(node)
            is_plain = is_plain and kind != "binary_expression"
            node, kind = inner, inner.type
        if not links:
            return ir.Operation(self.line(node), "?", self.each(node))
        start = self.expression(node)
        if isinstance(start, ir.Name) and start.name == "await" and links[-1].type == "call_expression":
            start = self._awaited_chain(links, start.line)
            if not links:
                return start
        if is_plain and len(links) <= MAX_LINKS:
            return self._step(links[::-1], start)
        # A run of one operator is one step, and so is a method with its call.
        steps: list[list[Node]] = []
        for link in reversed(links):
            if steps and _continues(steps[-1][-1], link):
                steps[-1].append(link)
            else:
                steps.append([link])
        if len(steps) == 1:
            return self._step(steps[0], start)
        return long_chain(start, [partial(self._step, each) for each in steps])

    def _awaited_chain(self, links: list[Node], line: int) -> ir.Expression:
        """The grammars read `await (a).b` as a call of a function named `await`. This takes its links."""
        last = links.pop()
        own: list[Node] = []
        given = self.each(last.child_by_field_name("arguments"))
        value = given[0] if len(given) == 1 else ir.Operation(line, ",", given)
        while links and links[-1].type != "binary_expression" and len(own) < MAX_LINKS:
            own.append(last := links.pop())
        return self.spanning(ir.Operation(line, "await", (self._step(own, value) if own else value,)), last)

    def _step(self, links: list[Node], value: ir.Expression) -> ir.Expression:
        if links[0].type == "binary_expression":
            operator = text_of(links[0].child_by_field_name("operator"))
            operands = (value, *[self.field(link, "right") for link in links])
            spelling = _SPELLINGS.get(operator, operator)
            return self.spanning(
                ir.Operation(self.line(links[0]), spelling, operands, operator in _SPELLINGS), links[-1]
            )
        for link in links:
            value = self._link(link, value)
            if not value.end:
                value.start, value.end = link.start_byte + self.first_byte, link.end_byte + self.first_byte
        return value

    def _link(self, link: Node, owner: ir.Expression) -> ir.Expression:
        if link.type == "member_expression":
            name = link.child_by_field_name("property")
            line = (name or link).start_point[0] + self.first_line
            return ir.Member(line, owner, text_of(name), _access(link))
        if link.type == "subscript_expression":
            return ir.Subscript(owner.line, owner, self.field(link, "index"), _access(link))
        given = link.child_by_field_name("arguments")
        is_tagged = given is not None and given.type == "template_string"
        if is_tagged and dotted_name(owner) == "String.raw":
            return self.field(link, "arguments")
        arguments = self._tag_arguments(given) if given and is_tagged else self.each(given)
        # The grammars read `await f<T>()` as a call of `await f`.
        if isinstance(owner, ir.Operation) and owner.operator == "await" and _calls_await(link):
            callee = owner.operands[0]
            call = ir.Call(callee.line, callee, arguments, (), type_arguments(link))
            return ir.Operation(owner.line, "await", (call,))
        if link.child_count == 2 and link.children[0].type != "non_null_expression":
            return ir.Call(owner.line, owner, arguments)
        return ir.Call(owner.line, owner, arguments, (), type_arguments(link), _access(link))

    def _tag_arguments(self, template: Node) -> tuple[ir.Expression, ...]:
        """A tag gets the texts of its template as an array, and then the values between them."""
        texts = [""]
        values = []
        for part in template.named_children:
            if part.type == "template_substitution":
                values.append(self.expression(part))
                texts.append("")
            else:
                texts[-1] += _unescape(text_of(part))
        line = self.line(template)
        return (ir.Items(line, tuple([ir.Constant(line, text) for text in texts])), *values)

    def _pair(self, node: Node) -> ir.Pair:
        kind = node.type
        if kind == "spread_element" and (named_parts := parts(node)):
            return ir.Pair(None, self.expression(named_parts[0]))
        if kind == "shorthand_property_identifier":
            return ir.Pair(ir.Constant(self.line(node), text_of(node)), self.expression(node))
        name = node.child_by_field_name("key") or node.child_by_field_name("name")
        key = self.key(name) if name else ir.Constant(self.line(node), "")
        if kind == "method_definition":
            return ir.Pair(key, self.function(node))
        return ir.Pair(key, self.field(node, "value"))

    def _template(self, node: Node, line: int) -> ir.Expression:
        named_parts = [
            self.expression(part)
            if part.type == "template_substitution"
            else ir.Constant(self.line(part), _unescape(text_of(part)))
            for part in node.named_children
        ]
        if any(part.type == "template_substitution" for part in node.named_children):
            return ir.Operation(line, "template", tuple(named_parts))
        return ir.Constant(line, _unescape(text_of(node)[1:-1]))

    def _assignment(self, node: Node, line: int) -> ir.Expression:
        operator = text_of(node.child_by_field_name("operator"))
        if node.type == "update_expression":
            target = self.field(node, "argument")
            return increment(line, target, operator[:1], is_prefix=not node.children[0].is_named)
        left, value = node.child_by_field_name("left"), self.field(node, "right")
        if left is not None and left.type in ("object_pattern", "array_pattern"):
            return ir.Operation(line, ",", tuple(self.destructure(left, value)))
        return assignment(line, self.field(node, "left"), operator, value)

    def _new(self, node: Node, line: int) -> ir.Expression:
        constructor = node.child_by_field_name("constructor")
        arguments = self.each(node.child_by_field_name("arguments"))
        if constructor is None or constructor.type not in ("identifier", "member_expression"):
            return ir.Call(line, self.field(node, "constructor"), arguments)
        return ir.New(line, ir.TypeName(text_of(constructor), type_arguments(node)), arguments)

    def _element(self, node: Node, line: int) -> ir.Expression:
        """A JSX element is a call of its component, or of `<tag>`, with a record of its properties."""
        opening = node.child_by_field_name("open_tag") or node
        tag = opening.child_by_field_name("name")
        callee: ir.Expression = ir.Name(line, f"<{text_of(tag)}>")
        if tag is not None and (tag.type == "member_expression" or text_of(tag)[:1].isupper()):
            callee = self.expression(tag)
        pairs = [self._attribute(part, callee) for part in opening.children_by_field_name("attribute")]
        content = [] if opening is node else parts(node)[1:]
        children = [
            self.expression(part)
            for part in content
            if part.type not in ("jsx_text", "jsx_closing_element", "html_character_reference")
        ]
        if children:
            value = children[0] if len(children) == 1 else ir.Items(line, tuple(children))
            pairs.append(ir.Pair(ir.Constant(line, "children"), value))
        return ir.Call(line, callee, (ir.Record(line, tuple(pairs)),))

    def _attribute(self, node: Node, element: ir.Expression) -> ir.Pair:
        line = self.line(node)
        named_parts = parts(node)
        if node.type != "jsx_attribute" or not named_parts:
            return self._pair(named_parts[0] if named_parts else node)
        name = text_of(named_parts[0])
        value = self.expression(named_parts[1]) if len(named_parts) > 1 else ir.Constant(line, True)
        if name == "dangerouslySetInnerHTML":
            markup: ir.Expression = ir.Member(line, value, "__html")
            if isinstance(value, ir.Record) and len(value.pairs) == 1 and value.pairs[0].key:
                markup = value.pairs[0].value
            value = ir.Assign(line, ir.Member(line, element, "innerHTML"), markup)
        return ir.Pair(ir.Constant(line, name), value)


def _leaf(node: Node, kind: str, line: int) -> ir.Expression:
    if kind == "string":
        return ir.Constant(line, _unescape(text_of(node)[1:-1]))
    if kind in _LITERALS:
        return ir.Constant(line, _LITERALS[kind], "undefined" if kind == "undefined" else "")
    return ir.Constant(line, _number(text_of(node))) if kind == "number" else ir.Name(line, text_of(node))


def _continues(previous: Node, link: Node) -> bool:
    if link.type != "binary_expression":
        return link.type == "call_expression" and previous.type == "member_expression"
    operators = [each.child_by_field_name("operator") for each in (previous, link)]
    return text_of(operators[0]) == text_of(operators[1])


def _access(link: Node) -> ir.Access:
    owner, sign = link.child(0), link.child(1)
    if sign is not None and sign.type in ("optional_chain", "?."):
        return "?"
    return "!" if owner is not None and owner.type == "non_null_expression" else ""


def _calls_await(call: Node) -> bool:
    callee = call.child_by_field_name("function")
    return callee is not None and callee.type == "await_expression" and bool(parts(callee))


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_escaped_character, text) if "\\" in text else text


def _escaped_character(escape: re.Match[str]) -> str:
    if escape[4] is not None:
        return _ESCAPED.get(escape[4], escape[4])
    code = int(escape[1] or escape[2] or escape[3], 16)
    # Half of a surrogate pair cannot be encoded, and so could not be cached.
    return "\ufffd" if code in _SURROGATES else chr(code)


def _number(text: str) -> int | float:
    digits = text.replace("_", "").removesuffix("n")
    try:
        whole = int(digits, 0)
    except ValueError:
        try:
            return float(digits)
        except ValueError:
            return float("nan")
    return whole if whole <= _LONGEST_INTEGER else float("inf")
