"""Conditions on where an element stands in its function, and on what runs from there."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain

from redline.findings import Message, Note
from redline.git.snapshot import Snapshot
from redline.program import ir, states
from redline.program.elements import Body, Element
from redline.program.script.projects import ancestors
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import called_name, receiver_of, referenced_call, walk
from redline.regexes import lazy_regex
from redline.rules.where.answers import Answer, any_of
from redline.rules.where.arguments import Argument, Condition, Test
from redline.rules.where.match_context import MatchContext
from redline.syntax.patterns import Pattern

_JAVA_VERSION = lazy_regex(
    r"(?:<(?:java\.version|release|maven\.compiler\.(?:release|target))>\s*|JavaLanguageVersion\.of\("
    r"""|(?:source|target)Compatibility\s*=\s*(?:["']|JavaVersion\.VERSION_)?)(?:1[._])?(\d{1,3})"""
)
_FOR_EACH = frozenset({"forEach", "forEachOrdered"})
# `Optional`, promises and others have these too, and run the function once.
_OVER_ELEMENTS = frozenset(
    {
        "map",
        "flatMap",
        "filter",
        "peek",
        "reduce",
        "some",
        "every",
        "find",
        "anyMatch",
        "allMatch",
        "noneMatch",
    }
    | {"mapToInt", "mapToLong", "mapToDouble", "mapToObj", "removeIf", "findIndex"}
)
_NEGATION = re.compile(r"(?:!|not\s)\s*(.+)", re.DOTALL)
_OPPOSITES = {" != ": " == ", " !== ": " === ", " is not ": " is ", " not in ": " in "}


def _is_in_loop(element: Element, context: MatchContext) -> Answer:
    placed = context.placed(element)
    if placed is None or placed.body is None or placed.node is None:
        return False
    body = placed.body
    return any_of(_repeats(body, parent, child) for parent, child in body.scope.ancestors(placed.node))


def _repeats(body: Body, parent: ir.Node, child: ir.Node) -> Answer:
    match parent:
        case ir.While():
            return child not in parent.otherwise
        case ir.ForEach():
            return child is not parent.iterable and child not in parent.otherwise
        case ir.Lambda(name=ir.COMPREHENSION):
            return True
        case ir.Call() if child in parent.arguments and (
            isinstance(child, ir.Lambda) or referenced_call(child)
        ):
            name = called_name(parent)
            if name not in _OVER_ELEMENTS:
                return name in _FOR_EACH
            if not body.scope.semantics.has_static_types:
                return True
            receiver = body.scope.type_of(receiver_of(parent))
            return (
                body.scope.resolver.is_subtype(receiver, "Stream", "Iterable", "Flux") if receiver else None
            )
    return False


def _in_loop(argument: Argument) -> Test:
    return argument.flag(_is_in_loop)


def _unused(argument: Argument) -> Test:
    def holds(element: Element, context: MatchContext) -> Answer:
        if element.body is None or element.expression is None:
            return None
        return isinstance(element.body.scope.parents.get(element.expression), ir.Evaluate)

    return argument.flag(holds)


def _in_test(argument: Argument) -> Test:
    return argument.flag(lambda element, context: context.sources.index.is_test(element.path))


def _java_from(argument: Argument) -> Test:
    if type(least := argument.value) is not int:
        raise argument.error("must be a version of Java, such as 18")
    return lambda element, context: _java_version(context.sources.index.snapshot, element.path) >= least


def _java_version(snapshot: Snapshot, path: str) -> int:
    """The lowest that the nearest build file with a version names; 0 if none does."""
    for directory in ancestors(path):
        for name in ("pom.xml", "build.gradle", "build.gradle.kts"):
            if versions := _JAVA_VERSION.findall(snapshot.text(posixpath.join(directory, name)) or ""):
                return min(map(int, versions))
    return 0


def tests_before(element: Element) -> list[tuple[ir.Node, bool]]:
    """The tests that hold, or fail, on every path to an element. A statement is no step, but holds one."""
    steps = (each for each in walk(element.node) if isinstance(each, ir.Expression | ir.Declare | ir.Jump))
    step = next(steps, None)
    tests = states.tests_before(element.body.scope, step) if element.body and step else []
    return [(each.test, each.outcome) for each in tests]


def _guarded_by(argument: Argument) -> Test:
    if any(re.search(r"&&|\|\|| and | or ", text) for text in argument.texts()):
        raise argument.error("takes single tests. A list means any of them, and `all` asks for several.")
    guards = [
        (argument.pattern(text), outcome) for each in argument.texts() for text, outcome in _as_tests(each)
    ]
    shared = list(argument.reading.metavariables)

    def holds(element: Element, context: MatchContext) -> Answer:
        placed = context.placed(element)
        if placed is None:
            return False
        source = context.sources.of(placed.path)
        return any(
            (source.byte(match.start), source.byte(match.end)) == (test.start, test.end)
            and context.agrees_with(match, shared)
            for test, outcome in tests_before(placed)
            for pattern, wanted in guards
            if outcome == wanted
            for match in source.matches_in(pattern, test)
        )

    return holds


def _as_tests(guard: str) -> list[tuple[str, bool]]:
    """The ways to write a guard as a test with an outcome: `a != b` also holds where `a == b` failed."""
    if negation := _NEGATION.fullmatch(guard.strip()):
        inner = negation[1].strip()
        inner = inner[1:-1] if re.fullmatch(r"\((?:[^()]|\([^()]*\))*\)", inner) else inner
        return [(text, not outcome) for text, outcome in _as_tests(inner)]
    for one, other in [*_OPPOSITES.items(), *((other, one) for one, other in _OPPOSITES.items())]:
        if guard.count(one) == 1:
            return [(guard, True), (guard.replace(one, other), False)]
    return [(guard, True)]


def _has(argument: Argument) -> Test:
    patterns: list[Pattern] = [argument.pattern(item.value) for item in argument.items()]
    shared = list(argument.reading.metavariables)

    def holds(element: Element, context: MatchContext) -> Answer:
        source = context.sources.of(element.path)
        declared = element.declaration
        if isinstance(declared, DeclaredFunction | DeclaredType):
            facts = declared.function if isinstance(declared, DeclaredFunction) else declared.declaration
            inside = (
                each for one in patterns for each in source.matches(one, facts.start_line, facts.end_line)
            )
        elif node := element.node:
            inside = (each for one in patterns for each in source.matches_in(one, node))
        else:
            return None
        return any(context.agrees_with(each, shared) for each in inside)

    return holds


def _reaches(argument: Argument) -> Test:
    test = argument.conditions(short_for="name")

    def among(calls: list[Element], context: MatchContext) -> Answer:
        answers = []
        for call in calls:
            assert call.call
            answer = test(call, context)
            if answer:
                note = Note(
                    call.path, call.call.line, Message.shared("calls `$NAME`", name=call.name() or "")
                )
                context.remarks.append(note)
                return True
            answers.append(None if answer is False and _may_hide_calls(call) else answer)
        return any_of(answers)

    def holds(element: Element, context: MatchContext) -> Answer:
        graph, resolver = context.sources.index.calls, element.resolver
        if isinstance(element.declaration, DeclaredFunction):
            first: list[Element] = []
            starts: dict[DeclaredFunction, list[Note]] = {element.declaration: []}
            if element.declaration.function.body is None:
                starts = {each: [] for each in resolver.implementations(element.declaration)}
        elif element.body and element.node:
            made = (referenced_call(node) or node for node in walk(element.call or element.node))
            calls = [each for each in made if isinstance(each, ir.Call | ir.New)]
            first = [element.beside(call) for call in calls]
            scope = element.body.scope
            starts = {each: [_step(scope.path, call, each)] for call in calls for each in scope.targets(call)}
        else:
            return None

        def below() -> Iterator[Answer]:
            for reached in graph.below(starts):
                function = reached.function
                here = Element(resolver, function.path, Body(resolver.scope(function)))
                calls = [here.beside(site.call) for site in graph.sites_in(function)]
                said = len(context.remarks)
                answer = among(calls, context)
                if answer:
                    edges = reached.edges()
                    way = [_step(each.site.caller.path, each.site.call, each.callee) for each in edges]
                    context.remarks[said:said] = [*starts[edges[0].site.caller if edges else function], *way]
                yield answer

        return any_of(chain([among(first, context)], below()))

    return holds


def _step(path: str, call: ir.Call | ir.New, callee: DeclaredFunction) -> Note:
    return Note(path, call.line, Message.shared("calls `$NAME`", name=callee.label))


def _may_hide_calls(call: Element) -> bool:
    """Its target is unknown, and the project has a function of that name."""
    if call.declarations() or call.is_of_library() or not (name := call.name()):
        return False
    return bool(call.resolver.index.declaring(name, call.resolver.names(call.path).languages))


CONDITIONS = {
    "in_loop": Condition(_in_loop, "match"),
    "unused": Condition(_unused, "match"),
    "in_test": Condition(_in_test, "match"),
    "java_from": Condition(_java_from, "match"),
    "guarded_by": Condition(_guarded_by, "match"),
    "has": Condition(_has),
    "reaches": Condition(_reaches),
}
