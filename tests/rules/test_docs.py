from pathlib import Path

from redline.rules.markdown import read_blocks
from redline.rules.reference import render_reference

DOCS = Path(__file__).parents[2] / "docs"


def fences(page):
    return [block for block in read_blocks((DOCS / page).read_text("utf-8")) if block.kind == "fence"]


def test_the_reference_of_builtin_rules_is_current():
    is_current = (DOCS / "builtin-rules.md").read_text("utf-8") == render_reference()
    assert is_current, "run: python -m redline.rules.reference > docs/builtin-rules.md"


def test_the_manuals_rule_and_settings_work(repo, redline):
    by_language = {block.info: block.text for block in reversed(fences("rules.md"))}
    rules = [block.text for block in fences("rules.md") if block.info == "markdown"]
    repo.write(
        {
            **{f".redline/rules/rule-{number}.md": text for number, text in enumerate(rules)},
            ".redline/rules/in-loop.md": f"---\n{by_language['yaml']}\n---\n",
            ".redline/config.toml": by_language["toml"],
            "A.java": "class A { void f() {\nfor (long id : ids) { orderRepository.findById(id); }\n} }",
        }
    )
    tests = redline("rules", "test", "--format", "json").json
    assert [test["status"] for test in tests if test["id"] != "in-loop"] == ["passed"] * len(rules)
    assert ("in-loop", "A.java", 2) in redline("scan", "--format", "json").found
