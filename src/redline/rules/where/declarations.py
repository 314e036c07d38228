"""Conditions on the declaration that an element is, names or calls."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from redline.program import ir
from redline.program.elements import Body, Declaration, Element, owner_of
from redline.program.facts import CONSTRUCTOR, Annotation, Function, TypeDeclaration, Variable
from redline.program.resolver import Resolver
from redline.program.route import Route
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable
from redline.program.walking import last_name
from redline.rules.where.answers import Answer, agreed, all_of, any_of
from redline.rules.where.arguments import Argument, Condition, Test
from redline.rules.where.match_context import MatchContext
from redline.rules.where.names import Names
from redline.rules.where.types import of_type

_KINDS = (
    *("class", "interface", "enum", "record", "annotation", "alias"),
    *("function", "constructor", "field", "variable"),
)


def _of_declaration(ask: Callable[[Declaration, Element], Answer]) -> Test:
    return lambda element, context: agreed(ask(each, element) for each in element.declarations())


def _facts(declaration: Declaration) -> Function | TypeDeclaration | Variable:
    if isinstance(declaration, DeclaredType):
        return declaration.declaration
    return declaration.variable if isinstance(declaration, DeclaredVariable) else declaration.function


def _name(argument: Argument) -> Test:
    names = argument.names()

    def holds(element: Element, context: MatchContext) -> Answer:
        name = element.name()
        if name is None:
            return False if element.node else None
        # An alias hides a name, so the written one settles nothing for a function that is not a member.
        is_member = isinstance(
            element.call.callee if isinstance(element.call, ir.Call) else element.node, ir.Member
        )
        if (answer := names.match_simple(name)) or (answer is False and is_member):
            return answer
        qualified = element.qualified_names()
        if any(map(names.match, qualified)):
            return True
        return False if element.declarations() or element.is_of_library() else answer

    return holds


def _annotated(argument: Argument) -> Test:
    """Names, or `{name: ..., with: {argument: conditions}}`."""
    given: dict[str, Test] = {}
    if not argument.is_names:
        if "name" not in argument.value or set(argument.value) - {"name", "with"}:
            raise argument.error("must be names, or a mapping of `name` and `with`")
        if "with" in argument.value:
            wanted = argument.part("with")
            if not isinstance(wanted.value, dict):
                raise wanted.error("must map the annotation's arguments to values or conditions")
            given = {key: wanted.part(key).conditions(short_for="value") for key in wanted.value}
        argument = argument.part("name")
    names = argument.names_of("annotations")

    def has(declaration: Declaration, context: MatchContext) -> Answer:
        return any_of(
            _is_named(context, holder, annotation, names)
            and _has_arguments(context, holder, annotation, given)
            for holder, annotation in _annotations(context.whole.resolver, declaration)
        )

    def holds(element: Element, context: MatchContext) -> Answer:
        own = agreed(has(each, context) for each in element.declarations())
        # An object counts as annotated when its class is.
        is_object = element.call is None or isinstance(element.call, ir.New)
        is_object = is_object and not isinstance(element.declaration, DeclaredFunction | DeclaredType)
        found = element.type() if is_object and not own else None
        return True if found and found.declared and has(found.declared, context) else own

    return holds


def _annotations(resolver: Resolver, declaration: Declaration) -> Iterator[tuple[Declaration, Annotation]]:
    """Its own, those of what it overrides or extends, and those on the project's annotations among them."""
    holders: list[Declaration] = [declaration]
    if isinstance(declaration, DeclaredFunction):
        # A decorator wraps one function, and is not inherited.
        is_wrapped = resolver.names(declaration.path).semantics.decorators_wrap
        holders += [] if is_wrapped else resolver.overridden(declaration)
    elif isinstance(declaration, DeclaredType):
        holders += resolver.lineage(declaration)[1:]
    for holder in holders:
        for annotation in _facts(holder).annotations:
            yield holder, annotation
            defined = resolver.resolve_type(annotation.name, holder.path, owner_of(holder)).declared
            if defined and defined.declaration.kind == "annotation" and defined not in holders:
                holders.append(defined)


