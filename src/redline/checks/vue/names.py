"""Names that a component uses and does not have."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from redline.analysis.naming import words_of
from redline.checks.vue.knowledge import known, libraries, meant, words
from redline.checks.vue.view import View, is_top_level, may_run, path_of
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.paths import is_inside
from redline.program.script.modules import SCRIPTS
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import Component
from redline.program.script.vue_options import entries
from redline.program.script.vue_project import tag_name
from redline.program.script.vue_tags import Tag
from redline.program.script.vue_template import TEMPLATE_GLOBALS, camel_case, pascal_case
from redline.program.walking import called_name, strings_of, walk_here

_OF_ANY_TEMPLATE = frozenset(
    {
        "this",
        "import",
        "undefined",
        "arguments",
        "BigInt",
        "Error",
        "Symbol",
        "constructor",
        "hasOwnProperty",
        "uni",
    }
)


def undefined_names(view: View) -> Iterator[Hit]:
    component = view.component
    names = component.names
    # A mixin may count on what its users declare.
    if names.is_open or (component.template is None and not _renders(component)):
        return
    filters = component.table("filters")
    for scope, node in _uses(view):
        name = node.name
        if (
            (
                name[:1] == "$"
                and (similar := meant(name, words(known().instance)))
                and name not in words(known().instance)
            )
            and not view.project.provides(name, view.path)
            and name not in names
        ):
            yield view.hit(node.line, name, "misspelt", meant=similar)
        if name in names or name[:1] in "$_<" or name in _OF_ANY_TEMPLATE or not node.end:
            continue
        # What looks like a secret is masked in the facts.
        if name not in view.text or any(
            name in words(each)
            for package, each in known().plugins.items()
            if package in view.project.manifest
        ):
            continue
        is_template = scope is component.template
        if type(node) is ir.Name and scope.local(node) is not None:
            continue
        parent = scope.parents.get(node)
        if is_template and (name in filters or (type(parent) is ir.Call and not parent.end)):
            is_piped = re.search(rf"[^|]\| *{re.escape(name)}\b", view.text)
            if name not in filters and is_piped and not _is_filter(view, name):
                yield view.hit(node.line, name, "filter")
            continue
        similar = meant(name, names)
        if type(parent) is ir.Assign and parent.target is node and not is_template:
            if similar and view.occurrences(name) == 1:
                yield view.hit(node.line, name, "misspelt", meant=similar)
            elif _is_never_read(view, name):
                yield view.hit(
                    node.line, name, "unread", is_minor=view.is_scan and not _has_idle_twin(view, name)
                )
            continue
        is_set = not component.is_setup and (name in component.assigned or component.assigned.is_open)
        if (is_set and not is_template) or view.project.provides(name, view.path):
            continue
        if is_set:
            # What is set before the first rendering, and only then, needs no tracking.
            setters = {each.function.name for each, _ in view.writes.get(name, ())}
            yield view.hit(
                node.line,
                name,
                "not-reactive",
                is_minor="data" in setters or setters <= {"created", "beforeCreate", "beforeMount"},
            )
        elif similar:
            yield view.hit(node.line, name, "misspelt", meant=similar)
        else:
            yield view.hit(
                node.line,
                name,
                is_minor=_is_harmless(scope, node) or not may_run(view, scope),
            )
    for key, watcher in component.own_table("watch").items():
        name = key.partition(".")[0]
        if name not in names and name[:1] not in "$_[" and not view.project.provides(name, view.path):
            yield view.hit(watcher.line, name, "watched", is_minor=view.is_scan and not meant(name, names))


def _is_never_read(view: View, name: str) -> bool:
    """By the component, a mixin or a parent."""
    is_only_set = view.occurrences(name) == len(view.writes.get(name, ()))
    others = view.project.scripts(name, languages=SCRIPTS) if is_only_set else []
    read = re.compile(rf"(?<!this)\.{re.escape(name)}\b(?! = )")
    is_read = any(read.search(view.program.index.text(path)) for path in others)
    return is_only_set and not is_read and not any(name in part.text for part in view.component.parts[:-1])


def _has_idle_twin(view: View, name: str) -> bool:
    """Its data has a name that starts with the same word, and that nothing sets."""
    data = view.component.own_table("data")
    idle = (each for each in data if each not in view.writes and type(data[each].value) is not ir.Record)
    return any(words_of(each)[:1] == words_of(name)[:1] for each in idle)


def _renders(component: Component) -> bool:
    return "render" in component.options or "template" in component.options


def _uses(view: View) -> Iterator[tuple[ScriptScope, ir.Name | ir.Member]]:
    yield from view.own_members
    # Elsewhere the front end has put `this.` before every name that is not local.
    if (template := view.component.template) and template.function.owner is None:
        yield from ((template, name) for name in template.nodes(ir.Name) if name.name not in TEMPLATE_GLOBALS)


def _is_harmless(scope: ScriptScope, node: ir.Expression) -> bool:
    """It has or is a fallback, or chooses between equal values."""
    given = scope.parents.get(node)
    if type(given) is ir.Conditional and given.test is node:
        return strings_of(given.then) == strings_of(given.otherwise) != []
    is_choice = type(given) is ir.Operation and given.operator in ("||", "??")
    return is_choice and type(scope.parents.get(given or node)) is not ir.If


def _is_filter(view: View, name: str) -> bool:
    """Whether a script or a package may register it for all components."""
    project = view.project
    is_packaged = re.search(
        r"filter|vue-(?:moment|dayjs|i18n|numeral|luxon|timeago|currency)", project.manifest
    )
    paths = project.scripts(name) or project.scripts(name, "Vue", "filter", languages=("vue",))
    return view.version != 2 or bool(is_packaged or paths) or view.component.table("filters").is_open


def _read_while_made(view: View) -> Iterator[Hit]:
    """`data` runs before its own entries and the computed values exist."""
    names = view.component.names
    for scope, member in view.own_members if "data" in view.component.options else ():
        is_inside = scope.function.name == "data" and not scope.lambda_around(member)
        if is_inside and (declared := names.get(member.name)) and declared.kind == "data":
            is_stored = getattr(scope.parents.get(member), "target", None) is member
            if not is_stored and member.name not in view.component.props:
                yield view.hit(member.line, member.name, "in-data")


def _watched_early(view: View) -> Iterator[Hit]:
    """A watcher's getter and an immediate callback run at once, before the constants below them exist."""
    component = view.component
    for scope, call in component.calls("watch", "watchEffect") if component.is_setup else ():
        if scope.function.name != MODULE_CODE or scope.lambda_around(call) or not call.arguments:
            continue
        flags = [entries(each)["immediate"].value for each in call.arguments if "immediate" in entries(each)]
        count = 2 if any(getattr(each, "value", None) is True for each in flags) else 1
        bodies = [each.body for each in call.arguments[:count] if type(each) is ir.Lambda]
        for body in bodies:
            certain = takewhile(lambda each: isinstance(each, ir.Evaluate | ir.Declare | ir.Jump), body)
            nodes = list(walk_here(list(certain)))
            waits = [each.end for each in nodes if getattr(each, "operator", "") in ("await", "&&")]
            for name in (each for each in nodes if type(each) is ir.Name and is_top_level(scope, each)):
                below = view.text.split("\n", name.line)[-1]
                is_late = re.search(rf"(?m)^(?:const|let) {re.escape(name.name)}\b", below)
                if is_late and all(name.start < each for each in waits):
                    yield view.hit(name.line, name.name, "early")


