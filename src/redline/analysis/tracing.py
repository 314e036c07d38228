"""Following a Java value back to where it is made: through variables, fields, calls and injected beans."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec import Struct

from redline.findings import Span
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, FIELDS, Variable
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable
from redline.program.walking import (
    annotation_named,
    called_name,
    chain_of,
    dotted_name,
    last_name,
    returned_values,
    strings_of,
    walk,
)
from redline.regexes import lazy_regex

# A function that is entered from more places than this is read once for all further ones.
_MAX_CONTEXTS = 32
_BEAN_TYPES = (
    "ChatClient",
    "PromptTemplate",
    "SystemPromptTemplate",
    "TemplateRenderer",
    "StTemplateRenderer",
)
# After these, a chain of calls works on a new object and leaves its start as it was.
_DETACHING = frozenset({"prompt", "mutate", "clone", "build", "render", "create", "createMessage"})
_ONLY_READING = lazy_regex(
    r"render|create|createMessage|params|variables|putAll|copyOf|unmodifiableMap"
    r"|trace|debug|info|warn|error|println|notNull|requireNonNull|templateHasRequiredPlaceholders"
)


class Frame(Struct, frozen=True, eq=False):
    """A function, and the call that entered it if that is known."""

    function: DeclaredFunction
    call: Value | None = None


class Value(Struct, frozen=True):
    expression: ir.Expression
    frame: Frame

    @property
    def path(self) -> str:
        return self.frame.function.path

    @property
    def line(self) -> int:
        return self.expression.line

    @property
    def name(self) -> str:
        """Of the method that it calls, or of the type that it constructs."""
        if isinstance(self.expression, ir.New):
            return last_name(self.expression.type.name)
        return called_name(self.expression) if isinstance(self.expression, ir.Call) else ""

    @property
    def arguments(self) -> list[Value]:
        given = self.expression.arguments if isinstance(self.expression, ir.Call | ir.New) else ()
        return [self.beside(argument) for argument in given]

    @property
    def receiver(self) -> Value | None:
        callee = self.expression.callee if isinstance(self.expression, ir.Call) else None
        return self.beside(callee.owner) if isinstance(callee, ir.Member) else None

    def beside(self, expression: ir.Expression) -> Value:
        return Value(expression, self.frame)


class History(Struct):
    """The constructor and the calls that made an object what it is, earliest first."""

    steps: list[Value] = []
    has_unknown_origin: bool = False
    shared_after: int | None = None
    """How many of the steps had been taken when it was last handed to code that may do more to it."""

    @property
    def is_shared(self) -> bool:
        return self.shared_after is not None

    def share(self) -> None:
        self.shared_after = len(self.steps)


class Tracer:
    """Answers the questions about one place in a program, and remembers what it had to read."""

    def __init__(self, index: Index) -> None:
        self.spans: dict[Span, None] = {}
        self.unbound: set[Frame] = set()
        """The frames whose parameters mattered, while their caller was not known."""
        self.merges_instances = False
        """A field was traced to several calls of its constructor, which may not belong together."""
        self._index = index
        self._resolver = index.resolver
        self._texts: dict[Value, str | None] = {}
        self._frames: dict[DeclaredFunction, dict[Value | None, Frame]] = {}

    def scope(self, value: Value) -> Scope:
        return self._resolver.scope(value.frame.function)

    def origins(self, value: Value) -> list[Value] | None:
        """Where a value comes from, one step back: itself if it is made here, None if that is unknown."""
        self.spans[_span_of(value)] = None
        match expression := value.expression:
            case ir.Cast():
                return [value.beside(expression.value)]
            case ir.Conditional():
                return [value.beside(expression.then), value.beside(expression.otherwise)]
            case ir.Name() | ir.Member():
                return self._assigned(value) or None
            case ir.Call() if targets := self.scope(value).targets(expression):
                return [each for target in targets for each in _returned(self._enter(target, value))] or None
        return [value]

    def sources(
        self, value: Value, through: Callable[[Value], Value | None]
    ) -> tuple[list[Value], list[Value]]:
        """Any number of steps back: where it is made, and the values whose origin is unknown.

        `through` gives what a call merely passes on.
        """
        made: list[Value] = []
        unknown: list[Value] = []
        seen, pending = set(), [value]
        while pending:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            origins = self.origins(value)
            if origins is None:
                unknown.append(value)
            elif origins != [value]:
                pending += reversed(origins)
            elif inner := through(value):
                pending.append(inner)
            else:
                made.append(value)
        return made, unknown

    def once(self, value: Value, compute: Callable[[Value], str | None]) -> str | None:
        """The text that `compute` gives for a value; None for one that is computed from itself."""
        return self._resolver.recursion.answer(self._texts, value, compute)

    def _enter(self, function: DeclaredFunction, call: Value | None) -> Frame:
        """There are only so many frames, so every search ends, also through recursion."""
        frames = self._frames.setdefault(function, {})
        if call not in frames and (not function.function.parameters or len(frames) >= _MAX_CONTEXTS):
            call = None
        return frames.setdefault(call, Frame(function, call))

    def history(self, value: Value) -> History:
        history = History()
        self._extend(history, value, set(), _calls_entered(value.frame))
        return history

    def _extend(self, history: History, value: Value, seen: set[int], entered: set[int]) -> None:
        if id(value.expression) in seen:
            return
        seen.add(id(value.expression))
        origins = self.origins(value)
        if origins == [value]:
            receiver = value.receiver
            if receiver and not _names_a_type(receiver.expression):
                self._extend(history, receiver, seen, entered)
            history.steps.append(value)
            return
        history.has_unknown_origin |= origins is None
        if isinstance(value.expression, ir.Call):
            entered = entered | {id(value.expression)}
        for origin in origins or ():
            self._extend(history, origin, seen, entered)
        if isinstance(value.expression, ir.Name | ir.Member):
            for frame in self._frames_that_see(value):
                self._add_changes(history, value, frame, seen, entered)

    def _add_changes(
        self, history: History, variable: Value, frame: Frame, seen: set[int], entered: set[int]
    ) -> None:
        """Statements such as `variables.put(...)`."""
        name = last_name(dotted_name(variable.expression) or "")
        names = (name, f"this.{name}")
        is_field = self._field(variable) is not None
        for node in walk(frame.function.function.body):
            match node:
                case (
                    ir.Evaluate(value=ir.Call() as call) | ir.Lambda(body=(ir.Jump(value=ir.Call() as call),))
                ):
                    chain, start = chain_of(call)
                    if dotted_name(start) in names and _DETACHING.isdisjoint(map(called_name, chain)):
                        history.steps += [Value(link, frame) for link in chain if id(link) not in seen]
                        seen.update(map(id, chain))
                case ir.Operation(operator="::", operands=(ir.Member(owner=owner),)):
                    if dotted_name(owner) in names:
                        history.share()
                case ir.Jump(value=returned) if is_field and dotted_name(returned) in names:
                    history.share()
                case ir.Call() if id(node) not in entered and not _ONLY_READING.fullmatch(called_name(node)):
                    if any(dotted_name(argument) in names for argument in node.arguments):
                        history.share()

    def _frames_that_see(self, value: Value) -> list[Frame]:
        field = self._field(value)
        if field is None or field.owner is None:
            return [value.frame]
        own = value.frame
        return [
            own if each is own.function else self._enter(each, None) for each in self._members_of(field.owner)
        ]

    def _members_of(self, owner: DeclaredType) -> list[DeclaredFunction]:
        return [each for each in self._resolver.functions_in(owner.path) if each.owner is owner]

    def _field(self, value: Value) -> DeclaredVariable | None:
        expression = value.expression
        if isinstance(expression, ir.Name) and self.scope(value).local(expression):
            return None
        return self._resolver.variable_named(
            dotted_name(expression) or "", value.path, value.frame.function.owner
        )

    def _assigned(self, value: Value) -> list[Value]:
        scope = self.scope(value)
        local = scope.local(value.expression) if isinstance(value.expression, ir.Name) else None
        if isinstance(local, Variable):
            given = self._argument(local, value.frame)
            return [*given, *map(value.beside, scope.values_of(local))] if given else []
        if local:
            return [value.beside(each) for each in scope.values_of(local)]
        field = self._field(value)
        if field is None or field.owner is None:
            return []
        frame = self._enter(self._resolver.file(field.path).initialiser(field.owner), None)
        marks = [field.variable.line, *(each.line for each in field.variable.annotations)]
        self.spans[Span(field.path, min(marks), max(marks))] = None
        if configured := configured_value(field.variable, frame):
            return [configured]
        values = [Value(field.variable.value, frame)] if field.variable.value else []
        for member in self._members_of(field.owner):
            values += self._assignments(field, self._enter(member, None))
        return values or self._injected(field.variable, frame)

    def _assignments(self, field: DeclaredVariable, frame: Frame) -> Iterator[Value]:
        for node in walk(frame.function.function.body):
            if (
                isinstance(node, ir.Assign)
                and last_name(dotted_name(node.target) or "") == field.variable.name
            ):
                target = self._field(Value(node.target, frame))
                if target and target.variable is field.variable:
                    yield Value(node.value, frame)

    def _argument(self, parameter: Variable, frame: Frame) -> list[Value]:
        position = frame.function.function.parameters.index(parameter)
        if configured := configured_value(parameter, frame):
            return [configured]
        if frame.call:
            return frame.call.arguments[position : position + 1]
        self.unbound.add(frame)
        if frame.function.name != CONSTRUCTOR:
            return self._injected(parameter, frame)
        sites = [
            site
            for site in self._resolver.callers(frame.function)
            if not self._resolver.index.is_test(site.caller.path)
        ]
        self.merges_instances |= len(sites) > 1
        calls = [Value(site.call, self._enter(site.caller, None)) for site in sites]
        given = [argument for call in calls for argument in call.arguments[position : position + 1]]
        return given or self._injected(parameter, frame)

    def _injected(self, variable: Variable, frame: Frame) -> list[Value]:
        type_name = last_name(variable.type.name) if variable.type else ""
        if type_name not in _BEAN_TYPES:
            return []
        beans = self._beans(type_name, frame.function.path)
        qualifier = annotation_named(variable.annotations, "Qualifier", "Resource")
        wanted = (
            [name for each in qualifier.arguments.values() for name in strings_of(each)] if qualifier else []
        )
        named = [bean for bean in beans if not _bean_names(bean).isdisjoint(wanted or [variable.name])]
        primary = [bean for bean in beans if annotation_named(bean.function.annotations, "Primary")]
        chosen = named if wanted else primary or named or beans
        return list(_returned(self._enter(chosen[0], None))) if len(chosen) == 1 else []

    def _beans(self, type_name: str, near: str) -> list[DeclaredFunction]:
        """The `@Bean` methods of this type in the same module."""
        module = near.rpartition("src/")[0]
        return [
            each
            for path in self._index.mentioning("Bean", type_name, languages=("java",))
            if path.startswith(module)
            for each in self._resolver.functions_in(path)
            if annotation_named(each.function.annotations, "Bean")
            and each.function.returns
            and last_name(each.function.returns.name) == type_name
        ]


def configured_value(variable: Variable, frame: Frame) -> Value | None:
    """What `@Value("...")` injects, as a call of `@Value`."""
    annotation = annotation_named(variable.annotations, "Value")
    if annotation is None:
        return None
    call = ir.Call(annotation.line, ir.Name(annotation.line, "@Value"), tuple(annotation.arguments.values()))
    return Value(call, frame)


def frames_in(index: Index, path: str) -> list[Frame]:
    """All the code of a file: the first values of its fields, and its functions."""
    file = index.resolver.file(path)
    return [Frame(each) for each in (*map(file.initialiser, file.types.values()), *file.functions)]


def _span_of(value: Value) -> Span:
    function = value.frame.function.function
    if function.name == FIELDS:
        return Span(value.path, value.line, max(node.line for node in walk(value.expression)))
    return Span(value.path, function.start_line, function.end_line)


def _returned(frame: Frame) -> Iterator[Value]:
    return (Value(each, frame) for each in returned_values(frame.function.function.body))


def _calls_entered(frame: Frame) -> set[int]:
    return {id(frame.call.expression)} | _calls_entered(frame.call.frame) if frame.call else set()


def _names_a_type(expression: ir.Expression) -> bool:
    name = last_name(dotted_name(expression) or "")
    return name[:1].isupper() and not name.isupper()


def _bean_names(bean: DeclaredFunction) -> set[str]:
    annotation = annotation_named(bean.function.annotations, "Bean")
    given = annotation.arguments.values() if annotation else ()
    return {name for argument in given for name in strings_of(argument)} or {bean.name}
