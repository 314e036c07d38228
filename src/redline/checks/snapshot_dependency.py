"""A dependency on a snapshot of another project."""

from collections.abc import Iterator

from redline.checks.builds import read_build
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.globs import matches
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path in program.paths:
        if not matches(path, rule.globs):
            continue
        build = read_build(program.index.snapshot, path)
        for dependency in build.dependencies:
            version = dependency.version
            is_snapshot = version is not None and version.text.upper().endswith("SNAPSHOT")
            if version and is_snapshot and dependency.artifact not in program.shared(_own_modules):
                is_elsewhere = (version.path, version.line) != (path, dependency.line)
                yield Hit(
                    path=path,
                    line=dependency.line,
                    message=Message.of(name=dependency.artifact, version=version.text),
                    evidence=(Note(version.path, version.line, Message.of("version")),)
                    if is_elsewhere
                    else (),
                    key=f"{dependency.group}:{dependency.artifact}",
                )


def _own_modules(program: Program) -> set[str]:
    """They are built together, so their snapshot is the code at hand."""
    snapshot = program.index.snapshot
    return {
        read_build(snapshot, path).artifact for path in snapshot.entries if f"/{path}".endswith("/pom.xml")
    }
