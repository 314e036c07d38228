"""The routes whose contract a change touches, found without reading the rest of the back end."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from redline.program.backend import SERVER_LANGUAGES, SETTINGS_FILE, Backend
from redline.program.facts import FileFacts, Function
from redline.program.outline import declarations
from redline.program.routes import Route
from redline.program.shapes import Shape, is_compatible, kind_of, library_types
from redline.program.walking import is_same_code, last_name, names_any, without_positions
from redline.regexes import lazy_regex
from redline.syntax.languages import language_of

_BINDING = lazy_regex(r"Annotation\(name='[\w.]*(Json|JSON|Not(Null|Blank|Empty)|Valid)")
_SET_EVERY_ROUTE = ("include_router", "BaseSettings", "ResponseBodyAdvice")


def routes_of_files(backend: Backend, paths: Iterable[str], other: Backend | None = None) -> list[Route]:
    """Those that these files serve, or whose types they declare: otherwise than `other`, if that is given."""
    sources = [path for path in paths if language_of(path) in backend.languages]
    files = _dependent_files(backend, sources, other)
    backend.index.prefetch(files)
    routes = [route for file in sorted(files) for route in backend.listing.in_file(file)]
    return list(filter(backend.is_checked, routes))


def changed_routes(old: Backend, new: Backend, changed: Iterable[str]) -> dict[Route, Route | None]:
    """The base's routes that are gone, or that now send less or require more, each with what it is now."""
    paths = [
        path
        for path in changed
        if language_of(path) in SERVER_LANGUAGES or SETTINGS_FILE.fullmatch(path)
        if not (new if path in new.index.snapshot else old).index.is_test(path)
    ]
    if not paths or not old.serving_files:
        return {}
    reshaped = _reshaped_files(old, new, paths) | _users_of_edited_maps(old, new, paths)
    files = sorted(reshaped | old.serving_files.intersection(paths))
    old.index.prefetch(files)
    compatible: set[tuple[Shape, Shape]] = set()
    found: dict[Route, Route | None] = {}
    for file in files:
        counterparts = {(route.label, route.handler): route for route in new.listing.in_file(file)}
        for route in filter(old.is_checked, old.listing.in_file(file)):
            now = counterparts.get((route.label, route.handler))
            if now is None or (
                (file in reshaped or (is_edited(route, now) and new.reads_body(now)))
                and not (
                    takes_as_before(old, route, new, now)
                    and is_compatible(old.response(route), new.response(now), compatible)
                )
            ):
                found[route] = now
    return found


def takes_as_before(old: Backend, route: Route, new: Backend, now: Route) -> bool:
    """Whether each request that the route accepted is still accepted."""
    required = {(each.place, each.keys) for each in old.requirements(route)}
    return old.application(route).context_path == new.application(now).context_path and all(
        (each.place, each.keys) in required for each in new.requirements(now)
    )


def is_edited(route: Route, now: Route) -> bool:
    return not is_same_code(*(each.function and each.function.function for each in (route, now)))


def _reshaped_files(old: Backend, new: Backend, paths: list[str]) -> set[str]:
    """The serving files in which even a handler that was not edited may have another contract."""
    if any(_settings(old, path) != _settings(new, path) for path in paths if SETTINGS_FILE.fullmatch(path)):
        return old.serving_files
    sources = [path for path in paths if language_of(path) in old.languages and path in old.index.snapshot]
    if any(side.index.mentioning_any(_SET_EVERY_ROUTE, old.languages, among=paths) for side in (old, new)):
        return old.serving_files
    outlined = [path for path in sources if not _has_only_grown(_facts(old, path), _facts(new, path))]
    return _dependent_files(old, outlined, new)


def _users_of_edited_maps(old: Backend, new: Backend, paths: list[str]) -> set[str]:
    """The keys of a map are in the body of the method that fills it."""
    before, after = (
        {
            (each.name, without_positions(each.function))
            for path in paths
            if language_of(path) == "java"
            for each in side.index.resolver.functions_in(path)
            if _returns_map(each.function)
        }
        for side in (old, new)
    )
    names = [name for name, _ in after - before]
    return set(old.index.mentioning_any(names, ("java",), among=old.serving_files)) if names else set()


def _returns_map(function: Function) -> bool:
    return function.returns is not None and kind_of("java", last_name(function.returns.name)) == "map"


