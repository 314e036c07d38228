"""Finding out what a call runs: a function of the project, a lambda or a library."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from redline.analysis.taint import declarations, invoking, members, mybatis, names, sources
from redline.analysis.taint.declarations import Signature, class_facts, signature
from redline.analysis.taint.endpoints import advice
from redline.analysis.taint.frame import Call, Frame
from redline.analysis.taint.heap import is_input
from redline.analysis.taint.library import HINT_MARK
from redline.analysis.taint.library_calls import call_library, property_of, safe_result, taints_of
from redline.analysis.taint.operations.functions import GIVEN
from redline.analysis.taint.patterns import PROJECT_MARK
from redline.analysis.taint.project import function_of, label_of, path_of, place_name
from redline.analysis.taint.prototypes import prototype_methods
from redline.analysis.taint.sinks import METHOD
from redline.analysis.taint.summary import CLASS, EFFECTS, KNOWN, RESULT, TYPE, Context
from redline.analysis.taint.taints import only
from redline.analysis.taint.values import LIBRARY, NOTHING_KNOWN, NULL, Referent, Type, Value, basis_of
from redline.program import ir
from redline.program.facts import CONSTRUCTOR
from redline.program.walking import receiver_of

_FEW_TARGETS = 4
_NOT_CALLS_OF_A_LAMBDA = frozenset({"andThen", "compose", "and", "or", "negate", "toString", "equals"})


def call_method(frame: Frame, owner: Value, call: Call) -> Value:
    name, semantics = call.name, frame.semantics
    if owner.referents:
        if not owner.is_function:
            return frame.each_of(
                [partial(_call_static, frame, owner, each, replace(call)) for each in owner.referents]
            )
        if semantics.has_functional_interfaces and name not in _NOT_CALLS_OF_A_LAMBDA:
            return apply(frame, owner, call)
    key = METHOD + name if semantics.has_implicit_this else name
    if frame.has_field(owner, key) or (
        frame.facts and any((*path, key) in frame.facts for path in owner.objects)
    ):
        held = frame.read(owner, key)
        if held.referents:
            return apply(frame, held, call, owner)
    if classes := members.classes_of(owner):
        return _call_on(frame, owner, classes, call)
    call.receiver, call.type = owner, frame.library.member(owner.type, name)
    is_unknown = owner.type is None or not (owner.type.is_scalar or owner.type.is_known)
    if is_unknown and (found := _call_on_unknown(frame, owner, call, key)):
        return found
    return call_library(frame, call)


def _call_on_unknown(frame: Frame, owner: Value, call: Call, key: str) -> Value | None:
    """Finds out more about a receiver, if the call is given something that matters."""
    found, library = owner.type, frame.library
    is_vague = found is None or not found.is_class
    is_function = found is not None and found.simple_name in library.conventions.tasks
    if not (is_vague or is_function) or found == library.collection:
        # A `PrintWriter` that is passed in may be a response's.
        frame.unknowns.want(owner.basis if any(each.taints for each in call.given) else 0, KNOWN)
        return None
    behaviour = library.behaviour(call.type)
    is_given = any(frame.holds_taint(each) or library.is_request(each.type) for each in call.given)
    is_described = behaviour.operation is not None or behaviour.has_entries
    is_wanted = (frame.context.is_thorough and frame.is_in_focus()) or call.name == frame.through_name
    if not (is_given or is_function or (not is_described and (owner.taints or is_wanted))):
        return None
    inferred = None if is_function or owner.is_fixed else _inferred_receiver(frame, call)
    # Following the calls that made it would cost far more than the resolver's answer.
    if not (inferred and inferred.declared) or frame.is_parameter(owner):
        frame.want(owner, TYPE)
        if not behaviour.operation or is_function or (found and found.written == library.record.written):
            frame.want(frame.read(owner, key), TYPE)
    if is_function or owner.is_fixed:
        return None
    if inferred:
        return call_method(frame, replace(owner, type=inferred), call)
    is_unnamed = call.type.written[0].startswith(HINT_MARK) and not frame.semantics.has_static_types
    # When nothing is known of an object, the few classes that have the method are the likely ones.
    is_guessed = is_unnamed and not is_described and (is_given or is_wanted) and not owner.taints
    if is_guessed and (namesakes := declarations.classes_with_method(frame.project, call.name)):
        return _call_on(frame, replace(owner, classes=namesakes), namesakes, call)
    return None


def _inferred_receiver(frame: Frame, call: Call) -> Type | None:
    owner = receiver_of(call.node) if isinstance(call.node, ir.Call) else None
    position = frame.layout.positions.get(owner) if owner else None
    found = None if position is None else names.static_type(frame.project, frame.routine, position)
    return found if found and (found.declared or found.is_known) and not found.is_scalar else None


def _call_on(frame: Frame, owner: Value, classes: Sequence[str], call: Call) -> Value:
    found = [declarations.members(frame.project, each, call.name) for each in classes]
    methods = list(
        {each.routine: each for held in found for each in fitting(frame, held.methods, call)}.values()
    )
    if owner.is_safe and (bodies := declarations.constant_bodies(frame.project, classes[0], call.name)):
        chosen = [bodies[name] for name in owner.texts or bodies if name in bodies]
        shared = (
            [] if chosen and len(owner.texts) == 1 else [each.routine for each in methods if each.has_body]
        )
        return apply(
            frame, Value(referents=tuple([Referent("bare", each) for each in chosen + shared])), call, owner
        )
    if not methods:
        return _call_generated(frame, owner, classes[0], call)
    # A lambda, or an anonymous class, may stand for an interface that is passed in.
    if (
        frame.semantics.has_functional_interfaces
        and not methods[0].has_body
        and any(map(is_input, owner.objects))
        and frame.is_parameter(owner)
        and any(map(frame.holds_taint, (owner, *call.given)))
    ):
        frame.want(owner, TYPE)
        frame.want(frame.read(owner, METHOD + call.name), TYPE)
    return call_any(frame, methods, owner, call, "" if owner.classes else classes[0])


def fitting(frame: Frame, overloads: Sequence[Signature], call: Call) -> Sequence[Signature]:
    if not frame.semantics.has_overloads:
        return [each for each in overloads if "set" not in each.modifiers][-1:]
    count = len(call.arguments)
    suitable = [each for each in overloads if len(each.parameters) == count]
    suitable = suitable or [
        each
        for each in overloads
        if each.parameters[-1:] and each.parameters[-1].gathers and len(each.parameters) <= count + 1
    ]
    if len(suitable) > 1:
        # An overload with just the arguments' types spares the resolver a full inference.
        given = [_type_name(each) for each in call.arguments]
        suitable = [
            each for each in suitable if [one.type_name for one in each.parameters] == given
        ] or suitable
    if len(suitable) > 1 and call.node in frame.layout.positions:
        meant = declarations.declared_targets(frame.project, frame.routine, frame.layout.positions[call.node])
        types = [[one.type_name for one in signature(frame.project, each).parameters] for each in meant]
        return [each for each in suitable if [one.type_name for one in each.parameters] in types] or suitable
    return suitable


def _type_name(value: Value) -> str | None:
    if value.type is None:
        return "String" if isinstance(value.constant, str) else None
    return value.type.written[0].rpartition(".")[2].removeprefix(PROJECT_MARK)


def call_any(
    frame: Frame, methods: Sequence[Signature], receiver: Value | None, call: Call, within: str = ""
) -> Value:
    """Runs one of these. If the receiver is of the class `within` or any below it, their overriders too."""
    run = partial(_dispatch, frame, methods, receiver, call, within)
    if frame.library.has_team_files:
        routine = methods[0].routine
        if methods[0].is_method:
            owner = names.class_value(frame.project, declarations.owner_of(frame.project, routine)).type
            called = frame.library.member(owner, call.name)
        else:
            module = path_of(routine).rpartition(".")[0].replace("/", ".")
            called = frame.library.named(f"{PROJECT_MARK}{module}.{label_of(routine)}")
        if behaviour := frame.library.team_behaviour(called):
            call.type, call.receiver = called, None if receiver is None or receiver.referents else receiver
            return call_library(frame, call, behaviour, run)
    return run()


def _dispatch(
    frame: Frame, methods: Sequence[Signature], receiver: Value | None, call: Call, within: str
) -> Value:
    project, first = frame.project, methods[0]
    if first.accessed and receiver and len(methods) == 1 and call.name != frame.through_name:
        # Most calls are these, and they need no summary.
        if not call.arguments:
            return members.read_member(frame, receiver, first.accessed)
        members.write_member(frame, receiver, first.accessed, call.arguments[0])
        return NULL
    if frame.semantics.has_implicit_interfaces and not first.has_body:
        # A logger or a database is used through such an interface, and the fault is that of its caller.
        described = _as_library_call(frame, call, first, receiver)
        if any(not sink.when for sink in frame.library.behaviour(described.type).sinks):
            return call_library(frame, described)
    is_worth = any(invoking.is_worth_following(frame, each, call, receiver) for each in methods)
    if not is_worth and not (frame.through_name and call.name == frame.through_name):
        return invoking.skip(frame, first, call, receiver)
    targets = {each.routine: each for each in methods if each.has_body}
    for method in methods if within else ():
        targets |= {
            each: signature(project, each)
            for each in declarations.overriders(project, method.routine, within)
        }
    if not is_worth:
        # The search has climbed from one of the overriders, and the others are as they were.
        if (sought := targets.get(frame.context.through[0].routine)) is None:
            return invoking.skip(frame, first, call, receiver)
        targets = {sought.routine: sought}
    if len(targets) > 1 and receiver:
        frame.want(receiver, CLASS)
        frame.unknowns.force(receiver.basis if taints_of(frame, call.given) else 0)
    declared = names.result_type(project, first.routine)
    if not targets and frame.semantics.has_implicit_interfaces:
        return call_library(frame, _as_library_call(frame, call, first, receiver))
    if not targets and not mybatis.is_mapper(project, first.routine):
        # A repository's or a client's method, which a framework implements.
        taints = taints_of(frame, call.given) if frame.library.transforms(call.name) else ()
        value = frame.opaque(None, frame.derive(taints, f"{call.name}@{frame.line}"))
        return frame.typed(value, declared).based_on(basis_of(call.given) if taints else 0)
    # A proxy runs the advice of aspects, and a call on `this` passes no proxy.
    is_proxied = receiver is not None and not receiver.classes and receiver.objects != frame.this.objects
    key, before = (call.node or frame.step, first.routine), frame.state
    is_many = len(targets) > _FEW_TARGETS

    def run(target: Signature) -> Value:
        context = Context(is_advised=is_proxied and bool(advice(project, target.routine)))
        return invoking.invoke(
            frame, target, call, receiver, None, replace(context, is_one_of_many=is_many), key
        )

    result = frame.each_of([partial(run, each) for each in targets.values() or [first]])
    if within and frame.is_dead and not frame.is_waiting:
        # A method that only throws is usually a stub for a subclass that is not in sight.
        frame.state, frame.is_dead = before, not _may_be_stub(first)
    return frame.typed(result, declared)


def _as_library_call(frame: Frame, call: Call, method: Signature, receiver: Value | None) -> Call:
    """Only patterns with a `*` match it, such as `*Logger.Info`."""
    called = frame.library.named(HINT_MARK + label_of(method.routine))
    return replace(call, receiver=receiver or NOTHING_KNOWN, type=called)


def _may_be_stub(method: Signature) -> bool:
    return {"static", "private", "final"}.isdisjoint(method.modifiers)


def _call_generated(frame: Frame, receiver: Value, owner: str, call: Call) -> Value:
    """A method that the source does not show: Lombok's, a record's, an enum's or an inherited one."""
    project, name, arguments = frame.project, call.name, call.arguments
    own = names.class_value(project, owner).type or frame.library.unknown
    if own.is_safe:
        if name in ("valueOf", "values"):
            return frame.new_bag([Value(type=own)]) if name == "values" else Value(type=own)
        return Value(only(receiver.taints, frame.kinds.any_type), ())
    if name == "start" and declarations.members(project, owner, "run").methods and not receiver.referents:
        return frame.call_method(receiver, "run")
    if name == "builder" and receiver.referents:
        return replace(frame.allocate(own, {}), classes=(owner,))
    if name in ("build", "toBuilder") and not arguments and not receiver.referents:
        return receiver
    field = declarations.members(project, owner, name).field
    if frame.semantics.has_implicit_this:
        field = field or declarations.members(project, owner, property_of(name) or "").field
        if field is not None and not arguments:
            return members.read_field(frame, receiver, field)
        if field is not None and len(arguments) == 1:
            members.write_member(frame, receiver, field.name, arguments[0])
            return receiver
    elif field is not None:
        return apply(frame, members.read_field(frame, receiver, field), call, receiver)
    # What a mapper or a repository is given goes to the database, and is no element of it.
    suffixes = frame.library.conventions.database_interfaces
    is_remote = any(each.endswith(suffixes) for each in own.written[1:])
    call.receiver = replace(receiver, objects=()) if is_remote else receiver
    call.type = frame.library.named(*frame.library.member(own, name).written, f"{HINT_MARK}.{name}")
    result = call_library(frame, call)
    if (
        frame.semantics.has_static_types
        and property_of(name)
        and not arguments
        and call.node in frame.layout.positions
    ):
        # An inherited getter may give a type of the project, as `ServiceImpl<OrderMapper, Order>` does.
        result = frame.typed(
            result, names.static_type(project, frame.routine, frame.layout.positions[call.node])
        )
    return sources.by_name(frame, property_of(name) or "", result)


