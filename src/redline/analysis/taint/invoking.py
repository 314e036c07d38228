"""Calling the project's own code: whether to follow a call, with which summary, and on what inputs."""

from collections.abc import Hashable, Sequence
from functools import partial

from msgspec.structs import replace

from redline.analysis.taint.binding import Binding, live_parts, may_read, may_use
from redline.analysis.taint.cues import may_start
from redline.analysis.taint.declarations import Signature, may_log, signature
from redline.analysis.taint.endpoints import advice, endpoint
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.library import Library
from redline.analysis.taint.names import result_type
from redline.analysis.taint.project import called_name, function_of
from redline.analysis.taint.services import fields_used
from redline.analysis.taint.state import STATICS
from redline.analysis.taint.summary import (
    BOTTOM,
    EFFECTS,
    RESULT,
    THIS,
    Context,
    Focus,
    Question,
    Summary,
    united,
)
from redline.analysis.taint.taints import Path
from redline.analysis.taint.unknowns import FOCUS
from redline.analysis.taint.values import NOTHING_KNOWN, Referent, Value, basis_of, join_all
from redline.program.walking import walk

ANONYMOUS = "<anonymous>"
"""The object of an anonymous class, as its methods capture it."""
_MAX_ROUNDS = 6


def is_worth_following(frame: Frame, called: Signature, call: Call, holder: Value | None) -> bool:
    """Whether what a call is given, or gives back, can matter. `holder` is its receiver or closure."""
    context = frame.context
    if called.is_trivial or (call.node or frame.step, called.routine) in frame.unknowns.followed:
        return True
    if context.through and context.through[0].routine == called.routine:
        return True
    if called.is_lambda and is_relevant(frame, called.routine):
        return True
    if (
        context.focus
        and call.name not in frame.focus_names
        and not frame.is_in_focus([*call.given, holder or NOTHING_KNOWN])
    ):
        return False
    if context.is_thorough and frame.is_in_focus():
        return True
    library = frame.library
    # What becomes of a callee's own sources is found from that callee, unless its caller wants to know.
    is_own = frame.follows_sources
    held = frame.kinds_in(holder, is_own) if holder else 0
    if (
        held & frame.kinds.injections
        and holder
        and not called.is_lambda
        and fields_used(frame.project, called.routine)
    ):
        parts = live_parts(frame, holder, is_large=True)
        held = held if any(not path or may_use(frame, called.routine, path[0]) for path in parts) else 0
    if held & frame.kinds.injections:
        return True
    for position, value in enumerate(call.given):
        kinds = frame.kinds_in(value, is_own)
        # A secret that keeps its name is found by that name, wherever it is read.
        name = "".join(each.name for each in called.parameters[position : position + 1])
        is_renamed = kinds and value.taints and not (library.entries_named(name) or value.objects[1:])
        is_passed = (is_renamed or (value.taints and kinds & frame.kinds.any_type)) and not _is_whole(
            frame, value
        )
        is_request = is_own and library.is_request(value.type)
        # What a procedure does with a request that it knows for one is found from there.
        if (is_request and not _is_procedure(frame, called)) or kinds & frame.kinds.injections or is_passed:
            return True
        held |= kinds
        if value.constants and any(library.may_be_misused(str(each)) for each in value.constants):
            return True
    if held & frame.kinds.verbatim and may_log(frame.project, called.routine):
        return True
    written = [key for key, held in frame.fields((STATICS,)).items() if frame.holds_taint(held)]
    return any(
        may_read(frame, called.routine, str(key))
        for key in (*frame.live_fields.get((STATICS,), ()), *written)
    )


def _is_procedure(frame: Frame, called: Signature) -> bool:
    is_typed = any(
        frame.library.is_request(frame.library.named(each.type_name)) for each in called.parameters
    )
    return called.is_void and is_typed


def _is_whole(frame: Frame, value: Value) -> bool:
    """Whether it is an input of which only some fields are tainted."""
    return frame.is_parameter(value) and value.objects[0] in frame.live_fields


