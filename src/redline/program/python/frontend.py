"""What a Python file declares, and its statements in the intermediate form."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from tree_sitter import Node

from redline.program import ir
from redline.program.facts import MODULE_CODE, FileFacts, Function, Import, TypeDeclaration, Variable
from redline.program.lowering import assertion, assignment, ladder, parts, spanning, too_deep
from redline.program.python.expressions import (
    annotation_of,
    annotations_of_hint,
    as_lambda,
    type_of_hint,
)
from redline.program.python.patterns import PythonPatterns
from redline.program.walking import children, dotted_name, items_of, last_name, walk
from redline.syntax.parsing import MAX_NESTING, damaged_lines, end_line_of, line_of, parse

Statements = Sequence[ir.Statement]

_ENUM_BASES = ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag", "TextChoices", "IntegerChoices")


def read_python(text: str) -> FileFacts:
    return _PythonFile(text.encode()).read(parse("python", text))


class _PythonFile(PythonPatterns):
    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._imports: list[Import] = []
        self._declared: list[TypeDeclaration] = []
        self._functions: list[Function] = []
        self._owner: str | None = None
        self._is_for_types = False
        self._within: tuple[int, int] | None = None
        self._variables: list[Variable] | None = []
        """Those of the module or class that is being read; None inside a function."""

    def read(self, root: Node) -> FileFacts:
        body = self._block(root)
        module = Function(name=MODULE_CODE, line=1, start_line=1, end_line=end_line_of(root), body=body)
        return FileFacts(
            language="python",
            imports=tuple(self._imports),
            types=tuple(sorted(self._declared, key=lambda declared: declared.line)),
            functions=(module, *sorted(self._functions, key=lambda function: function.line)),
            variables=tuple(self._variables or ()),
            damaged_lines=tuple(damaged_lines(root)),
        )

    def _block(self, node: Node | None) -> ir.Block:
        lowered: list[ir.Statement] = []
        self.depth += 1
        for statement in node.named_children if node else ():
            if self.depth > MAX_NESTING:
                raise too_deep(statement)
            if lower := _LOWERINGS.get(statement.type):
                statements = lower(self, statement, statement.start_point[0] + 1)
                if statements:
                    spanning(statements[-1], statement)
                lowered += statements
        self.depth -= 1
        return tuple(lowered)

    def _import(self, node: Node, line: int) -> Statements:
        origin = self.text(node.child_by_field_name("module_name")).replace(" ", "")
        if any(part.type == "wildcard_import" for part in node.named_children):
            self._add_import(origin, "*", "*", line)
        for imported in node.children_by_field_name("name"):
            name = self.text(imported.child_by_field_name("name") or imported)
            alias = self.text(imported.child_by_field_name("alias")) or name
            self._add_import(origin or name, name if origin else "", alias, line_of(imported))
        return ()

    def _add_import(self, module: str, name: str, alias: str, line: int) -> None:
        self._imports.append(
            Import(module, name, alias, line, is_for_types=self._is_for_types, within=self._within)
        )

    def _definition(self, node: Node, line: int) -> Statements:
        definition = node.child_by_field_name("definition") or node
        decorators = [self._first(part, line) for part in node.named_children if part.type == "decorator"]
        if definition.type == "class_definition":
            return self._class(definition, decorators, line)
        outer, self._variables = self._variables, None
        around, self._within = self._within, (line, end_line_of(node))
        named = definition.child_by_field_name("name") or definition
        returns = definition.child_by_field_name("return_type")
        function = Function(
            name=self.text(named),
            owner=self._owner,
            line=line_of(named),
            start_line=line,
            end_line=end_line_of(node),
            parameters=self.parameters(definition.child_by_field_name("parameters")),
            returns=None if returns is None else type_of_hint(self.expression(returns)),
            type_parameters=self._declared_type_parameters(definition),
            annotations=tuple(map(annotation_of, decorators)),
            modifiers=("async",) if definition.children[0].type == "async" else (),
            body=self._block(definition.child_by_field_name("body")),
        )
        self._variables, self._within = outer, around
        if outer is not None:
            self._functions.append(function)
            if function.name == "__init__":
                outer += _attributes_set_by(function, {variable.name for variable in outer})
            return ()
        if len(decorators) > MAX_NESTING:
            raise too_deep(node)
        nested = as_lambda(function.line, function.parameters, function.body or (), function.name)
        nested.modifiers, nested.returns = function.modifiers, function.returns
        value: ir.Expression = spanning(nested, definition)
        for decorator in reversed(decorators):
            value = ir.Call(decorator.line, decorator, (value,))
        return (ir.Declare(function.line, function.name, None, value),)

    def _class(self, node: Node, decorators: list[ir.Expression], start_line: int) -> Statements:
        """What the body does besides declaring fields runs where the class stands."""
        named = node.child_by_field_name("name") or node
        outer_owner, outer_variables = self._owner, self._variables
        fields: list[Variable] = []
        self._owner = name = f"{outer_owner}.{self.text(named)}" if outer_owner else self.text(named)
        self._variables = fields
        body = [each for each in self._block(node.child_by_field_name("body")) if not _declares_field(each)]
        self._owner, self._variables = outer_owner, outer_variables
        bases = parts(node.child_by_field_name("superclasses"))
        supertypes = [
            type_of_hint(self.expression(base)) for base in bases if base.type != "keyword_argument"
        ]
        self._declared.append(
            TypeDeclaration(
                name=name,
                kind="enum" if any(last_name(base.name) in _ENUM_BASES for base in supertypes) else "class",
                line=line_of(named),
                start_line=start_line,
                end_line=end_line_of(node),
                type_parameters=_type_parameters(supertypes) or self._declared_type_parameters(node),
                supertypes=tuple(supertypes),
                annotations=tuple(map(annotation_of, decorators)),
                fields=tuple(fields),
            )
        )
        code = ir.Lambda(start_line, (), tuple(body), "<class>")
        return [ir.Evaluate(start_line, ir.Call(start_line, code))] if body else []

    def _declared_type_parameters(self, node: Node) -> tuple[str, ...]:
        """Their names, without stars, bounds and defaults."""
        written = parts(node.child_by_field_name("type_parameters"))
        return tuple([name[0] for each in written if (name := re.search(r"\w+", self.text(each)))])

    def _evaluate(self, node: Node, line: int) -> Statements:
        statements: list[ir.Statement] = []
        for part in parts(node):
            if part.type == "assignment":
                statements += self._assignment(part, line)
                if statements and isinstance(last := statements[-1], ir.Evaluate):
                    spanning(last.value, part)
            elif part.type == "augmented_assignment":
                target = self.expression(part.child_by_field_name("left"))
                operator = self.text(part.child_by_field_name("operator"))
                right = self.expression(part.child_by_field_name("right"))
                statements.append(
                    ir.Evaluate(line, spanning(assignment(line, target, operator, right), part))
                )
            elif not isinstance(value := self.expression(part), ir.Constant):
                statements.append(ir.Evaluate(line, value))
        return statements

    def _assignment(self, node: Node, line: int) -> Statements:
        written = node.child_by_field_name("type")
        hint = None if written is None else self.expression(written)
        declared = None if hint is None else type_of_hint(hint)
        targets = []
        right: Node | None = node
        while right is not None and right.type == "assignment":
            targets.append(self.expression(right.child_by_field_name("left")))
            right = right.child_by_field_name("right")
        value = None if right is None else self.expression(right)
        if self._variables is not None:
            annotations = annotations_of_hint(hint)
            outermost = dotted_name(hint.owner if isinstance(hint, ir.Subscript) else hint) or ""
            modifiers = ("ClassVar",) if last_name(outermost) == "ClassVar" else ()
            self._variables += [
                Variable(
                    name=target.name,
                    line=line,
                    type=declared,
                    annotations=annotations,
                    modifiers=modifiers,
                    value=value,
                )
                for target in targets
                if isinstance(target, ir.Name)
            ]
        if declared is not None and isinstance(targets[0], ir.Name):
            return (ir.Declare(line, targets[0].name, declared, value),)
        if value is None:
            return ()
        if len(targets) == 1:
            return self.assignments(targets[0], value if declared is None else ir.Cast(line, declared, value))
        shared = self.temporary(line, value)
        return [
            shared,
            *[step for each in targets for step in self.assignments(each, ir.Name(line, shared.name))],
        ]

    def _if(self, node: Node, line: int) -> Statements:
        rungs = []
        otherwise: ir.Block = ()
        for clause in (node, *node.children_by_field_name("alternative")):
            if clause.type == "else_clause":
                otherwise = self._block(clause.child_by_field_name("body"))
            else:
                test = self.expression(clause.child_by_field_name("condition"))
                outer = self._is_for_types
                self._is_for_types = outer or last_name(dotted_name(test) or "") == "TYPE_CHECKING"
                rungs.append(
                    ir.If(line_of(clause), test, self._block(clause.child_by_field_name("consequence")))
                )
                self._is_for_types = outer
        return ladder(rungs, otherwise)

    def _loop_else(self, node: Node) -> ir.Block:
        clause = node.child_by_field_name("alternative")
        return () if clause is None else self._block(clause.child_by_field_name("body"))

    def _for(self, node: Node, line: int) -> Statements:
        variable, unpacking = self.binding(node.child_by_field_name("left"))
        iterable = self.expression(node.child_by_field_name("right"))
        body = unpacking + self._block(node.child_by_field_name("body"))
        return (ir.ForEach(line, variable, iterable, body, self._loop_else(node)),)

    def _while(self, node: Node, line: int) -> Statements:
        test = self.expression(node.child_by_field_name("condition"))
        body = self._block(node.child_by_field_name("body"))
        return (ir.While(line, test, body, otherwise=self._loop_else(node)),)

    def _try(self, node: Node, line: int) -> Statements:
        body = self._block(node.child_by_field_name("body"))
        catches = []
        otherwise: ir.Block = ()
        final: ir.Block = ()
        for clause in parts(node):
            if clause.type == "else_clause":
                otherwise = self._block(clause.child_by_field_name("body"))
            elif clause.type == "finally_clause":
                final = self._block(parts(clause)[-1])
            elif clause.type.startswith("except"):
                catches.append(spanning(self._except(clause), clause))
        return (ir.Try(line, body, tuple(catches), final, otherwise=otherwise),)

    def _except(self, clause: Node) -> ir.Catch:
        line = line_of(clause)
        *header, body = parts(clause) or [clause]
        name = ""
        if header and header[0].type == "as_pattern":
            *header, target = parts(header[0])
            name = self.text(target)
        types = tuple([each for written in header for each in items_of(self.expression(written))])
        caught = ir.Operation(line, "|", types) if len(types) > 1 else next(iter(types), None)
        return ir.Catch(
            line, ir.Declare(line, name, type_of_hint(caught) if caught else None), self._block(body)
        )

    def _with(self, node: Node, line: int) -> Statements:
        resources = []
        unpacking: ir.Block = ()
        items = [item for clause in parts(node) if clause.type == "with_clause" for item in parts(clause)]
        for item in [each for written in items for each in _managers(written)]:
            value, target = self.with_item(item)
            if target is not None:
                variable, statements = self.binding(target, value)
                resources.append(variable)
                unpacking += statements
            else:
                resources.append(ir.Declare(line, "", None, value))
        body = unpacking + self._block(node.child_by_field_name("body"))
        return (ir.Try(line, body, resources=tuple(resources)),)

    def _match(self, node: Node, line: int) -> Statements:
        subjects = [self.expression(part) for part in node.children_by_field_name("subject") if part.is_named]
        subject = subjects[0] if len(subjects) == 1 else ir.Items(line, tuple(subjects))
        start = [] if isinstance(subject, ir.Name) else [self.temporary(line, subject)]
        subject = ir.Name(line, start[0].name) if start else subject
        clauses = [part for part in parts(node.child_by_field_name("body")) if part.type == "case_clause"]
        return (*start, ir.Switch(line, subject, tuple([self._case(clause, subject) for clause in clauses])))

    def _case(self, clause: Node, subject: ir.Expression) -> ir.Case:
        line = line_of(clause)
        patterns = [part for part in parts(clause) if part.type == "case_pattern"]
        guard = clause.child_by_field_name("guard")
        start = self.case_bindings(clause, subject)
        # The label leads to the next case, so the path that fails one of these can end here.
        if len(patterns) == 1 and isinstance(subject, ir.Name) and self.refuses_none(patterns[0]):
            is_present = ir.Operation(line, "!=", (ir.Name(line, subject.name), ir.Constant(line, None)))
            start.insert(0, assertion(line, (is_present,)))
        start += [assertion(test.line, (test,)) for test in self.expressions(guard)]
        labels = self.case_labels(patterns[0]) if len(patterns) == 1 and guard is None else None
        if labels is None:
            labels = (ir.Operation(line, "?", ()),)
        body = self._block(clause.child_by_field_name("consequence"))
        return ir.Case(labels, (*start, *body, ir.Jump(end_line_of(clause), "break")))

    def _type_alias(self, node: Node, line: int) -> Statements:
        left = node.child_by_field_name("left")
        target, value = self.expression(left), self.expression(node.child_by_field_name("right"))
        # The grammar also takes `type(a).b = c` for an alias.
        if self.text(left).startswith(("(", "[")):
            return [ir.Evaluate(line, target), ir.Evaluate(line, value)]
        name = self.text(left).partition("[")[0].strip()
        if self._variables is not None:
            self._variables.append(Variable(name=name, line=line, value=value))
        return self.assignments(ir.Name(line, name), value)

    def _delete(self, node: Node, line: int) -> Statements:
        targets = [each for written in self.expressions(node) for each in items_of(written)]
        return [ir.Evaluate(line, ir.Operation(line, "delete", (target,))) for target in targets]

    def _outer_names(self, node: Node, line: int) -> Statements:
        keyword = node.type.removesuffix("_statement")
        return (ir.Evaluate(line, ir.Operation(line, keyword, self.expressions(node))),)

    def _leave(self, node: Node, line: int) -> Statements:
        kind: Literal["return", "throw"] = "return" if node.type == "return_statement" else "throw"
        jump = ir.Jump(line, kind, self._first(node, line) if parts(node) else None)
        if cause := node.child_by_field_name("cause"):
            jump.cause = self.expression(cause)
        return (jump,)


def _declares_field(statement: ir.Statement) -> bool:
    match statement:
        case ir.Declare(name=name) | ir.Evaluate(value=ir.Assign(target=ir.Name(name=name))):
            return not name.startswith("<")
    # A body of `...` does nothing.
    return isinstance(statement, ir.Evaluate) and not children(statement.value)


def _managers(item: Node) -> list[Node]:
    """The grammar may take the brackets around the items of a `with` for an expression's."""
    value = item.child_by_field_name("value") or item
    return parts(value) if value.type in ("parenthesized_expression", "tuple") else [value]