def _call_static(frame: Frame, owner: Value, referent: Referent, call: Call) -> Value:
    name, library = call.name, frame.library
    owner = replace(owner, referents=(referent,))
    if referent.kind == "class":
        held = declarations.members(frame.project, referent.name, name)
        if held.methods:
            return call_any(frame, fitting(frame, held.methods, call) or held.methods[:1], owner, call)
        if frame.semantics.has_implicit_this or not (held.nested or held.field):
            return _call_generated(frame, owner, referent.name, call)
    elif referent.kind == "package" and frame.semantics.has_implicit_this:
        # No package has methods: this is a field that a library's superclass, or Lombok, declares.
        found, callee = owner.type, call.node.callee if isinstance(call.node, ir.Call) else None
        if isinstance(callee, ir.Member) and not (found and found.is_known):
            found = (
                names.static_type(frame.project, frame.routine, frame.layout.positions[callee.owner]) or found
            )
        return call_method(frame, Value(type=found), call)
    elif referent.kind == "library":
        call.type = library.member(owner.type, name)
        behaviour = library.behaviour(call.type)
        if owner.is_safe and not behaviour.operation and not behaviour.sources:
            return safe_result(frame, call, owner.type)
        return call_library(frame, call)
    return apply(frame, members.read_member(frame, owner, name), call)


