"""Rough summaries, for when exact ones have taken too much work.

An estimate follows one input. It ignores the order of statements and their conditions, and tells apart only
the fields of a variable. So it costs little and proves nothing. It knows types only as they are declared.
"""

import re
from collections.abc import Callable

from msgspec.structs import replace

from redline.analysis.taint import formats, names
from redline.analysis.taint.declarations import Signature, owner_of, signature
from redline.analysis.taint.library import called_names
from redline.analysis.taint.library_calls import property_of
from redline.analysis.taint.project import Project, home_of, label_of
from redline.analysis.taint.services import is_service
from redline.analysis.taint.state import STATICS, Fields
from redline.analysis.taint.statements import RESULT, Outline, Statement
from redline.analysis.taint.summary import THIS, TYPE, Context, Question, Reach, Site, Summary
from redline.analysis.taint.taints import ANY, DEEP, MERGED, OUTSIDE, ROUGH, Path, Source, Step, Taint, Trail
from redline.analysis.taint.values import UNTRUSTED, Type, Value
from redline.program import ir
from redline.program.facts import FIELDS
from redline.program.walking import called_name, chain_of, children, dotted_name, receiver_of, referenced_call

Held = dict[str, Taint]
"""The tainted data in a value, by field. The key of the value as a whole is empty."""

_GIVE_NO_TEXT = frozenset({"==", "!=", "<", ">", "<=", ">=", "!", "in", "instanceof", "-", "*", "typeof"})
_FILLING = ("add", "append", "put", "merge", "insert", "fill")


def rough(place: Path | None) -> Context:
    """Without a place, the estimate is of the sources in the routine's result."""
    return Context(live=((place, -1),) if place else (), is_rough=True)


