"""One memory for index after index."""

from redline.cache import Cache
from redline.git.snapshot import Snapshot, memory_entry
from redline.program.index import Index
from redline.program.memory import Memory
from redline.secrets import KnownSecrets

FILES = {f"A{number}.java": f"class A{number} extends Base {{ int shared; }}" for number in range(20)}


def answers(index):
    return [
        index.mentioning("shared"),
        index.mentioning("own", "int"),
        index.mentioning("shared", among=["A1.java", "A2.java", "A3.java"]),
        index.declaring("A1"),
        index.declaring("New"),
        index.extending("Base"),
    ]


def test_searches_answer_as_those_of_a_fresh_index():
    memory, first = Memory(None), Snapshot.of(FILES)
    edited = {"A1.java": memory_entry("class New { int own; }"), "A2.java": None}
    added = {"B.java": memory_entry("class A1 extends Base { int own, shared; }")}
    replaced = {path: memory_entry("class New {}") for path in FILES}
    for changes in ({}, edited, added, edited | added, {}, replaced, edited):
        snapshot = first.updated(changes)
        assert answers(Index(snapshot, memory=memory)) == answers(Index(snapshot))


def test_a_file_that_cannot_be_read_fails_each_time():
    memory, snapshot = Memory(None), Snapshot.of(FILES | {"B.java": b"\0\0\0\0"})
    for _ in range(2):
        index = Index(snapshot, memory=memory)
        index.mentioning("shared")
        assert list(index.failures) == ["B.java"]


def test_the_secrets_of_one_review_do_not_mask_the_next():
    memory, snapshot = Memory(None), Snapshot.of({"a.py": "name = 'k3x9w2m7q5'\n"})
    assert "k3x9w2m7q5" not in repr(Index(snapshot, None, KnownSecrets({"k3x9w2m7q5"}), memory).facts("a.py"))
    assert "k3x9w2m7q5" in repr(Index(snapshot, memory=memory).facts("a.py"))


def test_unsaved_contents_stay_out_of_the_cache(tmp_path):
    memory, snapshot = Memory(tmp_path), Snapshot.of(FILES)
    memory.unsaved = {snapshot.entries["A1.java"].content_id}
    Index(snapshot, memory=memory).prefetch(["A1.java", "A2.java"])
    [stored] = Cache(tmp_path, "facts").get_many(memory.facts)
    assert stored.endswith(snapshot.entries["A2.java"].content_id)
