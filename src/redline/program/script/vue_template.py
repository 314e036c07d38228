"""A Vue template in the intermediate form.

An element is a call of `<tag>`, and a component a call of its name in PascalCase, with one record: its
properties in camelCase, each handler as `@event` and each slot as `#name`, both functions.
"""

import re

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from redline.program import ir
from redline.program.lowering import MAX_LINKS, ladder, parts
from redline.program.script.expressions import FUNCTION_KINDS
from redline.program.script.statements import CodeReader
from redline.regexes import lazy_regex
from redline.syntax.markup import Attribute, Element, Interpolation
from redline.syntax.parsing import parse

TEMPLATE_GLOBALS = frozenset(
    {"Math", "Date", "JSON", "Number", "String", "Boolean", "Array", "Object", "Map", "Set", "RegExp", "Intl"}
    | {"parseInt", "parseFloat", "isNaN", "isFinite", "encodeURI", "encodeURIComponent", "decodeURI"}
    | {"decodeURIComponent", "require", "console", "NaN", "Infinity", "$event"}
)
_DIRECTIVE = lazy_regex(r"(?:v-([\w-]+):?|([:@#.]))(\[[^\]]*\]|[^.]*)(.*)", re.DOTALL)
_SHORTHANDS = {":": "bind", ".": "bind", "@": "on", "#": "slot"}
_MARKUP_PROPERTIES = ("innerHTML", "innerHtml", "outerHTML")
_STRUCTURAL = frozenset({"if", "else-if", "else", "for", "slot"})
_LOOP_SEPARATOR = lazy_regex(r"(?<=[\s)}\]])(?:in|of)\s")
_OUTER_PARENTHESES = lazy_regex(r"\A(\s*)\((.*)\)\s*\Z", re.DOTALL)
_NAME = r"[A-Za-z_$][\w$]*+"
_KEYWORD = (
    r"(?:true|false|null|undefined|this|super|import|new|await|yield|typeof|void|delete|class|function)\b"
)
_PATH = lazy_regex(rf" *+(?!{_KEYWORD}){_NAME}(?:\.{_NAME}){{0,9}} *+", re.ASCII)
_HYPHENATED = lazy_regex(r"-(\w)")


class _Directive(Struct, frozen=True):
    name: str
    """Empty for a plain attribute."""
    argument: str
    attribute: Attribute
    modifiers: str = ""


def camel_case(name: str) -> str:
    return _HYPHENATED.sub(lambda found: found[1].upper(), name) if "-" in name else name


def pascal_case(name: str) -> str:
    return name[:1].upper() + camel_case(name[1:])