def _kept_type(value: ir.Expression, parameters: dict[str, Variable]) -> ir.TypeName | None:
    """That of a parameter; without None in `given or Made()` and `given if given else Made()`."""
    match value:
        case (
            ir.Operation(operator="||", operands=(ir.Name(name=name), ir.Call(callee=made)))
            | ir.Conditional(then=ir.Name(name=name), otherwise=ir.Call(callee=made))
        ) if (kept := parameters.get(name)) and kept.type:
            options = kept.type.arguments if kept.type.name == "|" else (kept.type,)
            types = [each for each in options if each.name != "None"]
            return types[0] if [each.name for each in types] == [dotted_name(made)] else None
        case ir.Name(name=name) if name in parameters:
            return parameters[name].type
    return None


def _attributes_set_by(initialiser: Function, known: set[str]) -> list[Variable]:
    """The fields that `__init__` gives its object, typed like the parameters that they keep."""
    parameters = {parameter.name: parameter for parameter in initialiser.parameters}
    fields: dict[str, Variable] = {}
    for node in walk(initialiser.body):
        match node:
            case ir.Assign(target=ir.Member(owner=ir.Name(name="self"), name=name), value=value):
                declared = value.type if isinstance(value, ir.Cast) else _kept_type(value, parameters)
                field = Variable(
                    name=name, line=node.line, type=declared, modifiers=("instance",), value=value
                )
                fields.setdefault(name, field)
    return [field for name, field in fields.items() if name not in known]


