from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from redline.i18n import catalogue, joined, language_named, tr, use_language

HOW = (
    "Run `python -m redline.i18n.catalogue`, then write the Chinese into each empty `msgstr` of "
    "src/redline/i18n/zh.po, with the placeholders of the English:\n"
)


def test_every_text_has_its_chinese():
    problems = list(catalogue.problems(catalogue.texts_in_source(), catalogue.translations()))
    assert not problems, HOW + "\n".join(problems)


def test_a_missing_translation_and_a_lost_placeholder_are_problems():
    texts = {"new", "`$NAME` is lost", ("{count} file", "{count} files"), "fine {name}"}
    known = {
        "`$NAME` is lost": "丢失",
        ("{count} file", "{count} files"): "{n} 个文件",
        "fine {name}": "{name} 好",
    }
    assert sorted(catalogue.problems(texts, known)) == [
        "no Chinese for 'new'",
        "the Chinese for '`$NAME` is lost' must have the placeholders ['$NAME']",
        "the Chinese for '{count} files' must have the placeholders ['{count}']",
    ]


@pytest.mark.parametrize(
    "setting",
    [
        "zh",
        "ZH",
        " zh-CN ",
        "zh_CN.UTF-8",
        "zh-Hans",
        "zh-TW",
        "cn",
        "中文",
        "简体中文",
        "Simplified Chinese",
    ],
)
def test_chinese_as_people_write_it(setting):
    assert language_named(setting) == "zh"


@pytest.mark.parametrize("setting", ["en", "", "de", "日本語", "chichewa"])
def test_other_languages_get_english_around_the_models_findings(setting):
    assert language_named(setting) == "en"


def test_two_threads_keep_their_own_languages():
    both = Barrier(2)

    def say(language):
        with use_language(language):
            both.wait()
            text = tr("the fault shows here")
            both.wait()
        return text

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(say, ["zh", "en"])) == ["问题在这里暴露", "the fault shows here"]


def test_a_value_is_never_expanded():
    assert tr("{names} and {count} more", names="{count}", count=2) == "{count} and 2 more"


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["硬编码的", "AWS 访问密钥", "。"], "硬编码的 AWS 访问密钥。"),
        (["硬编码的 ", "密码", " 。"], "硬编码的密码。"),
        (["不存在。", " 是否想写 `a`？"], "不存在。是否想写 `a`？"),
    ],
)
def test_chinese_has_spaces_only_beside_latin_words(parts, expected):
    with use_language("zh"):
        assert joined(parts) == expected
