"""What the transfer functions and the models of libraries share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable

from redline.analysis.shapes.client.files import ClientFiles
from redline.analysis.shapes.client.focus import Focus
from redline.analysis.shapes.client.frames import Frames
from redline.analysis.shapes.client.values import (
    Bound,
    ClientMember,
    Closure,
    Code,
    Frame,
    Invocation,
    Library,
    Object,
    Value,
    Values,
    only,
)
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.symbols import DeclaredFunction

CALLABLE = (Closure, Bound, ClientMember, Library)


class Context(ABC):
    def __init__(self, files: ClientFiles, focus: Focus) -> None:
        self.files = files
        self.index = files.index
        self.resolver = files.index.resolver
        self.focus = focus
        self.frames = Frames(focus, self._evaluate, self._named_member)
        self.heap = self.frames.heap
        self.root = self.frames.root
        """Holds what belongs to no file, such as a Vuex store."""
        self.examined: dict[str, None] = {}
        """The files whose functions are examined even if nothing calls them."""
        self.global_state: dict[str, tuple[str, ...]] = {}
        """For a file that feeds state which needs no import, words of the files that may read it."""
        self._codes: dict[DeclaredFunction | ir.Lambda, Code] = {}
        self._modules: dict[str, Frame] = {}

    @abstractmethod
    def call(self, callees: Values, call: Invocation) -> Values: ...

    @abstractmethod
    def variable(self, frame: Frame, name: str) -> Values:
        """A name that is not one of the frame's own variables."""

    @abstractmethod
    def exported(self, path: str, name: str) -> Values: ...

    @abstractmethod
    def _evaluate(self, frame: Frame) -> Values: ...

    @abstractmethod
    def _named_member(self, owner: Value, name: str) -> Values: ...

    @property
    def project(self) -> str:
        """The directory of the project that the running frame is in."""
        return self.files.project_of(self.heap.current.path)

    def call_back(self, callees: Values, call: Invocation, role: Hashable, *arguments: Values) -> Values:
        """Calls what was passed as a callback, and ignores what cannot be called."""
        functions = tuple([callee for callee in callees if isinstance(callee, CALLABLE)])
        return self.call(functions, call.inner(role, *arguments)) if functions else ()

    def hand_over(self, values: Values) -> None:
        """Code that is not followed gets these, and may call the functions among them."""
        self.heap.current.callbacks += only(Closure, values)

    def rebind(self, closure: Closure, receiver: Object) -> Closure:
        """A method of one object as a method of another, such as a mixin's of a component."""
        bound = Closure(closure.code, closure.frame, receiver)
        if bound != closure:
            # On its own it would run with the wrong `this`.
            self.frames.called.add(closure)
            self.heap.current.covered.append(closure)
        self.heap.current.offers.append(bound)
        return bound

    def examine(self, path: str) -> None:
        if path not in self.examined and self.files.is_client_code(path) and not self.files.is_bundle(path):
            self.examined[path] = None
            self.heap.put(self.root.object("examined"), path, (self.root,))

    def is_examined(self, path: str) -> bool:
        return bool(self.heap.own(self.root.object("examined"), path))

    def module(self, path: str) -> Frame:
        """The top level of a file, which runs when one of its variables is first used."""
        if path not in self._modules:
            self._modules[path] = Frame(path=path, code=self.module_code(path), is_module=True)
        return self._modules[path]

    def module_code(self, path: str) -> Code:
        found = self.resolver.file(path).methods.get(None, {}).get(MODULE_CODE)
        return self.code_of(found[0]) if found else Code()

    def shared(self, key: Hashable, path: str, model: Callable[["Context", Frame], Values]) -> Values:
        """The result of a model that runs once, for all who ask."""
        frame = self.root.made.get(key)
        if frame is None:
            frame = self.root.made[key] = Frame(path=path, code=Code(model=model), is_module=True)
        return self.frames.run(frame)

    def code_of(self, function: DeclaredFunction, inner: ir.Lambda | None = None) -> Code:
        code = self._codes.get(inner or function)
        if code is None:
            code = self._codes[inner or function] = _code(function, inner)
        return code


def _code(declared: DeclaredFunction, inner: ir.Lambda | None) -> Code:
    function = declared.function
    body = inner.body if inner else function.body or ()
    code = Code(function=declared, inner=inner)
    code.declarations = {each.name: each for each in body if type(each) is ir.Declare}
    if inner is not None:
        code.name, code.line, code.parameters, code.rest = (
            inner.name,
            inner.line,
            inner.parameters,
            inner.rest,
        )
    else:
        given = function.parameters
        code.name, code.line = function.name, function.line
        code.parameters = tuple([ir.Declare(each.line, each.name, each.type, each.value) for each in given])
        code.rest = next((each.name for each in given if "variadic" in each.modifiers), "")
    return code
