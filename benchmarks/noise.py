"""Measures how many of a scan's warnings and critical findings are worth a comment.

    python -m benchmarks.noise CHECKOUT... --sample sample.jsonl    scans, and writes the sample
    python -m benchmarks.noise --sample sample.jsonl                prints the table, once it is labelled

Each line of the sample is a finding. A reader who had no part in the rules opens its code and sets `label`:

    true      a maintainer would want this comment
    useless   it is correct, but the code is meant so, or it does no harm
    false     it is wrong

The sample takes critical findings first, up to half of it if warnings can fill the rest. Within a severity
the rules take turns, so the totals are also given with each rule weighted by how often it reports.
"""

import argparse
import random
import sys
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path
from typing import Literal

from msgspec import DecodeError, Struct, json

from benchmarks.running import redline
from redline.findings import Finding, Report

TARGETS = {"critical": 0.95, "warning": 0.8}
LABELS = ("true", "useless", "false")


class Entry(Struct):
    label: Literal["", "true", "useless", "false"]
    checkout: str
    finding: Finding
    drawn_from: int = 0
    """How many findings its rule has at this severity, in all checkouts."""

    @property
    def group(self) -> tuple[str, str]:
        return self.finding.severity, self.finding.rule


def scan(checkout: Path, limit: float) -> list[Entry]:
    cost = redline(checkout, None, "scan", limit=limit)
    if cost.failure:
        sys.exit(f"The scan of {checkout} {cost.failure}")
    report = json.decode(cost.output, type=Report)
    print(f"{checkout}: {report.status}, {dict(Counter(each.severity for each in report.findings))}")
    return [Entry("", str(checkout), each) for each in report.findings if each.severity in TARGETS]


def draw(entries: list[Entry], size: int, seed: int) -> list[Entry]:
    entries = sorted(entries, key=lambda each: (Path(each.checkout).name, each.finding.id))
    random.Random(seed).shuffle(entries)
    groups = defaultdict(list)
    for each in entries:
        groups[each.group].append(each)
    turns = [each for turn in zip_longest(*groups.values()) for each in turn if each]
    for each in turns:
        each.drawn_from = len(groups[each.group])
    critical, warnings = ([each for each in turns if each.finding.severity == name] for name in TARGETS)
    sample = (critical[: max(size // 2, size - len(warnings))] + warnings)[:size]
    return sorted(sample, key=lambda each: (each.checkout, each.finding.path, each.finding.line))


def table(sample: list[Entry]) -> str:
    groups = defaultdict(list)
    for each in sample:
        groups[each.group].append(each)
    lines = ["| Rule | Severity | Findings | Read | True | Useless | False |", "|---" * 7 + "|"]
    for (severity, rule), read in sorted(groups.items()):
        counts = [read[0].drawn_from, len(read), *(_count(read, label) for label in LABELS)]
        lines.append(f"| `{rule}` | {severity} | {' | '.join(map(str, counts))} |")
    lines.append("")
    for severity, target in TARGETS.items():
        if rules := [read for (own, _), read in groups.items() if own == severity]:
            true, total = sum(_count(read, "true") for read in rules), sum(map(len, rules))
            expected = sum(read[0].drawn_from * _count(read, "true") / len(read) for read in rules)
            weighted = expected / sum(read[0].drawn_from for read in rules)
            lines.append(
                f"{severity}: {true} of {total} are true, {true / total:.0%}; weighted {weighted:.0%}; "
                f"at least {target:.0%}: {'met' if min(true / total, weighted) >= target else 'MISSED'}"
            )
    return "\n".join(lines)


def _count(entries: list[Entry], label: str) -> int:
    return sum(each.label == label for each in entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkouts", nargs="*", type=Path)
    parser.add_argument("--sample", type=Path, default=Path("noise-sample.jsonl"))
    parser.add_argument("--size", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--limit", type=float, default=1800, help="wall seconds for one scan")
    arguments = parser.parse_args()
    if arguments.checkouts:
        if arguments.sample.exists():
            parser.error(f"{arguments.sample} exists, and may hold labels")
        entries = [each for checkout in arguments.checkouts for each in scan(checkout, arguments.limit)]
        sample = draw(entries, arguments.size, arguments.seed)
        arguments.sample.write_bytes(json.Encoder().encode_lines(sample))
        print(f"Wrote {len(sample)} of {len(entries)} findings to {arguments.sample}")
        return
    try:
        sample = json.Decoder(Entry).decode_lines(arguments.sample.read_bytes())
    except (OSError, DecodeError) as error:
        parser.error(f"{arguments.sample}: {error}")
    if missing := _count(sample, ""):
        parser.error(f"{missing} findings in {arguments.sample} have no label")
    print(table(sample))


if __name__ == "__main__":
    main()
