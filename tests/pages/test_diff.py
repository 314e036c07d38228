import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from redline.findings import Finding
from redline.git.snapshot import Snapshot, memory_entry
from redline.git.sources import compare, whole_files
from redline.report import diff
from redline.report.diff import Diff, masked_diff

KEY_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY_START, KEY_END = (f"-----{word} " + "PRIVATE KEY-----" for word in ("BEGIN", "END"))


def change_of(old, new):
    return compare(Snapshot.of(old), Snapshot.of(new), title="t")


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


def finding_at(path, line):
    return Finding(
        rule="r",
        severity="info",
        category="bug",
        source="check",
        path=path,
        line=line,
        end_line=line,
        message="",
    )


def rows(file):
    return [(line.old, line.new, line.text) for hunk in file.hunks for line in hunk.lines]


def test_an_edit_has_three_lines_of_context_and_both_numbers():
    shown = masked_diff(change_of({"a": numbered(20)}, {"a": numbered(20).replace("line 9\n", "x\ny\n")}))
    [file] = shown.files
    assert (file.added, file.removed) == (2, 1)
    assert rows(file)[2:7] == [
        (8, 8, "line 8"),
        (9, None, "line 9"),
        (None, 9, "x"),
        (None, 10, "y"),
        (10, 11, "line 10"),
    ]
    assert len(rows(file)) == 9
    assert msgspec.json.decode(msgspec.json.encode(shown), type=Diff) == shown


texts = st.lists(st.sampled_from("abcdefgh"), max_size=30)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(texts, texts)
def test_the_hunks_turn_the_old_file_into_the_new(old, new):
    change = change_of(*({"a": "".join(f"{line}\n" for line in side)} for side in (old, new)))
    patched = list(old)
    for file in masked_diff(change).files:
        for hunk in reversed(file.hunks):
            assert all(old[line.old - 1] == line.text for line in hunk.lines if line.old)
            assert all(new[line.new - 1] == line.text for line in hunk.lines if line.new)
            start, length = hunk.old_start - 1, sum(line.old is not None for line in hunk.lines)
            patched[start : start + length] = [line.text for line in hunk.lines if line.new]
    assert patched == new


def test_a_secret_is_masked_though_its_first_line_is_out_of_sight():
    body = [f"{KEY_BODY[:-2]}{number:02}" for number in range(20)]
    old = "\n".join(['KEY = """', KEY_START, *body, KEY_END, '"""', ""])
    shown = masked_diff(change_of({"a.py": old}, {"a.py": old.replace(body[10], body[0])}))
    assert rows(shown.files[0])
    assert KEY_BODY[:20] not in repr(shown)


def test_private_files_have_no_content_under_any_name():
    old = Snapshot.of({".env": "A=moved\nB=2\nC=3\n", "gone.pem": "removed\n"})
    new = Snapshot.of(
        {
            "notes": "A=moved\nB=2\nC=3\nD=4\n",
            "key": f"{KEY_START}\nabc\n",
            "local": "linked\n",
            "x.vault": "v\n",
        }
    ).updated({"app/.env": memory_entry("../local", "symlink")})
    shown = masked_diff(compare(old, new, title="t"), unreadable=["*.vault"])
    assert {file.path for file in shown.files} == {"notes", "gone.pem", "key", "local", "x.vault", "app/.env"}
    assert all(not file.hunks and "credentials" in file.note for file in shown.files)


def test_a_scan_shows_only_what_surrounds_findings():
    scan = whole_files(Snapshot.of({"a": numbered(50), "b": numbered(5)}), title="t")
    [file] = masked_diff(scan, [finding_at("a", 20)]).files
    assert rows(file) == [(number, number, f"line {number}") for number in range(17, 24)]


def test_a_huge_change_keeps_its_findings_and_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr(diff, "MAX_FILES", 10)
    files = {f"{number:02}": numbered(1400) for number in range(11)} | {
        "last": ("x" * 999 + "\n") * 2 + numbered(2000)
    }
    shown = masked_diff(change_of({}, files), [finding_at("last", 1)])
    first = shown.files[0]
    assert (first.path, len(rows(first))) == ("last", 4)
    assert [len(row[2]) for row in rows(first)[:2]] == [999, diff.MAX_LINE_LENGTH + 1]
    assert "around its findings" in first.note
    assert sum(len(rows(file)) for file in shown.files) <= diff.MAX_LINES
    assert (shown.files[-1].note, shown.files_left_out) == ("Too long to show.", 2)