def unknown_props_read(view: View) -> Iterator[Hit]:
    """`props.x` in a `<script setup>` that declares no `x`."""
    component = view.component
    holders = props_holders(component)
    for scope, member in component.nodes(ir.Member) if holders and not component.props.is_open else ():
        owner = member.owner
        is_props = type(owner) is ir.Name and owner.name in holders and member.name not in component.props
        if is_props and type(owner) is ir.Name and is_top_level(scope, owner):
            yield view.hit(member.line, member.name, "prop")


def props_holders(component: Component) -> set[str]:
    calls = [
        (each.name, each.value) for each in component.file.facts.variables if type(each.value) is ir.Call
    ]
    return {name for name, call in calls if called_name(call) in ("defineProps", "withDefaults")}


def all_names(view: View) -> Iterator[Hit]:
    yield from undefined_names(view)
    yield from unknown_props_read(view)
    yield from _read_while_made(view)
    yield from _watched_early(view)
    for _, each in view.component.nodes(ir.Operation) if re.search("= ['\"]this\\.", view.text) else ():
        for text in strings_of(each.operands[-1]) if each.operator in ("==", "!=") else ():
            if text.startswith("this.") and text.split(".")[1] in view.component.names:
                yield view.hit(each.line, text, "quoted")


def unknown_components(view: View) -> Iterator[Hit]:
    component, project = view.component, view.project
    if component.registered.is_open or not project.manifest:
        return
    imported = {pascal_case(each.alias): each for each in component.file.facts.imports if each.alias}
    own = {tag_name(view.path), *map(pascal_case, _name_option(component))}
    for name, tag in {tag.name: tag for tag in reversed(component.tags) if tag.name[0] != "<"}.items():
        is_bound = component.is_setup and (name in imported or name in component.names)
        if is_bound or name in component.registered or name in own:
            continue
        if name not in project.files and name not in imported:
            shown = {each.name for each in component.tags}
            # The function `delTable` is not what `el-table` was meant to be.
            classes = {
                key
                for key, each in imported.items()
                if each.alias[0].isupper() or each.module.endswith(".vue")
            }
            unused = {*classes, *component.registered} - shown
            similar = meant(name, [each for each in unused if not _is_of_other_library(name, each)])
            similar = similar or (_meant_tag(name) if name.startswith("El") else None)
            if similar and not project.scripts(name):
                yield view.hit(tag.line, name, "misspelt", meant=similar)
            continue
        if name in project.registered or project.registers_folders or project.scripts(name):
            continue
        files = project.files.get(name, [])
        is_automatic = project.imports_components and any("components/" in path for path in files)
        if is_automatic and ("unplugin-vue-components" not in project.manifest or project.component(name)):
            continue
        if name in imported and view.components.find(ir.Name(0, imported[name].alias), view.path):
            yield view.hit(tag.line, name, "unregistered")
        elif name not in imported and re.search("[a-z][A-Z]", name) and _is_imported_elsewhere(view, name):
            yield view.hit(tag.line, name, file=files[0])


