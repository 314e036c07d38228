"""A key that a map lacks on some path, read or deleted where that throws."""

import re
from collections.abc import Iterator
from itertools import takewhile

from redline.analysis.blocks import statements_after
from redline.analysis.values.results import Values
from redline.checks.values.reporting import ends_in_jump, fault, is_caught, may_be_ruled_out, note, shown
from redline.findings import Hit
from redline.program import ir
from redline.program.scope import Scope
from redline.program.walking import last_name, returned_values, spelling, strings_of, walk


def faults(values: Values, scope: Scope) -> Iterator[Hit]:
    for read in scope.nodes(ir.Subscript) if scope.semantics.missing_keys_throw else ():
        flow = values.flow(scope)
        holder, key, state = flow.terms.of(read.owner), flow.terms.of(read.key), flow.before(read)
        doubt = state.doubts.get(flow.terms.membership(key, holder)) if holder and key and state else None
        record = None if doubt else _literal_without(scope, read)
        if not (doubt or record) or is_caught(scope, read, "KeyError", "LookupError"):
            continue
        if record:
            why = note(scope, record, "made_here")
            yield fault(scope, read, "missing", why, value=shown(read.owner), key=shown(read.key))
        if doubt is None:
            continue
        made = scope.type_of(read.owner)
        if made is None or made.simple_name.lower() not in ("defaultdict", "counter"):
            is_deleted = getattr(scope.parents.get(read), "operator", "") == "delete"
            why = note(scope, doubt.node, "made_here" if doubt.cause == "assigned" else "tested_here")
            # A loop over nothing, where the key is missing, has no turn.
            is_looped = any(
                type(each) is ir.ForEach and doubt.node in walk(each.iterable)
                for each, _ in scope.ancestors(read)
            )
            # Whoever gets a collection that holds the map can fill it.
            is_shared = any(holder in map(flow.terms.of, each.items) for each in scope.nodes(ir.Items))
            is_sure = is_deleted or not (is_looped or is_shared or may_be_ruled_out(flow, doubt, read))
            yield fault(
                scope, read, "missing", why, is_sure=is_sure, value=shown(read.owner), key=shown(read.key)
            )
    if scope.semantics.has_pointers:
        yield from _asserted_entries(scope)
        yield from _despite_flag(values, scope)
        yield from _never_made(scope)


def _literal_without(scope: Scope, read: ir.Subscript) -> ir.Expression | None:
    """The dictionary, written out here or by the function that returns it, that never gets this key."""
    local = scope.local(read.owner) if type(read.owner) is ir.Name else None
    made = scope.values_of(local) if type(local) is ir.Declare else [read.owner]
    if len(made) != 1 or not strings_of(read.key) or getattr(scope.parents.get(read), "target", None) is read:
        return None
    source = made[0].operands[0] if type(made[0]) is ir.Operation and made[0].operator == "await" else made[0]
    results = [source]
    if type(source) is ir.Call:
        targets = [each.function for each in scope.targets(source)]
        is_plain = len(targets) == 1 and not targets[0].annotations
        results = list(returned_values(targets[0].body)) if is_plain else []
    records = [each for each in results if type(each) is ir.Record and each.pairs]
    keys = [pair.key for each in records for pair in each.pairs]
    if not records or len(records) < len(results) or not all(type(each) is ir.Constant for each in keys):
        return None
    for name in scope.mentions(local) if local else ():
        use = scope.parents.get(name)
        if type(use) is ir.Subscript and use.owner is name:
            is_stored = getattr(scope.parents.get(use), "target", None) is use
            keys += [use.key if type(use.key) is ir.Constant else read.key] if is_stored else []
        elif type(use) is not ir.Jump and getattr(use, "target", None) is not name:
            return None
    return None if spelling(read.key) in map(spelling, keys) else source


