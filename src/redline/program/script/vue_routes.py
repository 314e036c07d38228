"""The pages that a Vue project declares for its router."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from redline.program import ir
from redline.program.script.vue_options import entries
from redline.program.script.vue_project import Project
from redline.program.walking import items_of, strings_of, uncast
from redline.regexes import lazy_regex

_PATH_KEY = lazy_regex(r"""path(?:["']?\s*+:\s*+[^{]|\s*+[,}])""")
_PARAMETER = re.compile(r":(\w+)(?:\((?:[^()]|\([^()]*\))*\))?([?*+]?)")


class Page(Struct, frozen=True):
    path: str
    line: int
    address: str
    """With those of its parents. It starts with `/` unless a parent is out of sight."""
    name: str
    component: ir.Expression | None

    @property
    def parameters(self) -> dict[str, bool]:
        """Whether each is required."""
        return {name: sign in ("", "+") for name, sign in _PARAMETER.findall(self.address)}

    def matches(self, address: str) -> bool:
        pattern = _PARAMETER.sub(lambda found: "\0" if found[2] in ("", "+") else "\1", self.address)
        pattern = re.escape(pattern.rstrip("/")).replace("/\1", "(?:/.*)?").replace("\0", ".+")
        return re.fullmatch(pattern.replace("\1", ".*"), address.rstrip("/"), re.IGNORECASE) is not None


class Router:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._is_computed = False

    @cached_property
    def pages(self) -> list[Page]:
        found: list[Page] = []
        paths = {*self._project.scripts("path", "component"), *self._project.scripts("path", "redirect")}
        index = self._project.components.resolver.index
        for path in (each for each in sorted(paths) if _PATH_KEY.search(index.text(each))):
            seen: set[ir.Node] = set()
            for _, record in self._project.components.of(path).nodes(ir.Record):
                if record not in seen:
                    found += self._pages(record, path, "", seen)
        return found

    @cached_property
    def is_open(self) -> bool:
        """Routes are added while it runs, or made from the names of files."""
        project = self._project
        is_made = any(name in project.manifest for name in ("nuxt", "-pages", "plugin-vue-router", "uni-"))
        is_added = any(project.scripts(word, languages=()) for word in ("addRoute", "addRoutes"))
        return not self.pages or self._is_computed or is_made or is_added

    def showing(self, path: str) -> list[Page]:
        """The pages whose component is this file."""
        return self._by_file.get(path, [])

    @cached_property
    def _by_file(self) -> dict[str, list[Page]]:
        found: dict[str, list[Page]] = {}
        for page in self.pages:
            if page.component and (file := self._project.components.file_of(page.component, page.path)):
                found.setdefault(file, []).append(page)
        return found

    def _pages(self, record: ir.Expression, path: str, parent: str, seen: set[ir.Node]) -> Iterator[Page]:
        seen.add(record)
        given = entries(uncast(record))
        if "path" not in given or given.keys().isdisjoint(
            ("component", "components", "children", "redirect")
        ):
            return
        addresses = strings_of(given["path"].value)
        names = strings_of(given["name"].value) if "name" in given else [""]
        self._is_computed |= not addresses or not names
        own = addresses[0] if addresses else "?"
        address = own if own.startswith("/") or not parent else f"{parent.rstrip('/')}/{own}"
        component = given["component"].value if "component" in given else None
        yield Page(path, given["path"].line, address, "".join(names), component)
        for alias in strings_of(given["alias"].value) if "alias" in given else ():
            yield Page(path, given["alias"].line, alias, "", component)
        for child in items_of(given["children"].value) if "children" in given else ():
            yield from self._pages(child, path, address or "?", seen)
