"""A rule's `where` as a test of its matches."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import msgspec

from redline.errors import did_you_mean
from redline.findings import Note
from redline.program.differences import Difference
from redline.program.elements import Element
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.rules.found import WHOLE, Found, metavariables_of
from redline.rules.messages import ENCLOSING
from redline.rules.rule import Rule
from redline.rules.scope import named_languages
from redline.rules.where import declarations, flow, types, values
from redline.rules.where.answers import Answer, any_of
from redline.rules.where.arguments import COMBINERS, Argument, Reading, Test, WhereError
from redline.rules.where.match_context import MatchContext, Sources

CONDITIONS = declarations.CONDITIONS | types.CONDITIONS | values.CONDITIONS | flow.CONDITIONS


def _label(element: Element) -> str | None:
    declared = next(iter(element.declarations()), None)
    return declared.label if isinstance(declared, DeclaredFunction) else element.name()


ATTRIBUTES: dict[str, Callable[[Element], str | None]] = {
    "name": Element.name,
    "label": _label,
    "type": lambda element: found.simple_name if (found := element.type()) else None,
    "boxed_type": lambda element: found.simple_name if (found := types.boxed(element)) else None,
}
"""What `${X.name}` and its like insert into a message."""


class Query:
    """Raises WhereError for a `where` that is not well formed."""

    def __init__(self, where: dict[str, Any], metavariables: list[str], messages: list[str]) -> None:
        self.reading = Reading(CONDITIONS, metavariables, messages)
        self._test = Argument(where, (), self.reading).combined(_subject) if where else None

    def kept(self, sources: Sources, path: str, found: Found, asked: list[str]) -> Found | None:
        context = MatchContext(sources, path, found)
        if self._test and not self._test(context.whole, context):
            return None
        return msgspec.structs.replace(
            found,
            values=found.values | {name: _attribute(context, name) for name in asked},
            notes=tuple(each for each in context.remarks if isinstance(each, Note)),
            message=next((each for each in context.remarks if isinstance(each, str)), ""),
        )


def kept(rule: Rule, index: Index, path: str, found: list[Found], asked: list[str]) -> list[Found]:
    """The matches in a file that meet the rule's conditions, with the values of the placeholders `asked`."""
    query, sources = query_of(rule), Sources(index)
    return [outcome for each in found if (outcome := query.kept(sources, path, each, asked))]


def is_affected(rule: Rule, difference: Difference, languages: Collection[str]) -> bool:
    """Whether the rule may judge the users of a declaration differently now. They are in these languages."""
    for pattern in rule.patterns:
        named = named_languages(pattern)
        if pattern.where and (not named or any(each in languages for each in named)):
            reading = query_of(pattern).reading
            asked = reading.names.get(difference.aspect, ())
            if difference.aspect in reading.aspects or any(
                names.match_simple(name) is not False for names in asked for name in difference.names
            ):
                return True
    return False


def query_of(rule: Rule) -> Query:
    return _query(msgspec.json.encode([rule.where, metavariables_of(rule.match), list(rule.messages)]))


@lru_cache(maxsize=1024)
def _query(encoded: bytes) -> Query:
    return Query(*msgspec.json.decode(encoded))


def _attribute(context: MatchContext, placeholder: str) -> str:
    """What is not known is shown as the code itself."""
    name, _, attribute = placeholder.partition(".")
    element = next(iter(context.enclosing), None) if name == ENCLOSING else context.element(name)
    capture = context.found.captures.get(name)
    code = context.source.text[capture.start : capture.end] if capture else ""
    return (ATTRIBUTES[attribute](element) if element else None) or code


def _subject(argument: Argument) -> Test:
    """One entry at the top of `where`."""
    written, reading = argument.keys[-1], argument.reading
    if written == "message":
        return _message(argument.choices(reading.messages)[0])
    if written == ENCLOSING:
        return argument.combined(_of_enclosing)
    name = written.lstrip("$")
    if name != WHOLE and name not in reading.metavariables:
        raise WhereError(_why_no_subject(name, reading), argument.keys)
    test = argument.conditions()

    def holds(_: Element, context: MatchContext) -> Answer:
        element = context.element(name)
        return test(element, context) if element else None

    return holds


def _why_no_subject(name: str, reading: Reading) -> str:
    if name in reading.conditions:
        return f"`{name}` is a condition. Say what it is about, as in `{WHOLE}: {{{name}: ...}}`."
    subjects = [*reading.metavariables, ENCLOSING, WHOLE]
    hint = did_you_mean(name, [*subjects, *COMBINERS]) or f" It can ask about {', '.join(subjects)}."
    return f"`{name}` is not a metavariable of `match` that stands for one node.{hint}"


def _message(name: str) -> Test:
    def holds(_: Element, context: MatchContext) -> Answer:
        context.remarks.append(name)
        return True

    return holds


def _of_enclosing(argument: Argument) -> Test:
    condition = argument.known(argument.keys[-1])
    test = condition.read(argument)

    def holds(_: Element, context: MatchContext) -> Answer:
        match condition.reach:
            case "match":
                asked = [context.whole]
            case "class":
                asked = [each for each in context.enclosing if isinstance(each.declaration, DeclaredType)]
            case "each":
                asked = context.enclosing
            case "innermost":
                asked = context.enclosing[:1] or [_top_level(context)]
        return any_of(test(each, context) for each in asked)

    return holds


def _top_level(context: MatchContext) -> Element:
    """Outside any function or class, the code of the file itself."""
    body = (context.placed(context.whole) or context.whole).body
    whole = context.whole
    return whole.declaring(body.scope.function) if body else Element(whole.resolver, whole.path)
