"""Real reviews with `language = "zh"`, through every way out."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup

from redline.git.snapshot import Snapshot
from redline.git.sources import compare
from redline.report import markdown
from tests.forges.conftest import host, project  # noqa: F401
from tests.forges.project import code
from tests.forges.stand_in import Recorder
from tests.support.manual import ROOT
from tests.support.model_server import finding, model_server, reviewer  # noqa: F401
from tests.support.reviews import review

SETTINGS = ".redline/config.toml"
NO_PRINT = {
    ".redline/rules/no-print.md": (
        "---\ndescription: Log through the logger\nglobs: '**/*.py'\nseverity: critical\n"
        "match: print($TEXT)\nfix: log($TEXT)\nzh:\n  description: 请使用日志\n  help: 打印会绕过日志。\n"
        "---\nPrinting bypasses the log.\n"
    )
}
# Files that are skipped, fail or leave a note, each for another reason.
ODD_FILES = {
    "package-lock.json": "{}\n",
    "logo.png": b"\x89PNG\0\0",
    "deploy.sh": "echo 1\n",
    ".env": "MODE=dev\n",
    "Broken.java": b"class Broken { \0 }",
    "build/out.txt": "1\n",
    "tool.py": "print(1)\nprint(2)  # redline: ignore[no-print] 这是命令行输出\n",
    "server/src/main/java/shop/web/Unused.java": None,
}
# Keys whose values are code, names or addresses.
NOT_PROSE = {"code", "replacement", "snippet", "insertedContent", "subject", "$schema"}


def english_in(text):
    """Two English words in a row, or one of ours alone, outside code."""
    text = re.sub(
        r"<!--.*?-->|```.*?```|`[^`]*`|[\w.-]*/\S+|--[\w-]+|</?\w+[^>]*>", "·", text, flags=re.DOTALL
    )
    alone = (
        "critical|warning|info|help|note|fix|removed|skipped|failed|reviewed|advisory|line|commit|low|medium"
    )
    return re.findall(rf"\b[A-Za-z][a-z]*,? [a-z]{{2,}}\b|(?i:(?<![\w.-])(?:{alone})(?![\w.-]))", text)


def sentences_in(data):
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in NOT_PROSE]
    if isinstance(data, list):
        return [sentence for each in data for sentence in sentences_in(each)]
    return [data] if isinstance(data, str) and " " in data else []


def prose_of(output, format):
    if format == "text":
        return re.sub(r"(?m)^ *(\d+ [|-]|\+|\|(?! +\^)).*", "", output)
    if format == "html":
        page = BeautifulSoup(output, "html.parser")
        for element in page.select("style, code, pre"):
            element.decompose()
        labels = [each[name] for name in ("title", "aria-label") for each in page.select(f"[{name}]")]
        return "\n".join([page.get_text("\n"), *labels])
    return output if format == "markdown" else "\n".join(sentences_in(json.loads(output)))


@pytest.fixture
def shop(repo):
    shutil.copytree(ROOT / "examples/shop", repo.root, dirs_exist_ok=True)
    prose = {".redline/rules/money.md": "---\nglobs: '**/OrderVO.java'\n---\n金额必须使用 BigDecimal。\n"}
    repo.commit(NO_PRINT | prose | {"server/src/main/java/shop/web/Unused.java": "class Unused {}\n"})
    repo.git("apply", ROOT / "examples/shop.patch")
    repo.write(ODD_FILES)

    def speak(language):
        repo.write({SETTINGS: f'language = "{language}"\nexclude = ["build/**"]\n'})

    return speak


@pytest.mark.slow
@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "sarif", "gitlab"])
def test_no_format_has_an_english_sentence(shop, redline, format):
    shop("zh-CN")
    chinese = redline("review", "--format", format)
    assert chinese.status == 3 and "流入 SQL 语句" in chinese.stdout
    assert english_in(prose_of(chinese.stdout, format) + chinese.stderr) == []
    shop("en")
    assert english_in(prose_of(redline("review", "--format", format).stdout, format))


@pytest.mark.slow
def test_only_the_texts_differ_between_the_languages(shop, redline):
    def without_texts(data):
        texts = {
            "summary",
            "title",
            "notes",
            "message",
            "suggestion",
            "note",
            "reason",
            "description",
            "help",
        }
        if isinstance(data, dict):
            return {key: key in {*texts, "language"} or without_texts(value) for key, value in data.items()}
        return list(map(without_texts, data)) if isinstance(data, list) else data

    shop("中文")
    chinese = redline("review", "--format", "json").json
    shop("en")
    english = redline("review", "--format", "json").json
    assert (chinese["language"], english["language"]) == ("zh", "en")
    assert len(chinese["findings"]) >= 6
    assert without_texts(chinese) == without_texts(english)


def test_a_dismissal_holds_when_the_language_changes(repo, redline):
    repo.commit(NO_PRINT)
    repo.write({"a.py": "print(1)\n"})
    redline("dismiss", redline("review", "--format", "json").json["findings"][0]["id"], "--why", "有意为之")
    repo.write({SETTINGS: 'language = "zh"\n'})
    assert "未发现问题，1 个已屏蔽" in redline("review").stdout


def test_the_cache_carries_no_reason_into_another_language(repo, redline):
    repo.commit({SETTINGS: 'language = "zh"\n'})
    repo.write({"deep.py": f"x = {'[' * 400}{']' * 400}\n"})
    assert "第 1 行的嵌套超过了" in redline("review").stdout
    repo.write({SETTINGS: 'language = "en"\n'})
    assert "line 1 is nested deeper" in redline("review").stdout


def test_the_marks_stand_under_wide_characters(repo, redline):
    repo.commit(NO_PRINT | {SETTINGS: 'language = "zh"\n'})
    repo.write({"订单.py": 'print("订单")\n'})
    assert redline("scan", "订单.py").stdout.split("\n")[:8] == [
        "严重[no-print]：请使用日志",
        " --> 订单.py:1",
        "  |",
        '1 | print("订单")',
        "  | ^^^^^^^^^^^^^",
        "  = 建议：打印会绕过日志。",
        "  = 修复：",
        '  + log("订单")',
    ]


def test_reviews_of_two_languages_run_side_by_side():
    def report_in(language):
        base = NO_PRINT | {SETTINGS: f'language = "{language}"\n'}
        change = compare(Snapshot.of(base), Snapshot.of(base | {"a.py": "print(1)\n"}), title="x")
        return markdown.render(review(change))

    with ThreadPoolExecutor(4) as threads:
        reports = list(threads.map(report_in, ["zh", "en"] * 2))
    assert [bool(english_in(each)) for each in reports] == [False, True] * 2
    assert [each.isascii() for each in reports] == [False, True] * 2


def test_what_is_said_about_a_model_is_chinese(repo, redline, model_server):  # noqa: F811
    repo.commit({SETTINGS: 'language = "中文"\n'})
    repo.write({"a.py": "def pay(order):\n    return order.total / order.count\n"})
    quote = "order.total / order.count"
    model_server.script = reviewer(finding(quote, message="数量可能为零。"), finding(quote, rule="made-up"))
    output = redline("review").stdout
    assert "由模型发现" in output and "引用的规则不存在" in output
    assert english_in(prose_of(output, "text")) == []

    repo.write({"a.py": "def pay(order):\n    return order.total\n"})
    model_server.script = lambda request: "没有 JSON"
    output = redline("review").stdout
    assert "无法解析回答" in output and english_in(output) == []


def test_comments_statuses_and_notices_are_chinese(project, host, monkeypatch):  # noqa: F811
    project.start(NO_PRINT | {SETTINGS: 'language = "zh"\n'})
    project.push({"pay.py": code("print('a')", "print('b')")})
    with Recorder(200, {"errcode": 0}) as robot:
        monkeypatch.setenv("REDLINE_ROBOT", "dingtalk")
        monkeypatch.setenv("REDLINE_ROBOT_URL", f"{robot.root}/send")
        project.post()
        # The markers of the Chinese comments are recognised: one is resolved, and none is repeated.
        project.push({"pay.py": code("print('b')")})
        project.post()
    fixed, still_open = (note.body for note in host.inline())
    assert "**已解决**" in fixed and "**严重**：请使用日志" in still_open
    assert "## Redline：有问题需要修复" in project.summary()
    notice = robot.requests[-1].json["text"]["content"]
    assert "严重 pay.py:32 请使用日志" in notice and f"（提交 {host.head[:10]}）" in notice
    statuses = [
        each.json["description"]
        for each in host.requests
        if each.method == "POST" and "statuses" in each.path
    ]
    assert statuses[-2:] == ["正在审查", "有问题需要修复：严重 1 个"]
    assert english_in("\n".join([fixed, still_open, project.summary(), notice])) == []


@pytest.mark.slow
def test_rules_list_and_doctor_speak_of_rules_in_chinese(shop, redline):
    shop("zh")
    for arguments in ((), ("--all", "tool.py")):
        listing = redline("rules", "list", *arguments).stdout
        # Ids and severities are equal in both languages, and a rule's `contains` is code.
        rows = [re.sub(r"^[\w-]+ +(critical|warning|info) |包含.*", "", row) for row in listing.splitlines()]
        assert english_in("\n".join(rows).replace("、", "\n")) == []
        assert "检查方式" in listing and "文字条款共 1 条" in listing
    assert re.search(r"\d+ 条规则生效，其中 2 条来自本仓库.*\n +文字条款共 1 条", redline("doctor").stdout)
    shop("en")
    assert "1 clause of prose" in redline("rules", "list").stdout