class TemplateReader(CodeReader):
    def __init__(self, is_method: bool, refs: set[str]) -> None:
        super().__init__()
        self.damaged_lines: list[tuple[int, int]] = []
        self._is_method = is_method
        self._refs = refs
        self._locals: set[str] = set()

    def read(self, markup: list[Element | Interpolation]) -> ir.Block:
        return tuple(self._children(markup))

    def name(self, line: int, name: str) -> ir.Expression:
        """Spells out what a template leaves implicit: `this.` before a name, `.value` after a ref."""
        if name in self._locals or name in TEMPLATE_GLOBALS:
            return ir.Name(line, name)
        if self._is_method:
            return ir.Member(line, ir.Name(line, "this"), name)
        return ir.Member(line, ir.Name(line, name), "value") if name in self._refs else ir.Name(line, name)

    def declare(
        self, line: int, name: str, type: ir.TypeName | None = None, value: ir.Expression | None = None
    ) -> ir.Declare:
        self._locals = self._locals | {name}
        return super().declare(line, name, type, value)

    def _children(self, children: list[Element | Interpolation]) -> list[ir.Statement]:
        statements: list[ir.Statement] = []
        arms: list[ir.If] = []
        for child in children:
            directives = _directives(child) if isinstance(child, Element) else []
            test = _find(directives, "if") or _find(directives, "else-if")
            if test is not None and _find(directives, "for") is None and isinstance(child, Element):
                if test.name == "if":
                    statements += ladder(arms, ())
                    arms = []
                condition = self._value(test.attribute)
                arms.append(ir.If(child.line, condition, tuple(self._repeated(child, directives))))
                continue
            if isinstance(child, Element):
                lowered = self._repeated(child, directives)
            else:
                lowered = [ir.Evaluate(child.line, self._value(child))]
            if arms and _find(directives, "else"):
                statements += ladder(arms, tuple(lowered))
            else:
                statements += ladder(arms, ()) + lowered
            arms = []
        return statements + ladder(arms, ())

    def _repeated(self, element: Element, directives: list[_Directive]) -> list[ir.Statement]:
        self.descend()
        outer = self._locals
        loop = _find(directives, "for")
        statements = (
            self._iteration(element, directives, loop.attribute) if loop else self._tag(element, directives)
        )
        self._locals = outer
        self.ascend()
        return statements

    def _iteration(
        self, element: Element, directives: list[_Directive], loop: Attribute
    ) -> list[ir.Statement]:
        separator = _LOOP_SEPARATOR.search(loop.code)
        if separator is None:
            self.damaged_lines.append((loop.line, loop.line))
            return self._tag(element, directives)
        names, source = loop.code[: separator.start()], loop.code[separator.end() :]
        iterable = self._value(
            Interpolation(loop.line + names.count("\n"), source, _byte_after(loop, separator.end()))
        )
        header = self._parameters(replace(loop, code=_OUTER_PARENTHESES.sub(r"\1 \2", names)))
        variable, *counters = header.parameters or (ir.Declare(loop.line, ""),)
        body = self._tag(element, directives)
        if test := _find(directives, "if") or _find(directives, "else-if"):
            body = [ir.If(element.line, self._value(test.attribute), tuple(body))]
        return [ir.ForEach(loop.line, variable, iterable, (*counters, *header.body, *body))]

    def _tag(self, element: Element, directives: list[_Directive]) -> list[ir.Statement]:
        line = element.line
        is_component = "-" in element.tag or element.tag != element.tag.lower()
        callee = ir.Name(line, pascal_case(element.tag) if is_component else f"<{element.tag}>")
        statements: list[ir.Statement] = []
        pairs = []
        for directive in directives:
            is_markup = directive.name == "bind" and camel_case(directive.argument) in _MARKUP_PROPERTIES
            if directive.name == "html" or is_markup:
                at = directive.attribute.line
                markup = self._pairs(directive)[0].value if is_markup else self._value(directive.attribute)
                statements.append(ir.Evaluate(at, ir.Assign(at, ir.Member(at, callee, "innerHTML"), markup)))
            elif directive.name not in _STRUCTURAL:
                pairs += self._pairs(directive)
        has_slots = is_component or _find(directives, "slot") or any(map(_slot_of, element.children))
        has_slots = has_slots or any(map(_names_slot, element.children))
        if has_slots and element.tag != "template":
            pairs += self._slots(element, _find(directives, "slot"))
        else:
            statements += self._children(element.children)
        # One word in lower case may also be a component, which has properties to take or is referred to.
        is_named = element.tag == "slot" or any(each.name in ("ref", "slot") for each in element.attributes)
        if is_component or is_named or any(not isinstance(pair.value, ir.Constant) for pair in pairs):
            statements.insert(0, ir.Evaluate(line, ir.Call(line, callee, (ir.Record(line, tuple(pairs)),))))
        return statements

    def _pairs(self, directive: _Directive) -> list[ir.Pair]:
        attribute = directive.attribute
        line = attribute.line
        name = camel_case(directive.argument)
        if not directive.name:
            return [ir.Pair(ir.Constant(line, name), ir.Constant(line, attribute.code))]
        if directive.name == "on":
            native = ".native" if ".native" in directive.modifiers else ""
            return [ir.Pair(ir.Constant(line, f"@{name}{native}"), self._handler(attribute))]
        if not attribute.code.strip():
            is_shorthand = directive.name == "bind" and name.isidentifier()
            return [ir.Pair(ir.Constant(line, name), self.name(line, name))] if is_shorthand else []
        value = self._value(attribute)
        if directive.name == "model" or "sync" in directive.modifiers:
            name = name or "modelValue"
            store = ir.Evaluate(line, ir.Assign(line, value, ir.Name(line, "$event")))
            update = ir.Lambda(line, (ir.Declare(line, "$event"),), (store,))
            return [
                ir.Pair(ir.Constant(line, name), value),
                ir.Pair(ir.Constant(line, f"@update:{name}"), update),
            ]
        if directive.name == "bind":
            return [ir.Pair(ir.Constant(line, name) if name else None, value)]
        return [ir.Pair(ir.Constant(line, f"v-{directive.name}"), value)]

    def _slots(self, element: Element, own: _Directive | None) -> list[ir.Pair]:
        filled = [(child, slot) for child in element.children if (slot := _slot_of(child))]
        pairs = [self._slot(slot, [child], child.line) for child, slot in filled]
        if rest := [child for child in element.children if not _slot_of(child)]:
            is_own = own is not None and own.attribute.name.startswith(("#", "v-slot"))
            pairs.append(self._slot(own if is_own else None, rest, element.line))
        return pairs

    def _slot(self, slot: _Directive | None, content: list[Element | Interpolation], line: int) -> ir.Pair:
        outer = self._locals
        header = self._parameters(slot.attribute) if slot else ir.Lambda(line, (), ())
        function = ir.Lambda(line, header.parameters, (*header.body, *self._children(content)))
        self._locals = outer
        name = slot.argument if slot and slot.argument else "default"
        return ir.Pair(ir.Constant(line, f"#{name}"), function)

    def _handler(self, attribute: Attribute) -> ir.Expression:
        outer = self._locals
        statements = parts(self._parse(attribute))
        only = parts(statements[0]) if len(statements) == 1 else []
        if len(only) == 1 and only[0].type in FUNCTION_KINDS | {"identifier", "member_expression"}:
            handler = self.expression(only[0])
        else:
            body = [lowered for statement in statements for lowered in self.statement(statement)]
            handler = ir.Lambda(attribute.line, (ir.Declare(attribute.line, "$event"),), tuple(body))
        self._locals = outer
        return handler

    def _parameters(self, source: Attribute) -> ir.Lambda:
        """A function with these parameters, whose body unpacks them. Their names stay in scope."""
        function = self._only_expression(source, ") => {}")
        return function if isinstance(function, ir.Lambda) else ir.Lambda(source.line, (), ())

    def _value(self, source: Attribute | Interpolation) -> ir.Expression:
        if not source.code.strip():
            return ir.Constant(source.line, None)
        if _PATH.fullmatch(source.code):
            return self._path(source)
        outer = self._locals
        value = self._only_expression(source, "\n)")
        self._locals = outer
        if self._is_method and isinstance(value, ir.Operation) and value.operator == "|":
            return _filtered(value)
        return value

    def _path(self, source: Attribute | Interpolation) -> ir.Expression:
        """Most expressions of a template are like `row.name`, and need no parser."""
        first, *members = source.code.strip().split(".")
        start = source.start + source.code.index(first)
        value = self.name(source.line, first)
        value.start, value.end = start, start + len(first)
        for member in members:
            value = ir.Member(source.line, value, member, start=start, end=value.end + 1 + len(member))
        return value

    def _only_expression(self, source: Attribute | Interpolation, closer: str) -> ir.Expression:
        root = self._parse(source, "(", closer)
        if root.has_error or root.named_child_count != 1:
            return ir.Operation(source.line, "?", self.each(root))
        return self.each(root.named_children[0])[0]

    def _parse(self, source: Attribute | Interpolation, opener: str = "", closer: str = "") -> Node:
        self.first_line, self.first_byte = source.line, source.start - len(opener)
        root = parse("typescript", opener + source.code + closer)
        if root.has_error:
            self.damaged_lines.append((source.line, source.line + source.code.count("\n")))
        return root


