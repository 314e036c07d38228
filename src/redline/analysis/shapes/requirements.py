"""Whether each call sends what its route requires."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from redline.analysis.shapes.client.analysis import ClientAnalysis
from redline.analysis.shapes.client.interceptors import may_add
from redline.analysis.shapes.client.values import HOLE, Atom, Object, Payload, Request, Text, Values
from redline.analysis.shapes.comparison import Comparison, by_site
from redline.analysis.shapes.matching import Match
from redline.analysis.shapes.side import Side
from redline.program.backend import Requirement
from redline.program.routes import Route
from redline.program.shapes import ELEMENT, renamed

Verdict = bool | None
"""Whether something is sent; None when the code does not tell."""
Unmet = dict[tuple[Route, Requirement], list[Request]]


def newly_unmet(comparison: Comparison) -> Unmet:
    """The calls that lack something, and that did not lack it before the change."""
    assert comparison.old
    sends_json = partial(_still_sends_json, comparison)
    unmet = _UnmetRequirements(comparison.new, comparison.client, comparison.new_match, sends_json).find(
        comparison.involves
    )
    if not unmet:
        return {}
    old_unmet = _UnmetRequirements(comparison.old, comparison.old_client, comparison.old_match).find(
        comparison.involves
    )
    known = {
        (route.handler, each.name, call.site.path)
        for (route, each), calls in old_unmet.items()
        for call in calls
    }
    return {
        (route, each): [call for call in calls if (route.handler, each.name, call.site.path) not in known]
        for (route, each), calls in unmet.items()
    }


def _still_sends_json(comparison: Comparison, request: Request) -> bool:
    """Its route took a JSON body before the change, which leaves the calling code alone."""
    before = comparison.old_match(request)
    if before is None or not comparison.new.client_paths.isdisjoint({request.site.path, *request.files}):
        return False
    return any(parameter.place == "body" for parameter in before.route.parameters)


class _UnmetRequirements:
    def __init__(
        self,
        side: Side,
        client: ClientAnalysis,
        match_of: Callable[[Request], Match | None],
        sends_json: Callable[[Request], bool] = lambda _: False,
    ) -> None:
        self._side = side
        self._client = client
        self._match_of = match_of
        self._sends_json = sends_json

    def find(self, matters: Callable[[Request], bool]) -> Unmet:
        unmet: Unmet = {}
        for requests in by_site(self._client.usage.requests).values():
            if not any(map(matters, requests)):
                continue
            routes = {request: match.route for request in requests if (match := self._match_of(request))}
            for route in filter(self._side.backend.is_checked, dict.fromkeys(routes.values())):
                calls = [request for request in routes if routes[request] is route]
                for requirement in self._side.backend.requirements(route):
                    if self._is_lacking(calls, requirement):
                        unmet.setdefault((route, requirement), []).extend(calls)
        return unmet

    def _is_lacking(self, calls: list[Request], requirement: Requirement) -> bool:
        if self._side.converts_keys:
            keys = tuple((*names, renamed(names[0], "camel")) for names in requirement.keys)
            requirement = replace(requirement, keys=keys)
        if requirement.place == "query" and may_add(self._side.files, requirement.keys[-1][0]):
            return False
        verdict = _any([self._sends(call, requirement) for call in calls])
        if verdict is not None or not requirement.keys:
            return verdict is False
        # What cannot be followed still cannot send a name that is written nowhere around it.
        index = self._side.index
        files = {path for call in calls for path in call.files if path in index.snapshot}
        files |= {
            user for path in files for user in self._side.files.users_of(path) if not path.endswith(".html")
        }
        files |= {imported for path in files for imported in self._side.files.imports_of(path)}
        files |= {path.rpartition(".")[0] + ".html" for path in files}
        name = re.compile("|".join(rf"\b{re.escape(each)}\b" for each in requirement.keys[-1]))
        return len(requirement.keys) == 1 and not any(name.search(index.text(path)) for path in files)

    def _sends(self, request: Request, requirement: Requirement) -> Verdict:
        if not requirement.keys:
            return bool(request.body or request.is_guessed)
        if requirement.place == "body":
            return self._has(request.body, requirement.keys)
        query = (Text(request.url.partition("?")[2]),) if "?" in request.url else ()
        # A form's fields are parameters too.
        form = () if self._sends_json(request) else request.body
        verdict = self._has((*query, *request.query, *form), requirement.keys)
        is_open_ended = request.url.endswith(HOLE) and not request.url.endswith((f"/{HOLE}", f"={HOLE}"))
        return None if is_open_ended and not verdict else verdict

    def _has(self, values: Values, keys: tuple[tuple[str, ...], ...]) -> Verdict:
        heap, names = self._client.heap, keys[0]
        verdicts: list[Verdict] = []
        parts: list[Values] = []
        sources = heap.sources(values)
        added = heap.sources(tuple(heap.additions(each) for each in sources if isinstance(each, Payload)))
        for source in (*sources, *added):
            if isinstance(source, Object):
                parts += filter(None, (heap.own(source, name) for name in names))
                verdicts.append(None if ELEMENT not in names and heap.own(source, ELEMENT) else False)
            elif isinstance(source, Payload):
                verdicts.append(self._has_from_response(source, keys))
            elif isinstance(source, Text):
                verdicts.append(_in_query(source.text, names))
            elif source is not Atom.NOTHING:
                verdicts.append(True if source is Atom.UNFOLLOWED else None)
        if len(keys) == 1:
            return _any([*verdicts, bool(parts)])
        # The fields of a part that is left out altogether are not required.
        return _any([*verdicts, *(self._has(part, keys[1:]) for part in parts)]) if parts else True

    def _has_from_response(self, payload: Payload, keys: tuple[tuple[str, ...], ...]) -> Verdict:
        """A form that was filled from a response sends that response's fields."""
        match = self._match_of(payload.request)
        if match is None or len(keys) > 1:
            return True
        shape = self._side.backend.response(match.route).at(payload.keys)
        return shape.kind != "object" or bool(shape.openness) or any(name in shape.fields for name in keys[0])


def _in_query(query: str, names: tuple[str, ...]) -> Verdict:
    given = [pair.partition("=")[0] for pair in query.split("&")]
    if any(name in given or f'"{name}"' in query for name in names):
        return True
    return None if any(HOLE in name for name in given) else False


def _any(verdicts: list[Verdict]) -> Verdict:
    return True if True in verdicts else None if None in verdicts else False
