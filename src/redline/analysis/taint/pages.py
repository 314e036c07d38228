"""Server-side page templates, which escape their variables except where they say otherwise."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from redline.analysis.taint import formats, sinks
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.operations.containers import NAME
from redline.analysis.taint.project import Project, place_name, query
from redline.analysis.taint.summary import SHAPE, Site
from redline.analysis.taint.taints import ANY
from redline.analysis.taint.values import Value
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


@query
def page_named(project: Project, name: str, near: str) -> str | None:
    """The template that code in the file `near` means by `name`."""
    stem = _without_extension(name.lstrip("./"))
    namesakes = _pages_by_stem(project).get(posixpath.basename(stem), ())
    paths = [path for path in namesakes if f"/{_without_extension(path)}".endswith(f"/{stem}")]
    return max(paths, key=lambda path: (shared_directories(path, near), -len(path)), default=None)


@query
def _pages_by_stem(project: Project) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for path in project.index.snapshot.entries:
        if path.endswith(EXTENSIONS):
            paths.setdefault(stem_of(path), []).append(path)
    return paths


@query
def raw_outputs(project: Project, path: str) -> list[RawOutput]:
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), project.index.text(path))
    files, page = project.library.files, place_name(path, posixpath.basename(path))
    loops = (found for file in files for loop in file.page_loops for found in re.finditer(loop, text))
    lists = {found["item"]: found["list"] for found in loops}
    return [
        RawOutput(
            Site(_KIND, _KIND, page, line_at(text, found.start(1)), found[1], origins=_ORIGINS),
            _outside_loops(found[1].split("."), lists),
        )
        for output in (each for file in files for each in file.output if path.endswith(each.extensions or ""))
        for found in _matches(output, text)
    ]


def _matches(output: formats.Output, text: str) -> Iterator[re.Match[str]]:
    stretches = (
        [each.span() for each in re.finditer(output.inside, text)] if output.inside else [(0, len(text))]
    )
    for start, end in stretches:
        yield from (found for found in re.compile(output.pattern).finditer(text, start, end) if found[1])


def _outside_loops(names: list[str], lists: dict[str, str]) -> list[str]:
    """`row.name` as the `name` of any of `rows`."""
    remaining = dict(lists)
    while names[0] in remaining:
        names = [*remaining.pop(names[0]).split("."), ANY, *names[1:]]
    return names


def stem_of(path: str) -> str:
    return posixpath.basename(_without_extension(path))


def _without_extension(path: str) -> str:
    return path.rpartition(".")[0] if path.endswith(EXTENSIONS) else path


def check_call(frame: Frame, call: Call, page: formats.Page) -> None:
    holders = [value for selector in page.variables for value in sinks.select(frame, call, selector)]
    if call.keywords:
        holders += [frame.allocate(None, dict(call.keywords.items())), *sinks.select(frame, call, "**")]
    if page.models:
        variables = (each for each in frame.state.entries().values() if isinstance(each, Value))
        holders += [each for each in variables if each.type and each.type.simple_name in page.models]
    frame.expose(*holders)
    if not any(map(frame.contents, holders)):
        return
    for template in sinks.select(frame, call, page.name):
        frame.want(template, SHAPE)
        for name in sorted(template.texts or frame.read(template, NAME).texts):
            if path := page_named(frame.project, name, frame.function.path):
                _check_page(frame, path, holders)


def _check_page(frame: Frame, path: str, holders: Sequence[Value]) -> None:
    step = frame.note("passed to", posixpath.basename(path))
    for output in raw_outputs(frame.project, path):
        for holder in holders:
            value = frame.read(holder, output.names[0])
            for name in output.names[1:]:
                value = frame.elements(value) if name == ANY else frame.read_member(value, name)
            for taint in frame.contents(value):
                frame.reach(taint.after(step), output.site)
