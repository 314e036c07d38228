"""All flows of one side of a change, found once for every rule that asks."""

from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.taint.loading import team_files
from redline.checks.data_flow import mybatis, pages, reporting
from redline.checks.data_flow.focus import Recheck, focus_of
from redline.checks.data_flow.library import Kinds, Library
from redline.checks.data_flow.operations import OPERATIONS
from redline.checks.data_flow.project import LANGUAGES, Project
from redline.checks.data_flow.reporting import Found
from redline.checks.data_flow.search import Search
from redline.checks.program import Program
from redline.findings import Hit


class Analysis(Struct):
    kinds: set[str]
    hits: dict[str, list[Hit]]


def analyse(program: Program) -> Analysis:
    team = team_files(program.policy, OPERATIONS)
    kinds = Kinds(team)
    found: list[Found] = []
    for language in _languages_involved(program):
        focus = focus_of(program, language)
        if not focus.is_empty:
            project = Project(program.index, language, Library(language, kinds, team))
            for batch in Search(project, focus).batches():
                found += batch.found
                program.failures |= batch.failures
    reviewed = set(program.paths)
    is_recheck = program.shared(Recheck).is_asked
    hits: dict[str, list[Hit]] = {}
    for each in reporting.worth_reporting(program.index, found):
        if is_recheck or not reviewed.isdisjoint(each.paths):
            hits.setdefault(each.kind, []).append(each.hit)
            if program.base is not None:
                program.base.shared(Recheck).ask(program.index, each.spans)
    return Analysis({*kinds.by_name, mybatis.RULE_KIND}, hits)


def _languages_involved(program: Program) -> Iterator[str]:
    has_pages = any(path.endswith(pages.EXTENSIONS) for path in program.paths)
    for language, spellings in LANGUAGES.items():
        has_mappers = language == "java" and program.paths_in("xml")
        if has_mappers or program.paths_in(*spellings) or (has_pages and program.index.paths_in(*spellings)):
            yield language
