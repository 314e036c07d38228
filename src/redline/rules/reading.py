"""From the text of one rule file to a rule."""

import re
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from redline.errors import RedlineError, did_you_mean
from redline.findings import SEVERITIES, Category, Severity
from redline.regexes import lazy_regex
from redline.rules.clauses import background_in, split_clauses
from redline.rules.dialects import RuleFile
from redline.rules.examples import Example, Section, read_examples, split_examples
from redline.rules.fields import Fields
from redline.rules.markdown import Block, read_blocks
from redline.rules.options import filled
from redline.rules.rule import ARCHITECTURE_CHECK, Clause, Priority, Reporting, Rule, Trigger
from redline.rules.scope import below
from redline.rules.translation import read_translation
from redline.rules.wording import is_demand
from redline.syntax.front_matter import FrontMatter, read_front_matter
from redline.syntax.languages import language_named
from redline.text import shortened, split_lines

_SEVERITY_OF: dict[Priority, Severity] = {
    "critical": "critical",
    "high": "warning",
    "medium": "warning",
    "low": "info",
}
_PRIORITY_OF: dict[Severity, Priority] = {"critical": "critical", "warning": "medium", "info": "low"}
_TRIGGERS: dict[str, Trigger] = {
    **{trigger: trigger for trigger in get_args(Trigger)},
    "alwaysApply": "always",
    "always_on": "always",
    "conditional": "glob",
    "model_decision": "description",
}
_EXACT_KEYS = ("match", "regex", "check", "layers", "forbid")
_MAX_DESCRIPTION_CHARACTERS = 100
_IMPORT = lazy_regex(r"(?<![^\s(（：])@((?:[\w.~/-]|\\ )*[\w])")
_STRAY_FIELD = lazy_regex(r"(match|regex|globs|severity|check|trigger|alwaysApply)[:：]")
_IMPORTED_ENDINGS = (".md", ".mdc", ".markdown", ".txt")


class Import(Struct, frozen=True):
    target: str
    line: int


class Reading(Struct, frozen=True):
    rule: Rule
    imports: tuple[Import, ...] = ()
    is_for_review: bool = True

    @property
    def holds_rule(self) -> bool:
        rule = self.rule
        return self.is_for_review and bool(rule.clauses or rule.set_aside or not rule.is_prose)


