"""Following as much of a front end as a question needs: from the files that call, to those that read."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import partial

from redline.checks.api_contract.client.application import is_client_code
from redline.checks.api_contract.client.interpreter import Interpreter
from redline.checks.api_contract.client.stores import READERS_OF_GLOBAL_STATE
from redline.checks.api_contract.client.values import Request
from redline.program.index import Index
from redline.program.script.angular import component_selector
from redline.program.script.modules import SCRIPTS

_MAX_EXPANSIONS = 8
# A function with a name as common as `list` is looked for among the importers of its file alone.
_MAX_MENTIONS = 30
# The first two alternatives pass over imports and attributes.
_SEGMENT = re.compile(r"""\bfrom ['"].*|\w="\w++"|['"`/}]([\w.-]++)(?=['"`/?#$])""")
_NAMED_URL = re.compile(r"""\b(\w++)\s*+[:=][^'"`\n]{0,80}+['"`]([^'"`?\s]*/[^'"`?\s]*)""")
_OPTIONS = frozenset({"url", "path", "component", "redirect"})


def survey(run: Interpreter, paths: Iterable[str], matters: Callable[[Request], bool]) -> Interpreter:
    """Examines these files, and every file to which the response of a request that matters can travel."""
    index = run.index
    seeds = [path for path in paths if is_client_code(run.index, path)]
    roots = {run.scripts.projects.root_of(path) for path in seeds}
    # What sets up a client comes first, so that it is in force at the first request.
    settings = index.mentioning("interceptors", "use", languages=SCRIPTS)
    settings += index.mentioning("defaults", "baseURL", languages=SCRIPTS)
    settings = [
        path
        for path in settings
        if run.scripts.projects.root_of(path) in roots and is_client_code(run.index, path)
    ]
    run.examine(settings)
    followed = dict.fromkeys(settings)
    new = _add(run, followed, seeds)
    for _ in range(_MAX_EXPANSIONS):
        index.prefetch(new)
        run.examine(new)
        if not (new := _add(run, followed, _reached_files(run, matters))):
            break
    run.types.learn()
    typed = [name for name, wires in run.types.wires.items() if any(matters(wire.request) for wire in wires)]
    if typed:
        users = index.mentioning_any({name.name.rpartition(".")[2] for name in typed}, SCRIPTS)
        run.types.reopen_gaps()
        run.examine(
            _add(run, followed, (path for path in users if run.scripts.projects.root_of(path) in roots))
        )
        run.types.learn()
    return run


def addressing(index: Index, words: set[str]) -> list[str]:
    """The scripts with one of these words as a segment of a string, and those that import such a URL."""
    found = []
    for path in filter(partial(is_client_code, index), index.mentioning_any(words, SCRIPTS)):
        text = index.text(path)
        if words.isdisjoint(_SEGMENT.findall(text)):
            continue
        found.append(path)
        names = {name for name, url in _NAMED_URL.findall(text) if not words.isdisjoint(url.split("/"))}
        if (names := names - _OPTIONS) and not path.endswith(".vue"):
            found += index.mentioning_any(names, SCRIPTS, among=users_of(index, path))
    return found


def users_of(index: Index, path: str) -> list[str]:
    """The files that import `path`, through any number of index files, or have its components as tags."""
    scripts = index.resolver.scripts
    users = dict.fromkeys(scripts.importers(path))
    pending = list(users)
    while pending:
        if _gathers_exports(index, user := pending.pop()):
            further = [each for each in scripts.importers(user) if each not in users]
            users |= dict.fromkeys(further)
            pending += further
    return [*users, *_tag_users(index, path)]


def _gathers_exports(index: Index, path: str) -> bool:
    facts = index.facts(path)
    is_index = posixpath.basename(path) in ("index.ts", "index.js")
    return is_index or any(each.is_exported and each.module for each in (facts.imports if facts else ()))


def _tag_users(index: Index, path: str) -> list[str]:
    facts = index.facts(path)
    stem = posixpath.basename(path).removesuffix(".vue")
    if path.endswith(".vue"):
        users = index.mentioning(stem, languages=("vue",)) if stem != "index" else []
        return users if len(users) <= _MAX_MENTIONS else []
    tags = [f"<{selector}" for selector in map(component_selector, facts.types if facts else ()) if selector]
    users = [user for tag in tags for user in index.mentioning(tag, languages=SCRIPTS)]
    for template in index.paths_in("html") if tags else ():
        if any(tag in index.text(template) for tag in tags):
            users += components_of(index, template)
    return users


def components_of(index: Index, template: str) -> list[str]:
    """The scripts that name an HTML file as their template."""
    name = posixpath.basename(template)
    return index.mentioning("templateUrl", name, languages=SCRIPTS)


def _add(run: Interpreter, followed: dict[str, None], paths: Iterable[str]) -> list[str]:
    """The new ones, with pages before their parts, which then need not be examined on their own."""
    new = {path for path in paths if path not in followed and is_client_code(run.index, path)}
    followed.update(dict.fromkeys(new))
    return sorted(new, key=lambda path: ("components/" in path, path))


def _reached_files(run: Interpreter, matters: Callable[[Request], bool]) -> set[str]:
    index = run.index
    requests = [request for request in run.usage.requests if matters(request)]
    carriers = {
        path for request in requests for path in request.files - request.wrappers if path in index.snapshot
    }
    carriers = {path for path in carriers if not path.endswith(".html")}
    reached = carriers.union(*(users_of(index, path) for path in carriers))
    for name in {request.function for request in requests if request.function.isidentifier()}:
        mentions = index.mentioning(name, languages=SCRIPTS)
        reached.update(mentions if len(mentions) <= _MAX_MENTIONS else ())
    if carriers & run.stores.global_files:
        reached.update(index.mentioning_any(READERS_OF_GLOBAL_STATE, SCRIPTS))
    return reached
