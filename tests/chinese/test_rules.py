import re

import pytest

from redline.errors import RedlineError
from redline.findings import Hit, Message
from redline.i18n import use_language
from redline.rules.builtin import builtin_packs, with_builtin_defaults
from redline.rules.dialects import OURS, RuleFile
from redline.rules.messages import PLACEHOLDER, advice_of, message_of
from redline.rules.reading import read_rule
from redline.rules.translation import in_current_language

HOW = "Add to the `zh:` block, the last key of the front matter (see docs/rules.md, 'In Chinese'):\n"


def problems_of(rule):
    zh = rule.zh
    pairs = {
        "description": (rule.description, zh.description),
        "message": (rule.message, zh.message),
        "help": (rule.prose, zh.help),
    }
    for name in rule.messages | zh.messages:
        pairs[f"messages.{name}"] = (rule.messages.get(name, ""), zh.messages.get(name, ""))
    for key, (english, chinese) in pairs.items():
        where = f"src/redline/{rule.path}: zh.{key}"
        words = re.search("[a-z]{2} [a-z]{2}", re.sub("`[^`]*`", "", english))
        if chinese and not english:
            yield f"{where} has no English; remove it"
        elif english and (not chinese or (words and not re.search("[\u4e00-\u9fff]", chinese))):
            yield f"{where} needs the Chinese for {english!r}"
        elif key.startswith("message") and placeholders(english) != placeholders(chinese):
            yield f"{where} must have the placeholders {placeholders(english)}"


def placeholders(text):
    return sorted({each[0] for each in PLACEHOLDER.finditer(text)})


def team_rule(front_matter):
    text = f"---\n{front_matter}\n---\nUse the logger.\n"
    return read_rule(text, RuleFile(".redline/rules/a.md", OURS, "", "a")).rule


def test_every_built_in_rule_has_its_chinese():
    problems = [problem for pack in builtin_packs() for rule in pack.rules for problem in problems_of(rule)]
    assert not problems, HOW + "\n".join(problems)


def test_a_missing_text_and_a_lost_placeholder_are_problems():
    rule = team_rule("match: f($A)\nmessage: drops $A\nzh:\n  description: 不要丢弃\n  message: 丢弃了")
    assert [problem.partition(": ")[2] for problem in problems_of(rule)] == [
        "zh.message must have the placeholders ['$A']",
        "zh.help needs the Chinese for 'Use the logger.'",
    ]


@pytest.mark.parametrize(
    ("language", "expected"),
    [("en", ("prints x", "Use the logger.")), ("zh", ("打印了 x", "请使用日志，不要直接打印。"))],
)
def test_a_teams_rule_may_have_both_languages(language, expected):
    rule = team_rule(
        "match: print($A)\nmessage: prints $A\n"
        "zh:\n  message: 打印了 $A\n  help: |\n    请使用日志，  \n    不要直接打印。\n\n    原因。"
    )
    hit = Hit(path="a.py", line=1, message=Message.of(a="x"))
    with use_language(language):
        worded = in_current_language(rule)
        assert (message_of(worded, hit), advice_of(worded, hit)) == expected


def test_a_teams_rule_takes_the_chinese_of_its_check():
    rule = with_builtin_defaults(team_rule("check: secrets"))
    hit = Hit(path="a.py", line=1, message=Message.of(kind=Message(text="AWS access key")))
    with use_language("zh"):
        assert message_of(in_current_language(rule), hit) == "硬编码了 AWS 访问密钥。"


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("zh: 不要打印", "`zh` must be a mapping"),
        ("zh:\n  mesage: 不要打印", "`zh` has no key `mesage`. Did you mean `message`?"),
        ("zh:\n  message: [a]", "`message` in `zh` must be text"),
        ("zh:\n  messages: 不要打印", "`messages` in `zh` must be a mapping"),
        ("zh:\n  messages:\n    lost: 丢失", "`lost` in `zh` is not among the `messages`"),
    ],
)
def test_a_broken_block_is_refused_at_its_line(block, error):
    with pytest.raises(RedlineError, match=re.escape(f"a.md:3: {error}")):
        team_rule(f"match: print($A)\n{block}")
