"""Follows functions from their entry, and remembers what it has learnt of each."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from redline.checks.data_flow import closures, dependencies, initialisers, members, mybatis, sources
from redline.checks.data_flow.frame import Endpoint, Frame, Invocation, OutOfStepsError, Reach, Site
from redline.checks.data_flow.interpreter import Interpreter
from redline.checks.data_flow.leftovers import Leftovers
from redline.checks.data_flow.pages import Pages
from redline.checks.data_flow.project import Project
from redline.checks.data_flow.state import STATICS, Heap
from redline.checks.data_flow.summariser import Summariser
from redline.checks.data_flow.taints import PROBE, Source, Step, Taints
from redline.checks.data_flow.values import NOTHING_KNOWN, Closure, Value, constant
from redline.crashes import record_crash
from redline.errors import RedlineError
from redline.program import ir
from redline.program.python.expressions import as_lambda
from redline.program.symbols import DeclaredFunction, DeclaredVariable
from redline.program.walking import walk

MAX_STEPS_PER_ENTRY = 400_000
_TOO_TANGLED = "it is too long or too tangled"


class Flow(Struct, frozen=True):
    source: Source
    reach: Reach
    function: DeclaredFunction
    """The one that gets the data, itself or from a helper, and sends it toward the sink."""
    entry: DeclaredFunction
    """The one that the search started from."""


class Outcome(Struct):
    """What following one function from its entry showed about its dealings with callers."""

    is_endpoint: bool = False
    emits: bool = False
    """It hands its callers data from a source."""
    probed: list[Reach] = []
    """The sinks that its parameters reach."""
    passed_on: Taints = ()
    """The probes that it returns or stores."""
    consulted: frozenset[DeclaredFunction] = frozenset()
    takes_data: bool = False


class Engine:
    def __init__(self, project: Project, replaced: set[str]) -> None:
        self.project = project
        self.replaced = replaced
        """The keys of the variables that the change under review gives another value."""
        self.pages = Pages(project)
        self.initial: Heap = {}
        self.steps_left = MAX_STEPS_PER_ENTRY
        self.flows: dict[Hashable, Flow] = {}
        self.misuses: dict[Site, list[DeclaredFunction]] = {}
        """With the functions that may have chosen the setting."""
        self.splices: dict[Site, Step | None] = {}
        """Each `${}` that a call was seen to fill, and a call that fills it with more than constants."""
        self.watched: set[DeclaredFunction] = set()
        """Mapper methods, and functions on the way to them, whose every call is looked at, tainted or not."""
        self.mapper_calls: dict[DeclaredFunction, None] = {}
        """The methods without a body that were called."""
        self.failures: dict[str, str] = {}
        self.emitters: dict[DeclaredFunction, None] = {}
        self.set_aside: set[Closure] = set()
        """The lambdas that have been followed although nothing was seen to call them."""
        self.summariser = Summariser(self)
        self.leftovers = Leftovers(project)
        self.new_object = count(1).__next__
        self._probed: list[Reach] = []
        self.stack: list[DeclaredFunction] = []
        self._endpoints: dict[DeclaredFunction, Endpoint | None] = {}
        self._literals: dict[tuple[type, object], Value] = {}
        self._closures: dict[tuple[int, str], Closure] = {}
        self._undecorated: dict[DeclaredFunction, Closure] = {}
        self._initial_values: dict[tuple[int, str], Value] = {}
        self._homes: dict[tuple[int, str], DeclaredFunction] = {}
        self._assignments: dict[str, Counter[str]] = {}
        self._globals: dict[DeclaredFunction, frozenset[str]] = {}

    def follow(self, function: DeclaredFunction, is_probed: bool, uses_leftovers: bool = False) -> Outcome:
        """Follows `function` as if called from outside. A probe in each parameter shows where that goes."""
        with self._entering(function):
            return self._follow(function, is_probed, uses_leftovers)
        return Outcome()

    @contextmanager
    def _entering(self, function: DeclaredFunction) -> Iterator[None]:
        """Whatever goes wrong in one function fails its file, and leaves the others their findings."""
        self.steps_left = MAX_STEPS_PER_ENTRY
        self.summariser.enter()
        try:
            yield
        except (OutOfStepsError, RecursionError):
            self.fail(function, _TOO_TANGLED)
        except Exception as error:
            if isinstance(error, RedlineError):
                raise
            record_crash(error)
            self.fail(function, f"{type(error).__name__}: {error}")

    def _follow(self, function: DeclaredFunction, is_probed: bool, uses_leftovers: bool) -> Outcome:
        outcome = Outcome()
        self._probed = outcome.probed
        frame = Interpreter(self, function, {}, {}, {})
        endpoint = frame.scope.endpoint = self._endpoint_of(function)
        outcome.is_endpoint = endpoint is not None
        this = self._receiver(frame)
        if uses_leftovers:
            self.leftovers.restore(frame, this)
        parameters = function.function.parameters
        has_self = self.project.language == "python" and function.owner is not None and bool(parameters)
        has_self = has_self and parameters[0].name in ("self", "cls")
        arguments = [
            dependencies.supplied(frame, each, endpoint)
            or sources.parameter_value(frame, each, endpoint, is_probed, function.label)
            for each in parameters
        ]
        if has_self:
            is_class = parameters[0].name == "cls"
            arguments[0] = self.project.class_value(function.owner) if function.owner and is_class else this
        outcome.takes_data = any(argument.taints for argument in arguments)
        returned = self.run(frame, [this, *arguments])
        if returned is not None:
            holders = [Value(objects=each.objects) for each in (this, *arguments, Value(objects=(STATICS,)))]
            taints = [taint for each in (returned, *holders) for taint in frame.state.contents(each)]
            outcome.passed_on = tuple(each for each in taints if each.source and each.source.origin == PROBE)
            handed = [returned, *arguments[has_self:], *self.leftovers.own_data(frame, this)]
            outcome.emits = endpoint is None and any(
                self.leftovers.is_from_outside(taint)
                for each in handed
                for taint in frame.state.contents(each)
            )
            outcome.consulted = frame.consulted
            if outcome.emits:
                self.emitters[function] = None
            self.leftovers.keep(frame, this)
        return outcome

    def follow_initialiser(self, declared: DeclaredVariable) -> None:
        with self._entering(self.home_of(declared)):
            self.initial_value(declared)

    def is_worth_following(self, function: DeclaredFunction) -> bool:
        """Even when it is given no tainted data."""
        return (
            function in self.emitters or function in self.watched or self.project.has_sources(function.path)
        )

    def watch(self, function: DeclaredFunction) -> None:
        if function not in self.watched:
            self.watched.add(function)
            self.summariser.forget()

    def unsafe_by_type(self, method: DeclaredFunction, splices: Sequence[mybatis.Splice]) -> list[Site]:
        """Those of a mapper method's `${}` that its parameters' types would let any text into."""
        frame = Interpreter(self, method, {}, {}, {})
        parameters = method.function.parameters
        arguments = [sources.parameter_value(frame, each, None, False, "") for each in parameters]
        call = Invocation(method.function.line, method.name, frame.library.unknown, None, arguments)
        return [
            each.site
            for each in splices
            if not mybatis.spliced_value(frame, method, call, each.expression).is_fixed
        ]

    def is_endpoint(self, function: DeclaredFunction) -> bool:
        return self._endpoint_of(function) is not None

    def _endpoint_of(self, function: DeclaredFunction) -> Endpoint | None:
        if function not in self._endpoints:
            self._endpoints[function] = sources.endpoint_of(Interpreter(self, function, {}, {}, {}), function)
        return self._endpoints[function]

    def run(self, frame: Frame, arguments: Sequence[Value]) -> Value | None:
        """The function's result, or None if it had to be given up. The receiver comes first."""
        function = frame.function.function
        variables = frame.state.variables
        if self.project.language != "python" and arguments[0] is not NOTHING_KNOWN:
            variables[members.THIS] = arguments[0]
        for parameter, value in zip(function.parameters, arguments[1:], strict=True):
            variables[parameter.name] = closures.as_parameter(frame, parameter.name, value, parameter.line)
        closures.type_unnamed_parameter(frame, [parameter.name for parameter in function.parameters])
        entry = frame.function
        self.stack.append(entry)
        try:
            return closures.run_body(frame, function.body or ())
        except (OutOfStepsError, RecursionError):
            self.fail(entry, _TOO_TANGLED)
            return None
        finally:
            self.stack.pop()

    def fail(self, function: DeclaredFunction, reason: str) -> None:
        place = f"`{function.label}` (line {function.function.line})"
        self.failures.setdefault(function.path, f"data flow was not followed to the end of {place}: {reason}")

    def _receiver(self, frame: Frame) -> Value:
        owner = frame.function.owner
        if owner is None or "static" in frame.function.function.modifiers:
            return NOTHING_KNOWN
        declaration = owner.declaration
        is_concrete = declaration.kind != "interface" and "abstract" not in declaration.modifiers
        return replace(
            frame.opaque(self.project.class_symbol(owner)), classes=(owner,) if is_concrete else ()
        )

    def home_of(self, declared: DeclaredVariable) -> DeclaredFunction:
        key = id(declared.variable), declared.path
        if key not in self._homes:
            self._homes[key] = initialisers.home_of(declared)
        return self._homes[key]

    def record(self, source: Source, reach: Reach, function: DeclaredFunction) -> None:
        if source.origin == PROBE:
            self._probed.append(reach)
        elif not reach.site.origins or source.origin in reach.site.origins:
            entry = self.stack[0] if self.stack else function
            self.flows.setdefault((source, reach.site, function), Flow(source, reach, function, entry))

    def record_misuse(self, site: Site, frame: Frame) -> None:
        self.misuses.setdefault(site, []).extend([*reversed(self.stack), *frame.consulted])

    def literal(self, value: object) -> Value:
        key = (type(value), value)
        if key not in self._literals:
            self._literals[key] = constant(value)
        return self._literals[key]

    def closure(self, node: ir.Lambda, function: DeclaredFunction) -> Closure:
        if (id(node), function.path) not in self._closures:
            names = {each.name: None for each in walk(node.body) if isinstance(each, ir.Name)}
            self._closures[id(node), function.path] = Closure(
                node, function, (*names, members.THIS, closures.ANONYMOUS)
            )
        return self._closures[id(node), function.path]

    def closure_of(self, declared: DeclaredFunction) -> Closure:
        """A Python function without its decorators."""
        if declared not in self._undecorated:
            function = declared.function
            node = as_lambda(function.line, function.parameters, function.body or (), function.name)
            self._undecorated[declared] = Closure(node, declared, ())
        return self._undecorated[declared]

    def initial_value(self, declared: DeclaredVariable) -> Value:
        key = id(declared.variable), declared.path
        if key not in self._initial_values:
            # An initialiser may lead back to its own variable.
            self._initial_values[key] = Value(
                symbol=self.project.type_named(declared.variable.type, declared)
            )
            frame = Interpreter(self, self.home_of(declared), {}, {}, {})
            self._initial_values[key] = initialisers.initial_value(frame, declared)
        return self._initial_values[key]

    def is_assigned_once(self, declared: DeclaredVariable) -> bool:
        variable, path = declared.variable, declared.path
        if "const" in variable.modifiers or variable.value is None:
            return "const" in variable.modifiers
        if path not in self._assignments:
            self._assignments[path] = initialisers.count_assignments(self.project.text(path))
        return self._assignments[path][variable.name] == 1

    def globals_of(self, function: DeclaredFunction) -> frozenset[str]:
        """The names that a Python function declares `global`."""
        if function not in self._globals:
            self._globals[function] = members.declared_globals(self.project.text_of(function))
        return self._globals[function]
