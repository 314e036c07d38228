"""Conditions on the value of an expression."""

from redline.program import ir
from redline.program.constants import Value
from redline.program.elements import Element
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import annotation_named, dotted_name, returned_values, walk
from redline.rules.where.answers import Answer, agreed, any_of
from redline.rules.where.arguments import Argument, Condition, Test
from redline.rules.where.flow import tests_before
from redline.rules.where.match_context import MatchContext

_NULLABLE = ("Nullable", "CheckForNull")
_NULL_TYPES = frozenset({"None", "null", "undefined"})
_NOT_NULL = ("NonNull", "Nonnull", "NotNull")


def _value_of(element: Element) -> Value:
    if element.body and element.expression:
        return element.body.scope.constant(element.expression)
    if isinstance(declared := element.declaration, DeclaredVariable):
        if element.body:
            return element.body.scope.constant(declared.variable.value)
        return element.resolver.constant(declared.variable.value, declared.path, declared.owner)
    return None


def _is_constant(element: Element, context: MatchContext) -> Answer:
    if _value_of(element) is not None or _is_null(element.expression):
        return True
    if element.body is None or element.expression is None:
        return False if element.declaration else None
    if element.body.scope.value(element.expression) is not None:
        return True
    # Anything else may be a library's constant, or arithmetic that Redline does not work out.
    for node in walk(element.body.scope.only_value(element.expression)):
        if isinstance(node, ir.Call | ir.New | ir.Lambda | ir.Items | ir.Record | ir.Subscript):
            return False
        part = element.beside(node)
        is_variable = any(isinstance(each, DeclaredVariable) for each in part.declarations())
        if is_variable and _value_of(part) is None:
            return False
    return None


def _constant(argument: Argument) -> Test:
    return argument.flag(_is_constant)


def _literal(argument: Argument) -> Test:
    return argument.flag(lambda element, context: isinstance(element.node, ir.Constant))


def _value(argument: Argument) -> Test:
    if isinstance(argument.value, dict):
        names = argument.names()
        return lambda element, context: None if (own := _value_of(element)) is None else names.match(str(own))
    wanted = [item.value for item in argument.items()]
    if not all(isinstance(each, str | int | float) for each in wanted):
        raise argument.error(
            "must be a text, a number, `true`, `false` or a list of them. For null, use `nullable`."
        )

    def holds(element: Element, context: MatchContext) -> Answer:
        own = _value_of(element)
        if own is None:
            return False if _is_null(element.expression) else None
        return any(own == each and isinstance(own, bool) == isinstance(each, bool) for each in wanted)

    return holds


def _is_null(expression: ir.Node | None) -> bool:
    return isinstance(expression, ir.Constant) and expression.value is None


def _may_be_null(element: Element, context: MatchContext) -> Answer:
    """True only where the program itself shows a null."""
    expression = element.expression
    if element.body and expression:
        if (tested := _tested_for_null(element)) is not None:
            return tested
        match value := element.body.scope.only_value(expression):
            case ir.Constant():
                return value.value is None
            case ir.New() | ir.Items() | ir.Record() | ir.Lambda() | ir.Name(name="this"):
                return False
            case ir.Conditional():
                return any_of(
                    _may_be_null(element.beside(each), context) for each in (value.then, value.otherwise)
                )
            case ir.Member(access="?") | ir.Call(callee=ir.Member(access="?")):
                return True
            case ir.Operation(operator="template" | "+" | "==" | "!=" | "!"):
                return False
        element = element.beside(value)
        inferred = element.body.scope.inferred_type(value) if element.body else None
        if inferred and inferred.name == "|" and any(each.name in _NULL_TYPES for each in inferred.arguments):
            return True
    found = element.type()
    if found and found.name in element.resolver.names(element.path).boxes:
        return False
    return agreed(_is_declared_nullable(element, each) for each in element.declarations())


def _is_declared_nullable(element: Element, declaration: object) -> Answer:
    if isinstance(declaration, DeclaredVariable):
        annotations, written = declaration.variable.annotations, declaration.variable.type
    elif isinstance(declaration, DeclaredFunction):
        annotations, written = declaration.function.annotations, declaration.function.returns
    else:
        return False
    if annotation_named(annotations, *_NOT_NULL):
        return False
    members = [each.name for each in written.arguments] if written and written.name == "|" else []
    if annotation_named(annotations, *_NULLABLE) or not _NULL_TYPES.isdisjoint(members):
        return True
    return (isinstance(declaration, DeclaredFunction) and _returns_null(declaration)) or None


def _returns_null(function: DeclaredFunction) -> bool:
    return any(
        any(map(_is_null, (value.then, value.otherwise) if isinstance(value, ir.Conditional) else [value]))
        for value in returned_values(function.function.body)
    )


def _tested_for_null(element: Element) -> Answer:
    """What the tests in front of a variable say."""
    name = dotted_name(element.expression)
    for test, outcome in tests_before(element) if name else ():
        if dotted_name(test) == name and outcome:
            return False
        if isinstance(test, ir.Operation) and name in map(dotted_name, test.operands):
            if test.operator in ("==", "!=") and any(map(_is_null, test.operands)):
                return outcome == (test.operator == "==")
            if test.operator == "instanceof" and outcome:
                return False
    return None


def _nullable(argument: Argument) -> Test:
    def holds(element: Element, context: MatchContext) -> Answer:
        answer = _may_be_null(element, context)
        name = dotted_name(element.expression)
        if not answer or name is None or _tested_for_null(element):
            return answer
        # A helper such as `isBlank(name)` may have ruled it out.
        is_tested = any(name in map(dotted_name, walk(test)) for test, _ in tests_before(element))
        return None if is_tested else True

    return argument.flag(holds)


CONDITIONS = {
    "constant": Condition(_constant, "match", "value"),
    "literal": Condition(_literal, "match"),
    "value": Condition(_value, "match", "value"),
    "nullable": Condition(_nullable, "match", "type"),
}
