import pytest

from tests.support.faults import TOKEN, java
from tests.support.model_server import model_server  # noqa: F401

KOTLIN = "fun main() {\n    println(1)\n}\n"


def test_coverage_says_what_ran(repo, review):
    repo.write({"Orders.java": java(), "tests/test_cart.py": "x = 1\n", "README.md": "Hi", "yarn.lock": "a"})
    assert {path: entry["ran"] for path, entry in review().coverage.items()} == {
        "Orders.java": ["secrets", "patterns", "checks", "data-flow"],
        "tests/test_cart.py": ["secrets", "patterns", "checks"],
        "README.md": ["secrets"],
        "yarn.lock": ["secrets"],
    }


@pytest.mark.parametrize(("path", "name"), [("App.kt", "Kotlin"), ("app.dart", "Dart"), ("App.CS", "C#")])
def test_code_that_only_the_secrets_check_saw_is_not_reviewed(repo, review, path, name):
    repo.write({path: KOTLIN})
    outcome = review()
    assert (outcome.status, outcome.json["scores"]) == (0, None)
    assert (outcome.coverage[path]["status"], outcome.coverage[path]["ran"]) == ("skipped", ["secrets"])
    assert "0 files reviewed, 1 skipped" in outcome.json["summary"]
    assert outcome.json["summary"].endswith(f"No analysis exists for {name}.")


def test_a_secret_is_still_found_there(repo, review):
    repo.write({"App.kt": f'val token = "{TOKEN}"\n'})
    assert review().found == [("hardcoded-secret", "App.kt", 1)]


def test_a_teams_pattern_reviews_such_code(repo, review):
    repo.commit({".redline/rules/say.md": "---\nglobs: '*.kt'\nmatch: println($A)\n---\nLog it.\n"})
    repo.write({"App.kt": KOTLIN})
    outcome = review()
    assert (outcome.found, outcome.coverage["App.kt"]["ran"]) == (
        [("say", "App.kt", 2)],
        ["secrets", "patterns"],
    )
    assert "No analysis exists for Kotlin" in outcome.json["summary"]


def test_a_model_reviews_such_code_and_rates_its_quality(repo, review, redline, model_server):  # noqa: F811
    repo.write({"App.kt": KOTLIN, ".redline/config.toml": "require_model = true\n"})
    entry = review().coverage["App.kt"]
    assert (entry["status"], entry["ran"]) == ("reviewed", ["secrets", "model"])
    assert "Quality 10/10" in redline("review").stdout


@pytest.mark.parametrize("files", [{}, {"logo.png": bytes(99)}])
def test_a_review_of_no_files_has_no_scores(repo, review, redline, files):
    repo.write(files)
    assert review().json["scores"] is None
    for name in ("markdown", "html"):
        assert "A review of no files has no scores" in redline("review", "--format", name).stdout


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_without_a_model_no_quality_is_announced(repo, redline, name):
    repo.write({"Orders.java": java()})
    shown = redline("review", "--format", name).stdout
    assert "Risk" in shown and "10/10" not in shown and "<dt>Quality" not in shown