def _settings(backend: Backend, path: str) -> list[str]:
    lines = backend.index.text(path).lower().split("\n")
    return [line for line in lines if "context" in line or "naming" in line]


def _facts(backend: Backend, path: str) -> FileFacts | None:
    """Without the imports of those types of Java libraries that a shape knows by their simple names alone."""
    facts = backend.index.facts(path)
    if facts is None or facts.language != "java":
        return facts
    known = library_types("java").objects
    own = [
        each
        for each in facts.imports
        if each.is_static
        or each.name == "*"
        or f"{each.module}.{each.name}" in known
        or backend.index.declaring(each.name, ("java",))
    ]
    return replace(facts, imports=tuple(own))


def _has_only_grown(old: FileFacts | None, new: FileFacts | None) -> bool:
    """Whether a file declares all that it did, and what it adds can neither hide a field nor demand one."""
    if old is None or new is None:
        return False
    before, after = declarations(old), declarations(new)
    added = after - before
    # In Python any new field may be a required one.
    return (
        before <= after and not (added and new.language == "python") and not any(map(_BINDING.search, added))
    )


def _dependent_files(backend: Backend, paths: list[str], other: Backend | None) -> set[str]:
    """The serving files that use what these files declare, directly or as part of another type."""
    index = backend.index
    found = backend.serving_files.intersection(paths)
    if not paths or len(found) == len(backend.serving_files):
        return found
    # Spring's components are never sent, and are most of what mentions a type.
    components = set(index.mentioning("stereotype", languages=("java",))) - backend.serving_files
    names = {
        name
        for path in paths
        if path not in components
        for name in _declared_names(index.facts(path), other.index.facts(path) if other else None)
    }
    pending = sorted(names)
    while pending:
        name = pending.pop()
        users = index.mentioning(name, languages=backend.languages)
        found |= backend.serving_files.intersection(users)
        index.prefetch(users)
        for path in users:
            facts = index.facts(path) or FileFacts(language="")
            found.update(_callers_of_suppliers(backend, facts, name))
            pending += sorted(_holders(facts, name) - names) if path not in components else ()
            names.update(pending)
    return found


def _callers_of_suppliers(backend: Backend, facts: FileFacts, name: str) -> Iterator[str]:
    """A handler that returns `ok(service.find(id))` need not name the type that it sends."""
    owners = {each.owner for each in facts.functions if each.owner and names_any(each.returns, {name})}
    for owner in owners:
        yield from backend.index.mentioning(owner, languages=(facts.language,), among=backend.serving_files)


def _declared_names(facts: FileFacts | None, other: FileFacts | None) -> list[str]:
    """Without the types that another version of the file has alike, since one file may hold all models."""
    if facts is None:
        return []
    names = [last_name(each.name) for each in facts.types] + [each.name for each in facts.variables]
    if other is None or sum("." not in each.name for each in facts.types) < 2:
        return names
    here, there = _by_outer_type(facts), _by_outer_type(other)
    altered = [outer for outer in here if here[outer] != there.get(outer)]
    for name in altered:
        altered += [
            outer
            for outer in here
            if outer not in altered and any(f"'{name}'" in each for each in here[outer])
        ]
    if "" in altered:
        return names
    return [last_name(each.name) for each in facts.types if _outer(each.name) in altered]


def _by_outer_type(facts: FileFacts) -> dict[str, set[str]]:
    """The declarations of each type at the top of a file; under the empty name, the others."""
    return {
        outer: declarations(
            replace(
                facts,
                types=tuple(each for each in facts.types if _outer(each.name) == outer),
                functions=tuple(each for each in facts.functions if _outer(each.owner) == outer),
                variables=() if outer else facts.variables,
            )
        )
        for outer in dict.fromkeys(["", *(_outer(each.name) for each in facts.types)])
    }


def _outer(name: str | None) -> str:
    return (name or "").partition(".")[0]


def _holders(facts: FileFacts, name: str) -> set[str]:
    """The types of a file that extend the named type or have it in a property."""
    getters = [each for each in facts.functions if each.owner and not each.parameters]
    holders = {each.owner or "" for each in getters if names_any(each.returns, {name})}
    for declared in facts.types:
        held = (*declared.supertypes, *(field.type for field in declared.fields))
        if any(names_any(written, {name}) for written in held):
            holders.add(declared.name)
    return set(map(last_name, holders))