def is_relevant(frame: Frame, routine: str) -> bool:
    """Whether a lambda of this function may start a finding by itself, or holds what a search is after."""
    if function_of(routine) != function_of(frame.routine):
        return False
    inner, context = frame.project.code(routine)[1], frame.context
    assert inner is not None
    names = frame.layout.names[inner]
    if frame.through_name in names:
        return True
    if context.focus and not context.reads_sources:
        first, last = inner.line, frame.layout.last_lines[inner]
        start = frame.function.function.start_line
        return not frame.focus_names.isdisjoint(names) or any(
            first <= start + each <= last for each in frame.focus_lines
        )
    if context.is_thorough or context.after or may_start(frame.project, frame.function.path, names):
        return True
    return any(called_name(str(each)) in names for each in frame.live_fields.get((STATICS,), ()))


def skip(frame: Frame, called: Signature, call: Call, holder: Value | None) -> Value:
    """Goes on without following a call. Its result remembers that, in case it turns out to matter."""
    key = (call.node or frame.step, called.routine)
    stamp = frame.unknowns.of_call(key, EFFECTS)
    values = [*call.given, *filter(None, [holder])]
    for value in values:
        if value.objects:
            frame.touch(value, stamp)
    frame.touch(frame.statics, 0, 0)
    result = frame.opaque(None if called.is_lambda else result_type(frame.project, called.routine))
    return result.based_on(frame.unknowns.of_call(key, RESULT) | basis_of(values))


def invoke(
    frame: Frame,
    called: Signature,
    call: Call,
    receiver: Value | None,
    closure: Value | None,
    context: Context,
    key: Hashable,
) -> Value:
    inputs = {name: frame.read(closure, name) for name in called.captured} if closure else {}
    if closure and frame.has_this(called):
        inputs[THIS] = frame.read(closure, THIS)
    if closure and frame.has_field(closure, ANONYMOUS):
        inputs[ANONYMOUS] = frame.read(closure, ANONYMOUS)
    inputs |= _bound(frame, called, call, receiver, closure is not None)
    binding = Binding(frame, called.routine, inputs, key)
    context, summary = solved(frame, called, binding, inputs, context, key)
    _adopt_flows(frame, called, summary)
    is_traced = bool(frame.context.through) and frame.context.through[0].routine == called.routine
    if is_traced and frame.context.through[0].has_lost_check:
        # That bears on what becomes of the arguments afterwards.
        for name in filter(None, map(frame.layout.keys.get, walk(call.node))):
            frame.set_variable(name, (frame.variable(name) or NOTHING_KNOWN).based_on(FOCUS))
    if called.is_lambda:
        frame.unknowns.exposed |= basis_of(map(binding.actual, summary.exposed))
    else:
        frame.expose(*inputs.values())
    if frame.context.is_thorough:
        frame.mappers |= dict.fromkeys(summary.mappers if called.has_body else [called.routine])
    is_changed = not frame.context.through[0].only_takes if is_traced else context.focus
    if frame.context.focus and (is_changed or frame.is_in_focus(inputs.values())):
        binding.bring_into_focus()
        if frame.context.is_thorough:
            frame.followed |= dict.fromkeys(summary.followed if called.is_lambda else [call.name])
    return binding.apply(summary, context, is_traced)