def _type_parameters(supertypes: list[ir.TypeName]) -> tuple[str, ...]:
    generic = [base for base in supertypes if last_name(base.name) in ("Generic", "Protocol")]
    return tuple([argument.name for base in generic for argument in base.arguments])


_LOWERINGS: dict[str, Callable[[_PythonFile, Node, int], Statements]] = {
    **dict.fromkeys(("import_statement", "import_from_statement"), _PythonFile._import),
    **dict.fromkeys(
        ("function_definition", "class_definition", "decorated_definition"), _PythonFile._definition
    ),
    **dict.fromkeys(("return_statement", "raise_statement"), _PythonFile._leave),
    **dict.fromkeys(("global_statement", "nonlocal_statement"), _PythonFile._outer_names),
    "expression_statement": _PythonFile._evaluate,
    "delete_statement": _PythonFile._delete,
    "if_statement": _PythonFile._if,
    "for_statement": _PythonFile._for,
    "while_statement": _PythonFile._while,
    "try_statement": _PythonFile._try,
    "with_statement": _PythonFile._with,
    "type_alias_statement": _PythonFile._type_alias,
    "match_statement": _PythonFile._match,
    "assert_statement": lambda reader, node, line: (assertion(line, reader.expressions(node)),),
    "break_statement": lambda _, __, line: (ir.Jump(line, "break"),),
    "continue_statement": lambda _, __, line: (ir.Jump(line, "continue"),),
    "ERROR": lambda reader, node, _: reader._block(node),
}
