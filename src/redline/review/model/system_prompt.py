"""The stable first part of a question: the instructions, and as many clauses as fit."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from redline.findings import Category
from redline.i18n import language_named
from redline.llm.tokens import estimate_tokens
from redline.review.model.rendering import clipped, cut_text, prompt
from redline.review.stages import Prepared
from redline.rules.rule import Clause, Rule
from redline.secrets import mask
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

# Rules and code are each repeated for every part of the other, so equal shares cost least.
_SHARE_OF_RULES = 0.5
_MIN_TOKENS_FOR_CODE = 700
_MAX_TITLE_TOKENS = 100
# What models call the general concerns when no schema holds them to the names.
_SYNONYMS = {
    **dict.fromkeys(
        ("correctness", "logic", "defect", "concurrency", "error-handling", "reliability"), "bug"
    ),
    **dict.fromkeys(("maintainability", "readability", "documentation", "test", "tests"), "quality"),
}
_LANGUAGES = {
    "zh": "Simplified Chinese (简体中文)",
    "zh-tw": "Traditional Chinese (繁體中文)",
    "zh-hk": "Traditional Chinese (繁體中文)",
    "zh-hant": "Traditional Chinese (繁體中文)",
    "de": "German",
    "es": "Spanish",
    "fr": "French",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "ru": "Russian",
}

_PITFALLS = {
    **{language: (language,) for language in ("java", "python", "go")},
    **dict.fromkeys(SCRIPT_LANGUAGES, ("script",)),
    "vue": ("script", "vue"),
}


class Demand(Struct, frozen=True):
    """What a finding can cite: one clause of a rule, or one of the general concerns."""

    label: str
    rule: Rule
    text: str
    clause: Clause | None = None
    is_general: bool = False


class SystemPrompt(Struct, frozen=True):
    system: str
    demands: tuple[Demand, ...]
    tokens: int

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(demand.label for demand in self.demands))

    @property
    def is_general(self) -> bool:
        """It asks for defects, and not only for breaches of the team's rules."""
        return any(demand.is_general for demand in self.demands)

    def is_large_for(self, limit: int) -> bool:
        """Whether it takes much of a prompt of `limit` tokens."""
        return self.tokens > limit // 4

    def cited(self, label: str) -> list[Demand]:
        """The demand of this label, or else all those of the rule that it names."""
        wanted = _plain(label)
        exact = [demand for demand in self.demands if _plain(demand.label) == wanted]
        whole = [demand for demand in self.demands if _plain(demand.rule.id) == wanted]
        return exact[:1] or whole or self.general(_SYNONYMS.get(wanted, wanted))

    def general(self, category: str) -> list[Demand]:
        return [demand for demand in self.demands if demand.is_general and demand.rule.category == category]


def general_demands(prepared: Prepared) -> list[Demand]:
    if prepared.request.only_extra_rules:
        return []
    taken = {rule.id for rule in prepared.rules.rules}
    demands = []
    for category, text in general_concerns().items():
        rule_id = f"general-{category}" if category in taken else category
        rule = Rule(id=rule_id, path="", description=text, category=cast(Category, category))
        demands.append(Demand(rule_id, rule, text, is_general=True))
    return demands


def demands_of(rule: Rule) -> list[Demand]:
    if not rule.clauses:
        text = rule.prose.strip() or rule.description
        return [Demand(rule.id, rule, mask(text))] if text else []
    if len(rule.clauses) == 1:
        return [Demand(rule.id, rule, mask(rule.clauses[0].text), rule.clauses[0])]
    numbered = enumerate(rule.clauses, 1)
    return [Demand(f"{rule.id}#{number}", rule, mask(clause.text), clause) for number, clause in numbered]


def shared_out(demands: Sequence[Demand], limit: int) -> list[list[Demand]]:
    """Every demand in one of the lists, each of which leaves room for code in a prompt of `limit` tokens."""
    free = limit - briefing_of([], "zh", is_thorough=False).tokens
    groups: list[list[Demand]] = []
    used = 0
    for demand in (part for whole in demands for part in _within(whole, free - _MIN_TOKENS_FOR_CODE)):
        cost = _cost(demand, groups[-1][-1] if groups else None)
        if not groups or used + cost > min(free * _SHARE_OF_RULES, free - _MIN_TOKENS_FOR_CODE):
            groups.append([])
            used, cost = 0, _cost(demand, None)
        groups[-1].append(demand)
        used += cost
    return groups


def pitfalls(paths: Iterable[str]) -> str:
    """The usual faults of these files' languages, a line for each."""
    names = {name for path in paths for name in _PITFALLS.get(language_of(path) or "", ())}
    return "".join(f"\n- {prompt(f'pitfalls_{name}')}" for name in sorted(names))


def briefing_of(demands: Sequence[Demand], language: str, is_thorough: bool) -> SystemPrompt:
    """A thorough one says what a finding is, since its verifier may add some."""
    rules = "\n".join(_render(demand, demands[i - 1] if i else None) for i, demand in enumerate(demands))
    form = f"\n\n{prompt('finding')}" if is_thorough else ""
    system = prompt("system", rules=rules.strip(), language=_language_request(language), form=form)
    return SystemPrompt(system, tuple(demands), estimate_tokens(system))


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip(" []`.:。").casefold()


def _within(demand: Demand, room: int) -> Iterator[Demand]:
    """A clause stays whole unless no question could hold it; then its parts are asked in turn."""
    if _cost(demand, None) <= room:
        yield demand
        return
    for text in cut_text(demand.text, max(50, room - _cost(replace(demand, text=""), None))):
        yield replace(demand, text=text)


def _cost(demand: Demand, previous: Demand | None) -> int:
    return estimate_tokens(_render(demand, previous)) + 1


def _render(demand: Demand, previous: Demand | None) -> str:
    rule, lines = demand.rule, []
    starts_rule = previous is None or previous.rule is not rule
    if starts_rule and not demand.is_general:
        title = mask(rule.description) if rule.description not in demand.text else ""
        if rule.trigger == "description" and rule.description:
            title = prompt("conditional", description=mask(rule.description))
        lines.append(f"\n# {clipped(title, 3 * _MAX_TITLE_TOKENS)}" if title else "")
    heading = demand.clause.heading if demand.clause else ""
    if heading and (starts_rule or not previous or not previous.clause or previous.clause.heading != heading):
        lines.append(f"## {clipped(mask(heading), _MAX_TITLE_TOKENS)}")
    return "\n".join([*lines, f"[{demand.label}] {demand.text}"])


def _language_request(language: str) -> str:
    code = language.strip().lower().replace("_", "-")
    base = (
        "zh"
        if language_named(language) == "zh" and not re.search("繁|traditional", code)
        else code.partition("-")[0]
    )
    if base in ("en", ""):
        return ""
    name = _LANGUAGES.get(code) or _LANGUAGES.get(base) or re.sub(r"[^\w-]", "", language)[:20]
    return " " + prompt("language", language=name)


def general_concerns() -> dict[str, str]:
    """What every model is asked to look for, by category."""
    return dict(line.split(": ", 1) for line in prompt("general").split("\n"))
