"""How many renamed fields the checks between layers catch in a Java checkout.

    python benchmarks/layer_mutations.py CHECKOUT [--count 30] [--seed 1]

Fields are chosen by text alone, without Redline's index: those that a class named `XDO` or `XEntity` shares
with an `XRespVO`, `XVO` or `XDTO` into which some file copies with `toBean`, and those that a MyBatis result
map names. Each is renamed in the entity in memory, and the change is reviewed. Nothing is written.
"""

import argparse
import random
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from redline.git.directory import working_snapshot
from redline.git.snapshot import Snapshot, memory_entry
from redline.git.sources import compare
from redline.review.request import ISOLATED, ReviewRequest
from redline.review.session import review
from redline.rules.builtin import PACKAGE_DIRECTORY, read_builtin

FIELD = re.compile(r"^\s*private [\w<>, ]+ (\w+);", re.MULTILINE)


class Mutation(NamedTuple):
    path: str
    field: str
    victim: str
    rule: str


def copied_fields(snapshot: Snapshot, classes: dict[str, str]) -> Iterator[Mutation]:
    texts = [snapshot.text(path) or "" for path in classes.values()]
    copied = {name for text in texts for name in re.findall(r"toBean\([^;]*?, (\w+)\.class", text)}
    for view in sorted(copied & classes.keys()):
        stem = re.sub(r"(Resp)?(VO|DTO)$", "", view)
        entity = classes.get(f"{stem}DO") or classes.get(f"{stem}Entity")
        if entity and stem != view:
            own, shown = (set(FIELD.findall(snapshot.text(path) or "")) for path in (entity, classes[view]))
            yield from (
                Mutation(entity, name, classes[view], "unfilled-field") for name in sorted(own & shown)
            )


def mapped_fields(snapshot: Snapshot, classes: dict[str, str]) -> Iterator[Mutation]:
    result_map = re.compile(r'<resultMap [^>]*type="[\w.]*?(\w+)"[^>]*>((?:\s*<(?:id|result) [^>]*>)+)')
    for path in sorted(path for path in snapshot.entries if path.endswith(".xml")):
        for name, body in result_map.findall(snapshot.text(path) or ""):
            own = FIELD.findall(snapshot.text(classes[name]) or "") if name in classes else []
            mapped = [each for each in re.findall(r'property="(\w+)"', body) if each in own]
            yield from (Mutation(classes[name], each, path, "unknown-property") for each in mapped)


def is_caught(snapshot: Snapshot, mutation: Mutation, cache: Path) -> bool:
    """Whether a finding stands in the changed file, with the victim as evidence."""
    name = mutation.field
    text = re.sub(rf"\b{name}\b", f"{name}Renamed", snapshot.text(mutation.path) or "")
    text = re.sub(rf"\b([gs]et{name[0].upper()}{name[1:]})\b", r"\1Renamed", text)
    change = compare(snapshot, snapshot.updated({mutation.path: memory_entry(text)}), title=name)
    rule = read_builtin(PACKAGE_DIRECTORY / f"packs/contracts/{mutation.rule}.md")
    request = ReviewRequest(change=change, no_model=True, extra_rules=(rule,), only_extra_rules=True)
    report = review(request, replace(ISOLATED, cache_directory=cache))
    return any(
        finding.rule == mutation.rule and finding.path == mutation.path and step.path == mutation.victim
        for finding in report.findings
        for step in finding.evidence
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    snapshot = working_snapshot(arguments.checkout)
    classes = {
        Path(path).stem: path for path in snapshot.entries if path.endswith(".java") and "src/main/" in path
    }
    mutations = [*copied_fields(snapshot, classes), *mapped_fields(snapshot, classes)]
    chosen = random.Random(arguments.seed).sample(mutations, min(arguments.count, len(mutations)))
    with TemporaryDirectory() as cache:
        missed = [each for each in chosen if not is_caught(snapshot, each, Path(cache))]
    for each in missed:
        print(f"missed: {Path(each.path).stem}.{each.field} under {Path(each.victim).name}")
    print(f"caught {len(chosen) - len(missed)} of {len(chosen)}, drawn from {len(mutations)}")


if __name__ == "__main__":
    main()
