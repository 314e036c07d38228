"""Which other files a response can reach: the users of each function, store or component that has it."""

from collections.abc import Callable, Iterable
from functools import cache

from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.usage import Access, Callers, Sent, Stored, Uses
from redline.analysis.shapes.client.values import (
    Atom,
    Closure,
    Code,
    Frame,
    Payload,
    Request,
    Response,
    Text,
    Value,
    union,
)
from redline.program.facts import MODULE_CODE
from redline.program.paths import module_name

Export = tuple[str, str]
"""A file, and one of its top-level names or else all."""

# A function with a name as common as `list` is looked for only in files that also name its file.
_COMMON_NAME = 30
_ANSWERS = frozenset({Payload, Response, Atom})
_LEADS = frozenset({Payload, Response, Text, Closure})
"""The values that can bring a response with them."""


def reached_files(context: Context, callers: Callers) -> set[str]:
    """Those that have to be examined for all readers of the wanted responses, and of what an edit touches."""
    affected, answering = _affected(context, callers) if context.focus.edits else (set(), set())
    exports: dict[Export, None] = {}
    reached: set[str] = set()
    given = cache(
        lambda unit: [each for each in context.heap.reachable(union(unit.arguments)) if type(each) in _LEADS]
    )
    for request, (origins, holders) in _touches(context, callers).items():
        is_wanted = context.focus.is_wanted(request)
        if not is_wanted and context.focus.shapes_of(request) is None:
            continue
        if not is_wanted:
            holders = {(frame, holder) for frame, holder in holders if holder.unit not in answering}
        for unit in _carriers(given, request, origins, holders, callers, None if is_wanted else affected):
            exports[unit.path, unit.exported_name] = None
            receivers = unit.this.values if unit.this else ()
            exports.update(((each.frame.home.path, ""), None) for each in receivers if hasattr(each, "frame"))
        if is_wanted and not any(origin.exported_name for origin in origins):
            reached.update(_callers_by_name(context, request))
    uses = [
        (note, frame.path)
        for frame in callers
        if frame.is_module
        for note in frame.notes
        if type(note) is Uses
    ]
    pending = [each for each in exports if each[0]]
    for path, name in pending:
        reached.update([path], context.files.users_of(path, name))
        if path in context.global_state:
            project = context.files.project_of(path)
            reached.update(context.files.mentioning_any(context.global_state[path], project))
        for used, user in uses:
            if used.path == path and (not name or used.name in (name, "")) and (user, "") not in exports:
                exports[user, ""] = None
                pending.append((user, ""))
    return reached


def _touches(
    context: Context, callers: Callers
) -> dict[Request, tuple[set[Frame], set[tuple[Frame, Frame]]]]:
    """For each request the frames that make it, and those that use its response with where they keep it."""
    found: dict[Request, tuple[set[Frame], set[tuple[Frame, Frame]]]] = {}
    for frame in callers:
        for note in frame.notes:
            if type(note) is Sent:
                found.setdefault(note.request, (set(), set()))[0].add(note.origin)
    for request, frame in context.heap.requests_in({frame: frame.result for frame in callers}):
        if request in found:
            found[request][1].add((frame, frame))
    for frame in callers:
        held = []
        for note in frame.notes:
            if type(note) is Stored:
                held.append((note.payload, note.holder))
            elif type(note) is Access and frame.props is not None:
                held += [
                    (payload, frame)
                    for payload in note.owners
                    if context.focus.is_wanted(payload.request) and context.focus.matters(payload)
                ]
        for payload, holder in held:
            if payload.request in found:
                found[payload.request][1].add((frame, holder))
    return found


def _carriers(
    given: Callable[[Frame], Iterable[Value]],
    request: Request,
    origins: set[Frame],
    holders: set[tuple[Frame, Frame]],
    callers: Callers,
    among: set[Frame] | None,
) -> list[Frame]:
    """The units that have the response without being given it, so that their other users may get it too.

    With `among`, only those of these frames that hand it on. Without, also all that lead to the call.
    """
    above = _above(origins, callers)
    codes = {frame.code for frame in above}
    units = {frame.unit for frame in above} if among is None else set()
    for frame, holder in holders:
        if among is None or frame in among:
            units.add(holder.unit if holder.unit is frame.unit else holder.home)
    return [unit for unit in units if not unit.is_interceptor and not _is_given(given, unit, request, codes)]


def _is_given(
    given: Callable[[Frame], Iterable[Value]], unit: Frame, request: Request, sources: set[Code]
) -> bool:
    """Whether it is handed the response, its URL or a function that fetches it."""
    if unit.is_mounted and unit.code in sources:
        return False
    for value in given(unit) if unit.is_private else ():
        if (type(value) is Payload or type(value) is Response) and value.request is request:
            return unit.code not in sources
        if type(value) is Text and value.origin is not None and value.origin == request.origin:
            return True
        if type(value) is Closure and value.code in sources and value.frame.unit is not unit:
            return True
    return False


def _above(frames: set[Frame], callers: Callers) -> set[Frame]:
    """With all that may get their results. A component gives its parent none."""
    found = set(frames)
    pending = list(frames)
    for frame in pending:
        if frame.outer is not None:
            more = [frame.outer]
        else:
            is_called = not frame.is_module and not frame.is_mounted
            more = [caller for caller, line in callers.get(frame, ()) if line and is_called]
        pending += [each for each in more if each not in found]
        found.update(more)
    return found


def _affected(context: Context, callers: Callers) -> tuple[set[Frame], set[Frame]]:
    """The frames whose values an edit may change: its own, those that they hand data, and their callers.

    Then those of them that only answer an edited caller, and keep nothing that their other callers get.
    """
    edited = [frame for frame in callers if _is_edited(context, frame)]
    found = set(edited)
    own = {frame.unit for frame in _above(found, callers)}
    for frame in edited:
        given = [callee for callee, _ in frame.calls if callee.is_private and callee not in found]
        edited += given
        found.update(given)
    answering = {
        frame
        for frame in found - own
        if not frame.is_mounted and _ANSWERS.issuperset(map(type, frame.result))
    }
    found = _above(found, callers)
    # What is edited at the top of a file, or in one function of a component, is seen by the rest of it.
    units = {frame.unit for frame in found}
    return found | {frame for frame in callers if frame.unit in units}, answering


def _is_edited(context: Context, frame: Frame) -> bool:
    lines = context.focus.edits.get(frame.path)
    if not lines:
        return False
    file = context.resolver.file(frame.path)
    own = frame.unit.code.function if frame.exported_name else None
    around = map(file.function_at, lines)
    return own is None or any(each is None or each is own or each.name == MODULE_CODE for each in around)


def _callers_by_name(context: Context, request: Request) -> list[str]:
    """An object of functions may be reached without an import, as `this.$api.orders.list()` is."""
    if not request.function.isidentifier():
        return []
    project = context.files.project_of(request.site.path)
    mentions = context.files.mentioning(request.function, project=project)
    if len(mentions) <= _COMMON_NAME:
        return mentions
    return context.files.mentioning(request.function, module_name(request.site.path), project=project)
