"""Libraries of one family at different versions. Options: `group` is the family's Maven group."""

from collections import Counter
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
        family = [
            (each.artifact, each.version)
            for each in build.inherited + build.dependencies
            if each.group == rule.options["group"] and each.version
        ]
        if not family:
            continue
        # The bill of materials sets the version; without one, the majority does.
        counts = Counter(version.text for _, version in family)
        leader, standard = max(
            family, key=lambda member: (member[0].endswith("-bom"), counts[member[1].text])
        )
        for dependency in build.dependencies:
            version = dependency.version
            if dependency.group == rule.options["group"] and version and version.text != standard.text:
                name = dependency.artifact
                yield Hit(
                    path=path,
                    line=dependency.line,
                    message=Message.of(
                        name=name, version=version.text, leader=leader, standard=standard.text
                    ),
                    evidence=(
                        Note(version.path, version.line, Message.of("version", name=name)),
                        Note(standard.path, standard.line, Message.of("version", name=leader)),
                    ),
                    key=name,
                )
