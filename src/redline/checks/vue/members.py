"""Members that an object of the component, a type of the project or a store does not have."""

import re
from collections.abc import Iterator
from functools import lru_cache

from redline.checks.vue.data import first_record, first_value
from redline.checks.vue.knowledge import known, meant, words
from redline.checks.vue.ref_values import maker_of
from redline.checks.vue.view import View, is_top_level, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.script.modules import Binding
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_options import entries, is_closed
from redline.program.script.vue_types import properties_of
from redline.program.symbols import Literal
from redline.program.walking import called_name, dotted_name, strings_of

_SERVERS = ("java", "python", "go")
_OF_ANY_OBJECT = frozenset({"toString", "hasOwnProperty", "valueOf", "constructor", "value", "length"})


def unknown_members(view: View) -> Iterator[Hit]:
    component = view.component
    if component.template is None:
        return
    keys = {name for _, record in component.nodes(ir.Record) if record.end for name in entries(record)}
    keys |= {path.rpartition(".")[2] for path, each in view.writes.items() if any(w.end for _, w in each)}
    seen = set()
    for scope, member in component.nodes(ir.Member):
        name = member.name
        path = "" if name in _OF_ANY_OBJECT or name[:1] in "$_" or not member.end else path_of(member.owner)
        if not path or (path, name) in seen:
            continue
        seen.add((path, name))
        initial = first_record(view, path)
        if initial and initial.pairs and is_closed(initial):
            if name not in entries(initial) and name in view.text and _is_of_component(scope, member):
                yield from _not_in_data(view, member, path, initial)
        elif name in view.text and (listed := _fields_of_choices(view, scope, member.owner)):
            if name not in listed and not re.search(
                rf"\.{re.escape(name)} = |v-model[^>]*\.{re.escape(name)}\b", view.text
            ):
                right = _other_word(name, listed)
                # A template allows for flags and settings that no choice needs yet.
                if right or not (
                    name in words(known().flags) or name.lower().endswith(("props", "style", "class"))
                ):
                    yield view.hit(
                        member.line, name, "misspelt" if right else "", owner=path, meant=right or ""
                    )
        elif name not in keys and name in view.text:
            is_odd = _other_word(name, keys) or view.project.scripts(name) in ([], [view.path])
            is_composed = maker_of(getattr(component.names.get(path), "value", None)).startswith("use")
            fields = _fields(scope, member.owner) if is_odd or is_composed else set()
            if right := _other_word(name, fields):
                yield view.hit(member.line, name, "misspelt", owner=path, meant=right)
            elif fields and name not in fields and is_composed and _is_written_out(scope, member.owner):
                yield view.hit(member.line, name, owner=path)
    yield from _dictionaries(view)
    yield from _cells(view)
    yield from _of_global_objects(view)
    for each in component.file.facts.variables if "toRefs(" in view.text else ():
        match each.value:
            case ir.Member(owner=ir.Name(name=whole), name=name) if whole[0] == "<":
                state = first_record(view, whole)
                if state and is_closed(state) and name not in entries(state):
                    yield view.hit(each.line, name, owner="toRefs(…)")


def _fields_of_choices(view: View, scope: ScriptScope, item: ir.Expression) -> set[str]:
    """Those of a loop's variable, where the list is written out and stays as it is."""
    local = scope.local(item) if type(item) is ir.Name else None
    source = scope.locals.iterables.get(id(local)) if scope is view.component.template else None
    path = path_of(source)
    rows = getattr(first_value(view, path), "items", ()) if path and path.isidentifier() else ()
    if not rows or not all(type(each) is ir.Record and is_closed(each) for each in rows):
        return set()
    is_changed = re.search(rf"\b{path}(?:\.value)?(?:\.(?:push|unshift|splice)\(|\[)", view.text)
    if is_changed or path in view.writes or view.is_set_by_name(path) or len(view.component.parts) > 1:
        return set()
    return {name for each in rows for name in entries(each)}


def _of_global_objects(view: View) -> Iterator[Hit]:
    """`this.$modal.success`, where the project itself puts an object under `$modal`."""
    for _, member in view.component.nodes(ir.Member) if ".$" in view.text else ():
        holder = member.owner
        if type(holder) is ir.Member and holder.name[0] == "$" and member.name not in _OF_ANY_OBJECT:
            held = view.project.global_objects.get(holder.name)
            if held and member.name not in held and f"{holder.name}.{member.name} =" not in view.text:
                yield view.hit(member.line, member.name, owner=holder.name)


