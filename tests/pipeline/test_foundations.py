import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redline import globs
from redline.cache import Cache
from redline.git.snapshot import Snapshot, memory_entry
from redline.parallel import map_on_cores


@pytest.mark.parametrize(
    ("pattern", "selected", "left"),
    [
        ("*.ts", "web/.hidden/a.ts", "a.tsx"),
        ("src/**/*.{ts,vue}", "src/a.vue", "web/src/a.vue"),
        ("docs/", "site/docs/a/b.md", "docs"),
        ("/build", "build/a.js", "web/build/a.js"),
        ("!*.md", "a.java", "docs/a.md"),
    ],
)
def test_globs(pattern, selected, left):
    assert globs.matches(selected, (pattern,))
    assert not globs.matches(left, (pattern,))


def test_links_resolve_inside_the_snapshot_only():
    targets = {"twin.md": "docs/a.md", "pages": "docs", "out": "../x", "etc": "/etc", "loop": "loop"}
    links = {path: memory_entry(target, "symlink") for path, target in targets.items()}
    snapshot = Snapshot.of({"docs/a.md": "a"}).updated(links)
    assert [snapshot.resolve(path) for path in ("twin.md", "pages/a.md", "docs/../twin.md")] == [
        "docs/a.md"
    ] * 3
    assert [snapshot.resolve(path) for path in ("out", "etc/hosts", "loop", "../a", "/a")] == [None] * 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 999,
        lambda data: data[:5000],
        lambda data: data.replace(b"right", b"wrong"),
    ],
    ids=["overwritten", "cut", "altered"],
)
def test_a_damaged_cache_is_a_miss_and_then_works_again(tmp_path, damage):
    Cache(tmp_path, "facts").put("key", b"right")
    file = tmp_path / "facts.sqlite"
    file.write_bytes(damage(file.read_bytes()))
    cache = Cache(tmp_path, "facts")
    assert cache.get("key") is None
    cache.put("key", b"again")
    assert cache.get("key") == b"again"


def test_a_cache_that_cannot_be_written_is_a_miss(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file" / "below", "facts")
    cache.put("key", b"value")
    assert cache.get("key") is None


def test_work_on_all_cores_keeps_its_order():
    results = list(map_on_cores(lambda number: (number * 2, os.getpid()), range(200), items_per_core=10))
    assert [value for value, _ in results] == list(range(0, 400, 2))


BUSY_WORKERS = """
import os, time
from redline import parallel
parallel._cores = lambda: 2
list(parallel.map_on_cores(lambda _: (os.write(1, b"%d\\n" % os.getpid()), time.sleep(600)), range(2), 1))
"""


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", BUSY_WORKERS], stdout=subprocess.PIPE) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
        try:
            # The pipe ends once the last process that holds it has ended.
            parent.communicate(timeout=30)
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()


@pytest.mark.parametrize(
    "patterns",
    [("*.ts",), ("**/*.{ts,vue}", "*.java"), ("*.java", "!**/src/test/**"), ("!gen/", "**/*.ts", "!*.d.ts")],
)
def test_lists_of_extensions_mean_what_any_other_pattern_does(patterns):
    directories = ["", "a/", ".hidden/", "gen/", "m/src/test/java/", "odd.ts/", "中文 目录/"]
    names = ["x.ts", ".ts", "x.d.ts", "x.TS", "x.tsx", "xts", "x.vue", "X.java", "java", "x.ts.bak"]
    paths = [directory + name for directory in directories for name in names]
    general = globs._compile_any(patterns)
    selected = [path for path in paths if globs.matches(path, patterns)]
    assert selected and selected == [path for path in paths if general(path)]


_GLOB_PARTS = ("**", "*", "src", "*.ts", "*.{ts,vue}", "{test,e2e}", "*.{test,}.*", "a-b.c", "[s]rc", "")
_PATH_PARTS = ("src", "test", "e2e", "a.ts", "a.test.ts", "a-b.c", "a.vue")


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "!"]), st.lists(st.sampled_from(_GLOB_PARTS), min_size=1, max_size=3)),
        min_size=1,
        max_size=2,
    ),
    st.lists(st.sampled_from(_PATH_PARTS), min_size=1, max_size=3),
)
def test_the_short_cuts_of_globs_change_no_answer(written, parts):
    patterns, path = tuple(sign + "/".join(each) for sign, each in written), "/".join(parts)
    assert globs.matches(path, patterns) == globs._compile_any(patterns)(path)