def read_rule(
    text: str, file: RuleFile, options: dict[str, Any] | None = None, is_builtin: bool = False
) -> Reading:
    """Raises RedlineError, with the line, for a file that is broken. Its pattern is checked apart.

    `options` take the place of the file's own with the same names.
    """
    front_matter = read_front_matter(text, file.path, is_builtin)
    fields = Fields(front_matter, file.path, file.dialect.is_ours)
    blocks, sections = split_examples(read_blocks(front_matter.body, front_matter.body_line))
    if file.dialect.is_ours and not front_matter.fields:
        _refuse_stray_fields(blocks, file.path)
    imports = _imports(blocks) if file.dialect.has_imports else ()
    # What stands among the examples explains them, unless it makes a demand of its own.
    asides = [
        block
        for section in sections
        for block in section.blocks
        if block.kind in ("paragraph", "item") and is_demand(block.text)
    ]
    clauses = split_clauses(blocks, file.dialect.is_guide) + split_clauses(asides)
    if imports:
        clauses = tuple(clause for clause in clauses if re.search(r"\w", _IMPORT.sub("", clause.text)))
    description = " ".join(fields.text("description").split())
    if not clauses and description and file.dialect.is_ours:
        clauses = (Clause(description, front_matter.lines.get("description", 1)),)

    globs = fields.globs("globs") + fields.globs("paths") + fields.globs("applyTo")
    trigger = _trigger(fields, file, globs, bool(front_matter.fields))
    globs = below(file.directory, () if trigger == "always" else globs)
    priority = fields.choice("priority", {name: name for name in _SEVERITY_OF})
    severity = fields.choice("severity", {name: name for name in SEVERITIES})
    architecture = {key: fields.value(key) for key in ("layers", "forbid") if key in fields}
    options = _mapping(fields, "options") | architecture | (options or {})
    rule = Rule(
        id=file.name.rpartition("/")[2],
        path=file.path,
        dialect=file.dialect.name,
        description=description or _summary(blocks, clauses, file, any(key in fields for key in _EXACT_KEYS)),
        prose=_prose(front_matter, sections),
        clauses=clauses,
        set_aside=background_in(blocks) if file.dialect.is_guide else (),
        wording=_wording(fields),
        replaces=fields.text("replaces") or None,
        trigger="glob" if trigger == "always" and globs else trigger,
        globs=globs,
        contains=fields.texts("contains"),
        languages=_languages(fields),
        priority=priority or _PRIORITY_OF[severity or "warning"],
        severity=severity or _SEVERITY_OF[priority or "medium"],
        states_severity=bool(severity or priority),
        category=fields.choice("category", {name: name for name in get_args(Category)}) or "quality",
        cwe=_weaknesses(fields),
        match=_with_options(fields, "match", _match(fields), options),
        regex=_regexes(fields, options, text),
        in_comments=bool(fields.flag("in_comments")),
        where=_with_options(fields, "where", _mapping(fields, "where"), options),
        report=_reporting(fields),
        defines_check=fields.text("defines_check") or None,
        fix=fields.text("fix") if fields.value("fix") is not None else None,
        message=fields.text("message"),
        messages=_messages(fields),
        zh=read_translation(fields),
        confirm=bool(fields.flag("confirm")),
        check=fields.text("check") or (ARCHITECTURE_CHECK if architecture else None),
        options=options,
        model=fields.text("model") or None,
    )
    _check_combinations(rule, fields)
    if options:
        zh = msgspec.structs.replace(
            rule.zh, message=str(_with_options(fields, "zh", rule.zh.message, options))
        )
        message = str(_with_options(fields, "message", rule.message, options))
        rule = msgspec.structs.replace(rule, message=message, zh=zh)
    rule = _with_groups_as_metavariables(rule) if rule.regex else rule
    return Reading(rule, imports, "code-review" not in fields.words("excludeAgent"))


def examples_in(text: str, path: str) -> list[Example]:
    front_matter = read_front_matter(text, path)
    _, sections = split_examples(read_blocks(front_matter.body, front_matter.body_line))
    return read_examples(sections, path)


def _refuse_stray_fields(blocks: list[Block], path: str) -> None:
    """Read as prose, they would silently make an exact rule one for the model, about every file."""
    for block in blocks[:3]:
        for number, line in enumerate(block.lines, block.line + (block.kind == "fence")):
            is_text = block.kind != "fence" or block.lines[0] == "---"
            if is_text and (stray := _STRAY_FIELD.match(line)):
                how = (
                    "Start the file with a line `---`, then lines such as `name: value`, then another `---`."
                )
                raise RedlineError(f"`{stray[1]}` stands outside the front matter. {how}", path, number)


def _trigger(fields: Fields, file: RuleFile, globs: tuple[str, ...], has_front_matter: bool) -> Trigger:
    named = fields.choice("trigger", _TRIGGERS)
    is_always = fields.flag("alwaysApply")
    if named in ("manual", "description"):
        return named
    if fields.texts("contains"):
        return "content"
    if named == "always" or (is_always and not (named and globs)):
        return "always"
    if globs:
        return "glob"
    if named and file.dialect.is_ours and not fields.text("description"):
        needed = "contains" if named == "content" else "globs"
        raise fields.error("trigger", f"`trigger: {fields.text('trigger')}` needs `{needed}`")
    # A Cursor file without front matter comes from the days when every rule always applied.
    is_old_style = not has_front_matter and file.dialect.name == "cursor"
    if named or is_always is False or (file.dialect.unscoped == "on request" and not is_old_style):
        return "description" if fields.text("description") else "manual"
    return "always"


