"""Interruptions, full disks, damaged caches and rivals: nothing is lost, and nothing passes as clean."""

import json
import os
import random
import signal
import subprocess
import sys
import threading

import pytest

from tests.support.faults import FAULT, RULE, RULE_PATH, java
from tests.support.model_server import Reply, finding, reviewer
from tests.support.services import require_program

REDLINE = [sys.executable, "-m", "redline"]
REVIEW = [*REDLINE, "review", "--format", "json"]
BY_THE_CHECKS = ("no-print", "src/Orders.java", 4)
BY_THE_MODEL = ("bug", "src/Orders.java", 5)


@pytest.fixture
def faulty(shop, model_server):
    """Uncommitted work with one fault for the checks and one for the model."""
    shop.write({"src/Orders.java": java("first();", FAULT, "divide(total, 0);", "second();")})
    model_server.script = reviewer(finding("divide(total, 0);"))
    return shop


def found_in(stdout):
    return [(each["rule"], each["path"], each["line"]) for each in json.loads(stdout)["findings"]]


def run(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in result.stderr and "unexpectedly" not in result.stderr
    return result


def on_a_full_disk(directory, command):
    """`directory` is an empty file system in which no more fits."""
    filling = 'head -c 4096 /dev/zero > "$0/ballast" && exec "$@"'
    mount = [require_program("bwrap"), "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", directory]
    return run([*mount, "sh", "-c", filling, directory, *command])


def with_small_files(limit, command):
    """No file can grow past `limit` bytes, as when the disk fills up during a write."""
    # Python would save its compiled modules cut short, and fail to load them ever after.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return run([require_program("prlimit"), f"--fsize={limit}", *command], env=environment)


def test_a_killed_review_leaves_no_report_and_the_next_keeps_its_answers(faulty, review, model_server):
    answer = model_server.script

    def script(request):
        if request.is_verification and process.poll() is None:
            process.kill()
            return Reply(delay=600)
        return answer(request)

    model_server.script = script
    process = subprocess.Popen([*REVIEW, "--output", "../report.json"])
    assert process.wait(600) == -signal.SIGKILL
    assert not (faulty.root.parent / "report.json").exists()
    resumed = review()
    assert resumed.found == [BY_THE_CHECKS, BY_THE_MODEL]
    assert [request.is_verification for request in model_server.requests] == [False, True, True]


@pytest.mark.crashes
def test_a_worker_that_dies_does_not_leave_its_files_clean(shop, redline, monkeypatch):
    parent = os.getpid()

    def die(*arguments):
        assert os.getpid() != parent
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr("redline.review.patterns.find_matches", die)
    monkeypatch.setattr("redline.parallel._cores", lambda: 2)
    monkeypatch.setattr("threading.active_count", lambda: 1)
    shop.write({f"src/Part{number}.java": java(FAULT) for number in range(200)})
    outcome = redline("scan")
    assert (outcome.status, outcome.stdout) == (3, "") and "BrokenProcessPool" in outcome.stderr


@pytest.mark.service
def test_with_no_room_for_caches_the_checks_give_the_same_report(faulty, home):
    result = on_a_full_disk(home, [*REVIEW, "--no-model"])
    assert (result.returncode, found_in(result.stdout)) == (1, [BY_THE_CHECKS])


@pytest.mark.service
def test_with_no_room_for_the_audit_log_no_model_is_asked_and_the_rest_is_kept(faulty, home, model_server):
    result = on_a_full_disk(home, REVIEW)
    assert (result.returncode, found_in(result.stdout)) == (3, [BY_THE_CHECKS])
    assert "cannot be audited" in result.stdout and not model_server.requests


@pytest.mark.service
def test_with_no_room_for_the_report_it_is_printed(faulty, tmp_path):
    (tmp_path / "out").mkdir()
    result = on_a_full_disk(tmp_path / "out", [*REVIEW, "--no-model", "--output", tmp_path / "out/r.json"])
    assert (result.returncode, found_in(result.stdout)) == (2, [BY_THE_CHECKS])
    assert "No space left" in result.stderr


@pytest.mark.service
def test_with_no_room_to_compare_files_the_review_is_incomplete(faulty):
    result = with_small_files(50, [*REVIEW, "--no-model"])
    assert (result.returncode, result.stdout) == (3, "") and "File too large" in result.stderr


@pytest.mark.service
@pytest.mark.parametrize("command", [["scan", "--fix"], ["baseline"]])
def test_a_write_that_runs_out_of_room_keeps_the_old_file(shop, redline, command):
    shop.write({RULE_PATH: RULE.replace("severity:", "fix: log()\nseverity:"), "Old.java": java(FAULT)})
    redline("baseline")
    shop.commit(
        {"Old.java": None, "src/Orders.java": java(*(f"System.out.println({n});" for n in range(99)))}
    )
    result = with_small_files(500, [*REDLINE, *command])
    assert result.returncode in (1, 2) and "cannot be written" in result.stderr
    assert shop.git("status", "--porcelain") == ""


def flip_bytes(data, chance):
    damaged = bytearray(data)
    for _ in range(max(1, len(data) // 300)):
        damaged[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return damaged


@pytest.mark.parametrize(
    "damage",
    [
        flip_bytes,
        lambda data, chance: data[: len(data) // 2],
        lambda data, chance: data[:100] + chance.randbytes(len(data)),
        lambda data, chance: data.replace(b"no-print", b"no-print"[::-1]).replace(b"true", b"null"),
    ],
    ids=["flipped bits", "cut off", "overwritten", "other values"],
)
def test_damaged_caches_change_nothing(faulty, review, home, damage):
    before = review()
    assert before.found == [BY_THE_CHECKS, BY_THE_MODEL]
    chance = random.Random(3)
    files = sorted(file for file in (home / "cache").rglob("*") if file.is_file())
    assert len(files) >= 3
    for file in files:
        file.write_bytes(damage(file.read_bytes(), chance))
    after = review()
    assert (after.status, after.json["findings"]) == (1, before.json["findings"])


def test_damaged_records_cost_the_model_and_are_left_as_they_are(faulty, review, home):
    (home / "records.sqlite").write_bytes(b"not a database" * 99)
    outcome = review()
    assert (outcome.status, outcome.found) == (3, [BY_THE_CHECKS])
    assert (home / "records.sqlite").read_bytes() == b"not a database" * 99


def test_two_first_reviews_at_once_are_both_whole_and_audited(faulty, redline, model_server):
    answer, together = model_server.script, threading.Barrier(2, timeout=600)

    def script(request):
        if not request.is_verification:
            together.wait()
        return answer(request)

    model_server.script = script
    rivals = [subprocess.Popen(REVIEW, stdout=subprocess.PIPE) for _ in range(2)]
    for rival in rivals:
        stdout, _ = rival.communicate(timeout=600)
        assert (rival.returncode, found_in(stdout)) == (1, [BY_THE_CHECKS, BY_THE_MODEL])
    assert len(redline("audit", "--format", "json").json) == len(model_server.requests)


def test_dismissals_that_are_made_at_once_are_all_recorded(shop, redline):
    shop.write({"src/Orders.java": java(*(f"System.out.println({number});" for number in range(4)))})
    ids = [each["id"] for each in redline("scan", "--format", "json").json["findings"]]
    rivals = [subprocess.Popen([*REDLINE, "dismiss", each, "--why", "A banner."]) for each in ids]
    assert [rival.wait(600) for rival in rivals] == [0] * 4
    assert redline("scan", "--format", "json").json["suppressed"]["dismissed"] == 4
