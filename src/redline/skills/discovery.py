"""Where skills are looked for, and which one wins a name."""

import os
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from redline.config.home import Home
from redline.errors import RedlineError, did_you_mean
from redline.git.directory import working_snapshot
from redline.git.snapshot import Snapshot
from redline.secrets.private_files import is_private_file
from redline.skills.skill import SKILL_FILE, Origin, Skill, read_skill
from redline.text import DEFAULT_ENCODINGS, read_text

SKILL_DIRECTORIES = (
    ".redline/skills",
    ".agents/skills",
    ".claude/skills",
    ".atomcode/skills",
    ".github/skills",
)

# Where a Spring application keeps the skills of its own agents, in any module.
_BUNDLED_SKILLS = re.compile(r"(?:(?!node_modules/|src/)[^/]+/)*src/main/resources/skills(?=/)")
_PACK_SKILLS = re.compile(r"\.redline/packs/[^/]+/skills(?=/)")
# A `SKILL.md` in one of these is another skill's sample.
_RESOURCE_DIRECTORIES = {"assets", "references", "scripts", "templates", "examples", "node_modules", ".git"}
_MAX_DEPTH = 6


class Skills(Struct):
    """Skills by name. The first one added keeps a name."""

    by_name: dict[str, Skill] = {}
    problems: list[RedlineError] = []
    """Why a file was left out."""

    def __iter__(self) -> Iterator[Skill]:
        return iter(sorted(self.by_name.values(), key=lambda skill: skill.name.lower()))

    def find(self, name: str) -> Skill | None:
        """By its name, or by its directory's where the two differ."""
        by_directory = (skill for skill in self if skill.directory_name == name)
        return self.by_name.get(name.lower()) or next(by_directory, None)

    def mentions(self, name: str) -> bool:
        """Whether there is such a skill, sound or broken."""
        return bool(self.find(name) or self._problem_of(name))

    def named(self, name: str) -> Skill:
        if skill := self.find(name):
            return skill
        if problem := self._problem_of(name):
            raise problem
        hint = did_you_mean(name, [skill.name for skill in self]) or " `redline skills list` shows them all."
        raise RedlineError(f"there is no skill `{name}`.{hint}")

    def add(self, skill: Skill, source: str) -> None:
        """A skill from an earlier `source` overrides this one; a namesake from the same source does not."""
        earlier = self.by_name.setdefault(skill.name.lower(), skill)
        if earlier.text == skill.text or not earlier.path.startswith(f"{source}/"):
            return
        # A copied skill often keeps the name of its original.
        if earlier.directory_name != earlier.name and skill.directory_name == skill.name:
            self.by_name[skill.name.lower()], skill = skill, earlier
        renamed = replace(skill, name=skill.directory_name)
        if self.by_name.setdefault(renamed.name.lower(), renamed) is not renamed:
            self.problems.append(RedlineError(f"another skill is already named `{skill.name}`", skill.path))

    def add_from_snapshot(self, snapshot: Snapshot, directory: str, origin: Origin) -> None:
        """The skills below a directory of a repository. Links are followed only inside it."""
        snapshot = Snapshot(snapshot.entries, snapshot.encodings + DEFAULT_ENCODINGS)
        for path in self._skill_files(snapshot, directory, frozenset()):
            try:
                target = snapshot.resolve(path)
                text = snapshot.text(target) if target and not is_private_file(target) else None
                if text is None:
                    raise RedlineError("is not a text file of this repository")
                files = cache(partial(_below, snapshot, path.rpartition("/")[0]))
                self.add(read_skill(text, path, origin, files), directory)
            except RedlineError as error:
                self.problems.append(RedlineError(error.message, path, error.line))

    def add_from_disk(self, directory: Path, origin: Origin, inside: Path | None = None) -> None:
        """The skills below a directory. With `inside`, no link may leave it, and paths are relative to it."""

        def shown(path: Path) -> str:
            return (path.relative_to(inside) if inside else path).as_posix()

        known = {skill.path for skill in self} | {problem.path for problem in self.problems}
        for file in _skill_files_on_disk(directory, inside):
            if shown(file) in known:
                continue
            try:
                files = cache(partial(working_snapshot, file.parent.resolve()))
                self.add(read_skill(read_text(file), shown(file), origin, files), shown(directory))
            except RedlineError as error:
                self.problems.append(RedlineError(error.message, shown(file), error.line))

    def _problem_of(self, name: str) -> RedlineError | None:
        return next((fault for fault in self.problems if name in Path(fault.path or "").parts[-2:]), None)

    def _skill_files(self, snapshot: Snapshot, directory: str, seen: frozenset[str]) -> list[str]:
        resolved = snapshot.resolve(directory)
        if resolved is None:
            advice = "Copy the skill in, or link it from your home's skills directory."
            self.problems.append(RedlineError(f"is a link that leaves the repository. {advice}", directory))
        if resolved is None or resolved in seen or len(seen) > 2:
            return []
        found = []
        for path, entry in sorted(_below(snapshot, resolved).entries.items()):
            *parents, name = path.split("/")
            if _RESOURCE_DIRECTORIES.intersection(parents[1:]):
                continue
            if name.lower() == SKILL_FILE.lower():
                found.append(f"{resolved}/{path}")
            elif entry.kind == "symlink" and not parents:
                found += self._skill_files(snapshot, f"{resolved}/{path}", seen | {resolved})
        return found


def find_skills(policy: Snapshot, home: Home, checkout: Path | None = None) -> Skills:
    """The project's skills, its packs' and the user's, in that order of precedence.

    With the user's `checkout`, the project's skills that git ignores count too.
    """
    skills = Skills()
    for directory in SKILL_DIRECTORIES:
        skills.add_from_snapshot(policy, directory, "project")
        if checkout:
            skills.add_from_disk(checkout / directory, "project", inside=checkout)
    bundled = (_BUNDLED_SKILLS.match(path) for path in policy.entries if "resources/skills/" in path)
    for directory in sorted({found[0] for found in bundled if found}):
        skills.add_from_snapshot(policy, directory, "project")
    for directory in sorted({found[0] for path in policy.entries if (found := _PACK_SKILLS.match(path))}):
        skills.add_from_snapshot(policy, directory, "pack")
    for place in (home.config_directory / "skills", *(Path.home() / name for name in SKILL_DIRECTORIES)):
        skills.add_from_disk(place, "home")
    return skills


def _below(snapshot: Snapshot, directory: str) -> Snapshot:
    prefix = "" if directory in ("", ".") else f"{directory}/"
    entries = {
        path[len(prefix) :]: entry for path, entry in snapshot.entries.items() if path.startswith(prefix)
    }
    return Snapshot(entries, snapshot.encodings)


def _skill_files_on_disk(directory: Path, inside: Path | None) -> Iterator[Path]:
    def is_allowed(path: Path) -> bool:
        real = Path(os.path.realpath(path))
        if inside is None:
            return True
        return real.is_relative_to(inside) and not is_private_file(real.relative_to(inside).as_posix())

    visited = set()
    for parent, children, names in os.walk(directory, followlinks=True):
        place, real = Path(parent), os.path.realpath(parent)
        depth = len(place.relative_to(directory).parts)
        if real in visited or depth > _MAX_DEPTH or not is_allowed(place):
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if depth == 0 or child not in _RESOURCE_DIRECTORIES)
        files = (place / name for name in names if name.lower() == SKILL_FILE.lower())
        yield from (file for file in files if is_allowed(file) and file.is_file())
