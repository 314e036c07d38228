"""A component under review, with what the checks of Vue ask about it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span, Value
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.index import Index
from redline.program.paths import module_name
from redline.program.script.modules import SCRIPTS
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import Component, Declared, is_required, prop_types
from redline.program.script.vue_options import entries
from redline.program.script.vue_project import Components, tag_name
from redline.program.script.vue_tags import Tag
from redline.program.walking import dotted_name, spelling, strings_of
from redline.text import kebab_case

_IMPLIED = ("default", "modelValue", "value", "input", "change", "checked")
"""Slots, props and events that a user need not name."""
_CUES = ("vue", "Vue", "ref(", "ref<", "reactive", "this.$", "useRoute")


def components_of(index: Index) -> Components:
    return Components(index.resolver)


class View:
    def __init__(self, program: Program, path: str) -> None:
        self.program = program
        self.path = path
        self.components = program.index.shared(components_of)
        self.component = self.components.of(path)
        self.project = self.components.project(path)
        self.text = self.component.text
        self.version = self.project.version
        self.is_scan = program.other is None
        """In old code, what is merely left over is minor. In new code it is a slip."""

    @cached_property
    def children(self) -> list[tuple[Tag, Component]]:
        found = ((tag, self.components.child(self.component, tag)) for tag in self.component.tags)
        return [(tag, child) for tag, child in found if child]

    @cached_property
    def own_members(self) -> list[tuple[ScriptScope, ir.Member]]:
        """Each `this.x` where `this` is the component, also in the template and under another name."""
        found = []
        options = self.component.options
        functions = {each.value for each in options.values()}
        for group in ("methods", "computed", "watch"):
            functions |= {each.value for each in self.component.own_table(group).values() if each.value}
        starts = {each.start for each in functions if each.end}
        for scope in self.component.scopes if self.component.record else ():
            is_method = scope.function.owner is not None and "arrow" not in scope.function.function.modifiers
            aliases = {each.name for each in scope.nodes(ir.Declare) if dotted_name(each.value) == "this"}
            for member in scope.nodes(ir.Member):
                name = member.owner
                if type(name) is ir.Name and name.name in aliases:
                    name = scope.only_value(name)
                if type(name) is not ir.Name or name.name != "this":
                    continue
                holder = function_of_this(scope, name) if name.end else None
                if holder.start in starts if holder else is_method:
                    found.append((scope, member))
        return found

    @cached_property
    def writes(self) -> dict[str, list[tuple[ScriptScope, ir.Assign]]]:
        """The assignments by the path of their target."""
        found: dict[str, list[tuple[ScriptScope, ir.Assign]]] = {}
        for scope, each in self.component.nodes(ir.Assign):
            found.setdefault(path_of(each.target), []).append((scope, each))
        return found

    @cached_property
    def is_unused(self) -> bool:
        """A shared component that no other file of the application names. A page needs no name."""
        project, name = self.project, tag_name(self.path)
        is_shared = re.search(r"src/components/.*\.vue$", self.path) and "layout" not in self.path.lower()
        if not is_shared or "App" not in project.files or "nuxt" in project.manifest:
            return False
        spellings = (name, kebab_case(name), module_name(self.path))
        users = {
            path for each in spellings for path in self.program.index.mentioning(each, languages=SCRIPTS)
        }
        return users <= {self.path} and not project.registers_folders

    def occurrences(self, word: str) -> int:
        # A regex that starts with a letter is searched for far sooner.
        written = re.escape(word)
        return len(re.findall(rf"{written}(?<![\w$]{written})(?![\w$])", self.text))

    def is_set_by_name(self, path: str) -> bool:
        """Some part of the path may be written by other means than an assignment."""
        names = "|".join(map(re.escape, path.split(".")))
        ways = rf"""set\([\w.$]+,\s*['"](?:{names})['"]|(?:set|assign)\((?:\w+\.)?(?:{names})\b"""
        return re.search(rf"{ways}|this\[|assign\(this,|\$data\b", self.text) is not None

    def before(self, component: Component) -> Component | None:
        """A component as it was, if the change edits it."""
        base = self.program.base
        if base is None or not any(part.path in self.program.paths for part in component.parts):
            return None
        path = self.program.path_on_other_side(component.path)
        return base.index.shared(components_of).of(path) if base.index.facts(path) else None

    def hit(
        self,
        line: int,
        name: str,
        message: str = "",
        /,
        *,
        is_minor: bool = False,
        other: Component | None = None,
        at: Declared | None = None,
        **values: Value,
    ) -> Hit:
        """`other` is the component whose edit may be to blame, and `at` the place in it to look at."""
        paths = [part.path for part in (other or self.component).parts]
        return Hit(
            path=self.path,
            line=line,
            message=Message.of(message, name=name, **values),
            severity="info" if is_minor else None,
            key=f"{message} {name} {tag_name(other.path) if other else ''}",
            subject=name,
            evidence=(Note(at.path, at.line, Message.of("declared")),) if at else (),
            causes=tuple(self._whole(path) for path in paths),
        )

    def _whole(self, path: str) -> Span:
        return Span(path, 1, self.program.index.text(path).count("\n") + 1)


def function_of_this(scope: ScriptScope, this: ir.Name) -> ir.Lambda | None:
    """The nested function that gives it its meaning."""
    around = (each for each in scope.nodes(ir.Lambda) if each.start <= this.start < each.end)
    return max((f for f in around if "arrow" not in f.modifiers), key=lambda f: f.start, default=None)


def is_top_level(scope: ScriptScope, name: ir.Name) -> bool:
    local = scope.local(name)
    return local is None or (
        scope.function.name == MODULE_CODE and scope.locals.outermost.get(name.name) is local
    )


def may_run(view: View, scope: ScriptScope) -> bool:
    """It is not a function that was left behind."""
    function = scope.function.function
    is_named = function.name.isidentifier() and "option" not in function.modifiers
    # A parent may call the methods of a shared component.
    is_named = is_named and (view.component.is_setup or "omponents/" not in view.path)
    if not is_named or view.occurrences(function.name) > 1:
        return True
    # A mixin may call it, and so may a parent through a ref.
    users = () if view.component.is_setup else view.components.modules.spelling_importers(view.path)
    texts = [*map(view.program.index.text, users), *(each.text for each in view.component.parts[:-1])]
    return any(f".{function.name}(" in text for text in texts)


def path_of(value: ir.Node | None) -> str:
    """`form.name` for `this.form.name` and `form.value.name` alike. Empty unless it is a plain path."""
    first, *rest = (dotted_name(value) or "").split(".")
    return ".".join(rest if first == "this" else [first, *(rest[1:] if rest[:1] == ["value"] else rest)])


def views(program: Program) -> list[View]:
    """The files under review that have to do with Vue, and those that an edit of them can break."""
    paths = [path for path in program.paths_in(*SCRIPTS) if _is_about_vue(program.index, path)]
    if paths and not program.reviews_everything("vue"):
        paths += [user for path in paths for user in users(program, path)]
    paths = list(dict.fromkeys(paths))
    program.index.prefetch(paths)
    return [View(program, path) for path in paths if program.index.facts(path)]


def _is_about_vue(index: Index, path: str) -> bool:
    if not path.endswith(".vue"):
        if not index.paths_in("vue") and "vue" not in index.text(path):
            return False
        if not any(
            cue in index.text(path) for cue in (*_CUES, "data()", "defineStore", "redirect", "component:")
        ):
            return False
        if '"vue"' not in index.shared(components_of).project(path).manifest and "vue" not in index.text(
            path
        ):
            return False
    return "uni_modules/" not in path and not index.is_test(path)


def users(program: Program, path: str) -> Iterator[str]:
    """In a review, only if what the file offers to them has changed."""
    index, other = program.index, program.other
    components = index.shared(components_of)
    needed = [""]
    if other:
        there = program.path_on_other_side(path)
        if not index.facts(path) or not other.index.facts(there):
            return
        now, then = _interface(components.of(path)), _interface(other.index.shared(components_of).of(there))
        if now == then:
            return
        if not path.endswith(".vue"):
            yield from index.mentioning_any([word for _, word in now ^ then], ("vue",))
            return
        needed = _spelt_by_concerned(now, then, index.text(path))
    if path.endswith(".vue"):
        name = tag_name(path)
        kebab = "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in name).lstrip("-")
        found = {*components.modules.possible_importers(path), *index.mentioning(kebab, languages=("vue",))}
        cue = re.compile(rf"\b(?:on)?(?:{'|'.join(needed)})")
        for each in sorted({*found, *index.mentioning(name, languages=("vue",))}):
            text = index.text(each)
            is_user = f"<{name}" in text or f"<{kebab}" in text
            if not is_user and (f"/{name}" in text or f"/{kebab}" in text):
                is_user = path in components.modules.spelt_in(each)
            is_user = is_user and bool(cue.search(text.lower().replace("-", "")))
            if each.endswith(".vue") and is_user and not index.is_test(each):
                yield each


def _spelt_by_concerned(now: set[tuple[str, str]], then: set[tuple[str, str]], text: str) -> list[str]:
    """A user that a new interface can break has one of these, in any case. The empty one, any user has."""
    changed = now ^ then
    # A first or last name of its kind decides whether the others are judged at all.
    has_same_kinds = {kind[0] for kind, _ in now} == {kind[0] for kind, _ in then}
    is_implied = any(
        kind.startswith("True") or f"{name}." in text or name in _IMPLIED or not name.isalnum()
        for kind, name in changed
    )
    return [name.lower() for _, name in changed] if has_same_kinds and not is_implied else [""]


def _interface(component: Component) -> set[tuple[str, str]]:
    """The names that other files rely on, each with what they rely on."""
    if component.path.endswith(".vue"):
        tables = (component.declared_events, component.emitted, component.slots, component.exposed)
        return {(str(number), name) for number, table in enumerate(tables) for name in table} | {
            (f"{is_required(each)} {sorted(prop_types(each))}", name)
            for name, each in component.props.items()
        }
    found: set[tuple[str, str]] = set()
    for given in (entries(record) for _, record in component.nodes(ir.Record)):
        if "path" in given and "name" in given:
            found |= {(spelling(given["path"].value), name) for name in strings_of(given["name"].value)}
        for group in given.keys() & {"methods", "computed", "actions", "getters"}:
            found |= {(group, name) for name in entries(given[group].value)}
    return found