def _is_named(context: MatchContext, holder: Declaration, annotation: Annotation, names: Names) -> Answer:
    element = _in_header(context, holder, None)
    assert element.body
    first, *rest = annotation.name.split(".")
    reference: ir.Expression = ir.Name(annotation.line, first)
    for name in rest:
        reference = ir.Member(annotation.line, reference, name)
    qualified = element.body.scope.qualified_name(reference) or annotation.name
    if names.match(qualified) or (
        last_name(qualified) != last_name(annotation.name) and names.match(annotation.name)
    ):
        return True
    return False if "." in qualified else names.match_simple(qualified)


def _has_arguments(
    context: MatchContext, holder: Declaration, annotation: Annotation, given: dict[str, Test]
) -> Answer:
    values = annotation.arguments
    return all_of(
        key in values and test(_in_header(context, holder, values[key]), context)
        for key, test in given.items()
    )


def _in_header(context: MatchContext, holder: Declaration, value: ir.Expression | None) -> Element:
    """An expression in front of a declaration, where no local variable is in sight."""
    owner = holder if isinstance(holder, DeclaredType) else holder.owner
    body = Body(context.sources.of(holder.path).locator.scope_in(owner))
    element = Element(context.whole.resolver, holder.path, body)
    return element.beside(value) if value else element


def _modifiers(argument: Argument) -> Test:
    names = argument.names()
    return _of_declaration(lambda declaration, _: any(map(names.match, _facts(declaration).modifiers)))


def _kind(argument: Argument) -> Test:
    kinds = argument.choices(_KINDS)

    def kind_of(declaration: Declaration) -> str:
        if isinstance(declaration, DeclaredType):
            return declaration.declaration.kind
        if isinstance(declaration, DeclaredVariable):
            return "field" if declaration.owner else "variable"
        return "constructor" if declaration.name in (CONSTRUCTOR, "__init__") else "function"

    return _of_declaration(lambda declaration, _: kind_of(declaration) in kinds)


def _in_project(argument: Argument) -> Test:
    def holds(element: Element, context: MatchContext) -> Answer:
        return True if element.declarations() else False if element.is_of_library() else None

    return argument.flag(holds)


def _owner(argument: Argument) -> Test:
    test = of_type(argument)

    def holds(element: Element, context: MatchContext) -> Answer:
        if owner := element.owner_type():
            return test(element.typing(owner), context)
        return False if element.declarations() else None

    return holds


def _own(argument: Argument) -> Test:
    def holds(element: Element, context: MatchContext) -> Answer:
        around = [
            each.declaration for each in context.enclosing if isinstance(each.declaration, DeclaredType)
        ]
        family = {each for one in around for each in element.resolver.lineage(one)}
        if declarations := element.declarations():
            return agreed(owner_of(each) in family for each in declarations)
        owner = element.owner_type()
        return owner.declared in family if owner else None

    return argument.flag(holds)


def _of_routes(is_wanted: Callable[[Route], bool]) -> Callable[[Argument], Test]:
    def holds(element: Element, context: MatchContext) -> Answer:
        routes = context.sources.index.routes
        return agreed(
            isinstance(each, DeclaredFunction) and any(map(is_wanted, routes.of(each)))
            for each in element.declarations()
        )

    return lambda argument: argument.flag(holds)


def _target(argument: Argument) -> Test:
    test = argument.conditions(short_for="name")

    def holds(element: Element, context: MatchContext) -> Answer:
        if element.body is None or element.expression is None:
            return False if element.declaration else None
        value = element.body.scope.only_value(element.expression)
        while isinstance(value, ir.Operation) and value.operator == "await" and value.operands:
            value = value.operands[0]
        if isinstance(value, ir.Call | ir.New):
            return test(replace(element, node=value, call=value), context)
        return None if isinstance(value, ir.Name | ir.Member | ir.Conditional) else False

    return holds


CONDITIONS = {
    "name": Condition(_name, "each"),
    "annotated": Condition(_annotated, "each"),
    "modifiers": Condition(_modifiers, aspect="modifiers"),
    "kind": Condition(_kind, "each"),
    "in_project": Condition(_in_project),
    "owner": Condition(_owner, aspect="type"),
    "own": Condition(_own),
    "endpoint": Condition(_of_routes(lambda route: True)),
    "sends_result": Condition(_of_routes(lambda route: route.sends_result and route.controller is not None)),
    "target": Condition(_target, "match"),
}