def _languages(fields: Fields) -> tuple[str, ...]:
    languages = []
    for name in fields.words("language"):
        language = language_named(name)
        if language is None:
            from redline.syntax.patterns import SEARCHABLE_LANGUAGES

            hint = did_you_mean(name.lower(), SEARCHABLE_LANGUAGES) or " Name the files with `globs` instead."
            raise fields.error("language", f"unknown programming language `{name}`.{hint}")
        languages.append(language)
    return tuple(languages)


def _weaknesses(fields: Fields) -> tuple[int, ...]:
    numbers = [word.upper().removeprefix("CWE-") for word in fields.words("cwe")]
    if not all(re.fullmatch("[0-9]{1,6}", number) for number in numbers):
        raise fields.error("cwe", "`cwe` must be numbers, such as `[89]`")
    return tuple(map(int, numbers))


def _mapping(fields: Fields, key: str) -> dict[str, Any]:
    value = fields.value(key) or {}
    if not isinstance(value, dict):
        raise fields.error(key, f"`{key}` must be a mapping of names to values")
    return value


def _messages(fields: Fields) -> dict[str, str]:
    messages = _mapping(fields, "messages")
    for name, text in messages.items():
        if not isinstance(text, str) or not text.strip():
            raise fields.error("messages", f"the message `{name}` must be text. Put it in quotes.")
    return {name: text.strip() for name, text in messages.items()}


def _wording(fields: Fields) -> dict[str, tuple[str, ...]]:
    kinds = Literal["forbids", "requires", "prevents", "unless", "allows"]
    try:
        wording: dict[str, tuple[str, ...]] = msgspec.convert(
            _mapping(fields, "wording"), dict[kinds, tuple[str, ...]]
        )
    except msgspec.ValidationError as error:
        raise fields.error(
            "wording", "`wording` has the lists `forbids`, `requires`, `prevents`, `unless` and `allows`"
        ) from error
    return wording


def _with_options(fields: Fields, key: str, template: Any, options: dict[str, Any]) -> Any:
    try:
        return filled(template, options)
    except ValueError as error:
        raise fields.error(key, str(error)) from error


def _reporting(fields: Fields) -> Reporting:
    stated = _mapping(fields, "report")
    for key in stated.keys() - set(Reporting.__struct_fields__):
        known = Reporting.__struct_fields__
        hint = did_you_mean(key, known) or f" The keys are {', '.join(known)}."
        raise fields.error("report", f"`report` has no key `{key}`.{hint}")
    at = stated.get("at", [])
    try:
        report = msgspec.convert(stated | {"at": at if isinstance(at, list) else [at]}, Reporting)
    except msgspec.ValidationError as error:
        raise fields.error("report", f"`report`: {error}") from error
    evidence = {name.lstrip("$"): message for name, message in report.evidence.items()}
    return msgspec.structs.replace(
        report, at=tuple(name.lstrip("$") for name in report.at), evidence=evidence
    )


def _match(fields: Fields) -> str | dict[str, Any] | None:
    if "match" not in fields:
        return None
    match = fields.value("match")
    if not match:
        raise fields.error("match", "`match` is empty. Give it a pattern, or remove it to let a model judge.")
    beside = {key: _mapping(fields, key) for key in ("constraints", "utils", "transform") if key in fields}
    if isinstance(match, dict):
        return match | beside
    if isinstance(match, list):
        return {"rule": match} | beside
    return {"rule": fields.text("match")} | beside if beside else fields.text("match")


