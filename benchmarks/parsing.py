"""Lists the source files of checkouts that Redline cannot read in full.

    python benchmarks/parsing.py CHECKOUT...

Each file goes through its language's front end, and through the parser that patterns use.
"""

import sys
from collections import Counter
from pathlib import Path

from running import git

from redline.errors import AnalysisError
from redline.git.snapshot import Snapshot
from redline.program.index import Index
from redline.program.reading import LANGUAGES
from redline.rules.matching import damage_in
from redline.syntax.languages import language_of


def problem_in(path: str, data: bytes) -> str | None:
    index = Index(Snapshot.of({path: data}))
    facts = index.facts(path)
    if facts is None:
        return index.failures.get(path, "not read")
    text = index.text(path)
    if facts.damaged_lines:
        line = facts.damaged_lines[0][0]
        return f"line {line}: " + text.split("\n")[line - 1].strip()[:100]
    try:
        return "damaged for patterns" if damage_in(path, text) else None
    except AnalysisError as error:
        return error.message


def main() -> None:
    files: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for checkout in map(Path, sys.argv[1:]):
        for path in git(checkout, "ls-files", "-z").split("\0"):
            language, file = language_of(path) or "", checkout / path
            if language not in LANGUAGES or file.is_symlink() or not file.is_file():
                continue
            files[language] += 1
            if problem := problem_in(path, file.read_bytes()):
                failed[language] += 1
                print(f"{checkout.name}/{path}: {problem}", flush=True)
    for language, count in files.most_common():
        print(f"{language}: {count - failed[language]} of {count}")
    print(f"in all: {files.total() - failed.total()} of {files.total()}")


if __name__ == "__main__":
    main()
