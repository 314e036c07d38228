"""What ran on each file, and what was left unchecked."""

from pathlib import PurePosixPath

from msgspec import Struct, structs

from redline.findings import Coverage, Finding, RuleOutcome, Stage
from redline.i18n import tr, translatable, translated, trn
from redline.program.reading import LANGUAGES
from redline.review.running import SECRETS_CHECK
from redline.review.stages import Judgement, Prepared, ReviewedFile
from redline.rules.dialects import is_for_another_assistant
from redline.rules.rule import Rule
from redline.rules.searching import can_judge
from redline.secrets import mask
from redline.syntax.languages import language_of
from redline.text import shortened, some_of

_MAX_HELP = 4000
_DATA_FLOW_CHECK = "data-flow"
# Of documents and settings, nobody expects more than the secrets check.
_EXTENSIONS = {
    "Astro": "astro", "Batch": "bat cmd", "C": "c h", "C#": "cs cshtml razor", "C++": "cpp cc cxx hpp hh",
    "Clojure": "clj cljs", "Dart": "dart", "Elixir": "ex exs", "Erlang": "erl", "F#": "fs",
    "Groovy": "groovy gradle", "Haskell": "hs", "JSP": "jsp", "Julia": "jl", "Kotlin": "kt kts",
    "Lua": "lua", "Objective-C": "m mm", "OCaml": "ml", "Perl": "pl pm", "PHP": "php",
    "PowerShell": "ps1 psm1", "R": "r", "Ruby": "rb erb", "Rust": "rs", "Scala": "scala",
    translatable("shell scripts"): "sh bash zsh", "Solidity": "sol", "SQL": "sql", "Svelte": "svelte",
    "Swift": "swift", "Terraform": "tf", "Visual Basic": "vb", "Zig": "zig", "ArkTS": "ets",
    translatable("Jupyter notebooks"): "ipynb",
}  # fmt: skip
_LANGUAGE_NAMES = {f".{each}": name for name, listed in _EXTENSIONS.items() for each in listed.split()}


class Covered(Struct, frozen=True, kw_only=True):
    files: dict[str, Coverage]
    unjudged: list[Rule]
    """Rules that applied and that no model judged."""
    lacks_model: bool
    """Some file failed for want of a model."""
    unanalysed_languages: list[str]


def cover(prepared: Prepared, judgement: Judgement | None) -> Covered:
    unjudged = {} if judgement else _left_for_a_model(prepared)
    failures = judgement.failures if judgement else _failures_without_a_model(prepared, unjudged)
    files = dict(prepared.coverage)
    languages = set()
    for file in prepared.files:
        language = _unanalysed_language(prepared, file)
        languages.add(language)
        entry = files[file.path]
        if entry.status == "reviewed":
            is_judged = bool(judgement and file.change.hunks and file.path not in failures)
            ran = (*entry.ran, *_stages(prepared, file), *(("model",) if is_judged else ()))
            files[file.path] = structs.replace(entry, ran=ran)
            if language and set(ran) <= {"secrets"}:
                reason = tr("no analysis exists for {language}", language=translated(language))
                reason = for_secrets_only(reason) if ran else reason
                files[file.path] = structs.replace(entry, status="skipped", reason=reason)
    for path, reason in failures.items():
        if path not in files or files[path].status != "failed":
            files[path] = Coverage(path, "failed", reason, files[path].ran if path in files else ())
    by_id = {rule.id: rule for rules in unjudged.values() for rule in rules}
    return Covered(
        files=files,
        unjudged=[by_id[rule_id] for rule_id in sorted(by_id)],
        lacks_model=judgement is None and bool(failures),
        unanalysed_languages=sorted(filter(None, languages)),
    )


def for_secrets_only(reason: str) -> str:
    return tr("{reason}; checked for secrets only", reason=translated(reason))