def call_unqualified(frame: Frame, call: Call) -> Value:
    """A call without a receiver, where that may mean a method of the current object."""
    project, name = frame.project, call.name
    owner = declarations.unqualified_owner(project, frame.home, name)
    imported = names.meaning(project, frame.home, name) if not owner else NOTHING_KNOWN
    if imported.referents == LIBRARY and imported.type and "." in imported.type.written[0]:
        call.type = imported.type
        return call_library(frame, call)
    anonymous, this = frame.state.get(invoking.ANONYMOUS), frame.this
    if not owner:
        return call_method(frame, anonymous or this, call)
    if owner == frame.home and this.objects:
        return call_method(frame, this, call)
    methods = declarations.members(project, owner, name).methods
    return call_any(
        frame, fitting(frame, methods, call) or methods[:1], members.instance_of(frame, owner), call
    )


def call_ancestor(frame: Frame, call: Call, skips_own: bool) -> Value:
    """`super.method()`, or a constructor's call of another."""
    this = frame.this
    if frame.function.owner is None:
        return NOTHING_KNOWN
    for ancestor in class_facts(frame.project, frame.home).lineage[skips_own:]:
        if methods := declarations.members(frame.project, ancestor, call.name).methods:
            return call_any(frame, fitting(frame, methods, call) or methods[:1], this, call)
    if call.name in (CONSTRUCTOR, frame.semantics.constructor):
        if taints := taints_of(frame, call.arguments):
            frame.write_anywhere(this, Value(taints))
        return NOTHING_KNOWN
    call.receiver = this
    call.type = frame.library.member(names.class_value(frame.project, frame.home).type, call.name)
    return call_library(frame, call)


