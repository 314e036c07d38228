"""The dependencies that Maven and Gradle files declare."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct
from tree_sitter import Node

from redline.git.snapshot import Snapshot
from redline.syntax.parsing import line_of, parse, text_of
from redline.text import split_lines

_DECLARING = ("dependency", "parent", "plugin", "path")
_GRADLE_FILES = ("gradle.properties", "build.gradle", "build.gradle.kts")
_PROPERTY = re.compile(r"\$\{([\w.-]+)\}|\$(\w+)")
_COORDINATES = re.compile(
    r"""["']([\w.-]+):([\w.-]+):((?:[^"'\s$:@]|\$\w|\$\{[^}\n]{1,80}\})++)(?:[:@][\w.@-]++)?["']"""
)
_PLUGIN = re.compile(r"""\bid\s*+\(?["']([\w.-]+)["']\)?\s++version\s*+\(?["']([^"']+)["']""")
_NAMED_PART = re.compile(r"""\b(group|name|module|version(?:\.ref)?)\s*+[:=]\s*+(["']?)([\w.:${}-]++)""")
_TRAILING_COMMENT = re.compile(r"""\s(//|#)\s.*""")
_GRADLE_LOOK_UP = re.compile(r"""(?:find)?[pP]roperty\(["']([\w.-]+)["']\)""")
_GRADLE_VARIABLE = re.compile(r"""(?<![\w.-])([\w.-]++)["']?\]?\s*+[=,]\s*+["']?(\d[\w.-]*+)""")


class Version(Struct, frozen=True):
    """A version, and the place that spells it out."""

    text: str
    path: str
    line: int


class Dependency(Struct, frozen=True):
    group: str
    artifact: str
    line: int
    version: Version | None


class Build(Struct, frozen=True):
    artifact: str
    """The project's own name; empty for Gradle, whose modules need no coordinates."""
    dependencies: list[Dependency]
    inherited: list[Dependency]
    """Those of its parents in the repository."""


def read_build(snapshot: Snapshot, path: str) -> Build:
    return _maven(snapshot, path) if path.endswith(".xml") else _gradle(snapshot, path)


def _maven(snapshot: Snapshot, path: str) -> Build:
    projects = dict(_lineage(snapshot, path))
    properties: dict[str, Version] = {}
    for owner, project in reversed(projects.items()):
        for name, element in _children(_children(project).get("properties")).items():
            properties[name] = Version(_content(element), owner, line_of(element))
    declared = [
        (owner, each) for owner, project in projects.items() for each in _declared(owner, project, properties)
    ]
    return Build(
        _content(_children(projects.get(path)).get("artifactId")),
        [dependency for owner, dependency in declared if owner == path],
        [dependency for owner, dependency in declared if owner != path],
    )


def _lineage(snapshot: Snapshot, path: str) -> Iterator[tuple[str, Node]]:
    """A project, then each parent that the repository holds."""
    wanted, seen = None, set()
    while path not in seen:
        seen.add(path)
        project = parse("xml", snapshot.text(path) or "").child_by_field_name("root")
        if project is None or wanted not in (None, _content(_children(project).get("artifactId"))):
            return
        yield path, project
        parent = _children(_children(project).get("parent"))
        wanted = _content(parent.get("artifactId"))
        relative = _content(parent["relativePath"]) if "relativePath" in parent else ".."
        if not wanted or not relative:
            return
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
        path = path if path.endswith(".xml") else posixpath.normpath(f"{path}/pom.xml")


def _declared(path: str, project: Node, properties: dict[str, Version]) -> Iterator[Dependency]:
    pending = [project]
    while pending:
        element = pending.pop()
        pending += reversed(_parts(element, "element"))
        if _tag(element) in _DECLARING and "artifactId" in (parts := _children(element)):
            written = parts.get("version")
            version = (
                _resolved(Version(_content(written), path, line_of(written)), properties) if written else None
            )
            group, artifact = _content(parts.get("groupId")), _content(parts["artifactId"])
            yield Dependency(group, artifact, line_of(written or element), version)


def _gradle(snapshot: Snapshot, path: str) -> Build:
    """A build script or a version catalogue. A module also has what the scripts above it declare."""
    directories = [parent.as_posix() for parent in reversed(PurePosixPath(path).parents)]
    files = [posixpath.normpath(f"{directory}/{name}") for directory in directories for name in _GRADLE_FILES]
    owners = [*(each for each in files if each != path and each in snapshot), path]
    variables: dict[str, Version] = {}
    declared: dict[str, list[Dependency]] = {}
    for owner in owners:
        lines = _code_lines(snapshot, owner)
        for number, line in lines.items():
            variables |= {name: Version(text, owner, number) for name, text in _GRADLE_VARIABLE.findall(line)}
        declared[owner] = [
            Dependency(group, artifact, number, _resolved(Version(version, owner, number), variables))
            for number, line in lines.items()
            for group, artifact, version in _coordinates_in(line)
        ]
    own = declared.pop(path)
    return Build("", own, [each for inherited in declared.values() for each in inherited])


def _coordinates_in(line: str) -> Iterator[tuple[str, str, str]]:
    """The group, the artifact and the version, in any of Gradle's notations."""
    yield from _COORDINATES.findall(_GRADLE_LOOK_UP.sub(r"\1", line))
    for plugin, version in _PLUGIN.findall(line):
        yield plugin, plugin, version
    parts = {name: text if quote else f"${{{text}}}" for name, quote, text in _NAMED_PART.findall(line)}
    group, _, artifact = parts.get("module", "").partition(":")
    group, artifact = parts.get("group", group), parts.get("name", artifact)
    version = f"${{{parts['version.ref']}}}" if "version.ref" in parts else parts.get("version", "")
    if group and artifact and version:
        yield group, artifact, version


def _code_lines(snapshot: Snapshot, path: str) -> dict[int, str]:
    return {
        number: _TRAILING_COMMENT.sub("", line)
        for number, line in enumerate(split_lines(snapshot.text(path) or ""), 1)
        if not line.lstrip().startswith(("//", "#", "*", "/*"))
    }


def _resolved(version: Version, properties: dict[str, Version]) -> Version | None:
    for _ in range(len(properties) + 1):
        reference = _PROPERTY.fullmatch(version.text)
        if reference is None:
            return version
        if (found := properties.get(reference[1] or reference[2])) is None:
            break
        version = found
    return None


def _parts(element: Node | None, kind: str) -> list[Node]:
    contents = [child for child in element.named_children if child.type == "content"] if element else []
    return [child for content in contents for child in content.named_children if child.type == kind]


def _children(element: Node | None) -> dict[str, Node]:
    return {_tag(child): child for child in _parts(element, "element")}


def _tag(element: Node) -> str:
    return text_of(element.named_children[0].named_child(0))


def _content(element: Node | None) -> str:
    return "".join(map(text_of, _parts(element, "CharData"))).strip()
