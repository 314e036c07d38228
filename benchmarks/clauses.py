"""How rightly the clauses of rule files are tied to built-in rules.

    python -m benchmarks.clauses DIRECTORY > clauses.jsonl     every clause, with the rules tied to it
    python -m benchmarks.clauses DIRECTORY --blank             the same without the rules, for labelling
    python -m benchmarks.clauses DIRECTORY --labels FILE       precision and recall

Each Markdown file in the directory is read as a `.cursorrules` file. A label is a line of JSON with the
clause's `id` and `rules`: the built-in rules that check what it demands, or a part of it, and would report
nothing that it allows. A clause without a label has none.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redline.rules.builtin import with_clauses_sorted
from redline.rules.dialects import rule_file_at
from redline.rules.reading import read_rule
from redline.rules.ties.switching import all_clauses
from redline.text import read_text


def clauses_in(directory: Path) -> Iterator[dict[str, Any]]:
    place = rule_file_at(".cursorrules")
    assert place
    for file in sorted(directory.rglob("*.md*")):
        rule = with_clauses_sorted(read_rule(read_text(file), place).rule)
        for number, clause in enumerate(
            sorted(all_clauses(rule), key=lambda each: (each.line, each.text)), 1
        ):
            yield {
                "id": f"{file.relative_to(directory).as_posix()}#{number}",
                "heading": clause.heading,
                "text": clause.text,
                "rules": [tie.rule for tie in clause.ties if not tie.has_exception],
                "covered": clause.is_covered,
                "set_aside_as": clause.set_aside_as,
            }


def figures(clauses: list[dict[str, Any]], labels: dict[str, set[str]]) -> Iterator[str]:
    tied = {clause["id"]: set(clause["rules"]) for clause in clauses if clause["rules"]}
    checkable = {name: rules for name, rules in labels.items() if rules}
    right = sum(rules <= checkable.get(name, set()) for name, rules in tied.items())
    found = sum(bool(rules & tied.get(name, set())) for name, rules in checkable.items())
    yield f"{len(clauses)} clauses"
    yield f"tied to right rules only: {right} of {len(tied)} tied ({right / max(len(tied), 1):.1%})"
    recall = found / max(len(checkable), 1)
    yield f"tied to a right rule: {found} of {len(checkable)} with a check ({recall:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--blank", action="store_true")
    parser.add_argument("--labels", type=Path)
    arguments = parser.parse_args()
    clauses = list(clauses_in(arguments.directory))
    if arguments.labels:
        rows = [json.loads(line) for line in read_text(arguments.labels).splitlines() if line.strip()]
        labels = {row["id"]: set(row["rules"]) for row in rows}
        if unknown := labels.keys() - {clause["id"] for clause in clauses}:
            sys.exit(f"no such clause: {', '.join(sorted(unknown))}")
        print(*figures(clauses, labels), sep="\n")
        return
    for clause in clauses:
        blank = {key: clause[key] for key in ("id", "heading", "text")} | {"rules": []}
        print(json.dumps(blank if arguments.blank else clause, ensure_ascii=False))


if __name__ == "__main__":
    main()