class Estimate:
    def __init__(
        self,
        project: Project,
        outline: Outline,
        question: Question,
        summary_of: Callable[[Question], Summary] | None,
    ) -> None:
        self._project, self._library, self._outline = project, project.library, outline
        self._routine, self._summary_of = question.routine, summary_of
        self._scope, self._home = outline.layout.scope, home_of(outline.function)
        kinds = self._library.kinds
        self._live = [(place, kinds.injections | kinds.verbatim) for place, _ in question.context.live]
        self._held: dict[str, Held] = {}
        self._reaches: dict[Site, Taint] = {}
        self._callbacks: dict[Path, int] = {}
        self._has_grown = self._is_tested = False
        self._line = 0

    def summary(self) -> Summary:
        for place, kinds in self._live:
            root = THIS if place[0] == STATICS else str(place[0])
            field = (
                label_of(str(place[1])).rpartition(".")[2]
                if place[0] == STATICS
                else "".join(map(str, place[1:]))
            )
            self._store(root, {field: Taint((*place, DEEP), kinds, doubt=ROUGH if field else MERGED)})
        given = {key: dict(held) for key, held in self._held.items()}
        statements = self._outline.statements if self._live else self._leading_to_result()
        self._has_grown = True
        while self._has_grown:
            self._has_grown = False
            for each in statements:
                if not (self._live and each.keys.isdisjoint(self._held)):
                    self._is_tested |= each.is_test and not each.keys.isdisjoint(self._held.keys() - {THIS})
                    self._store(each.target, self._value(each.value))
        return Summary(
            live={place[0]: kinds for place, kinds in self._live},
            result=Value(tuple(map(self._doubted, _whole(self._held.get(RESULT, {})).values()))),
            heap=self._effects(given),
            wants=self._callbacks,
            reaches=tuple([Reach(self._doubted(taint), site) for site, taint in self._reaches.items()]),
        )

    def _leading_to_result(self) -> list[Statement]:
        needed = {RESULT}
        found: dict[Statement, None] = {}
        while new := [
            each for each in self._outline.statements if each not in found and self._fills(each, needed)
        ]:
            found |= dict.fromkeys(new)
            needed.update(*(each.keys - {THIS} for each in new))
        return list(found)

    def _fills(self, statement: Statement, keys: set[str]) -> bool:
        value = statement.value
        written = value.target if isinstance(value, ir.Assign) else value
        return (statement.target or self._place(written)[0]) in keys

    def _doubted(self, taint: Taint) -> Taint:
        return taint.doubted(ROUGH) if self._is_tested else taint

    def _effects(self, given: dict[str, Held]) -> dict[Path, Fields]:
        called = signature(self._project, self._routine)
        effects: dict[Path, Fields] = {}
        for key in (THIS, *called.captured, *(each.key for each in called.parameters)):
            for field, taint in self._held.get(key, {}).items():
                if field and field not in given.get(key, ()):
                    effects.setdefault((key,), {})[field] = Value((taint.doubted(ROUGH),), inherits=True)
        return effects

    def _store(self, key: str, held: Held) -> None:
        for field, taint in held.items() if key else ():
            known = self._held.setdefault(key, {}).get(field)
            if known is None or (taint.kinds & ~known.kinds and taint.identity == known.identity):
                self._held[key][field] = taint.keeping(taint.kinds | (known.kinds if known else 0))
                self._has_grown = True

    def _place(self, node: ir.Expression | None) -> tuple[str, str]:
        """The variable, and its field, in which an expression lies."""
        if isinstance(node, ir.Name):
            key = self._outline.key(node)
            return key, node.name if key == THIS and node.name not in (THIS, "super") else ""
        if isinstance(node, ir.Member | ir.Subscript):
            key, field = self._place(node.owner)
            return key, field or (node.name if isinstance(node, ir.Member) else ANY)
        if isinstance(node, ir.Operation) and node.operator in ("address", "dereference"):
            key, field = self._place(node.operands[0])
            return key, field or ANY * (node.operator == "dereference")
        return self._place(receiver_of(node)) if isinstance(node, ir.Call) else ("", "")

    def _write(self, target: ir.Expression | None, held: Held) -> None:
        key, field = self._place(target)
        self._store(key, {field: _whole(held)[""]} if field and held else held)

    def _value(self, node: ir.Node) -> Held:
        match node:
            case ir.Name():
                key, field = self._place(node)
                return _field(self._held.get(key, {}), field) if field else dict(self._held.get(key, {}))
            case ir.Member():
                held = _field(self._value(node.owner), node.name)
                return held if self._live else held | self._sources(node)
            case ir.Call() | ir.New():
                self._line = node.line - self._outline.function.function.start_line
                return self._call(node)
            case ir.Assign():
                self._write(node.target, held := self._value(node.value))
                return held
            case ir.Lambda():
                return {}
            case ir.Operation(operator="yield", operands=(*_, given)):
                self._store(RESULT, _whole(self._value(given)))
                return {}
            case ir.Record():
                keys = [
                    str(pair.key.value) if isinstance(pair.key, ir.Constant) else ANY for pair in node.pairs
                ]
                values = [_whole(self._value(pair.value)) for pair in node.pairs]
                return {key: held[""] for key, held in zip(keys, values, strict=True) if held}
        parts = [self._value(child) for child in children(node)]
        if isinstance(node, ir.Operation) and node.operator in _GIVE_NO_TEXT:
            return {}
        # An index or a condition only selects.
        parts = parts[:1] if isinstance(node, ir.Subscript) else parts[isinstance(node, ir.Conditional) :]
        held = {field: taint for part in reversed(parts) for field, taint in part.items()}
        return _whole(held) if isinstance(node, ir.Subscript) else held

    def _call(self, node: ir.Call | ir.New) -> Held:
        owner = receiver_of(node) if isinstance(node, ir.Call) else None
        given: dict[int | str, Held] = dict(enumerate(map(self._value, node.arguments)))
        given |= {each.name: self._value(each.value) for each in getattr(node, "keywords", ())}
        is_implied = owner is None and isinstance(node, ir.Call) and self._scope.semantics.has_implicit_this
        receiver = self._value(owner) if owner else self._held.get(THIS, {}) if is_implied else {}
        passed = _whole(*given.values())
        held: Held = {}
        for inner in self._scope.lambdas(node) if isinstance(node, ir.Call) else ():
            held |= self._run(inner, passed)
        for inner in (each for each in node.arguments if isinstance(each, ir.Lambda)):
            held |= self._run(inner, _whole(receiver, passed))
        for each in node.arguments if self._summary_of and (passed or receiver) else ():
            for target in self._functions_named(each):
                held |= self._follow(
                    ir.Call(node.line, each, (each,)), target, {}, {0: _whole(receiver, passed)}
                )
        called = node.callee if isinstance(node, ir.Call) else None
        for name in (called, owner) if passed else ():
            if isinstance(name, ir.Name) and self._is_callback(name, is_called=name is called):
                self._callbacks[self._outline.key(name),] = TYPE
        if self._live and not (passed or receiver):
            return held
        found = self._type(node) if self._scope.semantics.has_static_types or not self._live else None
        is_data = not (found and (found.is_safe or is_service(self._project, found.declared)))
        if self._summary_of is None:
            return held | _whole(receiver, passed) | ({} if self._live else self._sources(node))
        targets = self._targets(node) if is_data or self._live else []
        for target in targets:
            held |= self._follow(node, target, receiver, given)
        if not (targets or (is_implied and not passed)):
            held |= self._library_call(node, {} if is_implied else receiver, given)
        return held if is_data else {}

    def _functions_named(self, node: ir.Expression) -> list[Signature]:
        if call := referenced_call(node):
            return self._targets(call)
        found = self._global(node)
        referents = found.referents if found else ()
        return [signature(self._project, each.name) for each in referents if each.kind == "function"]

    def _global(self, node: ir.Expression) -> Value | None:
        if not isinstance(node, ir.Name) or node in self._outline.layout.keys or node.name == THIS:
            return None
        return names.meaning(self._project, self._home, node.name)

    def _is_callback(self, name: ir.Name, is_called: bool) -> bool:
        parameters = signature(self._project, self._routine).parameters
        found = next((each for each in parameters if each.key == self._outline.key(name)), None)
        return found is not None and (is_called or found.type_name in self._library.conventions.tasks)

    def _run(self, inner: ir.Lambda, held: Held) -> Held:
        for parameter in inner.parameters:
            self._store(self._outline.key(parameter), held)
        return self._held.get(f"{RESULT}{id(inner)}", {})

    def _targets(self, node: ir.Call | ir.New) -> list[Signature]:
        project = self._project
        found = (each for each in self._scope.targets(node) if not project.index.is_test(each.path))
        found = (each for each in found if FIELDS not in (each.name, each.outer and each.outer.name))
        return [signature(project, project.name_of(each)) for each in found]

    def _follow(
        self, node: ir.Call | ir.New, target: Signature, receiver: Held, given: dict[int | str, Held]
    ) -> Held:
        semantics = self._scope.semantics
        has_receiver = (
            target.is_method and semantics.receiver_is_parameter and "static" not in target.modifiers
        )
        this = target.parameters[0].key if has_receiver and target.parameters else THIS
        parameters = target.parameters[has_receiver:]
        inputs, arguments = {this: receiver}, {this: receiver_of(node) if isinstance(node, ir.Call) else None}
        for slot, held in given.items():
            named = [each for each in parameters if each.name == slot] or parameters[-1:]
            for parameter in parameters[slot : slot + 1] or named if isinstance(slot, int) else named:
                inputs[parameter.key] = inputs.get(parameter.key, {}) | held
                arguments[parameter.key] = node.arguments[slot] if isinstance(slot, int) else None
        is_made = isinstance(node, ir.New) or label_of(target.routine).endswith(f".{semantics.constructor}")
        result: Held = {}
        asked: list[tuple[Path, Taint]] = [
            ((key,), taint) for key, held in inputs.items() if key != this for taint in _whole(held).values()
        ]
        asked += [((this, field), taint) for field, taint in receiver.items() if field not in ("", ANY)]
        if not is_service(self._project, owner_of(self._project, target.routine) if target.is_method else ""):
            asked += [((this,), taint) for field, taint in receiver.items() if field in ("", ANY)]
        assert self._summary_of is not None
        for place, taint in asked:
            summary = self._summary_of(Question(target.routine, rough(place)))
            step = Step(self._routine, self._line, "passed to", label_of(target.routine))
            for reach in summary.reaches:
                self._reach(_through(taint, step, reach.taint), reach.site)
            for each in summary.result.taints:
                result |= _held(_through(taint, step, each))
            for (key, *_), fields in summary.heap.items():
                written = {
                    str(field): _through(taint, step, value.taints[0])
                    for field, value in fields.items()
                    if value.taints
                }
                if key == this and is_made:
                    result |= written
                elif argument := arguments.get(str(key)):
                    self._write(argument, written)
                elif key == THIS:
                    self._store(THIS, written)
        if not self._live:
            step = Step(self._routine, self._line, "comes back from", label_of(target.routine))
            for each in self._summary_of(Question(target.routine, rough(None))).result.taints:
                result[""] = each.after(step)
        return result

    def _library_call(self, node: ir.Call | ir.New, receiver: Held, given: dict[int | str, Held]) -> Held:
        library, called = self._library, self._called(node)
        name = called_name(node) if isinstance(node, ir.Call) else node.type.name
        behaviour, passed = library.behaviour(called), _whole(*given.values())
        for sink in behaviour.sinks:
            for taint in _selected(sink, receiver, given).values() if self._may_apply(sink) else ():
                is_sure = not (
                    sink.when or sink.unless or sink.only_types or sink.if_marked or sink.runs_program
                )
                for kind in sink.kinds:
                    rule_kind = library.kinds.by_name[kind].reported_as or kind
                    site = Site(
                        rule_kind,
                        kind,
                        self._routine,
                        self._line,
                        name,
                        sink.severity,
                        sink.minor,
                        sink.origins,
                    )
                    self._reach(taint if is_sure else taint.doubted(ROUGH), site)
        field, owner = property_of(name), receiver_of(node) if isinstance(node, ir.Call) else None
        if owner and passed and (name.startswith("set") or (behaviour.operation or "").startswith(_FILLING)):
            self._write(owner, {field or ANY: passed[""]})
        if field and not given:
            held = _field(receiver, field)
        elif owner and passed and not behaviour.operation and _is_built(owner):
            self._write(owner, {field or name: passed[""]})
            held = _whole(receiver, {field or name: passed[""]})
        elif owner and not (behaviour.operation or behaviour.propagators or library.transforms(name)):
            held = _whole(receiver, {} if self._is_object(owner) else passed)
        else:
            held = _whole(receiver, passed)
        for sanitiser in behaviour.sanitisers:
            kept = ~library.kinds.mask(sanitiser.kinds) if sanitiser.kinds else 0
            held = _held(held[""].keeping(held[""].kinds & kept)) if held else held
        if held and not behaviour.operation:
            held = _held(held[""].keeping(held[""].kinds & ~library.kinds.verbatim))
        is_number = called.is_safe or behaviour.operation in ("size", "parses", "position")
        return {} if is_number else held if self._live else held | self._sources(node)

    def _may_apply(self, sink: formats.Sink) -> bool:
        """Whether the function spells out what a sink asks for, such as SQL in the argument of any `get`."""
        if sink.if_marked:
            marks = (
                each for file in self._library.files for each in file.mark if each.name == sink.if_marked
            )
            text = self._project.index.text(self._outline.function.path)
            return any(name in text for mark in marks for name in called_names(mark))
        if not sink.when and not all("." in str(each).rstrip(".") for each in sink.arguments):
            return True
        nodes = self._outline.layout.nodes
        texts = [str(each.value) for each in nodes if isinstance(each, ir.Constant)]
        if not sink.when:
            return any(str(each).rpartition(".")[2] in texts for each in sink.arguments)
        texts += [each.name for each in nodes if isinstance(each, ir.Name | ir.Member)]
        texts += ["<absent>", UNTRUSTED, *(["true"] if "True" in texts else [])]
        texts += [each.type_name for each in signature(self._project, self._routine).parameters]
        return all(any(re.search(each, text) for text in texts) for each in sink.when.values())

    def _sources(self, node: ir.Member | ir.Call | ir.New) -> Held:
        kinds = self._library.kinds
        label = (
            node.name
            if isinstance(node, ir.Member)
            else called_name(node)
            if isinstance(node, ir.Call)
            else ""
        )
        is_named = label in self._library.source_names
        for entry in self._library.behaviour(self._called(node)).sources if is_named else ():
            if (harmed := kinds.of_source(entry) & kinds.injections) and not kinds.origins[
                entry.origin
            ].is_setting:
                line = node.line - self._outline.function.function.start_line
                source = Source(entry.origin, label, self._routine, line)
                return {"": Taint((f"{OUTSIDE}{entry.origin} {label}", DEEP), harmed, source, doubt=ROUGH)}
        return {}

    def _reach(self, taint: Taint, site: Site) -> None:
        kind = self._library.kinds.bits[site.kind]
        # A secret in a field is known by that field's name.
        is_named = kind & self._library.kinds.verbatim and taint.doubt == ROUGH
        if taint.kinds & kind and taint.source is None and not is_named:
            self._reaches.setdefault(site, taint.keeping(kind))

    def _is_object(self, node: ir.Expression) -> bool:
        return not self._namespace(node) and not isinstance(node, ir.Constant)

    def _namespace(self, node: ir.Expression) -> Type | None:
        """What a library's module or class is called, if the expression names one."""
        if isinstance(node, ir.Member):
            return (owner := self._namespace(node.owner)) and self._library.member(owner, node.name)
        found = self._global(node)
        return found.type if found and found.is_library else None

    def _called(self, node: ir.Member | ir.Call | ir.New) -> Type:
        library = self._library
        if isinstance(node, ir.New):
            return names.type_named(self._project, self._home, node.type) or library.unknown
        callee = node.callee if isinstance(node, ir.Call) else node
        if not isinstance(callee, ir.Member):
            found = self._namespace(callee)
            has_this = self._outline.function.owner and self._scope.semantics.has_implicit_this
            if has_this and isinstance(callee, ir.Name) and not (found and "." in found.written[0]):
                return library.member(names.class_value(self._project, self._home).type, callee.name)
            return found or library.unknown
        owner = callee.owner
        found = self._namespace(owner) or self._type(owner)
        if not (found and (found.is_known or found.declared)) and isinstance(owner, ir.Member | ir.Call):
            derived = self._called(owner)
            found = derived if derived.is_known or found is None else found
        if isinstance(owner, ir.Name | ir.Member) and not (found and found.is_known):
            found = library.hinted(found, owner.name.lstrip("_"))
        return library.member(found, callee.name)

    def _type(self, node: ir.Expression) -> Type | None:
        return names.static_type(self._project, self._routine, self._outline.layout.positions[node])