def _is_of_other_library(tag: str, own: str) -> bool:
    """`a-input` is no slip for `JInput` or `Input`: a prefix names a library that is installed globally."""
    prefix, own_prefix = (re.match("(?:[A-Z][a-z]{0,2}(?=[A-Z]))?", each) for each in (tag, own))
    if not prefix or not own_prefix or prefix[0] in ("", own_prefix[0]):
        return False
    return bool(own_prefix[0]) or len(prefix[0]) < len("Van") or tag.endswith(own)


@cache
def _meant_tag(name: str) -> str | None:
    """Element has tags that differ in their last letter, so that is no slip."""
    is_plain = name not in libraries() and not name.endswith(("V2", "s"))
    return meant(name, libraries()) if is_plain else None


def _name_option(component: Component) -> list[str]:
    return strings_of(component.options["name"].value) if "name" in component.options else []


def _is_imported_elsewhere(view: View, name: str) -> bool:
    """Where another file imports it, it is not global. One that lies beside the file is not a library's."""
    folder = view.path.rpartition("/")[0]
    if any(is_inside(path, folder) and "src/components/" not in path for path in view.project.files[name]):
        return True
    paths = view.project.scripts(name, languages=("vue",))
    return not view.project.imports_components and any(
        f"import {name} " in view.program.index.text(path) for path in paths
    )


