"""A value that goes under another value's name: to a setter, a key, a keyword or a label in a message."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, combinations

from msgspec import Struct

from redline.analysis.formats.calls import Formats
from redline.analysis.formats.placeholders import placeholders
from redline.analysis.naming import Named, Words, siblings_of, words_of
from redline.analysis.origins import inputs_of
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.arguments import REVERSES
from redline.checks.slips.labelled import VARIABLES, labelled_values, value_named
from redline.checks.slips.misfits import is_read, misfits
from redline.checks.slips.namesakes import misnamed
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import spelling
from redline.regexes import lazy_regex

_LABEL = lazy_regex(
    r"(?<![a-z] )(?<![A-Za-z0-9_])([A-Za-z_][A-Za-z0-9_]*)(?:[\"']? ?(?:[:=：]|->) ?[\[('\"]?|[(\[])$"
)
_LAST_WORD = lazy_regex(r"([A-Za-z]\w+)(?: is)?[ :=：>(\['\"-]*$")
_ANY_VALUE = ("value", "key", "label", "text", "title", "message", "content", "data")
_IDENTIFYING = {"get", "id", "name", "code", "no"}
_TEXT = "<text>"


class _Pair(Struct, frozen=True):
    label: str
    value: Named

    @property
    def words(self) -> Words:
        return words_of(self.label)

    @property
    def agrees(self) -> bool:
        return self.words == self.value.words


def find(program: Program) -> Iterator[Hit]:
    return (hit for code in program.shared(edited_code) for hit in code.shared(mislabelled))


def mislabelled(code: Code) -> list[Hit]:
    if REVERSES.search(code.function.name):
        return []
    groups: dict[object, list[_Pair]] = defaultdict(list)
    stores = code.shared(labelled_values)
    for group, label, value in (*((each.group, each.label, each.value) for each in stores), *_labels(code)):
        if (
            len(label) > 1
            and words_of(label)
            and (found := value_named(code, value))
            and found.source != group
        ):
            groups[group].append(_Pair(label, found))
    right = {(each.words, each.value.source) for pairs in groups.values() for each in pairs if each.agrees}
    hits = [hit for group, pairs in groups.items() for hit in _in_group(code, pairs, group, right)]
    hits += _crossed_in_texts(code)
    return list({hit.line: hit for hit in (*misfits(code, stores), *misnamed(code), *hits)}.values())


def _filled_texts(code: Code) -> list[list[tuple[str, ir.Expression]]]:
    """For each message, its values, each with the text between the placeholder before and its own."""
    is_script = code.scope.semantics.has_prototypes
    texts = []
    for filling in () if is_script else code.program.index.shared(Formats).fillings(code.scope):
        text, values = filling.templates[0].text, filling.values
        found = placeholders(filling.formatter.style, text)
        if len(found) == len(values) - filling.has_exception(code.scope):
            texts.append(
                [
                    (text[start : each.start][-60:], values[each.argument])
                    for start, each in zip((0, *(each.start for each in found)), found, strict=False)
                    if isinstance(each.argument, int) and each.argument < len(values)
                ]
            )
    return texts


def _crossed_in_texts(code: Code) -> Iterator[Hit]:
    """Two values that each follow a word for the other, as in `task {} on host {}` with `host, taskName`."""
    for text in code.shared(_filled_texts):
        shown = [
            (last[1], set(words_of(last[1])), set(words_of(spelling(value))), value)
            for before, value in text
            if (last := _LAST_WORD.search(before))
        ]
        for (label, words, given, value), (other, theirs, second, _) in combinations(shown, 2):
            is_crossed = words <= second and theirs <= given and not (words <= given or theirs <= second)
            # A verb of the sentence may be a part of a name, as in `register {} node {}`.
            if is_crossed and (second - words <= _IDENTIFYING or given - theirs <= _IDENTIFYING):
                yield code.hit(value.line, "crossed", first=label, second=other)


def _labels(code: Code) -> Iterator[tuple[object, str, ir.Expression]]:
    """The values that a message shows after `name=`, `name:` or `name(`."""
    for text, value in chain.from_iterable(code.shared(_filled_texts)):
        if label := _LABEL.search(text):
            yield _TEXT, label[1], value
    for operation in code.nodes(ir.Operation):
        if operation.operator in ("+", "template"):
            for before, value in zip(operation.operands, operation.operands[1:], strict=False):
                if isinstance(before, ir.Constant) and (label := _LABEL.search(str(before.value)[-60:])):
                    yield _TEXT, label[1], value


def _in_group(code: Code, pairs: list[_Pair], group: object, right: set[tuple[Words, str]]) -> Iterator[Hit]:
    """`right` has the values that go under their own names somewhere in the function."""
    is_text = group == _TEXT
    agreeing = [each.value for each in pairs if each.agrees]
    odd = {(each.words, each.value.words, each.value.source): each for each in pairs if not each.agrees}
    for (label, words, source), pair in odd.items():
        value = pair.value
        if other := odd.get((words, label, source)):
            is_swap = not is_text and bool({spelling(value.node), spelling(other.value.node)} & code.assigned)
            is_swap = is_swap or (not is_text and bool({(label, source), (words, source)} & right))
            if value.node.start < other.value.node.start and not is_swap:
                yield code.hit(value.node.line, "crossed", first=pair.label, second=other.label)
            continue
        beside = [each for each in agreeing if each.source == source]
        if (
            pair.label in _ANY_VALUE
            or words == ("key",)
            or set(label) <= set(value.in_full)
            or any(each.words == label for each in agreeing)
        ):
            continue
        is_repeated = any(
            each.words == words and abs(each.node.line - value.node.line) < 4 for each in beside
        )
        if is_text:
            is_suspect = (is_repeated or len(label) > 1) and not set(value.in_full) <= set(label)
            # `needAuthorizeResIds` are `resourceIds`.
            is_suspect = is_suspect and not all(any(map(each.startswith, value.in_full)) for each in label)
        else:
            is_suspect = not set(words) <= set(label) and (
                is_repeated
                or ((bool(source) or value.name.startswith("get")) and len(beside) > 1 and group != VARIABLES)
            )
        if (
            is_suspect
            and (
                meant := siblings_of(code.scope, value, is_text or is_repeated).get(label)
                or (is_repeated and _read_elsewhere(code, pair))
            )
            and not (_is_made_of(code, value, meant) if is_text else is_read(code, value, label))
        ):
            yield code.hit(
                value.node.line,
                "shown" if is_text else "",
                label=pair.label,
                value=spelling(value.node),
                meant=meant,
            )


def _read_elsewhere(code: Code, pair: _Pair) -> str:
    """Without a type, an object has a property if other code reads that from a variable of the same name."""
    owner, index = pair.value.owner, code.program.index
    kind = code.scope.type_of(owner)
    if not isinstance(owner, ir.Name) or code.scope.semantics.has_static_types or (kind and kind.declared):
        return ""
    written = getattr(code.scope.local(owner), "type", None)
    if written and written.name != "any":
        return ""
    read = re.compile(rf"= {re.escape(owner.name)}\.{re.escape(pair.label)}\b")
    paths = index.mentioning(owner.name, pair.label, pair.value.name, languages=code.scope.names.languages)
    return pair.label if any(read.search(index.text(path)) for path in paths) else ""


def _is_made_of(code: Code, value: Named, name: str) -> bool:
    return any(isinstance(each, ir.Name) and each.name == name for each in inputs_of(code.scope, value.node))
