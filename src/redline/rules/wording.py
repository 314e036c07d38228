"""What the wording of a guide, in English or Chinese, says about a passage."""

import re
from functools import lru_cache

from redline.findings import Severity
from redline.regexes import lazy_regex

_DEMAND = lazy_regex(
    r"\b(must|shall|should|never|always|avoid|prefer\w*|ensure|forbid\w*|prohibit\w*|requir(e|es|ed)|only"
    r"|mandatory|do not|don['’]t|cannot|can['’]t|may not|not allowed|ha(ve|s) to|needs? to|instead of"
    r"|rather than|make sure|banned|deprecated|(belongs?|lives?) in|go(es)? (in|through))\b|^\W*(all|every) "
    r"|(^|[.:;,—-] )\W{0,6}(use|no|keep|put|place|write|name|follow|add|return|throw|wrap|validate|handle|log"
    r"|import|define|declare|store|call|pass|mark|annotate|document|treat|limit|check|include|escape|catch)\b"
    r"|必须|禁止|不得|不要|不能|不可|不允许|不准|不应|严禁|应当|应该|务必|避免|一律|统一|只能|只允许|需要|确保"
    r"|建议|推荐|优先|尽量|强制|[请切]勿|杜绝|须|需(?!求)"
    r"|(?<![响对相适供反])应(?!用)|放在|放到|^\W*(使用|用(?![户于])|别|保持|遵循|遵守|所有|每个)",
    re.IGNORECASE,
)
# The whole heading, give or take a qualifier: "Command handlers" may well hold rules.
_BACKGROUND_HEADING = lazy_regex(
    r"[\W\d]*+(?:(?:project|repo\w*|architecture|common|useful|key|essential|dev\w*|local|build"
    r"|test\w*|run|system|environment|additional|table of|how to|and|&) )*+"
    r"(?:overview|about(?: th\w+ \w+)?|introduction|background|commands?|scripts|set ?up|installation"
    r"|getting started|quick ?start|prerequisites|running(?: [\w ]+)?|(?:tech\w* )?stack|contents|licen[sc]e"
    r"|features|links|references|contacts?|changelog|usage|build(?:ing)?|run|test)(?: commands)?\W*"
    r"|\W*(?:project|directory|repo\w*|folder) (?:structure|layout)\W*"
    r"|.{0,10}(?:概述|概览|简介|介绍|背景|命令|安装|快速开始|启动|技术栈|目录结构|项目结构|参考资料"
    r"|环境准备|环境搭建|环境要求)\W*",
    re.IGNORECASE,
)
_RULES_HEADING = lazy_regex(
    r"\b(rules?|conventions?|guidelines?|standards?|style|polic(y|ies)|practices)\b"
    r"|规范|规则|约定|准则|红线",
    re.IGNORECASE,
)
_DESCRIPTION = lazy_regex(
    r"\W*(this (file|document|guide|project|repo\w*|app\w*|service|package) "
    r"(is|provides|contains|describes|gives|holds)|you are an? |welcome|see "
    r"|(an?|the) [^.]{0,60}\b(app|application|service|library|project|tool|platform)"
    r"( (for|that|which) [^.]*)?\.?$"
    r"|本(项目|文件|文档|仓库)(是|为)|这是|你是)",
    re.IGNORECASE,
)
_COMMAND = lazy_regex(
    r"(?:[^`\n]{0,30}[:：]\W{0,6}?|run )?`(?:\$ |\./)?(npm|pnpm|yarn|npx|bun|mvnw?|gradlew?|make|uv|pip"
    r"|poetry|pytest|cargo|go|docker|docker-compose|git|python3?|cd)[ `]",
    re.IGNORECASE,
)
_STRENGTHS: dict[Severity, re.Pattern[str]] = {
    "critical": re.compile(
        r"\b(must|mandatory)\b|^\W*(required|critical|never|forbidden|prohibited)( (rules?|do))?\W*$"
        r"|[(\[](required|critical)[)\]]|(?<![非不])(强制(?!类型|转换)|必须)|严禁|红线|^\W*禁止(事项|项|行为)?\W*$",
        re.IGNORECASE,
    ),
    "warning": re.compile(r"\b(should|recommended|recommendations?)\b|建议|推荐|应该|应当", re.IGNORECASE),
    "info": re.compile(
        r"^\W*(may|optional|suggestions?|consider|nits?|参考)( rules?)?\W*$|nice.to.have"
        r"|[(\[（【](optional|参考)[)\]）】]|可选(?!参数)",
        re.IGNORECASE,
    ),
}
_TAG = lazy_regex(r"[*_]*(?:[【\[（(]([^】\]）)]{2,12})[】\]）)](?!\()|(\w{2,12})[*_]*[:：])")


def is_demand(text: str) -> bool:
    return _DEMAND.search(text) is not None


@lru_cache(maxsize=64)
def is_about_rules(heading: str) -> bool:
    return bool(_RULES_HEADING.search(heading) or strength_of(heading))


def is_background(text: str, headings: list[str], has_title: bool) -> bool:
    """Whether a passage only informs. In doubt it does not: a lost demand costs more than a few tokens."""
    if _COMMAND.match(text):
        return not is_demand(re.sub(r"`[^`]*`", "", text))
    if is_demand(text):
        return False
    # A page's title says little about the sections below it.
    for heading in reversed(headings[1:] if has_title and len(headings) > 1 else headings):
        if is_about_rules(heading):
            break
        if _BACKGROUND_HEADING.fullmatch(heading):
            return True
    return _DESCRIPTION.match(text) is not None


def is_listing(code: str) -> bool:
    """Whether a fence without a language shows commands or a directory tree."""
    return "──" in code or _COMMAND.match(f"`{code.strip()} ") is not None


@lru_cache(maxsize=64)
def strength_of(heading: str) -> Severity | None:
    """The severity that a heading such as "Must" or "建议" gives its clauses."""
    return next((severity for severity, words in _STRENGTHS.items() if words.search(heading)), None)


def tagged_strength(text: str) -> Severity | None:
    """The severity of a clause that starts with a tag such as 【强制】 or `[SHOULD]`."""
    tag = _TAG.match(text)
    return strength_of(tag[1] or tag[2]) if tag else None