def _asserted_entries(scope: Scope) -> Iterator[Hit]:
    """An assertion of a type panics for a key that the map lacks."""
    casts = [(each, each.value) for each in scope.nodes(ir.Cast) if type(each.value) is ir.Subscript]
    asserted = {entry for cast, entry in casts if cast.is_assertion}
    for cast, entry in casts:
        if not (cast.is_assertion and type(entry.key) is ir.Constant and isinstance(entry.key.value, str)):
            continue
        if all(each in asserted for each in scope.nodes(ir.Subscript) if spelling(each) == spelling(entry)):
            # A function that tests the types of other entries does not trust the map.
            tested = [each for each in scope.nodes(ir.Operation) if each.operator == "instanceof"]
            entries = (spelling(scope.only_value(each.operands[0])) for each in tested)
            is_sure = any(each.startswith(f"{spelling(entry.owner)}[") for each in entries)
            yield fault(
                scope, cast, "asserted", is_sure=is_sure, value=shown(entry.owner), key=shown(entry.key)
            )


def _never_made(scope: Scope) -> Iterator[Hit]:
    """A write into a struct's map, which nothing in the package ever makes."""
    index = scope.resolver.index
    for target in (each.target for each in scope.nodes(ir.Assign)):
        if type(target) is not ir.Subscript or type(field := target.owner) is not ir.Member:
            continue
        holder = scope.type_of(field.owner)
        owner, name = holder.declared if holder else None, field.name
        found = scope.resolver.field_named(owner, name) if owner else None
        if owner and found and getattr(found.variable.type, "name", "") == "map" and name[0].islower():
            by_position = rf"\b{owner.name}\{{\s*[^\s}}][^:}}]*\}}"
            made = re.compile(rf"\b{name}(?::|(?:, [\w.]+)* += )|&[\w.]+\.{name}\b|{by_position}")
            if not any(made.search(index.text(path)) for path in index.mentioning(name, languages=("go",))):
                yield fault(scope, target, "never_made", value=shown(field))


def _despite_flag(values: Values, scope: Scope) -> Iterator[Hit]:
    """`v, ok := m[k]` or `a.(*T)`, where `v` is used on the path on which `ok` is false."""
    for made in scope.nodes(ir.Declare):
        match statements_after(scope, made) if isinstance(made.value, ir.Subscript | ir.Cast) else ():
            case (
                ir.Declare(name=flag) | ir.Evaluate(value=ir.Assign(target=ir.Name(name=flag))) as second,
                ir.If() as guard,
                *rest,
            ):
                is_negated = type(guard.test) is ir.Operation and guard.test.operator == "!"
                tested = (
                    guard.test.operands[0] if type(guard.test) is ir.Operation and is_negated else guard.test
                )
                missing = guard.then if is_negated else guard.otherwise
                if (
                    second.line != made.line
                    or spelling(tested) != flag
                    or len(scope.values_of(made)) > 1
                    or not _is_pointer(scope, made)
                ):
                    continue
                goes_on = not ends_in_jump(missing) and not any(
                    type(each) is ir.Call and values.exits.never_returns(scope, each)
                    for each in walk(missing)
                )
                reached = list(
                    walk(
                        [
                            *missing,
                            *(takewhile(lambda each: type(each) is not ir.If, rest) if goes_on else ()),
                        ]
                    )
                )
                reads = (
                    each for each in reached if type(each) is ir.Member and each.owner in scope.mentions(made)
                )
                for read in reads:
                    if values.fails_for_null(
                        scope,
                        scope.parents[read] if getattr(scope.parents[read], "callee", None) is read else read,
                    ):
                        yield fault(
                            scope, read, "flag", note(scope, guard, "tested_here"), value=made.name, key=flag
                        )
                        break


def _is_pointer(scope: Scope, made: ir.Declare) -> bool:
    if type(made.value) is ir.Cast:
        return made.value.type.name == "*"
    holder = scope.type_of(getattr(made.value, "owner", None))
    written = re.findall(
        rf"\b{re.escape(last_name(spelling(getattr(made.value, 'owner', None))))}\b.*map\[\w+\](\*?)",
        scope.resolver.index.text(scope.path),
    )
    return holder is not None and written[:1] == ["*"]