def solved(
    frame: Frame,
    called: Signature,
    binding: Binding,
    inputs: dict[str, Value],
    context: Context,
    key: Hashable,
) -> tuple[Context, Summary]:
    """The general summary, or the one for what the caller knows of the inputs that it asks about."""
    own, routine = frame.context, called.routine
    live = binding.live(
        called.parameters[0].key
        if called.is_method and frame.semantics.receiver_is_parameter and called.parameters
        else ""
    )
    exact = frame.unknowns.followed.get(key, 0) | (
        RESULT if own.is_thorough and frame.is_in_focus() and not routine.endswith("=") else 0
    )
    context = replace(
        context, live=live, exact=exact | context.exact, facts=_plain_facts(frame, called, inputs)
    )
    if called.is_lambda and function_of(routine) == function_of(frame.routine):
        focus = own.focus
        if focus:
            line, frame.line = frame.line, -1
            names = [name.partition("#")[0] for name, value in inputs.items() if frame.is_in_focus([value])]
            frame.line, focus = line, Focus(focus.lines, tuple(sorted({*focus.names, *names})))
        context = replace(
            context,
            through=own.through,
            is_thorough=own.is_thorough,
            focus=focus,
            reads_sources=own.reads_sources if focus else frame.follows_sources,
        )
        frame.closures.pop(routine, None)
    elif own.through and own.through[0].routine == routine:
        hop = own.through[0]
        for place in hop.places:
            frame.unknowns.exposed |= frame.deep_basis(binding.actual(place))
        if hop.solved and not exact:
            asked = replace(hop.solved, through=own.through[1:])
            summary = frame.summary_of(Question(routine, asked))
            facts = binding.specialised(context, summary).facts
            if not any(may_open_flow(frame.library, fact) or _is_library_type(fact) for _, fact in facts):
                frame.is_waiting = frame.is_waiting or summary is BOTTOM
                return asked, replace(summary, is_widened=True, flows=())
        context = replace(
            context,
            live=united(live, hop.live),
            through=own.through[1:],
            exact=RESULT | exact,
            focus=hop.focus,
        )
    summary = frame.summary_of(Question(routine, context))
    for _ in range(_MAX_ROUNDS if summary.wants else 0):
        special = binding.specialised(context, summary)
        if special.facts == context.facts:
            break
        context, summary = special, frame.summary_of(Question(routine, special))
    frame.is_waiting = frame.is_waiting or summary is BOTTOM
    return context, summary


def may_open_flow(library: Library, fact: Value) -> bool:
    """Whether it is a request, a callback or a weak algorithm, of which no general summary knows."""
    is_misused = any(library.may_be_misused(str(each)) for each in fact.constants or ())
    return is_misused or fact.is_function or library.is_request(fact.type)


def _is_library_type(fact: Value) -> bool:
    return fact.type is not None and fact.type.is_known and not fact.type.is_scalar


def _plain_facts(frame: Frame, called: Signature, inputs: dict[str, Value]) -> tuple[tuple[Path, Value], ...]:
    """What no summary would think to ask: that an input is a request, a weak algorithm or another input."""
    facts: dict[Path, Value] = {}
    seen: dict[Path, str] = {}
    typed = {each.key for each in called.parameters if each.type_name and frame.semantics.has_static_types}
    for name, value in inputs.items():
        found = value.type
        is_wanted = name not in typed and found and (frame.library.is_request(found) or called.is_lambda)
        if is_wanted and found and (found.is_known or found.declared or found.is_class or found.is_scalar):
            facts[(name,)] = Value(type=found, referents=value.referents, classes=value.classes)
        if value.constants and any(frame.library.may_be_misused(str(each)) for each in value.constants):
            facts[(name,)] = Value(constants=value.constants, text=value.text)
        is_one = len(value.objects) == 1 and frame.is_closed(value) and not value.referents
        if is_one and (first := seen.setdefault(value.objects[0], name)) != name:
            facts[(name,)] = Value(objects=((first,),))
    return tuple(facts.items())


def _adopt_flows(frame: Frame, called: Signature, summary: Summary) -> None:
    """What a callee has whoever calls it is not this routine's doing."""
    if not summary.flows:
        return
    alone = (
        () if called.is_lambda else frame.summary_of(Question(called.routine, Context(is_root=True))).flows
    )
    known = {flow.key for flow in alone}
    for flow in summary.flows:
        if flow.key not in known:
            frame.report(flow)


