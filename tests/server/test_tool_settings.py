"""The operator's `[tools]` settings hold for the tests of a review, as they do for `run_tests`."""

import pytest

from tests.support.server import TeamServer
from tests.support.services import require_program

SUITE = """\
import os, unittest

class Files(unittest.TestCase):
    def test_listing(self):
        self.fail(" ".join(sorted(os.listdir("config"))))
"""


@pytest.mark.service
def test_a_reviews_tests_do_not_see_unreadable_files(tmp_path):
    require_program("bwrap")
    with TeamServer(tmp_path, '[tools]\nunreadable = ["config/production.*"]') as team:
        source = team.sources["store"]
        source.commit({".redline/config.toml": '[tests]\nunit = "python3 -m unittest"\n'})
        source.commit({"config/production.ini": "[pool]\n", "config/local.ini": "[pool]\n"})
        source.commit({"test_files.py": SUITE.replace("self.fail", "print")})
        source.commit({"test_files.py": SUITE})
        [finding] = team.review("ann", tests=["unit"])["report"]["findings"]
    assert finding["message"].endswith("AssertionError: local.ini")


@pytest.mark.slow
def test_a_review_runs_no_tests_where_they_are_switched_off(tmp_path):
    with TeamServer(tmp_path, '[tools]\ndisabled = ["run_*"]') as team:
        job = team.job("ann", "/api/reviews", repository="store", tests=["unit"])
        assert job["status"] == "failed" and "`run_tests` is not allowed" in job["error"]
        assert team.review("ann")["status"] == "complete"
