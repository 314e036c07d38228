"""The text that a model reads for ordinary commits, as a multiple of their diffs.

    python -m benchmarks.question_text CHECKOUT... [--commits 20] [--skip 1000] [--window 65536]

It takes commits of 30 to 500 changed lines, without the repository's prose rules. A script answers: it
looks up as much as the first round allows, makes six claims, and as verifier adds one. Text that a question
shares with the one that it follows counts once, and schemas count.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from benchmarks.running import git
from redline.config.operator import OperatorSettings
from redline.git.repository import Repository
from redline.git.sources import commit_change
from redline.review.model.delegation import ExportedQuestion, export_questions
from redline.review.model.model_review import ModelReview
from redline.review.request import Environment, ReviewRequest
from redline.review.session import Session

CLAIMS = 6
MESSAGE_WORDS = 40


def commits_of(checkout: Path, skip: int) -> Iterator[str]:
    log = git(checkout, "log", "--no-merges", "--format=%h", f"--skip={skip}", "-n", "2000")
    for commit in log.split()[::5]:
        changes = git(checkout, "show", "--numstat", "--no-renames", "--format=", commit)
        lines = sum(int(added) + int(removed) for added, removed in re.findall(r"(?m)^(\d+)\t(\d+)", changes))
        if 30 <= lines <= 500 and re.search(r"(?m)\.(?:java|py|go|tsx?|vue)$", changes):
            yield commit


def answer(question: ExportedQuestion, code: list[str]) -> dict[str, object]:
    def claim(number: int) -> dict[str, object]:
        message = " ".join(f"word{number}{word:02}" for word in range(MESSAGE_WORDS))
        return {"quote": code[number * len(code) // (CLAIMS + 1)], "rule": "bug", "message": message}

    if question.kind == "verify":
        verdicts = [{"valid": True}] * question.prompt.count("\nClaim ")
        return {"verdicts": verdicts, "findings": [claim(CLAIMS)] if code else []}
    if question.follows:
        return {"findings": []}
    look_ups = [{"kind": "lines", "target": path} for path in question.paths]
    return {"findings": [claim(number) for number in range(CLAIMS if code else 0)], "look_ups": look_ups}


def measure(checkout: Path, commit: str, window: int, cache: Path) -> Counter[str]:
    request = ReviewRequest(change=commit_change(Repository(checkout), commit))
    prepared = Session(request, Environment(settings=OperatorSettings(), cache_directory=cache)).prepared
    prepared.files = [replace(file, rules=()) for file in prepared.files]
    prepared.unconfirmed = []
    diff = git(checkout, "diff", f"{commit}^", commit, "--", *(file.path for file in prepared.files))
    code = re.findall(r"(?m)^\+(?!\+\+)\s*(\S.{20,})", diff)
    sizes = Counter(diff=len(diff) if prepared.files else 0)
    model_review = ModelReview(prepared, None, window)
    answers: dict[str, object] = {}
    while questions := export_questions(model_review.step(answers)).questions:
        for each in questions:
            part = "verifying" if each.kind == "verify" else "look-ups" if each.follows else "first round"
            sizes[part] += len(each.system + each.prompt + json.dumps(each.schema, separators=(",", ":")))
        answers = {each.id: answer(each, code) for each in questions}
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--skip", type=int, default=1000)
    parser.add_argument("--window", type=int, default=65_536)
    arguments = parser.parse_args()
    for checkout in arguments.checkouts:
        total: Counter[str] = Counter()
        with tempfile.TemporaryDirectory() as cache:
            for _, commit in zip(
                range(arguments.commits), commits_of(checkout, arguments.skip), strict=False
            ):
                total += measure(checkout.resolve(), commit, arguments.window, Path(cache))
        diff = total.pop("diff", 0)
        if not diff:
            raise SystemExit(f"{checkout} has no such commits")
        parts = ", ".join(f"{part} {size / diff:.2f}" for part, size in total.items())
        print(f"{checkout.name}: {diff:,} characters of diffs; {parts}; in all {total.total() / diff:.2f}")


if __name__ == "__main__":
    main()