def _cells(view: View) -> Iterator[Hit]:
    """A column's slot is given the row inside an object, and its `prop` names a field of the rows."""
    template = view.component.template
    for tag in view.component.tags:
        if tag.name != "ElTableColumn" or template is None:
            continue
        slot = tag.slots["default"].value if "default" in tag.slots else None
        for given in slot.parameters[:1] if type(slot) is ir.Lambda else ():
            for read in map(template.parents.get, template.mentions(given)):
                if type(read) is ir.Member and read.name not in words(known().cell):
                    yield view.hit(
                        read.line,
                        read.name,
                        "cell",
                        owner=given.name,
                        is_minor=type(template.parents.get(read)) is ir.Call and view.is_scan,
                    )
        table = next((each for each in tag.ancestors() if "data" in each.attributes), None)
        if (
            (field := tag.text("prop"))
            and table
            and not slot
            and "formatter" not in tag.attributes
            and view.occurrences(field) == 1
        ):
            rows = template.members.element(template.inferred_type(table.attributes["data"].value))
            typed = properties_of(template, rows) if rows and rows.declared else None
            if typed and field.isidentifier() and field not in typed and (similar := meant(field, typed)):
                # The slip may be in the type, which nothing holds against what the server sends.
                mentioning = view.program.index.mentioning
                if mentioning(field, languages=_SERVERS) and not mentioning(similar, languages=_SERVERS):
                    continue
                is_usual = len(view.project.scripts(field)) > len(view.project.scripts(similar))
                is_minor = view.is_scan and is_usual and not view.occurrences(similar)
                line = tag.attributes["prop"].line
                yield view.hit(line, field, "misspelt", owner=str(rows), meant=similar, is_minor=is_minor)


def _other_word(name: str, candidates: set[str]) -> str | None:
    """A near miss that is more than a plural."""
    found = None if name in candidates else meant(name, candidates)
    return found if found and found.rstrip("s") != name.rstrip("s") else None


def _is_of_component(scope: ScriptScope, member: ir.Member) -> bool:
    start: ir.Node = member
    while type(start) is ir.Member:
        start = start.owner
    return type(start) is ir.Name and is_top_level(scope, start)


def _not_in_data(view: View, member: ir.Member, path: str, initial: ir.Record) -> Iterator[Hit]:
    name, fields = member.name, entries(initial)
    writes = [each for _, each in view.writes.get(f"{path}.{name}", ())]
    similar = _other_word(name, set(fields))
    # A slip in the first value does no harm.
    if (
        similar
        and view.occurrences(name) <= 2
        and (view.occurrences(similar) > 1 or not view.project.scripts(name))
    ):
        yield view.hit(member.line, name, "misspelt", owner=path, meant=similar)
    elif (
        writes
        and all(each.end for each in writes)
        and view.text.count(f".{name} =") == len(re.findall(rf"\.{re.escape(name)}\b", view.text))
    ):
        # It is only ever set, to the number that a field like it starts with: `page` for `pageNo`.
        stem, number = re.split("[A-Z]", name)[0], getattr(writes[0].value, "value", None)
        for field, entry in fields.items() if type(number) is int and stem else ():
            if field.startswith(stem) and getattr(entry.value, "value", None) == number:
                yield view.hit(member.line, name, "misspelt", owner=path, meant=field)
    elif writes and name.startswith("page") and not any(each.end for each in writes):
        # A pager binds `pageNum` where the query has `pageNo`.
        unbound = [each for each in fields if each.startswith("page") and f'.{each}"' not in view.text]
        yield from (view.hit(member.line, name, "misspelt", owner=path, meant=each) for each in unbound[:1])
    elif not writes and _never_changes(view, path):
        yield view.hit(member.line, name, owner=path)


def _never_changes(view: View, path: str) -> bool:
    """Nothing replaces the object or one around it, or gets hold of it."""
    component, names = view.component, path.split(".")
    prefixes = {".".join(names[:length]) for length in range(1, len(names) + 1)}
    if len(component.parts) > 1 or view.is_set_by_name(path) or prefixes & view.writes.keys():
        return False
    models = {tag.attributes["model"].value for tag in component.tags if "model" in tag.attributes}
    for scope in component.scopes:
        nodes: list[ir.Name | ir.Member] = [*scope.nodes(ir.Name), *scope.nodes(ir.Member)]
        for node in nodes:
            is_whole = node.name in (*names, "value") and node not in models and path_of(node) in prefixes
            if is_whole and type(scope.parents.get(node)) is not ir.Member:
                return False
    return type(component.names[names[0]].value) is not ir.Member


def _is_written_out(scope: ScriptScope, value: ir.Expression) -> bool:
    found = scope.inferred_type(value)
    return found is not None and isinstance(found.origin, Literal)


