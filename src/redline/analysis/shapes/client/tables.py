"""What the tables, trees and lists of UI libraries read from their rows. components.toml describes them."""

from msgspec.structs import replace

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.values import UNKNOWN, Invocation, Object, Text, Values, join, only, union
from redline.program.shapes import ELEMENT


def is_column(name: str) -> bool:
    return name in knowledge().tables.column_components


def may_be_table(name: str, given: list[str]) -> bool:
    """Or a column of one, by its name and those of its attributes. A spread has an empty name."""
    known = knowledge().tables
    has_columns = any(each in known.columns and each != "children" for each in given)
    return name in known.rows or is_column(name) or has_columns or "" in given


def show(context: Context, name: str, props: Object, call: Invocation) -> None:
    """Examines a component that is not the project's own, and the content of its slots."""
    heap, known = context.heap, knowledge().tables
    given = _properties(context, props)
    if is_column(name):
        if call.table is not None:
            _column(context, props, heap.own(call.table, ELEMENT), call)
            _fill_slots(context, given, heap.own(call.table, ELEMENT), call)
        return
    names = known.rows.get(name, ())
    loaded = []
    if any(key in given for key in known.columns if key != "children"):
        names += known.rows_beside_columns
        for key in filter(given.__contains__, known.loaders):
            result = context.call_back(given[key], call, key, UNKNOWN)
            loaded += [heap.path(result, place) if place else result for place in known.loaders[key]]
    if not names:
        return
    data = _any_of(given, names)
    heap.expect(data, "array", call.place)
    rows = heap.elements(union((data, *loaded)))
    _call_back(context, given, rows, call)
    for key in known.field_properties:
        heap.named_member(rows, given.get(key, ()), call.place)
    for key in known.field_tables:
        heap.named_member(rows, heap.all_members(given.get(key, ())), call.place, is_optional=True)
    for column in _columns(context, props):
        _column(context, column, rows, call)
    heap.put(call.object("rows"), ELEMENT, rows)
    _fill_slots(context, given, rows, replace(call, table=call.object("rows")))


def _properties(context: Context, props: Object) -> dict[str, Values]:
    given: dict[str, Values] = {}
    for name, values in context.heap.fields((props,)):
        given[name] = join(given.get(name, ()), values)
    return given


def _any_of(given: dict[str, Values], names: tuple[str, ...]) -> Values:
    return union([given[name] for name in names if name in given])


def _columns(context: Context, props: Object) -> list[Object]:
    """Groups of columns hold further columns."""
    found = [props]
    for owner in found:
        listed = _any_of(_properties(context, owner), knowledge().tables.columns)
        inner = only(Object, join(listed, context.heap.elements(listed)))
        found += [column for column in inner if column not in found]
    return found[1:]


def _column(context: Context, column: Object, rows: Values, call: Invocation) -> None:
    known, given = knowledge().tables, _properties(context, column)
    names = _any_of(given, known.field_keys)
    # A column that draws itself may name a field only to have a key.
    is_rendered = any(key.startswith("#") or key in known.callbacks for key in given)
    if not only(Text, names):
        names, is_rendered = _any_of(given, known.possible_field_keys), True
    for name in only(Text, names):
        context.heap.named_member(rows, (name,), call.place, is_optional=is_rendered)
    _call_back(context, given, rows, call)


def _call_back(context: Context, given: dict[str, Values], rows: Values, call: Invocation) -> None:
    for name, callbacks in given.items():
        if roles := knowledge().tables.callbacks.get(name):
            meanings = {
                "row": rows,
                "rows": context.heap.put(call.object("rows"), ELEMENT, rows),
                "scope": _scope(context, rows, call, has_original=name == "cell") if "scope" in roles else (),
            }
            context.call_back(callbacks, call, name, *[meanings.get(role, UNKNOWN) for role in roles])


def _fill_slots(context: Context, given: dict[str, Values], rows: Values, call: Invocation) -> None:
    for name in [name for name in given if name.startswith("#")]:
        context.call_back(given[name], call, name, _scope(context, rows, call), rows)


def _scope(context: Context, rows: Values, call: Invocation, has_original: bool = False) -> Values:
    heap = context.heap
    scope = call.object(("scope", has_original))
    if has_original:
        # TanStack Table wraps each row.
        rows = heap.put(call.object("row"), "original", rows)
    for name in knowledge().tables.slot_rows:
        heap.put(scope, name, rows)
    return (scope,)
