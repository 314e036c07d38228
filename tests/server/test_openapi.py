"""Schemathesis sends what the OpenAPI document allows, and what it forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import TeamServer

pytestmark = pytest.mark.service

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Made-up ids would never get past the look-up.
WITH_REAL_IDS = """
[[operations]]
include-path-regex = "^/api/reviews/"
parameters = {{ "path.review_id" = "{review}", "path.finding_id" = "{finding}" }}
"""


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(tmp_path, postgres_url, model):
    model.script = lambda request: "Noted."
    environment = {"REDLINE_DATABASE_URL": postgres_url} | model.environment()
    with TeamServer(tmp_path, "max_unfinished_jobs = 10_000", environment) as server:
        review = server.review("eve", use_model=False)
        finding = review["report"]["findings"][0]["id"]
        eve, reviews = server.principal("eve"), server.services.reviews
        earlier = reviews.give_feedback(eve, review["id"], finding, "useful")
        (tmp_path / "schemathesis.toml").write_text(
            WITH_REAL_IDS.format(review=review["id"], finding=finding)
        )
        command = [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {server.keys['eve']}"),
            *("--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", "5", "--seed", "1"),
            *("--suppress-health-check", "all", "--request-timeout", "120", "--no-color"),
        ]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        print(run.stdout, run.stderr)
        assert run.returncode == 0
        # It was replaced or taken back, so the real ids were used.
        assert earlier not in reviews.get(eve, review["id"]).feedback
        assert "Traceback" not in server.processes[0].output
