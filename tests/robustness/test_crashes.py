"""A fault of Redline's own: what the user is told, and that no test can miss it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.faults import FAULT, TOKEN, java

ROOT = Path(__file__).parents[2]


@pytest.fixture
def broken_checks(shop, monkeypatch):
    def crash(name):
        raise KeyError(TOKEN)

    monkeypatch.setattr("redline.review.running.load_check", crash)
    shop.write({"src/Orders.java": java(FAULT)})


@pytest.mark.crashes
def test_debugging_adds_a_masked_traceback_and_changes_nothing_else(broken_checks, review, monkeypatch):
    plain = review()
    monkeypatch.setenv("REDLINE_DEBUG", "1")
    debugged = review()
    for outcome in (plain, debugged):
        assert (outcome.status, outcome.found) == (3, [("no-print", "src/Orders.java", 3)])
    assert "Traceback" not in plain.stderr
    assert "in crash" in debugged.stderr and TOKEN not in debugged.stderr


def test_a_crash_log_that_cannot_be_written_costs_no_finding(broken_checks, review, monkeypatch, tmp_path):
    monkeypatch.setenv("REDLINE_CRASH_LOG", str(tmp_path / "no/such/file"))
    assert review().found == [("no-print", "src/Orders.java", 3)]


@pytest.mark.slow
def test_a_crash_in_another_process_fails_the_test_that_caused_it(tmp_path):
    (tmp_path / "test_careless.py").write_text(
        "import subprocess, sys\n"
        "SCRIPT = 'from redline.cli import app; app.app = None; app.run([])'\n"
        "def test_that_looks_at_nothing(): subprocess.run([sys.executable, '-c', SCRIPT])\n"
        "def test_after_it(): pass\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 failed, 1 passed" in result.stdout and "Redline crashed" in result.stdout
