"""A member of a value of unknown type, whose name nothing else has and is one slip from a name in use."""

from collections import Counter
from collections.abc import Iterator

from redline.checks.names.faults import Fault
from redline.findings import Message
from redline.program import ir
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction
from redline.program.walking import spelling
from redline.regexes import lazy_regex

_WORD = lazy_regex(r"[A-Za-z_$][\w$]*")
_SHORTEST = 5
_COMMON_NAMES = """
length message value query params state status error success warning append extend items values split replace
filter shift splice slice includes indexOf forEach startsWith endsWith startswith endswith strip format target
children resolve reject commit dispatch setItem getItem removeItem stringify validate update remove delete
toLowerCase toUpperCase toString toFixed findIndex lastIndexOf charAt parseInt addEventListener
preventDefault stopPropagation resetFields
"""
_COMMON = frozenset(_COMMON_NAMES.split())


def misspelt_members(index: Index, path: str, functions: list[DeclaredFunction]) -> Iterator[Fault]:
    members = [each for function in functions for each in index.resolver.scope(function).nodes(ir.Member)]
    counts = Counter(_WORD.findall(index.text(path))) if members else Counter[str]()
    rare = [each for each in members if counts[each.name] == 1 and len(each.name) >= _SHORTEST - 1]
    rare = [each for each in rare if each.name not in _COMMON]
    used = {*_COMMON, *(word for word in counts if len(word) >= _SHORTEST)} if rare else ()
    by_start: dict[str, list[str]] = {}
    for word in used:
        by_start.setdefault(word[0], []).append(word)
    for member in rare:
        name, text = member.name, index.text(path)
        for right in (each for each in by_start.get(name[0], ()) if is_slip(name, each)):
            # Libraries differ in case, and short words by a letter, so those count only on one object.
            is_case = _letters(name) == _letters(right)
            start = (
                spelling(member.owner).rpartition(".")[2]
                if is_case or (len(name) <= _SHORTEST and right != "length")
                else ""
            )
            is_built_in = is_case and not right.islower() and not path.endswith(".py")
            is_member = f"{start}.{right}" in text or (right in _COMMON and (is_built_in or not start))
            # Of two spellings that stand once each, the one that is assigned is right.
            is_set = counts[right] == 1 and f".{name} = " in text
            # Two owners may each have their own word, as a router's `addRoutes` and a store's `addRouters`.
            is_apart = f".{name}(" in text and f".{right}(" not in text and right not in _COMMON
            if is_member and not is_set and not is_apart and index.mentioning(name) == [path]:
                message = Message.of("misspelt", name=name, meant=right)
                yield Fault("member", path, member.line, name, message, "warning")
                break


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
    is_swap = first[:2] == second[1::-1] and first[2:] == second[2:]
    is_short = first == second[1:] and second[0].islower()
    return at > 0 and (is_swap or is_short or (first[1:] == second and first[0].islower()))
