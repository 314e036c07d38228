"""Which files a rule is about."""

import re
from collections.abc import Collection

from redline import globs
from redline.i18n import either, listed, tr
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

_QUOTES = "\"'`“”‘’"
_SEPARATORS = ",，、;；\n"
_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_EXTENSIONS = re.compile(r"\.(?:\{([^{}]*)\}|(\w+))$")


def split_globs(text: str) -> list[str]:
    """The globs of a list as people type it. Raises ValueError if a bracket is left open."""
    text = text.strip()
    # `[*.ts, *.tsx]` is a list, and `[Mm]akefile` a glob.
    if text.startswith("[") and text.endswith("]") and not re.match(r"\[[\w.-]*\].", text):
        text = text[1:-1]
    parts = [""]
    expected: list[str] = []
    for character in text:
        if character in _CLOSERS:
            expected.append(_CLOSERS[character])
        elif expected and character == expected[-1]:
            expected.pop()
        if character in _SEPARATORS and not expected:
            parts.append("")
        else:
            parts[-1] += "," if character == "，" else character
    if expected:
        raise ValueError(f"`{parts[-1].strip()}` lacks a closing `{expected[-1]}`")
    cleaned = [_clean(glob) for part in parts for glob in _split_at_spaces(part)]
    return [glob for glob in cleaned if glob]


def _split_at_spaces(part: str) -> list[str]:
    """`*.ts *.tsx` is two globs, and `My Documents/*.md` one."""
    part = re.sub(r",\s+", ",", part)
    return part.split() if all("*" in word for word in part.split()) else [part]


def _clean(glob: str) -> str:
    glob = glob.strip().strip(_QUOTES).strip()
    glob = re.sub(r"\\+(?![\\\[\](){}])", "/", glob)
    # `**.java` is meant to reach into directories.
    return re.sub(r"(^|[/!])\*\*(?=[^/*])", r"\1**/*", glob)


def below(directory: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Globs that were written in `directory`, as globs from the root."""
    if not directory:
        return patterns
    prefix = re.sub(r"[*?\[\]{}()!|\\]", r"\\\g<0>", directory)
    moved = []
    for pattern in patterns:
        sign = "!" if pattern.startswith("!") else ""
        body = pattern.removeprefix(sign)
        anywhere = "" if "/" in body.rstrip("/") else "**/"
        body = body.removeprefix("./").lstrip("/").removeprefix(directory)
        moved.append(f"{sign}{prefix}{anywhere}{body}")
    only_excludes = all(pattern.startswith("!") for pattern in patterns)
    return (f"{prefix}**", *moved) if only_excludes else tuple(moved)


def extensions_in(patterns: tuple[str, ...]) -> set[str]:
    """The file extensions that these globs spell out."""
    endings = [_EXTENSIONS.search(pattern) for pattern in patterns if not pattern.startswith("!")]
    return {name for ending in endings if ending for name in (ending[1] or ending[2] or "").split(",")}


def named_languages(rule: Rule) -> list[str]:
    """The languages that a rule names, itself or by the extensions in its globs."""
    by_extension = [language_of(f"file.{extension}") for extension in sorted(extensions_in(rule.globs))]
    return list(rule.languages or dict.fromkeys(filter(None, by_extension)))


def may_apply(rule: Rule, extension: str) -> bool:
    """False when no file that ends in `.extension` can be in the rule's scope."""
    if rule.languages and not _is_in_language(rule, f"file.{extension}"):
        return False
    extensions = only_extensions(rule.globs)
    return not extensions or extension in extensions


def only_extensions(patterns: tuple[str, ...]) -> set[str]:
    """The extensions to which these globs are limited; none if they are not."""
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
    is_limited = all(re.search(r"\*\.(\w+|\{[\w,]+\})$", pattern) for pattern in wanted)
    return extensions_in(patterns) if is_limited else set()


def is_about(rule: Rule, path: str, text: str) -> bool:
    return (
        (not rule.globs or globs.matches(path, rule.globs))
        and (not rule.languages or _is_in_language(rule, path))
        and (not rule.contains or any(wanted in text for wanted in rule.contains))
    )


def why_not(rule: Rule, path: str, text: str) -> str | None:
    """Why the rule is not about this file; None when it is."""
    if is_about(rule, path, text):
        return None
    if rule.globs and not globs.matches(path, rule.globs):
        return tr("the path is outside its globs")
    if rule.languages and not _is_in_language(rule, path):
        return tr("the file is not {languages}", languages=either(rule.languages))
    return tr("the file does not contain {texts}", texts=either(rule.contains))


def why(rule: Rule) -> str:
    """Why the rule applies to a file that it is about."""
    reasons = []
    if rule.globs:
        reasons.append(tr("the path matches {globs}", globs=listed(rule.globs)))
    if rule.languages:
        reasons.append(tr("the file is {languages}", languages=either(rule.languages)))
    if rule.contains:
        reasons.append(tr("the file contains {texts}", texts=either(rule.contains)))
    if rule.trigger == "description":
        reasons.append(tr("the model decides by its description"))
    if rule.trigger == "manual":
        reasons.append(tr("it was switched on by name"))
    return tr(", and ").join(reasons) or tr("it always applies")


def _is_in_language(rule: Rule, path: str) -> bool:
    return is_in_language(rule.languages, path, rule.globs)


def is_in_language(languages: Collection[str], path: str, patterns: tuple[str, ...] = ()) -> bool:
    language = language_of(path)
    if language in languages or (language == "tsx" and "typescript" in languages):
        return True
    is_script = language in SCRIPT_LANGUAGES and not SCRIPT_LANGUAGES.isdisjoint(languages)
    if language == "vue" and is_script:
        return True
    return (is_script or language is None) and path.rpartition(".")[2] in extensions_in(patterns)
