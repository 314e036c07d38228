"""What a check is given, and how a rule finds its check."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from itertools import accumulate, pairwise
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from redline.findings import Hit, Note, Span
from redline.git.snapshot import Snapshot
from redline.program import ir
from redline.program.facts import MODULE_CODE, FileFacts
from redline.program.files import LANGUAGES
from redline.program.index import Index
from redline.program.walking import walk
from redline.rules.rule import Rule
from redline.syntax.languages import SCRIPT_LANGUAGES, language_of

Analysis = TypeVar("Analysis")

_RUNNING = frozenset({ir.Call, ir.New, ir.Lambda})
_AFTER_ALL_PATHS = chr(sys.maxunicode)


class Program:
    """One side of a change.

    A check yields every fault that involves one of `paths`, as its place, a step or its cause. The
    pipeline runs it on both sides and keeps what is new, so a check never looks at a diff.

    A large scan runs a check once for each share of its paths, unless its module has `RUNS_WHOLE = True`.
    """

    def __init__(
        self,
        index: Index,
        paths: Sequence[str],
        policy: Snapshot,
        base: "Program | None" = None,
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        """`renamed` gives the base side's path of each file that has moved."""
        self.index = index
        self.paths = paths
        """The files under review, as they are named on this side."""
        self.policy = policy
        """Where the team's own knowledge, such as extra sinks, is read from."""
        self.base = base
        """The program before the change, for faults that only a comparison shows. None in a scan."""
        self.other = base
        """The other side of the change, also for the base side. None in a scan."""
        self.generated: frozenset[str] = frozenset()
        """Those of `paths` that count only for what they break elsewhere."""
        self.whole = self
        """The scan of which this is a share; otherwise itself."""
        self._range = ("", _AFTER_ALL_PATHS)
        self._renamed = dict(renamed or {})
        if base is not None and base.other is None:
            base.other, base._renamed = self, {old: new for new, old in self._renamed.items()}
        self.failures: dict[str, str] = {}
        """A check records here why it could not finish a file, which makes the review incomplete."""
        self._paths_in: dict[tuple[str, ...], list[str]] = {}
        self._analyses: dict[Callable[[Program], Any], Any] = {}

    def path_on_other_side(self, path: str) -> str:
        return self._renamed.get(path, path)

    def paths_in(self, *languages: str) -> list[str]:
        if languages not in self._paths_in:
            self._paths_in[languages] = [path for path in self.paths if language_of(path) in languages]
        return list(self._paths_in[languages])

    def is_generated_data(self, path: str) -> bool:
        """Often huge. It uses no other file and runs nothing, so no fault in it would be reported."""
        return path in self.whole.generated and path in self.whole.shared(_generated_data)

    def reviews_everything(self, language: str) -> bool:
        """Whether it is quicker to go through all files than to search for those that the review concerns."""
        return self.base is None and 2 * len(self.whole.paths_in(language)) > len(
            self.index.paths_in(language)
        )

    def shares(self, count: int) -> list["Program"]:
        """A scan in parts of about equal size. Neighbours stay together, as they use the same classes."""
        paths = sorted(self.paths)
        sizes = list(
            accumulate(len(self.index.text(path)) * (language_of(path) in LANGUAGES) for path in paths)
        )
        starts = {paths[bisect_left(sizes, sizes[-1] * number / count)] for number in range(1, count)}
        shares = []
        for first, after in pairwise(["", *sorted(starts), _AFTER_ALL_PATHS]):
            share = Program(self.index, [path for path in self.paths if first <= path < after], self.policy)
            share.whole, share._range = self, (first, after)
            shares.append(share)
        return shares

    @property
    def is_first_share(self) -> bool:
        """Also true of a program that is not split."""
        return not self._range[0]

    def share_of(self, paths: Iterable[str]) -> list[str]:
        """Of the files that a check goes through as it `reviews_everything`, those of this share."""
        first, after = self._range
        return sorted(path for path in paths if first <= path < after)

    def concerned(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """The hits that involve a file under review."""
        for hit in hits:
            places: tuple[Hit | Note | Span, ...] = (hit, *hit.evidence, *hit.causes)
            if any(each.path in self.whole._reviewed for each in places):
                yield hit

    @cached_property
    def _reviewed(self) -> frozenset[str]:
        return frozenset(self.paths)

    def shared(self, analyse: Callable[["Program"], Analysis]) -> Analysis:
        """The result of `analyse(self)`, computed once however many rules ask."""
        if analyse not in self._analyses:
            self._analyses[analyse] = analyse(self)
        return cast(Analysis, self._analyses[analyse])

    def forget(self) -> None:
        """Drops what was `shared`."""
        self._analyses.clear()


def _generated_data(program: Program) -> set[str]:
    scripts = (path for path in program.generated if language_of(path) in SCRIPT_LANGUAGES)
    return {path for path in scripts if (facts := program.index.facts(path)) and _is_data(facts)}


def _is_data(facts: FileFacts) -> bool:
    return all(each.is_for_types for each in facts.imports) and all(
        each.name == MODULE_CODE and _RUNNING.isdisjoint(map(type, walk(each.body)))
        for each in facts.functions
    )


Check = Callable[[Program, Rule], Iterable[Hit]]


@cache
def check_names() -> frozenset[str]:
    """Every module or package here that defines `check`, found without importing it."""
    directory = Path(__file__).parent
    files = {file.stem: file for file in directory.glob("*.py")}
    files |= {file.parent.name: file for file in directory.glob("*/__init__.py")}
    return frozenset(
        name.replace("_", "-") for name, file in files.items() if b"\ndef check(" in file.read_bytes()
    )


def load_check(name: str) -> Check:
    return cast(Check, _module_of(name).check)


def runs_whole(name: str) -> bool:
    """Whether a share of a scan would cost the check nearly as much as all of it, or change its hits."""
    return getattr(_module_of(name), "RUNS_WHOLE", False)


def _module_of(name: str) -> ModuleType:
    return import_module(f"redline.checks.{name.replace('-', '_')}")