def apply(frame: Frame, callee: Value, call: Call, receiver: Value | None = None) -> Value:
    """Calls a value."""
    if len(callee.referents) > 1:
        choices = [replace(callee, referents=(referent,)) for referent in callee.referents]
        return frame.each_of([partial(apply, frame, each, replace(call), receiver) for each in choices])
    if any(map(is_input, callee.objects)) or (
        callee.basis and not callee.referents and taints_of(frame, call.given)
    ):
        frame.want(callee, TYPE)
        if not callee.referents and any(each.source for each in taints_of(frame, call.given)):
            frame.unknowns.asked |= callee.basis
    if not callee.referents:
        if name := members.special_method(frame, callee, "call"):
            return call_method(frame, callee, replace(call, name=name))
        call.receiver = callee
    kind, name = (callee.referents[0].kind, callee.referents[0].name) if callee.referents else ("library", "")
    if kind in ("function", "bare"):
        return _call_function(frame, callee, call, receiver)
    if kind == "class":
        return construct(frame, name, call)
    if kind in ("method", "unbound"):
        return _call_bound(frame, callee, replace(call, name=name, node=None))
    if kind == "module":
        return _call_module(frame, name, call)
    call.type = callee.type or frame.library.unknown
    if not callee.referents and call.type.is_known:
        # What a call gave is called, and not that call again.
        call.type = frame.library.named(*call.type.names[1:])
    call.name = call.type.written[0].rpartition(".")[2].lstrip(HINT_MARK) if callee.type else call.name
    return call_library(frame, call)


