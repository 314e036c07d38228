"""The server on a Python that lacks what Windows lacks. `make lint` checks the other calls."""

import signal
from pathlib import Path

import pytest

from tests.support.server import TeamServer

WITHOUT_POSIX = {"PYTHONPATH": str(Path(__file__).with_name("without_posix"))}
PATCH = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x = 1\n"


@pytest.mark.slow
def test_a_server_and_a_worker_review_stop_and_clean_up(tmp_path):
    # The characters of a Windows path, which must survive the database's URL.
    directory = tmp_path / r"C:\Program Data"
    with TeamServer(directory, "", WITHOUT_POSIX, ("serve", "--port", "0", "--no-worker")) as team:
        assert team.start("worker").worker_id
        for who in ("ann", "eve"):
            assert [each["rule"] for each in team.review(who)["report"]["findings"]] == ["sql-injection"]
        assert team.review("ann", patch=PATCH)["status"] == "complete"
        for process in team.processes:
            process.process.send_signal(signal.SIGINT)
        assert [process.process.wait(60) for process in team.processes] == [0, 0]

        assert len(list(team.home.glob("cache/tenants/*/mirrors/*.git"))) == 2
        team.admin("tenant", "remove", "bank", "--yes")
        team.admin("repository", "remove", "store", "--tenant", "shop")
        assert list(team.home.glob("cache/tenants/*/mirrors/*.git")) == []
