"""A member, a key or a compared word that nothing else in the repository has, one slip from a name in use."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from string import ascii_lowercase, ascii_uppercase

from msgspec import Struct

from redline.checks.names.faults import Fault
from redline.data_files import read_beside
from redline.findings import Message
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import strings_of
from redline.regexes import lazy_regex

_WORD = lazy_regex(r"[A-Za-z_$][\w$]*")
_VARIANTS = lazy_regex(r"(?<=[a-z]{2}o)u(?=r)|(?<=el)l(?=ed|ing)")
"""Where British spelling has a letter more."""
_SHORT = 5
"""Up to this length, two different words are often one letter apart."""
_SHORTEST_ELSEWHERE = 7
_SAMPLE = 5


class _Use(Struct, frozen=True):
    name: str
    line: int
    form: str
    """A regular expression for such a use of another name, which `{}` stands for."""
    owner: str = ""
    beside: tuple[str, ...] = ()
    """The names next to it, which it cannot be meant for."""
    is_called: bool = False


_MEMBER = r"\.{}\b"
_FIELD = r"""\.{0}\b|\b{0}['"]?\??:|\w {0};|['"]{0}['"]"""
_TEXT = r"""['"]{}['"]"""


@cache
def _common() -> frozenset[str]:
    return frozenset(read_beside(__file__, dict[str, str], "spelling.toml")["members"].split())


def misspelt_members(index: Index, path: str, functions: list[DeclaredFunction]) -> Iterator[Fault]:
    uses = [use for function in functions for use in _uses(index.resolver.scope(function))]
    text = index.text(path)
    counts = Counter(_WORD.findall(text) if uses else ())
    # A slip is copied with its line, so several reads count as one.
    reads = Counter(each.name for each in uses if each.form == _MEMBER)
    only_read = {
        name for name, count in reads.items() if 1 < counts[name] <= count and f".{name} = " not in text
    }
    rare = {
        each.name: each
        for each in reversed(uses)
        if (counts[each.name] == 1 or each.name in only_read) and each.name not in _common()
    }
    by_start = defaultdict(list)
    for word in {*_common(), *counts} if rare else ():
        by_start[word[0]].append(word)
    for name, use in rare.items():
        if len(name) < 3 or index.mentioning(name) != [path]:
            continue
        # Beside `commonjs2`, `commonjs` is a word.
        if any(each != name and each.startswith(name) for each in use.beside):
            continue
        near = sorted(each for each in by_start[name[0]] if is_slip(name, each) and each not in use.beside)
        right = next((each for each in near if _is_meant(use, each, text, counts, path)), None)
        right = right or _meant_elsewhere(index, use)
        # `a.lable || a.label` allows for both.
        either = r"\.{}\b[^;\n&]*\s*(?:\|\||\?\?| or )\s*[\w.?]*\.{}\b"
        if right and not any(
            re.search(either.format(*map(re.escape, each)), text) for each in permutations((name, right))
        ):
            yield Fault(
                "member", path, use.line, name, Message.of("misspelt", name=name, meant=right), "warning"
            )


def _uses(scope: Scope) -> Iterator[_Use]:
    called = {each.callee for each in scope.nodes(ir.Call)}
    for member in scope.nodes(ir.Member):
        owner = getattr(member.owner, "name", "")
        yield _Use(member.name, member.line, _MEMBER, owner, (), member in called)
    for record in scope.nodes(ir.Record):
        keys = {name: pair for pair in record.pairs for name in strings_of(pair.key)}
        if record.end:
            beside_keys = tuple(keys)
            yield from (
                _Use(name, (p.key or record).line, _FIELD, "", beside_keys) for name, p in keys.items()
            )
        elif "prop" in keys and "#default" not in keys:
            # The field that a column or a form's item names.
            value = keys["prop"].value
            yield from (_Use(name, value.line, _FIELD) for name in strings_of(value))
    for item in scope.nodes(ir.Subscript):
        yield from (_Use(name, item.line, _FIELD) for name in strings_of(item.key))
    compared = [[label for case in each.cases for label in case.labels] for each in scope.nodes(ir.Switch)]
    compared.append(
        [
            side
            for each in scope.nodes(ir.Operation)
            if each.operator in ("==", "!=")
            for side in each.operands
        ]
    )
    for values in compared:
        texts = {name: each for each in values if type(each) is ir.Constant for name in strings_of(each)}
        beside_texts = tuple(texts)
        yield from (_Use(name, each.line, _TEXT, "", beside_texts) for name, each in texts.items())


def _is_meant(use: _Use, right: str, text: str, counts: Counter[str], path: str) -> bool:
    """For a word of the file, or a common member."""
    name = use.name
    is_case, is_common = _letters(name) == _letters(right), right in _common() and use.form != _TEXT
    is_distinct = len(name) > _SHORT or (sorted(name) == sorted(right) and len(name) > 3)
    # Of two spellings that stand once each, the one that is set is right.
    if (
        not is_common
        and counts[right] == 1
        and (f".{name} = " in text or f"{name}:" in text)
        and f"{right}:" not in text
    ):
        return False
    if is_case:
        # Libraries differ in case, and so do a server's keys and the code's.
        is_built_in = is_common and not right.islower() and not path.endswith(".py")
        return use.form == _MEMBER and (is_built_in or f"{use.owner}.{right}" in text)
    if is_common and (is_distinct or use.is_called or right == "length"):
        return True
    # Two owners may each have their own word, as a router's `addRoutes` and a store's `addRouters`.
    if use.is_called and f".{right}(" not in text:
        return False
    if is_distinct or (use.form != _MEMBER and len(name) == _SHORT):
        return re.search(use.form.format(re.escape(right)), text) is not None
    return use.form == _MEMBER and re.search(rf"{re.escape(f'{use.owner}.{right}')}\b", text) is not None


def _meant_elsewhere(index: Index, use: _Use) -> str | None:
    """A name that several files use in the same way."""
    name = use.name
    if len(name) < _SHORTEST_ELSEWHERE:
        return None
    letters = ascii_uppercase if name.isupper() else ascii_lowercase
    cuts = [(name[:at], name[at:]) for at in range(1, len(name))]
    near = {start + letter + rest for start, rest in cuts for letter in letters}
    near |= {start + rest[1:] for start, rest in cuts} | {
        start + rest[1::-1] + rest[2:] for start, rest in cuts
    }
    for right in sorted(index.words_among(near)):
        paths = index.mentioning(right) if is_slip(name, right) and right not in use.beside else []
        form = _TEXT if use.form == _TEXT else rf"{re.escape(use.owner)}\.{{}}\(" if use.is_called else _FIELD
        if len(paths) > 1 and any(
            re.search(form.format(re.escape(right)), index.text(each)) for each in paths[:_SAMPLE]
        ):
            return right if _letters(name) != _letters(right) else None
    return None


def _letters(name: str) -> str:
    return name[:1] + name[1:-1].lower().replace("_", "") + name[-1:].lower()


def is_slip(written: str, right: str) -> bool:
    """A letter too few, too many, in the other case or out of order. Endings differ on purpose."""
    if written == right or abs(len(written) - len(right)) > 1:
        return False
    if _letters(written) == _letters(right):
        return True
    at = next((at for at, pair in enumerate(zip(written, right, strict=False)) if pair[0] != pair[1]), 0)
    first, second = written[at:], right[at:]
    if first[:2] == second[1::-1] and first[2:] == second[2:]:
        return at > 0 and first[:2].isalpha()
    longer, shorter = sorted((first, second), key=len, reverse=True)
    is_ending = re.match("[sd][A-Z_]|S_", longer) and written[at - 1] != longer[0]
    is_letter = re.match("[a-z]|[A-Z][a-z]{2}", longer) or (right.isupper() and longer[:1].isalpha())
    is_gap = at > 0 and longer[1:] == shorter and bool(is_letter) and not is_ending
    return is_gap and _VARIANTS.sub("", written) != _VARIANTS.sub("", right)