def _call_function(frame: Frame, callee: Value, call: Call, receiver: Value | None) -> Value:
    referent = callee.referents[0]
    called = signature(frame.project, referent.name)
    if frame.has_field(callee, GIVEN) or any((*path, GIVEN) in frame.facts for path in callee.objects):
        given = frame.read(callee, GIVEN)
        call = replace(call, arguments=[*(frame.items_of(given) or [frame.elements(given)]), *call.arguments])
    if isinstance(call.node, ir.New):
        inherited = prototype_methods(frame.project, function_of(referent.name))
        made = frame.allocate(
            None, {name: Value(referents=(Referent("bare", each),)) for name, each in inherited.items()}
        )
        _call_function(frame, callee, replace(call, node=None), made)
        return made
    if called.is_lambda:
        if not invoking.is_worth_following(frame, called, call, callee) and not (
            receiver and frame.contents(receiver)
        ):
            frame.touch(
                receiver or NOTHING_KNOWN,
                frame.unknowns.of_call((call.node or frame.step, called.routine), EFFECTS),
            )
            return invoking.skip(frame, called, call, callee)
        key = (call.node or frame.step, called.routine)
        return invoking.invoke(frame, called, call, receiver, callee, Context(), key)
    if (
        referent.kind == "function"
        and called.decorators
        and invoking.is_worth_following(frame, called, call, None)
    ) and (wrapper := _decorated(frame, called)).referents[0].name != referent.name:
        return apply(frame, wrapper, call)
    return call_any(frame, [called], receiver, call)


def _decorated(frame: Frame, called: Signature) -> Value:
    function = Value(referents=(Referent("bare", called.routine),))
    for name in called.decorators:
        decorator = names.meaning(frame.project, f"{path_of(called.routine)}\0", name.removesuffix("()"))
        if decorator.is_function:
            applications: list[list[Value]] = [[], [function]] if name.endswith("()") else [[function]]
            for arguments in applications:
                step = (frame.step, decorator.referents[0].name) if decorator.referents else None
                frame.unknowns.followed.setdefault(step, RESULT)
                decorator = frame.attempt(partial(frame.apply, decorator, arguments))
            function = decorator if decorator.is_function else function
    return function


