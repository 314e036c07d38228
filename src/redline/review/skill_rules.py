"""`review --skill NAME`: a skill's clauses as rules."""

import posixpath
import re

import msgspec
from msgspec.structs import replace

from redline.cache import Cache, code_version, digest
from redline.config.home import find_home
from redline.errors import RedlineError
from redline.git.change import Change
from redline.review.request import Environment
from redline.rules.builtin import with_clauses_sorted
from redline.rules.clauses import split_clauses
from redline.rules.examples import split_examples
from redline.rules.fields import Fields
from redline.rules.markdown import read_blocks
from redline.rules.rule import Rule
from redline.secrets import mask
from redline.skills.discovery import find_skills
from redline.skills.skill import Skill
from redline.syntax.front_matter import read_front_matter


def rules_of_skill(name: str, change: Change, environment: Environment) -> tuple[Rule, ...]:
    """One rule for the skill's body, and one for each Markdown reference that the body names."""
    # Other changes are held to their base's skills, and the checkout may hold their own.
    checkout = environment.checkout if change.origin == "working tree" else None
    skill = find_skills(change.policy, environment.home or find_home(), checkout).named(name)
    fields = Fields(read_front_matter(skill.text, skill.path), skill.path, False)
    whole = Rule(
        id=skill.name,
        path=skill.path,
        dialect="skill",
        description=skill.description,
        globs=fields.globs("globs") + fields.globs("paths"),
        severity=fields.choice("severity", {"critical": "critical", "info": "info", "warning": "warning"})
        or "warning",
    )
    cache = Cache(environment.cache_directory, "rules")
    rules = [_with_clauses(whole, mask(skill.text), cache)]
    for path in _references(skill):
        part = replace(
            whole,
            id=f"{skill.name}/{path.removeprefix('references/').removesuffix('.md')}",
            path=posixpath.join(posixpath.dirname(skill.path), path),
        )
        rules.append(_with_clauses(part, skill.read(path), cache))
    if not any(rule.clauses for rule in rules):
        raise RedlineError("the skill states nothing that a change could be held to", skill.path)
    return tuple(rule for rule in rules if rule.clauses)


def _references(skill: Skill) -> list[str]:
    mentioned = {word.removeprefix("./").rstrip(".") for word in re.findall(r"[\w./-]+", skill.body)}
    paths = sorted(skill.files().entries)
    return [path for path in paths if path in mentioned and re.fullmatch(r"references?/.+\.md", path)]


def _with_clauses(rule: Rule, text: str, cache: Cache) -> Rule:
    key = digest("skill", code_version("packs", "rules", "syntax"), repr(rule), text)
    if cached := cache.get(key):
        return msgspec.msgpack.decode(cached, type=Rule)
    front_matter = read_front_matter(text, rule.path)
    blocks, _ = split_examples(read_blocks(front_matter.body, front_matter.body_line))
    rule = with_clauses_sorted(
        replace(rule, prose=front_matter.body.strip(), clauses=split_clauses(blocks)), cache
    )
    cache.put(key, msgspec.msgpack.encode(rule))
    return rule
