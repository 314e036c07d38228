"""Checks the scope of every public rule file against an independent reading.

    python benchmarks/rule_scopes.py PATH/awesome-cursorrules PATH/awesome-copilot

The independent reading shares no code with Redline: it takes the fields with regexes, turns each glob into a
regex of its own, and both sides then decide on sample paths made from all the globs. It also counts the lines
of prose that no clause or heading holds.
"""

import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from redline.config.repository import RepositorySettings
from redline.git.snapshot import Snapshot
from redline.rules.loading import load_rules
from redline.rules.scope import why_not
from redline.rules.ties.switching import all_clauses


def field(front_matter, name):
    found = re.search(rf"(?m)^{name}:(.*(?:\n(?: +|- ).*)*)", front_matter)
    return found[1].strip() if found else ""


def expand_braces(glob):
    braces = re.search(r"\{([^{}]*,[^{}]*)\}", glob)
    if not braces:
        return [glob]
    options = [glob.replace(braces[0], option.strip(), 1) for option in braces[1].split(",")]
    return [expanded for option in options for expanded in expand_braces(option)]


def globs_of(value):
    listed = re.sub(r"(?m)^\s*- ", ",", value).strip("[]")
    parts = re.findall(r"(?:\{[^}]*\}|[^,\s'\"])+", listed)
    return [glob for part in parts for glob in expand_braces(part)]


def as_regex(glob):
    tokens = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    body = re.sub(r"\*\*/|\*\*|\[.*?\]|.", lambda t: tokens.get(t[0]) or re.escape(t[0]), glob.strip("/"))
    body = re.sub(r"\\\[(.*?)\\\]", r"[\1]", body)
    below = "" if "*" in glob.rpartition("/")[2] else "(/.*)?"
    return re.compile(("" if "/" in glob else "(.*/)?") + body + below)


def independent_reading(text, is_cursor):
    """The trigger and the globs."""
    header = re.match(r"\s*---\s*\n(.*?)\n---", text, re.DOTALL)
    if header is None:
        return ("always" if is_cursor else "manual"), []
    globs = globs_of(field(header[1], "globs" if is_cursor else "applyTo"))
    if field(header[1], "alwaysApply") == "true":
        return "always", []
    return "glob" if globs else "description" if field(header[1], "description") else "manual", globs


def lost_lines(text, rule):
    """Lines of prose, outside fences and comments, whose words are nowhere in the rule's clauses."""
    parts = [part for clause in all_clauses(rule) for part in (clause.text, clause.heading)]
    held = " ".join(re.findall(r"[^\W\d_]+", " ".join(parts)))
    body = re.sub(r"(?s)\A\s*---.*?\n---|<!--.*?-->", "", text)
    body = re.sub(r"(?ms)^[ \t]*(`{3,}).*?^[ \t]*\1[ \t]*$", "", body)
    lines = [
        re.sub(r"^\s*- \[x\]", "", line) for line in body.split("\n") if not re.match(r"\s*(#|---|\|)", line)
    ]
    return [line for line in lines if " ".join(re.findall(r"[^\W\d_]+", line)) not in held]


def main(cursor_rules, copilot, cache):
    sources = {f".cursor/rules/{file.name}": file for file in sorted(Path(cursor_rules).rglob("*.mdc"))}
    for file in sorted(Path(copilot, "instructions").glob("*.instructions.md")):
        sources[f".github/instructions/{file.name}"] = file
    texts = {path: file.read_text("utf-8-sig") for path, file in sources.items()}
    readings = {path: independent_reading(text, path.endswith(".mdc")) for path, text in texts.items()}
    every_glob = {glob for _, globs in readings.values() for glob in globs}
    samples = {glob.replace("**/", depth).replace("*", "x") for glob in every_glob for depth in ("", "a/b/")}
    samples = sorted({path.strip("/") for path in samples} | {f"deep/{path.strip('/')}" for path in samples})

    tally = Counter()
    loading = 0.0
    for path, file in sources.items():
        snapshot = Snapshot.of({path: file.read_bytes()})
        started = time.process_time()
        loaded = load_rules(snapshot, RepositorySettings(), (), cache_directory=cache)
        loading += time.process_time() - started
        rule = next((rule for rule in (*loaded.rules, *loaded.dormant) if not rule.is_builtin), None)
        if rule is None:
            tally["skipped" if loaded.notes else "without a rule"] += 1
            print(path, "holds no rule", *loaded.notes)
            continue
        trigger, globs = readings[path]
        regexes = [as_regex(glob) for glob in globs]
        differing = [
            sample
            for sample in samples
            if (not globs or any(regex.fullmatch(sample) for regex in regexes))
            != (not why_not(rule, sample, ""))
        ]
        agrees = rule.trigger == trigger and not differing
        tally["agree" if agrees else "differ"] += 1
        if not agrees:
            print(path, rule.trigger, rule.globs, "against", trigger, globs, "on", differing[:3])
        lost = lost_lines(texts[path], rule)
        tally.update({"clauses": len(rule.clauses), "lines in no clause": len(lost)})
        for line in lost[:2]:
            print(path, "lost:", line.strip()[:100])
    print(f"{len(sources)} files, {len(samples)} sample paths, {loading:.1f} CPU s to load: {dict(tally)}")
    return 1 if tally["differ"] or tally["skipped"] else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(*sys.argv[1:3], Path(scratch)))