def _call_bound(frame: Frame, callee: Value, call: Call) -> Value:
    if callee.referents[0].kind == "method":
        return call_method(frame, replace(callee, referents=()), call)
    declared = callee.type.declared if callee.type else ""
    if declared:
        methods = declarations.members(frame.project, declared, call.name).methods
        needs_receiver = not any("static" in each.modifiers for each in methods)
    else:
        needs_receiver = callee.type is not None and callee.type.is_text and call.name != "valueOf"
    if frame.semantics.has_functional_interfaces and call.arguments and needs_receiver and not callee.is_safe:
        # `Order::getName` takes its receiver from the first argument.
        return call_method(
            frame, frame.typed(call.arguments[0], callee.type), replace(call, arguments=call.arguments[1:])
        )
    return call_method(
        frame, replace(callee, referents=(Referent("class", declared),) if declared else LIBRARY), call
    )


def _call_module(frame: Frame, path: str, call: Call) -> Value:
    """A module that exports one function or class, or a component that is given its properties."""
    if template := declarations.template_of(frame.project, path):
        return _render(frame, path, template, call)
    exported = members.read_member(frame, Value(referents=(Referent("module", path),)), "default")
    is_callable = exported.referents and exported.referents[0].kind != "module"
    return apply(frame, exported, call) if is_callable else NOTHING_KNOWN


def _render(frame: Frame, path: str, template: str, call: Call) -> Value:
    given = call.arguments[0] if call.arguments else NOTHING_KNOWN
    frame.expose(given)
    if frame.contents(given):
        before, called = frame.state, signature(frame.project, template)
        frame.write(frame.statics, place_name(path, "<properties>"), given)
        invoking.invoke(
            frame, called, replace(call, arguments=()), given, None, Context(), (frame.step, template)
        )
        frame.state, frame.is_dead = before, False
    return NOTHING_KNOWN


def construct(frame: Frame, name: str, call: Call) -> Value:
    project = frame.project
    # An alias has no type of its own.
    own, facts = names.class_value(project, name).type or frame.library.unknown, class_facts(project, name)
    if frame.semantics.calls_convert and call.arguments:
        return call.arguments[0]
    if own.is_safe:
        return Value(type=own)
    if not isinstance(call.node, ir.New) and (template := declarations.template_of(project, path_of(name))):
        return _render(frame, path_of(name), template, call)
    if "**" in call.keywords and frame.library.behaviour(own).operation == "validated-object":
        return call_library(frame, replace(call, type=own, receiver=Value(type=own)))
    made = replace(frame.allocate(own, {}), classes=(name,) if facts.kind != "interface" else ())
    if facts.is_inner and frame.this.objects:
        frame.write(made, members.OUTER, members.instance_of(frame, facts.outer))
    for variable in facts.captured:
        frame.write(made, variable, frame.variable(variable) or NOTHING_KNOWN)
    run: Callable[[], Value] = partial(_initialise, frame, made, name, call)
    if frame.library.has_team_files and (behaviour := frame.library.team_behaviour(own)):
        call.type = own
        return call_library(frame, call, behaviour, run)
    return run()


def _initialise(frame: Frame, made: Value, name: str, call: Call) -> Value:
    project, facts = frame.project, class_facts(frame.project, name)
    owners = facts.lineage[:1] if frame.semantics.has_overloads else facts.lineage
    found = (declarations.members(project, owner, frame.semantics.constructor).methods for owner in owners)
    if constructors := next(filter(None, (fitting(frame, each, call) for each in found)), None):
        _dispatch(frame, constructors, made, call, "")
        kept = [each for each in constructors[0].parameters if each.name in facts.parameter_fields]
        for parameter, value in zip(constructors[0].parameters, call.arguments, strict=False):
            if parameter in kept and not frame.has_field(made, parameter.name):
                members.write_member(frame, made, parameter.name, value)
        return made
    # Records, Lombok, dataclasses and pydantic take the fields in order, or by name.
    order = facts.required if len(facts.required) == len(call.arguments) else facts.fields
    for position, value in enumerate(call.arguments):
        if position < len(order):
            members.write_member(frame, made, order[position], value)
        else:
            frame.write_anywhere(made, value)
    for keyword, value in call.keywords.items():
        if keyword == "**":
            frame.copy_fields(made, value)
        else:
            members.write_member(frame, made, keyword, value)
    return made