def _is_built(owner: ir.Expression) -> bool:
    """Whether calls on it fill an object and hand that back, as a builder's and chained setters do."""
    links, start = chain_of(owner) if isinstance(owner, ir.Call) else ([], owner)
    called = [*map(called_name, links), dotted_name(start) or ""]
    return isinstance(start, ir.New) or any(each.lower().endswith("builder") for each in called)


def _held(taint: Taint) -> Held:
    return {"": taint} if taint.kinds else {}


def _whole(*values: Held) -> Held:
    for held in values:
        for field, taint in held.items():
            return {"": taint.doubted(ROUGH) if field else taint}
    return {}


def _field(held: Held, name: str) -> Held:
    taint = held.get(name) or held.get("") or held.get(ANY)
    return {"": taint.doubted(ROUGH)} if taint else {}


def _through(taint: Taint, step: Step, inside: Taint) -> Taint:
    trail = Trail((step,), taint.trail, inside.trail)
    return replace(taint.doubted(inside.doubt), kinds=taint.kinds & inside.kinds, trail=trail)


def _selected(sink: formats.Sink, receiver: Held, given: dict[int | str, Held]) -> Held:
    for selector in map(str, sink.arguments):
        first, _, field = selector.partition(".")
        if selector == "*" or selector.endswith(".."):
            held = _whole(*list(given.values())[int(first) if first.isdecimal() else 0 :])
        else:
            held = receiver if first == THIS else given.get(int(first) if first.isdecimal() else first, {})
            held = _field(held, field) if field else _whole(held)
        if held:
            return held
    return {}
