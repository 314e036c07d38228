"""Time and memory with ten times the files, the rules or the diff. `benchmarks.speed` runs this."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.running import Cost, git, redline, show
from tests.support.model_server import ModelServer

_CHANGED_FILES = 40
_PATTERN_RULE = "---\nmatch: $SERVICE.{name}($$$)\nlanguage: java\n---\nDo not call `{name}`.\n"
_PROSE_RULE = '---\nglobs: "**/*.java"\n---\n- Whoever calls `{name}` must look at its result.\n'

Sources = dict[str, str]


def compare_sizes(mall: Path, scratch: Path) -> None:
    paths = git(mall, "ls-files", "*.java", "*.xml").splitlines()
    sources = {path: (mall / path).read_text() for path in paths}
    works: dict[str, Callable[[Sources, Path, int], Cost]] = {
        "files (a cold scan of mall, and of ten copies)": _more_files,
        "rules (20 and 200, half patterns and half prose, on a change of 40 files)": _more_rules,
        "diff (40 and 400 new files, with an instant model)": _larger_diff,
    }
    for label, work in works.items():
        small, large = (work(sources, Path(tempfile.mkdtemp(dir=scratch)), size) for size in (1, 10))
        print(f"Ten times the {label}\n  once: {small}\n  ten times: {large}")
        show("wall time", large.wall / small.wall, 12)
        show("CPU time", large.cpu / small.cpu, 12)
        show("memory", large.megabytes / small.megabytes, 12)


def _more_files(sources: Sources, root: Path, size: int) -> Cost:
    for copy in range(size):
        _write(root, _renamed(sources, copy))
    return redline(root, None, "scan")


def _more_rules(sources: Sources, root: Path, size: int) -> Cost:
    names = sorted(set(re.findall(r"(?:Service|Mapper)\.(\w+)\(", "".join(sources.values()))))
    assert len(names) >= 10 * size
    rules = {}
    for name in names[: 10 * size]:
        rules[f".redline/rules/no-{name}.md"] = _PATTERN_RULE.format(name=name)
        rules[f".redline/rules/check-{name}.md"] = _PROSE_RULE.format(name=name)
    changed = _services(sources)
    return _review(
        root, {path: text for path, text in sources.items() if path not in changed} | rules, changed
    )


def _larger_diff(sources: Sources, root: Path, size: int) -> Cost:
    before, changed = {}, {}
    for copy in range(10):
        before |= _renamed(sources, copy)
        changed |= _renamed(_services(sources), copy) if copy < size else {}
    return _review(root, {path: text for path, text in before.items() if path not in changed}, changed)


def _services(sources: Sources) -> Sources:
    paths = [path for path in sources if path.endswith("ServiceImpl.java")][:_CHANGED_FILES]
    return {path: sources[path] for path in paths}


def _renamed(sources: Sources, copy: int) -> Sources:
    """In a package of their own, so that no two copies share cached facts."""
    return {
        f"copy{copy}/{path}".replace("com/macro", f"com/copy{copy}"): text.replace(
            "com.macro", f"com.copy{copy}"
        )
        for path, text in sources.items()
    }


def _write(root: Path, files: Sources) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def commit_base(root: Path, before: Sources, changed: Sources) -> None:
    """Makes a repository of `before`, with `changed` in its working tree."""
    _write(root, before)
    git(root, "init")
    git(root, "add", "--all")
    git(root, "commit", "--message", "Base")
    _write(root, changed)


def _review(root: Path, before: Sources, added: Sources) -> Cost:
    commit_base(root, before, added)
    with ModelServer() as server:
        settings = server.environment() | {"REDLINE_CONTEXT_WINDOW": "8192"}
        return redline(root, None, "review", settings=settings)
