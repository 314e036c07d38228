"""The formats of rule files, and where each is kept."""

import re
from typing import Literal

from msgspec import Struct

from redline.git.snapshot import Snapshot
from redline.regexes import lazy_regex

RULES_DIRECTORY = ".redline/rules"
PACKS_DIRECTORY = ".redline/packs"


class Dialect(Struct, frozen=True, kw_only=True):
    name: str
    location: str
    """A regex for the path below the directory that the file governs. Its group is the rule's name."""
    unscoped: Literal["always", "on request"] = "always"
    """When a file applies whose front matter has neither globs nor a trigger."""
    is_guide: bool = False
    """A general guide for an assistant, which holds much that is no rule."""
    has_imports: bool = False

    @property
    def is_ours(self) -> bool:
        return self.name == "redline"


OURS = Dialect(name="redline", location=r"\.redline/rules/(.+)\.md")
INSTALLED = Dialect(name="redline", location=r"\.redline/packs/([^/]+/rules/.+)\.md")

# Of two files with the same text, that of the earlier dialect is kept.
DIALECTS = (
    OURS,
    INSTALLED,
    Dialect(name="trigger", location=r"\.atomcode/rules/(.+)\.md"),
    Dialect(name="cursor", location=r"\.cursor/rules/(.+)\.mdc?", unscoped="on request"),
    Dialect(name="cursor", location=r"\.(cursorrules)"),
    Dialect(name="claude", location=r"\.claude/rules/(.+)\.md", has_imports=True),
    Dialect(name="copilot", location=r"\.github/instructions/(.+)\.instructions\.md", unscoped="on request"),
    Dialect(name="copilot", location=r"\.github/(copilot-instructions)\.md", is_guide=True),
    Dialect(name="windsurf", location=r"\.(?:windsurf|devin)/rules/(.+)\.md"),
    Dialect(name="windsurf", location=r"\.(windsurfrules)"),
    Dialect(name="plain", location=r"(AGENTS|ATOMCODE)\.md", is_guide=True, has_imports=True),
    Dialect(name="plain", location=r"\.(atomcode)\.md", is_guide=True),
    Dialect(name="claude", location=r"(?:\.claude/)?(CLAUDE)\.md", is_guide=True, has_imports=True),
    Dialect(name="claude", location=r"(REVIEW)\.md", has_imports=True),
)

_OUR_DIRECTORIES = lazy_regex(r"\.redline(?:$|/(?:rules|packs)(?:$|/))")
_ENDINGS = (".md", ".mdc", ".MD", "rules")
_MISTAKEN_ENDINGS = (".txt", ".mdc", ".markdown", ".yml", ".yaml")
_MARKS = ("rules", "instructions", "AGENTS.", "CLAUDE.", "REVIEW.", "ATOMCODE.", ".atomcode.")
_NOT_THE_TEAMS = lazy_regex(
    r"(^|/)(node_modules|vendor|third_party|site-packages|\.venv|\.\w+/(packs/[^/]+/)?skills)/"
)


class RuleFile(Struct, frozen=True):
    path: str
    dialect: Dialect
    directory: str
    """What it governs, with a closing slash; empty for the whole repository."""
    name: str
    """With the folders that it lies in below its dialect's directory."""


def is_for_another_assistant(dialect: str) -> bool:
    return any(each.name == dialect and not each.is_ours for each in DIALECTS)


def rule_file_at(path: str) -> RuleFile | None:
    """What a file at this path would be."""
    if not any(mark in path for mark in _MARKS):
        return None
    for dialect in DIALECTS:
        found = re.fullmatch(rf"((?:[^/]+/)*?){dialect.location}", re.sub(r"\.MD$", ".md", path), re.DOTALL)
        if found and not _NOT_THE_TEAMS.search(found[1]):
            return RuleFile(path, dialect, found[1], found[2])
    return None


def find_rule_files(snapshot: Snapshot) -> list[RuleFile]:
    """Every rule file, ours first. One in a linked directory goes by its path through the link."""
    documents = [path for path in snapshot.entries if path.endswith(_ENDINGS)]
    paths = set(documents)
    for link in [path for path, entry in snapshot.entries.items() if entry.kind == "symlink"]:
        if "/." in f"/{link}" and (target := snapshot.resolve(link)):
            paths.update(
                link + path.removeprefix(target) for path in documents if path.startswith(f"{target}/")
            )
    files = [file for path in paths if (file := rule_file_at(path))]
    return sorted(files, key=lambda file: (DIALECTS.index(file.dialect), file.directory, file.path))


def misnamed_rule_files(snapshot: Snapshot) -> list[str]:
    """Files that were surely meant as rules, such as the `rule.md.txt` that Notepad saves."""
    own = [path for path in snapshot.entries if path.startswith(f"{RULES_DIRECTORY}/")]
    return [path for path in own if path.lower().endswith(_MISTAKEN_ENDINGS)]


def unreachable_rule_directories(snapshot: Snapshot) -> dict[str, str]:
    """Why each place that would hold our rules shows none of its files."""
    reasons = {
        "submodule": "is a submodule, so its rules are unknown; `redline rules add` copies them in",
        "symlink": "is a link to nothing inside the repository, so its rules are unknown",
        "directory": "is a directory that cannot be listed, so its rules are unknown",
    }
    unreachable = {}
    for path, entry in snapshot.entries.items():
        if entry.kind != "file" and _OUR_DIRECTORIES.match(path) and not path.lower().endswith(".md"):
            target = snapshot.resolve(path) or ".."
            is_file = target in snapshot.entries and snapshot.entries[target].kind == "file"
            if not is_file and not any(other.startswith(f"{target}/") for other in snapshot.entries):
                unreachable[path] = reasons[entry.kind]
    return unreachable