def _bound(
    frame: Frame, called: Signature, call: Call, receiver: Value | None, is_closure: bool
) -> dict[str, Value]:
    inputs: dict[str, Value] = {}
    arguments, keywords = list(call.arguments), dict(call.keywords)
    if frame.semantics.receiver_is_parameter:
        is_class = receiver is not None and any(each.kind == "class" for each in receiver.referents)
        takes_it = "class" in called.modifiers if is_class else "static" not in called.modifiers
        if called.is_method and takes_it:
            arguments.insert(0, receiver or NOTHING_KNOWN) if receiver else None
    elif receiver is not None and not (
        is_closure and ("arrow" in called.modifiers or frame.semantics.has_implicit_this)
    ):
        inputs[THIS] = receiver
    spread = arguments[-1:] if call.is_spread else []
    for position, parameter in enumerate(called.parameters):
        if parameter.gathers == "variadic":
            inputs[parameter.key] = _gathered(frame, arguments[position:] or spread, call.is_spread)
            arguments, spread = arguments[:position], []
        elif parameter.gathers:
            inputs[parameter.key] = made = frame.allocate(
                None, {k: v for k, v in keywords.items() if k != "**"}
            )
            if "**" in keywords:
                frame.copy_fields(made, keywords["**"])
        elif position < len(arguments) - len(spread):
            inputs[parameter.key] = arguments[position]
        elif parameter.name in keywords:
            inputs[parameter.key] = keywords.pop(parameter.name)
        else:
            unnamed = [frame.read(keywords["**"], parameter.name)] if "**" in keywords else []
            inputs[parameter.key] = join_all([*spread, *unnamed], Value(constants=parameter.default))
    return inputs


def _gathered(frame: Frame, values: Sequence[Value], is_spread: bool) -> Value:
    is_array = len(values) == 1 and values[0].type is not None and values[0].type.simple_name == "[]"
    if is_array and frame.semantics.has_static_types:
        return values[0]
    return frame.new_bag(values) if is_spread else frame.new_list(values)


def run_advice(frame: Frame, arguments: Sequence[Value]) -> None:
    """Runs the aspects that the routine's annotations call for."""
    for routine, holder in advice(frame.project, frame.routine):
        point = frame.allocate(None, {holder: frame.new_list(arguments)})
        called = signature(frame.project, routine)
        call = Call(called_name(routine), frame.library.unknown, None, [point])
        if is_worth_following(frame, called, call, None):
            state = frame.state
            invoke(frame, called, call, None, None, Context(is_advice=True), (None, routine))
            if frame.is_dead:
                frame.state, frame.is_dead = state, False


def run_unread_lambdas(frame: Frame) -> None:
    """A lambda that nothing here was seen to call is called by someone, with arguments that are not known."""
    for routine, (closure, state) in list(frame.closures.items()):
        called = signature(frame.project, routine)
        is_root = frame.context.is_root
        is_searched = is_root or frame.context.focus or frame.context.reads_sources
        end = frame.state
        is_made = all(frame.fields(path) for path in closure.objects)
        frame.state = end if is_made else state
        is_handler = is_root and routine.count("\0") == 3 and endpoint(frame.project, routine) is not None
        frame.line = -1
        is_given = (is_handler or frame.holds_taint(closure)) and frame.is_in_focus([closure])
        if is_given or (is_searched and is_relevant(frame, routine)):
            frame.line = (
                frame.project.code(routine)[1] or frame.function.function
            ).line - frame.function.function.start_line
            frame.step, frame.serial = routine, 0
            call = Call("", frame.library.unknown)
            frame.attempt(
                partial(invoke, frame, called, call, None, closure, Context(is_root=is_root), routine)
            )
        if not (is_made and is_root):
            frame.state = end


def closure_of(frame: Frame, routine: str) -> Value:
    called = signature(frame.project, routine)
    cells = frame.layout.cells
    captured = {key: frame.cell(key) if key in cells else frame.variable(key) for key in called.captured}
    if frame.has_this(called):
        captured[THIS] = frame.variable(THIS)
    made = frame.allocate(None, {key: value for key, value in captured.items() if value is not None})
    closure = replace(made, referents=(Referent("function", routine),))
    frame.closures[routine] = (closure, frame.state)
    return closure