def misspelt_options(view: View) -> Iterator[Hit]:
    component = view.component
    hooks = words(known().hooks)
    options = hooks | words(known().options)
    for name, entry in component.options.items():
        if view.version == 3 and name in known().renamed_in_3 and "@vue/compat" not in view.project.manifest:
            yield view.hit(entry.line, name, "renamed", meant=known().renamed_in_3[name])
        elif (
            view.version == 2
            and name in known().renamed_in_3.values()
            and "uni-" not in view.project.manifest
        ):
            old = next(old for old, new in known().renamed_in_3.items() if new == name)
            if old not in component.options:
                yield view.hit(entry.line, name, "renamed", meant=old)
        elif name not in options and (similar := meant(name, options)):
            # A constant is rather a label of the project's own.
            is_own = type(entry.value) is ir.Constant or f"$options.{name}" in view.text
            yield from () if is_own else [view.hit(entry.line, name, meant=similar)]
    is_class = "@Component" in view.text or "@Options" in view.text
    for name, method in component.own_table("methods").items() if not is_class else ():
        if name in hooks and view.occurrences(name) == 1:
            yield view.hit(method.line, name, "in-methods")
    for pair in component.record.pairs if component.record else ():
        for name, prop in entries(pair.value).items() if strings_of(pair.key) == ["props"] else ():
            for key, entry in entries(prop.value).items():
                if similar := meant(key, ("type", "default", "required", "validator")):
                    is_idle = similar == "required" or getattr(entry.value, "value", True) in (None, False)
                    yield view.hit(entry.line, key, "of-prop", meant=similar, prop=name, is_minor=is_idle)


def duplicate_names(view: View) -> Iterator[Hit]:
    component = view.component
    seen: dict[str, str] = {}
    for option in ("props", "data", "computed", "methods"):
        table = component.own_table(option)
        for name, declared in table.items():
            if (first := seen.setdefault(camel_case(name), option)) != option:
                yield view.hit(declared.line, name, first=first, second=option)
    yield from _equal_siblings(view)
    for tag in component.tags:
        if len(tag.given.pairs) == len(tag.attributes) + len(tag.events) + len(tag.slots):
            continue
        keys = [(key, pair) for pair in tag.given.pairs for key in strings_of(pair.key) if key[0] not in "@#"]
        for position, (key, pair) in enumerate(keys):
            earlier = [each.value for other, each in keys[:position] if other == key]
            if (
                earlier
                and not re.fullmatch("class|style|v-.*", key)
                and path_of(earlier[0]) != path_of(pair.value)
            ):
                yield view.hit(pair.value.line, key, "attribute")


def _equal_siblings(view: View) -> Iterator[Hit]:
    """Two choices, tabs or keys with one value, that are shown together."""
    seen = set()
    for tag in view.component.tags:
        identifying = next(
            (each for each in known().choices.get(tag.name, ()) if each in tag.attributes), "key"
        )
        value = tag.attributes[identifying].value if identifying in tag.attributes else None
        if type(value) is ir.Constant and tag.parent and tag.name[0] != "<" and value.value not in ("", None):
            # Plain elements leave no trace, so a key counts only among columns, which have none between them.
            is_sibling = identifying != "key" or tag.name.endswith("Column")
            is_sibling &= tag.parent.name.endswith(("Group", "Select", "Tabs", "Table"))
            guards = () if identifying == "key" and not has_else(tag) else tag.guards
            place = (tag.parent, guards, identifying, repr(value.value))
            if is_sibling and place in seen and not has_else(tag):
                yield view.hit(
                    tag.attributes[identifying].line, identifying, "sibling", value=str(value.value)
                )
            seen.add(place)


def has_else(tag: Tag) -> bool:
    own = tag.guards[len(tag.parent.guards) if tag.parent else 0 :]
    return any(type(each) is ir.If and each.otherwise for each in own)
