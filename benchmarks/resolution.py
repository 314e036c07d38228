"""The share of calls whose target is known, in the production code of checkouts.

    python benchmarks/resolution.py [--sample KIND] CHECKOUT...

A call goes to the `project` (a function, a lambda or an accessor of it), to a `library` by its import or its
receiver's type, or to something `derived` from a library's call, such as `axios.create().get`.
`--sample` prints 40 calls of a kind, drawn with a fixed seed, with what each was resolved to.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

from running import git

from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.files import LANGUAGES
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.walking import called_name
from redline.syntax.languages import SCRIPT_LANGUAGES, is_test_path, language_of

KINDS = ("project", "library", "derived", "unknown")


def is_written(call: ir.Call | ir.New) -> bool:
    """Not the calls that stand for elements of markup, comprehensions and blocks."""
    if isinstance(call, ir.New):
        return True
    inner = [each.name for each in (call.callee, *call.arguments) if isinstance(each, ir.Lambda)]
    return bool(call.end) and not any(name.startswith("<") for name in (called_name(call), *inner))


def resolved(scope: Scope, call: ir.Call | ir.New) -> tuple[str, str]:
    if targets := scope.declared_targets(call):
        return "project", f"{targets[0].label} in {Path(targets[0].path).name}"
    if name := scope.library_name(call):
        return "derived" if "(" in name or "[]." in name else "library", name
    if isinstance(call, ir.Call) and (scope.lambdas(call) or scope.accessed_property(call)):
        return "project", "a lambda or an accessor"
    made = scope.type_of(call if isinstance(call, ir.New) else call.callee)
    return ("project", f"the class {made}") if made and made.declared else ("unknown", "")


def measure(checkout: Path, sampled: str | None) -> None:
    listed = [path for path in git(checkout, "ls-files", "-z").split("\0") if (checkout / path).is_file()]
    read = [path for path in listed if language_of(path) in (*LANGUAGES, "json") or path.endswith("go.mod")]
    index = Index(Snapshot.of({path: (checkout / path).read_bytes() for path in read}))
    paths = [path for path in index.paths_in(*LANGUAGES) if not is_test_path(path)]
    index.prefetch(paths)
    counts: dict[str, Counter[str]] = {}
    sample = []
    started = time.process_time()
    for path in paths:
        language = "scripts" if language_of(path) in SCRIPT_LANGUAGES else str(language_of(path))
        for function in index.resolver.functions_in(path):
            for site in index.calls.sites_in(function):
                if is_written(site.call):
                    kind, target = resolved(index.resolver.scope(function), site.call)
                    counts.setdefault(language, Counter())[kind] += 1
                    sample += [(path, site.call, target)] if kind == sampled else []
    for language, count in sorted(counts.items()):
        shares = ", ".join(f"{kind} {count[kind] / count.total():.1%}" for kind in KINDS)
        print(f"{checkout.name}, {language}: {count.total():,} calls: {shares}")
    print(f"{checkout.name}: resolved in {time.process_time() - started:.1f} CPU seconds")
    for path, call, target in random.Random(1).sample(sample, min(40, len(sample))):
        source = index.text(path).encode()[call.start : call.end].decode(errors="replace")
        print(f"  {Path(path).name}:{call.line} {' '.join(source.split())[:80]} -> {target}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--sample", choices=KINDS)
    options = parser.parse_args()
    for each in options.checkouts:
        measure(each, options.sample)
