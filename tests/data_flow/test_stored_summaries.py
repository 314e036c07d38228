from redline.analysis.taint.engine import Engine
from redline.checks.data_flow import flows_of
from redline.checks.program import Program
from redline.git.snapshot import Snapshot
from redline.program.index import Index
from tests.data_flow.programs import stored_programs

SAFE = {
    "Api.java": "@RestController class Api { Store store; Statement db;\n"
    '@GetMapping("/a") void get(String p) { db.execute(store.clean(p)); } }',
    "Store.java": "class Store { String clean(String s) { return Text.of(s); } }",
    "Text.java": 'class Text { static String of(String s) { return "fixed"; } }',
}


def hits(files, cache):
    snapshot = Snapshot.of(files)
    return flows_of(Program(Index(snapshot, cache), list(files), snapshot)).hits


def test_stored_summaries_give_the_same_findings_without_solving(tmp_path, monkeypatch):
    programs = list(stored_programs().values())[::5]
    fresh = [hits(files, tmp_path / str(number)) for number, files in enumerate(programs)]
    assert any(fresh)
    solved = []
    solve = Engine.solve
    monkeypatch.setattr(Engine, "solve", lambda engine, asked: solved.append(asked) or solve(engine, asked))
    assert [hits(files, tmp_path / str(number)) for number, files in enumerate(programs)] == fresh
    assert len(solved) < len(programs)


def test_an_edit_two_calls_below_outdates_a_stored_summary(tmp_path):
    assert not hits(SAFE, tmp_path)
    assert hits(SAFE | {"Text.java": SAFE["Text.java"].replace('"fixed"', "s")}, tmp_path)["sql"]


def test_no_secret_is_stored(tmp_path):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    hits(SAFE | {"Text.java": SAFE["Text.java"].replace("fixed", secret)}, tmp_path)
    assert (tmp_path / "summaries.sqlite").exists()
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.iterdir())
