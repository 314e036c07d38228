"""How much ordinary text masking changes, how fast it is, and how many generated secrets it misses.

python -m benchmarks.masking CHECKOUT... [--show] [--compare PYTHON]

Every text file counts, and so does a line with a real secret: the share of ordinary lines is at most this.
`--compare` names the interpreter of another installation of Redline, which is timed in turns with this one.
"""

import argparse
import json
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from statistics import median

from benchmarks.running import show
from redline.errors import AnalysisError
from redline.git.directory import working_snapshot
from redline.secrets import mask
from redline.syntax.languages import language_of
from tests.secrets.places import ANYWHERE, IN_PROSE, NAMED, NEAR
from tests.secrets.samples import ALPHABETS, filled, shows

# A process of its own has no earlier run's memory, and can be another version's.
TIMING = """
import json, sys, time
from redline.secrets import mask
texts = json.load(sys.stdin)
started = time.process_time()
for path, text in texts.items():
    mask(text, path)
print(time.process_time() - started)
"""
RUNS = 5
PARSED = ("java", "python", "typescript", "tsx", "javascript", "vue", "go", "xml")


def texts_of(checkout: Path) -> dict[str, str]:
    snapshot = working_snapshot(checkout)
    texts = {}
    for path in snapshot.entries:
        with suppress(AnalysisError):
            texts[path] = snapshot.text(path) or ""
    return texts


def measure_share(texts: dict[str, str], shows_lines: bool) -> None:
    lines = changed = 0
    for path, text in texts.items():
        for number, (before, after) in enumerate(
            zip(text.split("\n"), mask(text, path).split("\n"), strict=True)
        ):
            lines += bool(before.strip())
            changed += before != after
            if shows_lines and before != after:
                print(f"    {path}:{number + 1}: {after.strip()[:160]}")
    show(f"{changed} of {lines} lines that are not blank", 100 * changed / lines, 0.2, "%")


def measure_speed(texts: dict[str, str], interpreters: list[str]) -> None:
    sources = json.dumps({path: text for path, text in texts.items() if language_of(path) in PARSED}).encode()
    rounds = [
        [float(subprocess.check_output([python, "-c", TIMING], input=sources)) for python in interpreters]
        for _ in range(RUNS)
    ]
    seconds = ", compared with ".join(f"{median(times):.2f} s" for times in zip(*rounds, strict=True))
    print(f"  CPU time for {len(sources) / 1e6:.1f} MB of source: {seconds}")


def measure_misses() -> None:
    choose = random.Random(0)
    kinds = {"under a name": NAMED, "near a word": NEAR, "in any string": ANYWHERE, "in prose": IN_PROSE}
    for length in (12, 16, 20, 32):
        shares = []
        for kind, places in kinds.items():
            missed = 0
            for _ in range(5000):
                path, template = choose.choice(places)
                value = "".join(choose.choices(choose.choice([*ALPHABETS.values()]), k=length))
                missed += shows(value, mask(filled(template, value) + "\n", path))
            shares.append(f"{missed / 5000:.2%} {kind}")
        print(f"Missed at {length} characters: {', '.join(shares)}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("checkouts", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="list the changed lines")
    parser.add_argument("--compare", metavar="PYTHON")
    arguments = parser.parse_args()
    for checkout in arguments.checkouts:
        print(checkout.name)
        texts = texts_of(checkout)
        measure_share(texts, arguments.show)
        if arguments.compare:
            measure_speed(texts, [sys.executable, arguments.compare])
    measure_misses()


if __name__ == "__main__":
    main()
