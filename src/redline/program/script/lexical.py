"""Which declaration each identifier of a script refers to, types included, by the scopes of its syntax."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from redline.program.lowering import parts
from redline.program.script.declarations import CLASS_KINDS
from redline.program.script.expressions import FUNCTION_KINDS
from redline.program.script.types import property_name
from redline.program.script.uses import Clash, Use, Uses
from redline.syntax.parsing import line_of, parse, text_of
from redline.syntax.vue import split_vue

_REFERENCES = frozenset(
    {
        "identifier",
        "type_identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    }
)
_DEFERRED = FUNCTION_KINDS | {"public_field_definition", "field_definition", "class_static_block", "module"}
_TYPES = frozenset({"interface_declaration", "type_alias_declaration", "enum_declaration"})
_SIGNATURES = frozenset(
    {"function_signature", "method_signature", "abstract_method_signature", "call_signature", "function_type"}
    | {"construct_signature", "constructor_type", "index_signature", "conditional_type"}
)
_BLOCKS = frozenset({"statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body"})
_SCOPES = _DEFERRED | CLASS_KINDS | _TYPES | _SIGNATURES | _BLOCKS
_NAMED_OUTSIDE = _TYPES | {
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("class_declaration", "abstract_class_declaration", "internal_module", "module"),
}
_BINDING_FIELDS = {
    **dict.fromkeys(("function_expression", "generator_function", "class", "index_signature"), "name"),
    **dict.fromkeys(("type_parameter", "mapped_type_clause", "enum_assignment"), "name"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
}
_DECLARATIONS = frozenset({"lexical_declaration", "variable_declaration", "using_declaration"})
_WITHOUT_NAMES = frozenset({"comment", "string", "regex", "jsx_closing_element", "jsx_namespace_name"})
_IN_TYPES = frozenset({"type_query", "nested_type_identifier", "export_specifier"})
_TAGS = ("jsx_opening_element", "jsx_self_closing_element")
_WRITES = {"assignment_expression": "left", "augmented_assignment_expression": "left"}
_WRITES["update_expression"] = "argument"
_KEYWORDS = ("undefined", "await", "const", "this", "async", "let", "using", "import")
# The grammar reads some type arguments, as in `f<A, { id: string }>()`, as comparisons of values.
_PRIMITIVES = ("string", "number", "boolean", "bigint", "symbol", "object", "unknown", "any", "never")


class _Binding(Struct, frozen=True):
    keyword: str
    line: int
    ready: int
    """The byte from which it has its value."""


class _Scope:
    def __init__(self, outer: _Scope | None, node: Node) -> None:
        self.outer = outer
        self.line = line_of(node)
        self.names: dict[str, _Binding] = {}
        self.function: _Scope = self if outer is None or node.type in _DEFERRED else outer.function
        self.is_synchronous = node.type in FUNCTION_KINDS and all(
            each.type != "async" for each in node.children
        )
        self.owner: str = outer.owner if outer else ""
        """The top-level class whose object `this` is."""
        if node.type in CLASS_KINDS:
            self.owner = text_of(node.child_by_field_name("name")) if outer and not outer.outer else ""
        elif node.type in FUNCTION_KINDS and node.type != "arrow_function":
            self.owner = self.owner if node.parent and node.parent.type == "class_body" else ""


def read_uses(text: str, language: str) -> Uses:
    if language == "vue":
        sections = split_vue(text)
        text, language = sections.script, sections.script_language
    return _Reader().read(parse(language, text))


class _Reader:
    def __init__(self) -> None:
        self._found = Uses()
        self._references: list[tuple[Node, Node, _Scope]] = []
        self._skipped: set[int] = set()
        """The start of each identifier that refers to nothing."""

    def read(self, root: Node) -> Uses:
        pending = [(root, _Scope(None, root))]
        while pending:
            node, outer = pending.pop()
            kind = node.type
            scope = _Scope(outer, node) if kind in _SCOPES else outer
            if kind in _NOTABLE:
                self._visit(node, kind, outer, scope)
            for child in node.named_children:
                if (inner := child.type) in _REFERENCES or inner == "this":
                    self._references.append((child, node, scope))
                elif inner not in _WITHOUT_NAMES and (child.child_count or inner == "import"):
                    pending.append((child, scope))
        for node, parent, scope in sorted(self._references, key=lambda each: each[0].start_byte):
            if node.start_byte not in self._skipped:
                self._resolve(node, parent, scope)
        for uses in (self._found.free, self._found.of_top, self._found.of_this):
            firsts = {(each.name, each.role, each.member, each.arguments): each for each in reversed(uses)}
            uses[:] = sorted((each for each in firsts.values() if each.name), key=lambda each: each.line)
        return self._found

    def _visit(self, node: Node, kind: str, outer: _Scope, scope: _Scope) -> None:
        field = node.child_by_field_name
        if kind in _NAMED_OUTSIDE:
            is_class = kind in CLASS_KINDS
            self._bind(field("name"), outer if is_class else outer.function, "class" * is_class)
        elif kind in _BINDING_FIELDS:
            self._bind(field(_BINDING_FIELDS[kind]), scope)
        elif kind in _DECLARATIONS:
            keyword = text_of(node.child(0))
            for each in parts(node):
                home = scope.function if keyword == "var" else scope
                self._bind(each.child_by_field_name("name"), home, keyword, each.end_byte)
        elif kind in ("formal_parameters", "infer_type", "enum_body", "import_alias"):
            for each in parts(node)[: 1 if kind in ("infer_type", "import_alias") else None]:
                self._bind(each, scope)
        elif kind == "for_in_statement" and (keyword := text_of(field("kind"))):
            self._bind(field("left"), scope.function if keyword == "var" else scope, keyword)
        elif kind == "assignment_expression" and node.children[0].type == "using":
            self._bind(field("left"), scope)
        elif kind in ("import_clause", "namespace_import", "import_require_clause"):
            for each in parts(node):
                self._bind(each, scope, "import")
        elif kind == "import_specifier":
            self._skip(field("name"))
            self._bind(field("alias") or field("name"), scope, "import")
        elif kind == "export_specifier":
            is_passed_on = (
                node.parent and node.parent.parent and node.parent.parent.child_by_field_name("source")
            )
            self._skip(field("alias"), field("name") if is_passed_on else None)
        elif kind in ("namespace_export", "required_parameter", "optional_parameter"):
            # A parameter that is not bound by now labels a part of a tuple.
            self._skip(*parts(node)[:1] if kind == "namespace_export" else [field("name")])
        elif (
            kind == "import"
            and node.parent
            and (given := parts(node.parent.child_by_field_name("arguments")))
        ):
            if given[0].type == "string":
                self._found.loaded.append(Use(property_name(given[0]), line_of(given[0])))
        elif kind == "await_expression" and scope.function.is_synchronous:
            self._found.clashes.append(Clash("await", "await", line_of(node), scope.function.line))
        elif kind in ("object", "class_body", "switch_body"):
            self._find_duplicates(node)

    def _skip(self, *nodes: Node | None) -> None:
        self._skipped.update(node.start_byte for node in nodes if node)

    def _bind(self, pattern: Node | None, scope: _Scope, keyword: str = "", ready: int = 0) -> None:
        pending = [pattern]
        while pending:
            if (node := pending.pop()) is None:
                continue
            if node.type in _REFERENCES or node.type == "property_identifier":
                self._skipped.add(node.start_byte)
                is_whole = node is pattern and keyword != "class"
                binding = _Binding(keyword, line_of(node), ready if is_whole else node.start_byte)
                earlier = scope.names.setdefault(name := text_of(node), binding)
                if earlier is not binding and {keyword, earlier.keyword} <= {"const", "let"}:
                    self._found.clashes.append(Clash("variable", name, binding.line, earlier.line))
            elif node.type in ("object_pattern", "array_pattern", "rest_pattern", "nested_identifier"):
                pending += parts(node)
            elif node.type.endswith(("_pattern", "_parameter")):
                fields = map(node.child_by_field_name, ("pattern", "left", "value"))
                pending.append(next(filter(None, fields), None))

    def _find_duplicates(self, body: Node) -> None:
        seen: dict[tuple[str, ...], Node] = {}
        key: tuple[str, ...]
        for member in parts(body):
            if member.type == "switch_case":
                label = member.child_by_field_name("value")
                is_plain = label and label.type in ("string", "number", "identifier", "member_expression")
                kind, key = "case", (text_of(label) if is_plain else "",)
            elif member.type in ("pair", "method_definition"):
                named = member.child_by_field_name("key") or member.child_by_field_name("name")
                name = "" if not named or named.type == "computed_property_name" else property_name(named)
                marks = [each.type for each in member.children[:3] if each.type in ("get", "set", "static")]
                kind, key = "key", (name, *marks)
            else:
                continue
            earlier = seen.setdefault(key, member)
            if earlier is not member and key[0]:
                is_harmless = kind == "key" and text_of(earlier).split() == text_of(member).split()
                clash = Clash("repeated" if is_harmless else kind, key[0], line_of(member), line_of(earlier))
                self._found.clashes.append(clash)

    def _resolve(self, node: Node, parent: Node, scope: _Scope) -> None:
        name, found = text_of(node), self._found
        if name == "this":
            if scope.owner and parent.type == "member_expression":
                found.of_this.append(_use(scope.owner, node, parent))
            return
        home: _Scope | None = scope
        while home and name not in home.names:
            home = home.outer
        if parent.type in _TAGS and not name[:1].isupper():
            return
        if home is None:
            if parent.type == "unary_expression" and parent.children[0].type == "typeof":
                found.probed.append(name)
            elif name not in _KEYWORDS and name not in _PRIMITIVES:
                found.free.append(_use(name, node, parent))
            return
        binding = home.names[name]
        if binding.keyword in ("const", "import") and _is_written(node, parent):
            found.clashes.append(Clash("constant", name, line_of(node), binding.line))
        is_early = node.start_byte < binding.ready and binding.keyword in ("const", "let", "class")
        if is_early and scope.function is home.function and not _is_type(node, parent):
            found.clashes.append(Clash("early", name, line_of(node), binding.line))
        if home.outer is None:
            found.of_top.append(_use(name, node, parent))


def _is_type(node: Node, parent: Node) -> bool:
    while parent.type in ("member_expression", "nested_identifier") and parent.parent:
        parent = parent.parent
    return node.type == "type_identifier" or parent.type in _IN_TYPES


def _is_written(node: Node, parent: Node) -> bool:
    return parent.type in _WRITES and parent.child_by_field_name(_WRITES[parent.type]) == node


def _use(name: str, node: Node, parent: Node) -> Use:
    role: Literal["read", "type", "write"] = "type" if _is_type(node, parent) else "read"
    member, count = "", None
    if parent.type in ("member_expression", "nested_type_identifier") and parent.parent:
        if parent.named_children[0] != node:
            return Use("", line_of(node))
        node, parent = parent.named_children[-1], parent.parent
        member, whole = text_of(node), node.parent or node
    else:
        whole = node
    if parent.type in ("call_expression", "new_expression") and parent.named_children[0] == whole:
        given = parent.child_by_field_name("arguments")
        is_listed = given is not None and given.type == "arguments"
        if is_listed and all(each.type != "spread_element" for each in parts(given)):
            count = len(parts(given))
    return Use(name, line_of(node), "write" if _is_written(whole, parent) else role, member, count)


_NOTABLE = frozenset(
    {*_NAMED_OUTSIDE, *_BINDING_FIELDS, *_DECLARATIONS, "formal_parameters", "infer_type", "enum_body"}
    | {"import_alias", "for_in_statement", "assignment_expression", "import_clause", "namespace_import"}
    | {"import_require_clause", "import_specifier", "export_specifier", "namespace_export"}
    | {
        "required_parameter",
        "optional_parameter",
        "object",
        "class_body",
        "switch_body",
        "import",
        "await_expression",
    }
)
