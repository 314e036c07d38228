"""Damaged rules, settings and answers are read or refused with a message. None crashes or reads as clean."""

import json
import random
from importlib.resources import files
from pathlib import Path
from string import Template

import pytest

from redline.checks.program import check_names
from redline.config.operator import OperatorSettings
from redline.config.parsing import parse_settings
from redline.config.repository import RepositorySettings
from redline.errors import RedlineError
from redline.git.snapshot import Snapshot
from redline.git.sources import compare
from redline.llm.prompting import render_prompt
from redline.report import markdown, sarif, text
from redline.rules.loading import load_rules
from redline.rules.matching import find_matches
from tests.review_model.samples import AFTER, BEFORE, FAULTY_LINE
from tests.support.model_server import finding
from tests.support.mutation import mutated
from tests.support.reviews import session_of

ROUNDS = 300

PACKAGE = Path(str(files("redline")))
PUNCTUATION = [*" \t\n:,-#'\"[]{}()?&*!|>$\\`=.\0", "：", "规", "😀", "\u2028", "null", "1e999", "9" * 30]
RULE = """\
---
description: 使用日志
globs: "**/*.{java,kt}", !test/**
contains: [System]
priority: high
cwe: [532]
match:
  pattern: System.out.println($A)
  not: {inside: {kind: lambda_expression, stopBy: end}}
constraints:
  A: {regex: "^a"}
fix: log.info($A)
---
## 强制
- Use the logger. @docs/logging.md

## Bad
```java
System.out.println(a);
```
"""


@pytest.mark.parametrize("path", [".redline/rules/r.md", ".cursor/rules/r.mdc", ".claude/rules/r.md"])
def test_a_damaged_rule_file_works_or_is_named(path, tmp_path):
    chance, working = random.Random(path), 0
    for _ in range(ROUNDS):
        source = mutated(RULE, [*PUNCTUATION, "---\n", "```\n", "\n  ", "\ntrigger: "], chance)
        try:
            rules = load_rules(Snapshot.of({path: source}), RepositorySettings(), check_names(), (), tmp_path)
        except RedlineError as error:
            assert (error.path, path.startswith(".redline")) == (path, True), source
            continue
        code = "class A { void f() { System.out.println(a); } }"
        own = [rule for rule in rules.for_file("src/A.java", code) if not rule.is_builtin]
        find_matches(own, "src/A.java", code)
        working += len(own)
    assert 0 < working < ROUNDS


@pytest.mark.parametrize(
    ("name", "shape"), [("operator", OperatorSettings), ("repository", RepositorySettings)]
)
def test_damaged_settings_load_or_are_named(name, shape):
    lines = (PACKAGE / "cli" / "starters" / f"{name}.toml").read_text("utf-8").split("\n")
    source = "\n".join(line.removeprefix("# ") for line in lines if " = " in line or line.startswith("# ["))
    assert parse_settings(source, "config.toml", shape) != shape()
    chance = random.Random(name)
    for _ in range(ROUNDS):
        try:
            parse_settings(mutated(source, PUNCTUATION, chance), "config.toml", shape)
        except RedlineError as error:
            assert error.path == "config.toml"


def test_values_stay_text_in_every_prompt_template():
    templates = sorted(PACKAGE.glob("llm/prompts/*.md")) + sorted(PACKAGE.glob("review/**/prompts/*.md"))
    chance = random.Random(5)
    assert len(templates) > 10
    for file in templates:
        package = ".".join(file.relative_to(PACKAGE.parent).parts[:-2])
        names = Template(file.read_text("utf-8")).get_identifiers()
        for _ in range(10):
            values = {name: mutated(" ${data} $rules $$ {0} %s \\1 ", PUNCTUATION, chance) for name in names}
            prompt = render_prompt(package, file.stem, **values)
            assert all(value in prompt for value in values.values()), file


def test_a_damaged_answer_gives_real_lines_or_an_incomplete_review():
    change = compare(Snapshot.of({"cart.py": BEFORE}), Snapshot.of({"cart.py": AFTER}), title="t")
    session = session_of(change)
    [question] = session.step({})
    claim = finding(FAULTY_LINE, path="cart.py", line=3, suggestion="Guard it.", replacement="return 0")
    answer = json.dumps({"findings": [claim]})
    noise = [*PUNCTUATION, "\\ud83d", "\\u0000", "\\n", "\\u001b[2J", "<think>", "</think>", "```", "[]"]
    chance, statuses = random.Random(9), set()
    for _ in range(ROUNDS):
        damaged = mutated(answer, noise, chance)
        session.step({question.id: damaged})
        report = session.report()
        statuses.add(report.status)
        assert {(each.path, each.end_line) for each in report.findings} <= {("cart.py", 3)}, damaged
        assert report.findings or report.status == "incomplete" or "ropped" in " ".join(report.notes), damaged
        for writer in (text, markdown, sarif):
            assert b"\x1b" not in writer.render(report).encode()
    assert statuses == {"complete", "incomplete"}