def _regexes(fields: Fields, options: dict[str, Any], text: str) -> tuple[str, ...]:
    written = fields.texts("regex")
    # YAML would read the class `[a-z]` as a list.
    if len(written) == 1 and (bare := re.search(rf"(?m)^regex\W*?(\[{re.escape(written[0])}\])\s*$", text)):
        written = (bare[1],)
    if "regex" in fields and not written:
        raise fields.error(
            "regex", "`regex` is empty. Give it an expression, or remove it to let a model judge."
        )
    # In double quotes, YAML reads `\b` as a backspace.
    return tuple(str(_with_options(fields, "regex", each, options)).replace("\b", r"\b") for each in written)


def _with_groups_as_metavariables(rule: Rule) -> Rule:
    """The group `table` is `$TABLE`, and may also be written `$table`."""
    groups = set(re.findall(r"\(\?P?<(\w+)>", " ".join(rule.regex)))

    def renamed(text: str) -> str:
        return re.sub(
            r"\$(\w+)",
            lambda found: found[0].upper() if found[1] in groups else found[0],
            text,
            flags=re.ASCII,
        )

    zh = msgspec.structs.replace(rule.zh, message=renamed(rule.zh.message))
    return msgspec.structs.replace(
        rule, message=renamed(rule.message), fix=rule.fix and renamed(rule.fix), zh=zh
    )


def _check_combinations(rule: Rule, fields: Fields) -> None:
    exact = [key for key in _EXACT_KEYS if fields.value(key)]
    if len(exact) > 1 and exact != ["layers", "forbid"]:
        raise fields.error(exact[1], f"a rule has `{exact[0]}` or `{exact[1]}`, not both")
    for key in ("where", "report", "constraints", "utils", "transform"):
        if key in fields and rule.match is None:
            raise fields.error(key, f"`{key}` needs a `match`")
    if "fix" in fields and not rule.has_pattern:
        raise fields.error("fix", "`fix` needs a `match` or a `regex`")
    if "in_comments" in fields and not rule.regex:
        raise fields.error("in_comments", "`in_comments` needs a `regex`")
    for key in ("replaces", "message", "messages"):
        if key in fields and rule.is_prose:
            raise fields.error(key, f"`{key}` needs a `match` or a `check`")
    if rule.confirm and rule.is_prose:
        raise fields.error(
            "confirm", "`confirm` needs a `match` or a `check`, whose hits a model then judges"
        )
    if rule.options and rule.is_prose:
        raise fields.error("options", "`options` needs a `check`, or a `match` that refers to them")
    if "where" in fields and not rule.where:
        raise fields.error("where", "`where` is empty. Give it conditions, or remove it.")
    if rule.report.at and rule.fix is not None:
        raise fields.error("report", "a finding with a `fix` stands at its match, so it cannot have `at`")


def _summary(blocks: list[Block], clauses: tuple[Clause, ...], file: RuleFile, is_exact: bool) -> str:
    """A description for a rule that has none: its title, or else its one demand."""
    title = blocks[0] if blocks and blocks[0].kind == "heading" else None
    if title and (title.depth == 1 or is_exact) and not title.text.endswith(".md"):
        return title.text
    if not clauses or (len(clauses) > 1 and not is_exact):
        return f"The rules in {file.path}" if clauses else file.name
    return shortened(" ".join(clauses[0].text.split()), _MAX_DESCRIPTION_CHARACTERS)


def _prose(front_matter: FrontMatter, sections: list[Section]) -> str:
    lines = split_lines(front_matter.body)
    for section in reversed(sections):
        first, last = section.blocks[0].line, section.blocks[-1].end_line
        del lines[first - front_matter.body_line : last - front_matter.body_line + 1]
    return "\n".join(lines).strip()


def _imports(blocks: list[Block]) -> tuple[Import, ...]:
    imports: list[Import] = []
    for block in blocks:
        for number, line in enumerate(block.lines if block.kind != "fence" else [], block.line):
            targets = _IMPORT.findall(re.sub(r"`[^`]*`", "", line))
            documents = [target for target in targets if target.lower().endswith(_IMPORTED_ENDINGS)]
            imports.extend(Import(target.replace("\\ ", " "), number) for target in documents)
    return tuple(imports)
