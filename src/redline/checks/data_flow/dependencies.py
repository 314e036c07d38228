"""Parameters that a framework fills by calling another function, as FastAPI's `Depends` does."""

from redline.checks.data_flow import sources
from redline.checks.data_flow.frame import Endpoint, Frame
from redline.checks.data_flow.values import Value
from redline.program.facts import Variable
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, dotted_name

_MAX_DEPTH = 4


def supplied(frame: Frame, parameter: Variable, endpoint: Endpoint | None, depth: int = 0) -> Value | None:
    """What the parameter's provider makes of the request; None unless that holds request data."""
    provider = _provider(frame, parameter) if endpoint and frame.language == "python" else None
    if provider is None or depth > _MAX_DEPTH:
        return None
    function, parameters = _signature(frame, provider.referents[0])
    frame.spend(len(parameters))
    user, before = frame.function, frame.state.copy()
    frame.function = function or user
    keywords = {
        each.name: supplied(frame, each, endpoint, depth + 1)
        or sources.parameter_value(frame, each, endpoint, False, frame.function.label)
        for each in parameters
    }
    frame.function = user
    value = frame.apply(provider, [], parameter.line, keywords)
    if frame.state.is_dead or not frame.state.is_tainted(value):
        frame.state = before
        return None
    return value


def _provider(frame: Frame, parameter: Variable) -> Value | None:
    names = frame.library.parameters.dependency_annotations
    annotation = annotation_named(sources.annotations_of(frame, parameter), *names)
    if annotation is None:
        return None
    written = annotation.arguments.get("value")
    name = dotted_name(written) if written else parameter.type.name if parameter.type else None
    meaning = frame.project.meaning(name, frame.function) if name else None
    is_declared = isinstance(meaning, Value) and bool(meaning.referents) and not meaning.is_namespace
    return meaning if isinstance(meaning, Value) and is_declared else None


def _signature(frame: Frame, provider: object) -> tuple[DeclaredFunction | None, tuple[Variable, ...]]:
    if isinstance(provider, DeclaredFunction):
        return provider, provider.function.parameters
    if not isinstance(provider, DeclaredType):
        return None, ()
    for constructor in frame.project.methods(provider, "__init__"):
        return constructor, constructor.function.parameters[1:]
    return None, provider.declaration.fields
