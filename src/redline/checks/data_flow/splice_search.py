"""Each MyBatis `${}` that the code in focus holds or calls, followed up to where its text comes from."""

from redline.checks.data_flow import mybatis, reporting
from redline.checks.data_flow.engine import Engine
from redline.checks.data_flow.focus import Focus
from redline.checks.data_flow.frame import Site
from redline.checks.data_flow.project import Project
from redline.checks.data_flow.reporting import Found
from redline.checks.data_flow.taints import Step, steps_of
from redline.program.symbols import DeclaredFunction


def splices_of(project: Project, method: DeclaredFunction) -> list[mybatis.Splice]:
    statements = mybatis.statements_worth_reading(project, method)
    return [splice for statement in statements for splice in mybatis.splices_of(project, statement)]


def open_splices(engine: Engine, focus: Focus) -> list[Found]:
    """Those that get more than constants. The flows that reach any of them are left with the engine."""
    project = engine.project
    found = []
    methods = dict.fromkeys(() if focus.is_whole else engine.mapper_calls)
    for path in _files_with_splices(project, focus):
        for statement in project.resolver.statements_in(path):
            splices = list(mybatis.splices_of(project, statement))
            bound = project.resolver.mapper_methods(statement) if splices else []
            methods |= dict.fromkeys(bound)
            unbound = [splice for splice in splices if not bound and not splice.is_generated]
            found += [reporting.of_open_splice(splice.site, None, ()) for splice in unbound]
    for method in methods:
        found += _trace(engine, method, focus)
    return found


def _files_with_splices(project: Project, focus: Focus) -> list[str]:
    annotated = project.index.mentioning("ibatis", languages=("java",), among=focus.paths)
    texts = {path: project.text(path) for path in (*focus.mappers, *annotated)}
    if focus.is_whole:
        return [path for path, text in texts.items() if mybatis.may_hold_hand_written_splice(text)]
    return [path for path, text in texts.items() if "${" in text]


def _trace(engine: Engine, method: DeclaredFunction, focus: Focus) -> list[Found]:
    project = engine.project
    splices = [
        each
        for each in splices_of(project, method)
        if not each.is_generated or each.site.path in focus.mappers
    ]
    if not splices:
        return []
    sites = {splice.site for splice in splices}
    engine.watch(method)
    open_calls: dict[Site, Step | None] = {}
    callers = project.callers(method)
    if not callers:
        open_calls = dict.fromkeys(engine.unsafe_by_type(method, splices))
    for caller in callers:
        outcome = engine.follow(caller, is_probed=True)
        reaches = [reach for reach in outcome.probed if reach.site in sites]
        further = project.callers(caller) if reaches else []
        if further:
            engine.watch(caller)
        callers += [each for each in further if each not in callers]
        if not further:
            open_calls |= {reach.site: steps_of(reach.taint.trail)[-1] for reach in reaches}
    open_calls |= {site: call for site, call in engine.splices.items() if call and site in sites}
    wanted = {splice.site for splice in splices if not splice.is_generated}
    return [
        reporting.of_open_splice(site, call, [*callers, method])
        for site, call in open_calls.items()
        if site in wanted
    ]
