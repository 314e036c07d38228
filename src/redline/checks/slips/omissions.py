"""One property that is left out where all the others are copied from object to object."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.naming import Named, named, words_of
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.labelled import Labelled, class_of, labelled_values
from redline.findings import Hit
from redline.program import ir
from redline.regexes import lazy_regex

_FEWEST_COPIED = 4
_INPUT = lazy_regex(r".*(Req(uest)?|Param|Form|Query|Command)(VO|Vo|DTO|Dto)?")
_OWN = lazy_regex(
    r"(?i)id|code|version|status|state|deleted|.*(password|secret|token)|(creat|updat|modif|gmt).*|sort|remark"
)
"""What a new object has of its own, or must not show."""


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        if len(code.nodes(ir.Call)) < _FEWEST_COPIED:
            continue
        stores = [each for each in code.shared(labelled_values) if each.how == "store"]
        copies: dict[tuple[object, str], list[tuple[Labelled, Named]]] = defaultdict(list)
        for each in stores:
            if (value := named(each.value)) and value.owner and value.words == each.words:
                copies[each.group, value.source].append((each, value))
        for pairs in copies.values():
            if len(pairs) >= _FEWEST_COPIED:
                yield from _left_out(code, pairs, {each.words for each in stores})


def _left_out(code: Code, pairs: list[tuple[Labelled, Named]], stored: set[tuple[str, ...]]) -> Iterator[Hit]:
    first, value = pairs[0]
    source, target = class_of(code, value.owner), class_of(code, first.holder)
    if first.group == "<own>" and code.declared.owner:
        target = code.declared.owner.as_type()
    if not (source and target):
        return
    given = code.resolver.properties(source)
    mentioned = stored | {words_of(each.name) for each in code.nodes(ir.Member)}
    missing = [
        name
        for name, each in code.resolver.properties(target).items()
        if each.field and name in given and given[name].field and given[name].type == each.type
        if words_of(name) not in mentioned and not _OWN.fullmatch(name)
    ]
    if len(missing) == 1:
        lines = [each.value.line for each, _ in pairs]
        hit = code.hit(min(lines), name=missing[0], source=value.source, count=len(pairs))
        # What a caller sends is meant to count, unless other code here sees to it.
        is_lost = _INPUT.fullmatch(source.simple_name) and missing[0][1:].encode() not in code.source
        yield replace(hit, end_line=max(lines), severity=None if is_lost else "info")
