"""Conditions on the type of an element."""

from redline.program.elements import Element
from redline.program.symbols import ResolvedType
from redline.program.walking import last_name
from redline.rules.where.answers import Answer, agreed, any_of
from redline.rules.where.arguments import Argument, Condition, Test
from redline.rules.where.match_context import MatchContext
from redline.rules.where.names import Names


def boxed(element: Element) -> ResolvedType | None:
    found = element.type()
    box = element.resolver.names(element.path).boxes.get(found.name) if found else None
    return ResolvedType(box) if box else found


def is_subtype(element: Element, found: ResolvedType | None, names: Names) -> Answer:
    if found is None:
        return None
    if found.name == "|":
        return agreed(is_subtype(element, member, names) for member in found.arguments)
    resolver = element.resolver
    family = [found, *resolver.supertypes(found)]
    if any(names.match(str(each) if each.name == "[]" else element.full_name(each)) for each in family):
        return True
    foreign = [each for each in family if not resolver.definition(each) and not _is_primitive(each.name)]
    if any("." not in each.name and names.match_simple(each.name) is None for each in foreign):
        return None
    # Nothing tells what a library's type extends, except that it is none of the project's.
    return None if foreign and not all(_is_of_project(element, glob) for glob in names.globs) else False


def _is_primitive(name: str) -> bool:
    return "." not in name and not name[:1].isupper()


def _is_of_project(element: Element, glob: str) -> bool:
    resolver = element.resolver
    if "*" not in glob:
        return bool(resolver.index.declaring(last_name(glob), resolver.names(element.path).languages))
    # The start of the file's own package, such as `com.shop`.
    own = element.package_of(element.path).split(".")
    return glob.split(".")[:2] == own[:2] or (
        not resolver.file(element.path).facts.package and glob.split(".")[0] in own
    )


def of_type(argument: Argument) -> Test:
    """A test of a type: names, which include subtypes, or conditions on the type itself."""
    if not argument.is_names:
        return argument.conditions()
    names = argument.names_of("supertypes")
    return lambda element, context: is_subtype(element, element.type(), names)


def _type(argument: Argument) -> Test:
    if argument.is_names:
        return of_type(argument)
    test = of_type(argument)
    return lambda element, context: (
        test(element.typing(found), context) if (found := element.type()) else None
    )


def _boxed_type(argument: Argument) -> Test:
    test = of_type(argument)
    return lambda element, context: (
        test(element.typing(found), context) if (found := boxed(element)) else None
    )


def _has_type(argument: Argument) -> Test:
    return argument.flag(lambda element, context: element.type() is not None)


def _same_type(argument: Argument) -> Test:
    name = argument.metavariable()

    def holds(element: Element, context: MatchContext) -> Answer:
        other = context.element(name)
        own, theirs = boxed(element), boxed(other) if other else None
        if own is None or theirs is None:
            return None
        is_settled = own.simple_name != theirs.simple_name or ("." in own.name and "." in theirs.name)
        return own.name == theirs.name or (False if is_settled else None)

    return holds


def _method(argument: Argument) -> Test:
    """A table of types and their methods."""
    if argument.is_names or not argument.value:
        raise argument.error("must map types to their methods, such as `{String: trim strip}`")
    rows = [(Names(types.split()), argument.part(types).names()) for types in argument.value]

    def holds(element: Element, context: MatchContext) -> Answer:
        name = element.name() or ""
        return any_of(
            is_subtype(element, element.owner_type(), types) for types, methods in rows if methods.match(name)
        )

    return holds


CONDITIONS = {
    "type": Condition(_type, "class", "type"),
    "boxed_type": Condition(_boxed_type, "class", "type"),
    "has_type": Condition(_has_type, "class", "type"),
    "same_type": Condition(_same_type, "class", "type"),
    "method": Condition(_method, aspect="type"),
}
