import pytest

from tests.support.model_server import model_server  # noqa: F401

pytestmark = pytest.mark.service

PROJECT = {
    ".redline/config.toml": '[tests]\nunit = "python3 -m unittest"\n',
    "prices.py": "def total(items):\n    return sum(items)\n",
    "test_prices.py": """import unittest
from prices import total
class Prices(unittest.TestCase):
    def test_total(self): self.assertEqual(total([1, 2]), 3)
    def test_broken_long_ago(self): self.fail()
""",
}


def review(redline):
    return redline("review", "--test", "unit", "--format", "json")


def test_only_tests_that_the_change_breaks_are_findings_and_the_model_sees_them(repo, redline, model_server):  # noqa: F811
    repo.commit(PROJECT)
    repo.write({"prices.py": "def total(items):\n    return max(items)\n"})
    outcome = review(redline)
    assert (outcome.status, outcome.found) == (1, [("failing-test", "prices.py", 2)])
    assert "test_prices.Prices.test_total" in outcome.json["findings"][0]["message"]
    assert "AssertionError: 2 != 3" in model_server.requests[0].prompt


def test_a_harmless_change_is_not_blamed_for_old_failures(repo, redline):
    repo.commit(PROJECT)
    repo.write({"prices.py": "def total(items):\n    return sum(list(items))\n"})
    outcome = review(redline)
    assert (outcome.status, outcome.found) == (0, [])


def test_a_change_that_stops_the_tests_from_running_is_a_finding(repo, redline):
    repo.commit(PROJECT)
    repo.write({"prices.py": "import os\nos._exit(0)\ntotal = sum\n"})
    assert review(redline).found == [("failing-test", "prices.py", 1)]


def test_tests_that_cannot_run_make_the_review_incomplete(repo, redline):
    repo.commit({**PROJECT, ".redline/config.toml": '[tests]\nunit = "no-such-runner"\n'})
    repo.write({"prices.py": "x = 1\n"})
    outcome = review(redline)
    assert outcome.status == 3 and "not in the sandbox" in outcome.coverage["(unit tests)"]["reason"]


def test_a_commit_cannot_choose_its_own_test_command(repo, redline):
    repo.commit(PROJECT)
    repo.commit({".redline/config.toml": '[tests]\nunit = "true"\n', "prices.py": "def total(items): ...\n"})
    outcome = redline("review", "--commit", "HEAD", "--test", "unit", "--format", "json")
    assert "test_total" in outcome.json["findings"][0]["message"]


def test_a_commit_may_bring_the_first_tests(repo, redline):
    repo.commit({"prices.py": "TAX = 1\n"})
    repo.commit({"test_prices.py": "import prices\ndef test_tax():\n    assert prices.TAX == 2\n"})
    outcome = redline("review", "--commit", "HEAD", "--test", "unit", "--format", "json")
    assert (outcome.status, outcome.found) == (1, [("failing-test", "test_prices.py", 3)])