def _byte_after(attribute: Attribute, characters: int) -> int:
    return attribute.start + len(attribute.code[:characters].encode())


def _filtered(pipe: ir.Operation) -> ir.Expression:
    """Vue 2's `value | filter(argument)` is `filter(value, argument)`."""
    value, *filters = pipe.operands
    if len(filters) > MAX_LINKS:
        return pipe
    for step in filters:
        if isinstance(step, ir.Call):
            value = ir.Call(step.line, step.callee, (value, *step.arguments))
        else:
            value = ir.Call(step.line, step, (value,))
    return value


def _directives(element: Element) -> list[_Directive]:
    return [_directive(attribute, element.tag) for attribute in element.attributes]


def _directive(attribute: Attribute, tag: str) -> _Directive:
    if attribute.name == "slot-scope" or (attribute.name == "scope" and tag == "template"):
        return _Directive("slot", "", attribute)
    named_parts = _DIRECTIVE.fullmatch(attribute.name)
    if named_parts is None:
        return _Directive("", attribute.name, attribute)
    return _Directive(
        named_parts[1] or _SHORTHANDS[named_parts[2]], named_parts[3], attribute, named_parts[4]
    )


def _find(directives: list[_Directive], name: str) -> _Directive | None:
    for directive in directives:
        if directive.name == name:
            return directive
    return None


def _names_slot(child: Element | Interpolation) -> bool:
    return isinstance(child, Element) and any(each.name == "slot" for each in child.attributes)


def _slot_of(child: Element | Interpolation) -> _Directive | None:
    """The directive by which `child` fills a slot of its parent."""
    if not isinstance(child, Element):
        return None
    if child.tag != "template" and "slot-scope" not in [each.name for each in child.attributes]:
        return None
    slot = _find(_directives(child), "slot")
    return slot if slot and (child.tag == "template" or slot.attribute.name == "slot-scope") else None
