"""A scan or a review that is split over processes gives the report of one that is not."""

import os

import pytest

from redline.analysis.taint import flows
from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from tests.support.reviews import review

CONTROLLER = """package shop;
@RestController class Api%(n)d {
    Store store;
    @GetMapping("/%(n)d/{id}") void find(@PathVariable("key") String id, @RequestParam String name) {
        store.find(name);
    }
    boolean same(Long a, Long b) { return a == b; }
}
"""
STORE = """package shop;
class Store {
    java.sql.Statement statement;
    void find(String name) throws Exception { statement.executeQuery("select * from t where a = " + name); }
}
"""
FILES = {f"src/shop/Api{n}.java": CONTROLLER % {"n": n} for n in range(12)} | {
    "src/shop/Store.java": STORE,
    "src/shop/Broken.java": "class Broken { void f( { ) ] \n int = ; }}}\n",
    "pyproject.toml": "",
    "tools/run.py": "def main():\n    return undefined_name\n",
    "web/deep.js": "x = " + "[" * 5000 + "]" * 5000,
}


def use_cores(monkeypatch, cores):
    monkeypatch.setattr("redline.parallel._cores", lambda: cores)
    # Earlier tests leave idle threads behind.
    monkeypatch.setattr("threading.active_count", lambda: 1)


def scan(monkeypatch, cores):
    use_cores(monkeypatch, cores)
    monkeypatch.setattr("redline.review.running._FILES_PER_CORE", 1)
    monkeypatch.setattr("redline.review.running._FILES_KEPT", 3)
    stages = []
    report = review(
        whole_files(Snapshot.of(FILES), title=""),
        no_model=True,
        progress=lambda *step: stages.append(step[0]),
    )
    return report, stages


@pytest.mark.slow
@pytest.mark.parametrize("cores", [2, 5])
def test_the_split_changes_nothing(monkeypatch, cores):
    whole, _ = scan(monkeypatch, 1)
    split, stages = scan(monkeypatch, cores)

    assert "Matching rules" not in stages
    assert split == whole
    assert "tools/run.py" in {finding.path for finding in whole.findings}
    assert len({finding.rule for finding in whole.findings}) >= 3
    assert "src/shop/Broken.java" in {entry.path for entry in whole.coverage if entry.status == "failed"}


@pytest.mark.slow
def test_data_flow_beside_the_other_checks_changes_nothing(monkeypatch):
    before = {path: text.replace("store.find(name);", "") for path, text in FILES.items()}
    before["src/shop/Api0.java"] = FILES["src/shop/Api0.java"] + "// The flow is old here.\n"
    after = FILES | {"tools/run.py": "def main():\n    return other_name\n"}
    change = compare(Snapshot.of(before), Snapshot.of(after), title="")
    alone = review(change, no_model=True)
    use_cores(monkeypatch, 2)
    monkeypatch.setattr("redline.review.running._LARGE_CHANGE", 1)
    # Only the second process can then find a flow.
    parent, find = os.getpid(), flows.find_flows
    monkeypatch.setattr(flows, "find_flows", lambda *given: os.getpid() != parent and find(*given))

    assert review(change, no_model=True) == alone
    assert {"sql-injection", "undefined-name"} <= {finding.rule for finding in alone.findings}