def _fields(scope: ScriptScope, value: ir.Expression) -> set[str]:
    """Empty unless all of them are known."""
    fields: set[str] = set()
    for option in scope.members.options(scope.inferred_type(value)):
        literal = option.origin.node if isinstance(option.origin, Literal) else None
        if type(literal) is ir.Record and is_closed(literal):
            fields |= entries(literal).keys()
        elif option.origin is None and (typed := properties_of(scope, option)):
            fields |= typed.keys()
        else:
            return set()
    return fields


def _dictionaries(view: View) -> Iterator[Hit]:
    """Admin frameworks load the dictionaries that a page lists, in `dicts` or in a call of `useDict`."""
    component = view.component
    listed = component.table("dicts")
    for _, member in component.nodes(ir.Member) if "dict.type." in view.text and not listed.is_open else ():
        if (
            path_of(member.owner) == "dict.type"
            and member.name not in listed
            and "dict" not in component.names
        ):
            yield view.hit(member.line, member.name, "dictionary")
    for _, call in component.calls("useDict"):
        given = [name for each in call.arguments for name in strings_of(each)]
        holders = {
            each.name
            for each in component.file.facts.variables
            if each.value and each.value.start == call.start
        }
        for each in component.file.facts.variables if len(given) == len(call.arguments) else ():
            part = each.value
            is_part = type(part) is ir.Member and dotted_name(part.owner) in holders and "_" in part.name
            if is_part and type(part) is ir.Member and part.name not in given:
                yield view.hit(each.line, part.name, "dictionary")


@lru_cache(maxsize=64)
def _spells_its_state(store: str) -> bool:
    """State that is spread in, or made by a function, has names that the file need not spell."""
    return "defineStore" in store and not re.search(r"(?m)^\s*\.\.\.|state: *\w|=> *\w+\(.*\),", store)


def store_members(view: View) -> Iterator[Hit]:
    if "tore" not in view.text and "vuex" not in view.text:
        return
    if "vuex" in view.project.manifest:
        for line, kind, name in _vuex_names(view):
            if not _vuex_has(view, name.rpartition("/")[2]):
                yield view.hit(line, name, kind=kind)
    stores = {}
    for _, declared in view.component.nodes(ir.Declare):
        if type(call := declared.value) is ir.Call and re.fullmatch(r"use[A-Z]\w+", called_name(call)):
            store = view.components.modules.lookup(called_name(call), view.path)
            made = view.component.value_of(called_name(call), view.path)
            if "Store" in called_name(call) or (made and maker_of(made[1].value) == "defineStore"):
                stores[declared.name] = store
    for scope, member in view.component.nodes(ir.Member) if stores else ():
        store = stores.get(member.owner.name) if type(member.owner) is ir.Name else None
        is_other = scope is view.component.template and not member.end
        if (
            isinstance(store, Binding)
            and not is_other
            and member.name[:1] not in "$_"
            and member.name in view.text
        ):
            text = view.program.index.text(store.path)
            is_whole = _spells_its_state(text)
            is_set = type(parent := scope.parents.get(member)) is ir.Assign and not parent.operator
            is_set = is_set and getattr(parent, "target", None) is member
            if is_whole and not is_set and not re.search(rf"\b{re.escape(member.name)}\b", text):
                yield view.hit(
                    member.line, member.name, "pinia", file=store.path, other=view.components.of(store.path)
                )


def _vuex_names(view: View) -> Iterator[tuple[int, str, str]]:
    component = view.component
    for _, call in component.calls("dispatch", "commit"):
        if re.fullmatch(r"(?:.*\$)?store\.\w+|\w+", dotted_name(call.callee) or ""):
            is_own = type(call.callee) is ir.Member or "store/" in view.path
            for name in strings_of(next(iter(call.arguments), None)) if is_own else ():
                yield call.line, "action" if called_name(call) == "dispatch" else "mutation", name
    for _, member in component.nodes(ir.Member) if "getters." in view.text else ():
        if (dotted_name(member.owner) or "").endswith("store.getters"):
            yield member.line, "getter", member.name
    for _, call in component.calls("mapGetters", "mapActions", "mapMutations"):
        for name in (
            strings_of(call.arguments[-1]) if call.arguments and type(call.arguments[-1]) is ir.Items else ()
        ):
            yield call.line, called_name(call)[3:-1].lower(), name


def _vuex_has(view: View, name: str) -> bool:
    """Some script has the name as more than a use of it. A store out of sight has every name."""
    if not name.isidentifier() or not view.project.scripts("mutations"):
        return True
    uses = re.compile(rf"""(?:(?:dispatch|commit)\(\s*['"][\w/]*?|getters\.){name}\b""")
    texts = (uses.sub("", view.program.index.text(path)) for path in view.project.scripts(name))
    return any(re.search(rf"\b{name}\b", text) for text in texts)
