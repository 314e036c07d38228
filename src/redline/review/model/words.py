"""The names and strings on a line of any language, and how alike two texts are."""

import re
from collections.abc import Iterable
from functools import lru_cache

NAME = r"(?:[^\W\d]|\$)[\w$]*+"
_NAME = re.compile(rf"(?<![\w$]){NAME}")
_OWNER = re.compile(rf"(?:(?<![\w$])({NAME}))?[?!]?\.$")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|(?<!\w\w)'(?:[^'\\]|\\.)*+'|`[^`]*+`""")
_PLACEHOLDER = re.compile(r"\{([^{}]*+)\}")
_BOUND_ATTRIBUTE = re.compile(r"(?:[:@#]|\bv-)[\w.:-]++=$")
_COMMENT_LINE = re.compile(r"\s*(?://|\{?/\*|\*(?:\s|/|$)|#(?![\w\[{])|--\s|<!--|\"\"\")")
_TRAILING_COMMENT = re.compile(r"\s(?://|#\s|/\*).*")
_IMPORT_LINE = re.compile(
    r"\s*(?:import\b|from\s+\S+\s+import\b|export\s+(?:type\s+)?[{*]|export default \w+;?$|\}\s*from\s"
    r"|__all__\b|(?:use|using)\s+[\w:.]+.*;$)"
)
_OUTCOME = re.compile(r"\b(?:return|throw|raise|yield|panic|reject|resolve)\b")
_KEY = re.compile(r"[/@$]?[A-Za-z][\w./:-]{3,80}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]")
_TERM = re.compile(r"[a-z0-9_]{3,}|(?=([^\x00-\x7f\W]{2}))")
_FILLERS = set(_NAME.findall("the and that this with when for not are its but was has from which then"))
_KEYWORDS = set(
    _NAME.findall(
        "and async await break case catch class const continue def default defer elif else err except export "
        "false final finally for from func function import let new nil not null private protected public "
        "raise range return self static string switch this throw throws true try type undefined var void "
        "while with False None String True"
    )
)
_MAX_LINE_CHARACTERS = 1000


def is_comment(line: str) -> bool:
    return _COMMENT_LINE.match(line) is not None


def is_import(line: str) -> bool:
    return _IMPORT_LINE.match(line) is not None


@lru_cache(maxsize=65_536)
def code_of(line: str) -> str:
    """Without its comments, and with only the expressions that its strings hold."""
    if is_comment(line):
        return ""
    return _TRAILING_COMMENT.sub("", _STRING.sub(_emptied, line[:_MAX_LINE_CHARACTERS]))


def names_in(line: str) -> list[str]:
    return _NAME.findall(code_of(line))


def references_in(line: str) -> list[tuple[str | None, str]]:
    """Each name after what stands before its dot: None for no dot, and empty for an expression."""
    code = code_of(line)
    found: list[tuple[str | None, str]] = []
    for name in _NAME.finditer(code):
        before = code[max(0, name.start() - 80) : name.start()]
        owner = _OWNER.search(before) if before.endswith(".") and not before.endswith("..") else None
        found.append((owner[1] or "" if owner else None, name[0]))
    return found


def names_of(lines: Iterable[str]) -> set[str]:
    return {name for line in lines for name in names_in(line)}


def is_keyword(name: str) -> bool:
    return name in _KEYWORDS


def words_in(line: str) -> set[str]:
    """The names that are not too short to mean something."""
    return {name for name in names_in(line) if len(name) > 2 and name not in _KEYWORDS}


def keys_in(line: str) -> list[str]:
    """The strings that name something, such as a setting, an event or a route."""
    if is_comment(line) or is_import(line):
        return []
    strings = (found[0][1:-1] for found in _STRING.finditer(line[:_MAX_LINE_CHARACTERS]))
    return [text for text in strings if _KEY.fullmatch(text)]


def tells_an_outcome(line: str) -> bool:
    return _OUTCOME.search(code_of(line)) is not None


def parts_of(name: str) -> list[str]:
    return [part.lower() for part in _PART.findall(name)]


def is_distinctive(name: str) -> bool:
    """Unlikely to mean two things in one repository, as `get` or `status` do."""
    return len(parts_of(name)) > 1 and (len(name) > 5 or not name.isascii())


@lru_cache(maxsize=4096)
def whole_word(word: str) -> re.Pattern[str]:
    escaped = re.escape(word)
    return re.compile(rf"{escaped}(?<![\w$]{escaped})(?![\w$])")


def terms_of(text: str) -> set[str]:
    """Its words; of a script without spaces, its pairs of characters."""
    return {found[1] or found[0] for found in _TERM.finditer(text.lower())} - _FILLERS


def likeness(first: str, second: str) -> float:
    """The share of their terms that two texts have in common."""
    one, other = terms_of(first), terms_of(second)
    return len(one & other) / len(one | other) if one or other else float(first == second)


def _emptied(string: re.Match[str]) -> str:
    if _BOUND_ATTRIBUTE.search(string.string, max(0, string.start() - 40), string.start()):
        return f"({string[0][1:-1]})"
    return '"' + " ".join(_PLACEHOLDER.findall(string[0])) + '"'