def rule_outcomes(prepared: Prepared, findings: list[Finding], covered: Covered) -> list[RuleOutcome]:
    broken = {finding.rule for finding in findings}
    unchecked = {rule.id for rule in covered.unjudged}
    applied = set(broken)
    for file in prepared.files:
        applied.update(
            rule.id for rule in file.rules if rule.id not in applied and can_judge(rule, file.path)
        )
        if covered.files[file.path].status == "failed":
            is_for_want_of_a_model = prepared.coverage[file.path].status != "failed"
            unchecked.update(rule.id for rule in file.rules if not is_for_want_of_a_model or rule.needs_model)
    if prepared.unread_context:
        unchecked.update(
            rule.id for rule in prepared.rules.rules if rule.needs_program and rule.check != SECRETS_CHECK
        )
    outcomes = []
    for rule in prepared.rules.rules:
        if rule.id in applied or (rule.check == SECRETS_CHECK and covered.files):
            outcome = RuleOutcome(
                rule.id,
                rule.description if rule.is_builtin else mask(rule.description),
                rule.severity,
                rule.category,
                rule.cwe,
                "passed",
                builtin=rule.is_builtin,
            )
            if rule.id in broken or rule.id in unchecked:
                outcome = structs.replace(outcome, status="broken" if rule.id in broken else "unchecked")
            if rule.id in broken:
                outcome = structs.replace(outcome, help=shortened(mask(rule.prose).strip(), _MAX_HELP))
            outcomes.append(outcome)
    return outcomes


def _stages(prepared: Prepared, file: ReviewedFile) -> list[Stage]:
    """Those between the secrets check and the model."""
    checks = _checks_on(file)
    stages: list[Stage] = []
    if any(rule.has_pattern and can_judge(rule, file.path) for rule in file.rules):
        stages.append("patterns")
    if checks - {_DATA_FLOW_CHECK}:
        stages.append("checks")
    if _DATA_FLOW_CHECK in checks and not prepared.index.is_test(file.path):
        stages.append("data-flow")
    return stages


def _checks_on(file: ReviewedFile) -> set[str]:
    """A rule that names no files applies to all, but its check reads only those with a front end."""
    has_front_end = language_of(file.path) in LANGUAGES
    rules = [rule for rule in file.rules if has_front_end or rule.globs or rule.languages]
    return {rule.check for rule in rules if rule.check and rule.check != SECRETS_CHECK}


def _unanalysed_language(prepared: Prepared, file: ReviewedFile) -> str | None:
    """The name of the file's language, if that is code which Redline has no front end or check for."""
    if _checks_on(file) or language_of(file.path) in LANGUAGES or prepared.request.only_extra_rules:
        return None
    return _LANGUAGE_NAMES.get(PurePosixPath(file.path).suffix.lower())


def _left_for_a_model(prepared: Prepared) -> dict[str, list[Rule]]:
    """For each file, the rules that apply to it and that only a model can judge."""
    left = {
        file.path: {rule.id: rule for rule in file.rules if rule.is_prose}
        for file in prepared.files
        if file.change.hunks
    }
    by_id = {rule.id: rule for rule in prepared.rules.rules}
    for match in prepared.unconfirmed:
        left.setdefault(match.path, {})[match.rule] = by_id[match.rule]
    return {path: list(rules.values()) for path, rules in left.items() if rules}


def _failures_without_a_model(prepared: Prepared, unjudged: dict[str, list[Rule]]) -> dict[str, str]:
    """A guide for another assistant asks for no model, unless the user switched it on by name."""
    if prepared.request.no_model:
        return {}
    failures = {}
    if prepared.settings.require_model:
        reason = tr("no model judged it, and the settings have `require_model = true`")
        failures = {file.path: reason for file in prepared.files if file.change.hunks}
    named = {*prepared.request.selected_rules, *prepared.settings.packs}
    for path, rules in unjudged.items():
        if ids := [
            rule.id for rule in rules if rule.id in named or not is_for_another_assistant(rule.dialect)
        ]:
            failures[path] = trn(
                "no model judged the rule {rules}",
                "no model judged the rules {rules}",
                len(ids),
                rules=some_of(ids),
            )
    return failures
