"""Two things that are read under one key, which names only the first."""

from collections import defaultdict
from collections.abc import Iterator

from redline.analysis.naming import Words, words_of
from redline.checks.code import Code
from redline.checks.slips.labelled import Labelled
from redline.findings import Hit
from redline.program import ir
from redline.program.walking import called_name, calls_in, spelling, walk


def repeated_keys(code: Code, stores: list[Labelled]) -> Iterator[Hit]:
    if not any(_reads(call) and _key(call.arguments[0]) for call in code.nodes(ir.Call)):
        return
    by_read: dict[tuple[object, str], list[tuple[Labelled, Words]]] = defaultdict(list)
    for store in (each for each in stores if each.how == "store"):
        reads = list(filter(_reads, calls_in(store.value)))
        if len(reads) == 1 and (key := _key(reads[0].arguments[0])) and not _is_derived(store.value):
            others = (
                each for each in reads[0].arguments[1:] if not (_key(each) or isinstance(each, ir.Constant))
            )
            by_read[store.group, " ".join(map(spelling, (reads[0].callee, *others)))].append((store, key))
    for group in by_read.values():
        for store, key in group:
            if _names(key, store.words) or not all(
                _names(own, each.words) for each, own in group if each is not store
            ):
                continue
            # A longer name may be derived from the same setting, as a default is.
            for other in (each for each, own in group if own == key and each is not store):
                if not set(other.words) <= set(store.words) and code.scope.type_of(
                    other.value
                ) == code.scope.type_of(store.value):
                    yield code.hit(store.value.line, "key", label=store.label, other=other.label)


def _reads(call: ir.Call) -> bool:
    return bool(call.arguments) and called_name(call).startswith(("get", "opt"))


def _is_derived(value: ir.Expression) -> bool:
    """What is looked up with the value, or holds a function that reads it, is something else."""
    return any(isinstance(each, ir.Lambda | ir.Subscript) for each in walk(value))


def _key(value: ir.Expression) -> Words:
    if isinstance(value, ir.Constant):
        return words_of(value.value) if isinstance(value.value, str) else ()
    return words_of(value.name) if isinstance(value, ir.Name | ir.Member) and value.name.isupper() else ()


def _names(key: Words, label: Words) -> bool:
    return set(label) <= set(key) or "".join(label) == "".join(key)
