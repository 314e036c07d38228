"""The kinds of resource: what each holds, and whose right it takes to read it."""

import mimetypes
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from redline.errors import RedlineError, did_you_mean
from redline.report.json import render
from redline.secrets import mask
from redline.tools.access import VisibleFiles
from redline.tools.change_reviews import REPORT_READERS, ReviewHost, find_report
from redline.tools.context import ToolContext
from redline.tools.tool import RefusalError, Result

if TYPE_CHECKING:
    from redline.rules.rule import Rule
    from redline.skills.discovery import Skills

MARKDOWN = "text/markdown"

_MAX_LISTED_FILES = 100


class Entry(Struct, frozen=True):
    name: str
    description: str = ""
    is_listed: bool = True
    """The others are found by completion or by their template, so that a listing stays small."""


class Document(Result, kw_only=True):
    text: str
    mime_type: str


class ResourceKind(Struct, frozen=True, kw_only=True):
    name: str
    variable: str
    description: str
    granted_with: tuple[str, ...]
    entries: Callable[[ToolContext], list[Entry]]
    read: Callable[[ToolContext, str], Document]

    @property
    def tool_name(self) -> str:
        return f"resources/{self.name}"


def resource_kinds(host: ReviewHost) -> list[ResourceKind]:
    return [
        ResourceKind(
            name="rules",
            variable="id",
            description="A rule's Markdown file, with its examples.",
            granted_with=("get_rules",),
            entries=_rule_entries,
            read=_read_rule,
        ),
        ResourceKind(
            name="skills",
            variable="name",
            description="A skill's instructions; NAME/PATH is one of its files.",
            granted_with=("load_skill",),
            entries=_skill_entries,
            read=_read_skill,
        ),
        ResourceKind(
            name="reports",
            variable="id",
            description="The whole JSON report of a review, by its `report_id`; `latest` is the last one.",
            granted_with=REPORT_READERS,
            entries=partial(_report_entries, host),
            read=partial(_read_report, host),
        ),
        ResourceKind(
            name="files",
            variable="path",
            description="A text file of the repository, with its secrets masked.",
            granted_with=("read_file",),
            entries=_file_entries,
            read=_read_file,
        ),
    ]


def skills_in(context: ToolContext) -> "Skills":
    from redline.skills.discovery import find_skills

    return find_skills(context.workspace.policy(), context.home, context.workspace.checkout)


def _file_entries(context: ToolContext) -> list[Entry]:
    files = VisibleFiles(context)
    paths = [path for path in files.below() if files.snapshot.entries[path].kind == "file"]
    paths.sort(key=lambda path: path.count("/"))
    return [Entry(path, is_listed=rank < _MAX_LISTED_FILES) for rank, path in enumerate(paths)]


def _read_file(context: ToolContext, path: str) -> Document:
    files = VisibleFiles(context)
    path = files.existing(path)
    return Document(text=files.text(path) or "", mime_type=_text_type(path))


def _text_type(path: str) -> str:
    # It is known to be text, and the registry takes `.ts` for a video.
    guess = mimetypes.guess_type(path)[0] or ""
    return guess if guess.startswith("text/") or guess.endswith(("/json", "/xml")) else "text/plain"


def _rules(context: ToolContext) -> dict[str, "Rule"]:
    in_force = context.workspace.rules()
    return {rule.id: rule for rule in (*in_force.rules, *in_force.dormant)}


def _rule_entries(context: ToolContext) -> list[Entry]:
    rules = sorted(_rules(context).values(), key=lambda rule: rule.is_builtin)
    return [Entry(rule.id, rule.description, is_listed=not rule.is_builtin) for rule in rules]


def _read_rule(context: ToolContext, rule_id: str) -> Document:
    from redline.rules.loading import rule_document

    rules = _rules(context)
    if (rule := rules.get(rule_id)) is None:
        raise RedlineError(f"there is no rule `{rule_id}`.{did_you_mean(rule_id, rules)}")
    text = rule_document(rule, context.workspace.policy()).text
    return Document(text=mask(text, rule.path), mime_type=MARKDOWN)


def _skill_entries(context: ToolContext) -> list[Entry]:
    return [Entry(skill.name, skill.description) for skill in skills_in(context) if not skill.is_manual]


def _read_skill(context: ToolContext, name: str) -> Document:
    skills = skills_in(context)
    name, _, path = (name, "", "") if skills.find(name) else name.partition("/")
    skill = skills.named(name)
    if path:
        return Document(text=skill.read(path), mime_type=_text_type(path))
    if skill.is_manual:
        raise RefusalError(f"only a person can start the skill `{skill.name}`, with its prompt")
    return Document(text=mask(skill.text, skill.path), mime_type=MARKDOWN)


def _report_entries(host: ReviewHost, context: ToolContext) -> list[Entry]:
    return [Entry(report.id, report.title) for report in host.recent_reports(context)]


def _read_report(host: ReviewHost, context: ToolContext, report_id: str) -> Document:
    return Document(text=render(find_report(host, context, report_id)), mime_type="application/json")
