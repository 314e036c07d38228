"""Server-side page templates, which escape their variables except where they say otherwise."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from redline.analysis.taint import formats
from redline.checks.data_flow import objects, sinks
from redline.checks.data_flow.frame import Frame, Invocation, Site
from redline.checks.data_flow.project import Project
from redline.checks.data_flow.state import NAME
from redline.checks.data_flow.taints import ELEMENT
from redline.checks.data_flow.values import Value
from redline.program.symbols import shared_directories
from redline.text import line_at

EXTENSIONS = (".html", ".htm", ".jinja", ".jinja2", ".j2", ".ejs", ".hbs", ".handlebars", ".pug", ".jsp")

_KIND = "xss"
_ORIGINS = ("request", "network", "model", "database")
_COMMENT = re.compile(r"<!--.{0,5000}?-->|\{#.{0,5000}?#\}|<%--.{0,5000}?--%>", re.DOTALL)


class RawOutput(Struct, frozen=True):
    site: Site
    names: list[str]
    """The variable, and the fields that are read from it."""


class Pages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._outputs: dict[str, list[RawOutput]] = {}

    def named(self, name: str, near: str) -> str | None:
        """The template that code in the file `near` means by `name`."""
        stem = _without_extension(name.lstrip("./"))
        paths = [
            path
            for path in self._by_stem.get(posixpath.basename(stem), ())
            if f"/{_without_extension(path)}".endswith(f"/{stem}")
        ]
        return max(paths, key=lambda path: (shared_directories(path, near), -len(path)), default=None)

    def raw_outputs(self, path: str) -> list[RawOutput]:
        if path not in self._outputs:
            self._outputs[path] = list(self._find_raw_outputs(path))
        return self._outputs[path]

    def _find_raw_outputs(self, path: str) -> Iterator[RawOutput]:
        text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), self._project.text(path))
        files = self._project.library.files
        loops = (found for file in files for loop in file.page_loops for found in re.finditer(loop, text))
        lists = {found["item"]: found["list"] for found in loops}
        for output in (each for file in files for each in file.output):
            for found in _matches(output, text) if path.endswith(output.extensions or "") else ():
                line, name = line_at(text, found.start(1)), posixpath.basename(path)
                site = Site(_KIND, _KIND, path, line, found[1], name, origins=_ORIGINS)
                yield RawOutput(site, _outside_loops(found[1].split("."), lists))

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self._project.index.snapshot.entries:
            if path.endswith(EXTENSIONS):
                paths.setdefault(stem_of(path), []).append(path)
        return paths


def _matches(output: formats.Output, text: str) -> Iterator[re.Match[str]]:
    stretches = (
        [each.span() for each in re.finditer(output.inside, text)] if output.inside else [(0, len(text))]
    )
    for start, end in stretches:
        yield from (found for found in re.compile(output.pattern).finditer(text, start, end) if found[1])


def _outside_loops(names: list[str], lists: dict[str, str]) -> list[str]:
    """`row.name` as `rows.*.name`."""
    remaining = dict(lists)
    while names[0] in remaining:
        names = [*remaining.pop(names[0]).split("."), ELEMENT, *names[1:]]
    return names


def stem_of(path: str) -> str:
    return posixpath.basename(_without_extension(path))


def _without_extension(path: str) -> str:
    return path.rpartition(".")[0] if path.endswith(EXTENSIONS) else path


def check_call(frame: Frame, call: Invocation, page: formats.Page) -> None:
    holders = [value for selector in page.variables for value in sinks.select(frame, call, selector)]
    if call.keywords:
        holders += [frame.allocate(None, dict(call.keywords.items())), *sinks.select(frame, call, "**")]
    if page.models:
        holders += [
            each
            for each in frame.state.variables.values()
            if each.symbol and each.symbol.simple_name in page.models
        ]
    if not any(frame.state.contents(holder) for holder in holders):
        return
    for template in sinks.select(frame, call, page.name):
        names = template.possibilities or objects.read(frame, template, NAME).possibilities
        for name in sorted(each for each in names if isinstance(each, str)):
            if path := frame.engine.pages.named(name, frame.function.path):
                _check_page(frame, path, holders, call.line)


def _check_page(frame: Frame, path: str, holders: Sequence[Value], line: int) -> None:
    step = frame.step(line, f"passed to `{posixpath.basename(path)}`")
    for output in frame.engine.pages.raw_outputs(path):
        for holder in holders:
            value = objects.read(frame, holder, output.names[0])
            for name in output.names[1:]:
                value = (
                    objects.elements(frame, value)
                    if name == ELEMENT
                    else frame.read_member(value, name, line)
                )
            for taint in frame.state.contents(value):
                if taint.kinds & frame.kinds.bits[_KIND]:
                    frame.reach(taint.after(step), output.site)
