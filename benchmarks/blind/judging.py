"""Shuffling the runs' findings for the judge, and counting the verdicts."""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.blind.answering import text_read
from benchmarks.blind.cases import diff_length, labels_of

_PLACES = ("diff", "file", "other")


def write_packets(work: Path, round_name: str, runs: list[str]) -> None:
    """The judge gets `judging/ROUND`; which run made which finding is kept apart from it."""
    directory = work / "judging" / round_name
    directory.mkdir(parents=True)
    authors = {}
    for case, labels in labels_of(work).items():
        found = [
            (run, finding)
            for run in runs
            for finding in json.loads((work / "runs" / run / case / "findings.json").read_text())
        ]
        random.Random(f"{round_name} {case}").shuffle(found)
        authors[case] = [run for run, _ in found]
        findings = [
            {"id": number, "path": each["path"], "line": each["line"], "message": each["message"]}
            for number, (_, each) in enumerate(found)
        ]
        numbered = [{"id": number, **label} for number, label in enumerate(labels)]
        for name, content in ((f"{case}.findings.json", findings), (f"{case}.labels.json", numbered)):
            (directory / name).write_text(json.dumps(content, indent=1, ensure_ascii=False))
    (work / f"authors-{round_name}.json").write_text(json.dumps(authors))


def score(work: Path, round_name: str) -> None:
    authors = json.loads((work / f"authors-{round_name}.json").read_text())
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case, runs in authors.items():
        issues = json.loads((work / "judging" / round_name / f"{case}.issues.json").read_text())
        judged = sorted(number for issue in issues for number in issue["findings"])
        if judged != list(range(len(runs))):
            raise SystemExit(f"{case}: each finding must be in exactly one issue")
        matched: defaultdict[str, set[int]] = defaultdict(set)
        for issue in issues:
            for run in {"all", *(runs[number] for number in issue["findings"])}:
                counts[run].update(["issues", issue["verdict"]])
                counts[run][issue["needs"]] += issue["verdict"] == "defect"
                counts[run]["labelled"] += bool(issue["labels"])
                matched[run].update(issue["labels"])
        for run, numbers in matched.items():
            counts[run]["labels"] += len(numbers)
    labels = sum(map(len, labels_of(work).values()))
    diffs = sum(diff_length(work, case) for case in authors)
    print("run | defects | in the diff | rest of the file | other files | minor | false | F1 | text / diffs")
    for run, count in sorted(counts.items()):
        precision, recall = count["labelled"] / count["issues"], count["labels"] / labels
        f1 = 200 * precision * recall / (precision + recall) if recall else 0
        read = sum(text_read(work, run, case) for case in authors) / diffs
        figures = [count[name] for name in ("defect", *_PLACES, "minor", "false")]
        print(run, *figures, f"{f1:.1f}", f"{read:.2f}" if read else "", sep=" | ")
