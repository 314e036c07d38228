"""Navigation, and what a page reads of its route, against the router's definitions."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from redline.checks.vue.knowledge import meant
from redline.checks.vue.view import View, components_of, may_run
from redline.findings import Hit
from redline.program import ir
from redline.program.paths import is_inside
from redline.program.script.modules import SCRIPTS
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_component import Declared
from redline.program.script.vue_options import entries, is_closed
from redline.program.script.vue_routes import Page, Router
from redline.program.walking import called_name, dotted_name, last_name, receiver_of, strings_of
from redline.regexes import lazy_regex

_OF_ROUTE = ("params", "query", "meta", "path", "fullPath")
_OF_ROUTER = ("push", "replace", "go", "back")
_OWN_INDEX = lazy_regex(r"""["']\.[./]*(?:index(?:\.vue)?)?["']""")
_LOADS_ANY = lazy_regex(
    r"""\b(?:import|require)\(\[?\s*(?:`[^`]*\$\{|["'][^"']*["']\s*\+)"""
    r"|(?:import\.meta\.glob|require\.context)[^\n]*vue"
)


def navigation(view: View) -> Iterator[Hit]:
    if "oute" not in view.text:
        return
    router = view.program.shared(_routers).setdefault(view.project.root, Router(view.project))
    hits = list(_mismatches(view, router))
    is_idle = bool(hits) and view.is_scan and _is_left_over(view, router)
    yield from (replace(hit, severity="info") if is_idle else hit for hit in hits)


def _is_left_over(view: View, router: Router) -> bool:
    """No other file names the component, and nothing loads components by a pattern or a computed name."""
    project, index = view.project, view.program.index
    if not view.path.endswith(".vue") or router.is_open or project.imports_components:
        return False
    folder, _, stem = view.path.removesuffix(".vue").rpartition("/")
    name = re.escape(folder.rpartition("/")[2] if stem == "index" else stem)
    naming = re.compile(rf"""/{name}(?:/index)?(?:\.vue|/)?["'`]""")
    for path in index.paths_in(*SCRIPTS):
        if path != view.path and is_inside(path, project.root) and not index.is_test(path):
            text = index.text(path)
            is_own_index = stem == "index" and path.startswith(f"{folder}/") and _OWN_INDEX.search(text)
            if is_own_index or naming.search(text) or _LOADS_ANY.search(text):
                return False
    return True


def _mismatches(view: View, router: Router) -> Iterator[Hit]:
    for scope, call in view.component.calls("push", "replace"):
        if call.arguments and _kind(scope, receiver_of(call) or call.callee) == "router":
            for hit in _target(view, router, call.arguments[0]):
                is_idle = view.is_scan and view.path.endswith(".vue") and not may_run(view, scope)
                yield replace(hit, severity="info") if is_idle else hit
    for tag in view.component.tags:
        if tag.name == "RouterLink" and "to" in tag.attributes:
            yield from _target(view, router, tag.attributes["to"].value)
    reads: dict[str, dict[str, int]] = {"params": {}, "query": {}}
    for scope, member in view.component.nodes(ir.Member):
        if member.name in (*_OF_ROUTE, *_OF_ROUTER) and isinstance(member.owner, ir.Name | ir.Member):
            kind = _kind(scope, member.owner) if member.owner.name.endswith(("route", "router")) else ""
            is_swapped = member.name in (_OF_ROUTE if kind == "router" else _OF_ROUTER if kind else ())
            if is_swapped and (
                member.owner.name[0] == "$" or _maker(scope, member.owner).startswith("useRoute")
            ):
                yield view.hit(member.line, member.name, f"not-of-{kind}")
        if isinstance(owner := member.owner, ir.Member | ir.Name) and owner.name in reads:
            holder = owner.owner if type(owner) is ir.Member else owner
            if _kind(scope, holder) == "route":
                reads[owner.name].setdefault(member.name, member.line)
    if reads["params"] or reads["query"]:
        yield from _reads(view, router, reads["params"], reads["query"])


def _routers(_: object) -> dict[str, Router]:
    return {}


def _maker(scope: ScriptScope, value: ir.Expression) -> str:
    """The function whose result a variable holds, or is taken from."""
    for _ in range(2):
        if type(value) is ir.Name:
            variable = scope.resolver.file(scope.path).variables().get(value.name)
            local = scope.local(value) or (variable.variable if variable else None)
            value = (local.value if local else None) or value
            value = value.owner if type(value) is ir.Member and type(value.owner) is ir.Name else value
    return called_name(value) if type(value) is ir.Call else ""


def _kind(scope: ScriptScope, value: ir.Expression) -> str:
    """`router` or `route`, also for a name that is taken from one."""
    name = last_name(dotted_name(value) or "")
    if name in ("$router", "$route"):
        return name[1:]
    maker = called_name(value) if type(value) is ir.Call else _maker(scope, value)
    return {"useRouter": "router", "useRoute": "route"}.get(maker, "router" if name == "router" else "")


def _target(view: View, router: Router, target: ir.Expression) -> Iterator[Hit]:
    given = entries(target)
    if "path" in given and "params" in given and "name" not in given and entries(given["params"].value):
        yield view.hit(given["params"].line, "params", "with-path")
    for address in strings_of(given["path"].value if "path" in given else target):
        address = re.split("[?#]", address)[0]
        if address.startswith("/") and len(address) > 1 and not router.is_open:
            pages = [page for page in router.pages if "*" not in page.address or page.address.count("/") > 1]
            if all(page.address[:1] in "/*" for page in pages) and not any(p.matches(address) for p in pages):
                yield view.hit(target.line, address, "no-path")
        elif address.startswith("/") and meant(address, (page.address for page in router.pages)):
            is_known = any(page.matches(address) for page in router.pages if "*" not in page.address)
            if not is_known and view.project.scripts(address, languages=()) == [view.path]:
                yield view.hit(target.line, address, "no-path")
    for name in strings_of(given["name"].value) if "name" in given and type(target) is ir.Record else ():
        line = given["name"].line
        pages = [page for page in router.pages if page.name == name]
        if len(pages) == 1 and type(target) is ir.Record and is_closed(target):
            params = given["params"].value if "params" in given else ir.Record(line, ())
            if type(params) is ir.Record and is_closed(params):
                yield from _parameters(
                    view,
                    router,
                    pages[0],
                    params,
                    set(entries(given["query"].value)) if "query" in given else set(),
                )
        elif not pages and (was := _former(view, name)):
            yield view.hit(line, name, "no-name", other=view.components.of(was))
        elif not pages and not router.is_open:
            yield view.hit(line, name, "no-name")
        elif not pages and meant(name, (page.name for page in router.pages)):
            # A server may send the route, and then a page has its name.
            users = view.project.scripts(name, languages=())
            if users == [view.path]:
                yield view.hit(line, name, "no-name")


def _former(view: View, name: str) -> str | None:
    """The file from which the change takes a route of this name."""
    base = view.program.base
    pages = (
        Router(base.index.shared(components_of).project(view.path)).pages
        if base and base.index.facts(view.path)
        else []
    )
    return next(
        (page.path for page in pages if page.name == name and view.program.index.facts(page.path)), None
    )


def _parameters(view: View, router: Router, page: Page, params: ir.Record, query: set[str]) -> Iterator[Hit]:
    passed, declared = entries(params), page.parameters
    extra = [name for name in passed if name not in declared]
    missing = [name for name, is_required in declared.items() if is_required and name not in passed]
    place = Declared("route", page.path, page.line)
    here = router.showing(view.path)
    # A parameter that is left out is taken from the current route.
    may_inherit = not here or any(name in each.parameters for each in here for name in missing)
    if missing and (extra or not may_inherit or missing[0] in query):
        yield view.hit(params.line, missing[0], route=page.name, address=page.address, at=place)
    elif extra and view.version == 3 and page.address.startswith("/"):
        yield view.hit(params.line, extra[0], "dropped", route=page.name, address=page.address, at=place)


def _reads(view: View, router: Router, params: dict[str, int], query: dict[str, int]) -> Iterator[Hit]:
    pages = router.showing(view.path)
    declared = {name for page in pages for name in page.parameters}
    # A parent page also sees the parameters of its children.
    if not pages or "router-view" in view.text or "RouterView" in view.text or not declared - params.keys():
        return
    place = Declared("route", pages[0].path, pages[0].line)
    for name in params.keys() - declared:
        if name not in query and all(page.address.startswith("/") for page in pages):
            yield view.hit(params[name], name, "not-declared", address=pages[0].address, at=place)
    for name in (query.keys() & declared) - params.keys():
        if all(page.parameters.get(name) for page in pages) and "params" not in view.text:
            yield view.hit(query[name], name, "not-in-query", address=pages[0].address, at=place)
