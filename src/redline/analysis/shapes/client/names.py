"""The values of the names that a function does not declare: outer variables, imports and globals."""

import re

from redline.analysis.shapes.client import classes, components, http
from redline.analysis.shapes.client.context import Context
from redline.analysis.shapes.client.files import AUTO_IMPORTED
from redline.analysis.shapes.client.knowledge import knowledge
from redline.analysis.shapes.client.usage import Uses
from redline.analysis.shapes.client.values import (
    UNKNOWN,
    Cell,
    Closure,
    Frame,
    Library,
    Module,
    Object,
    Text,
    Value,
    Values,
)
from redline.program.script.modules import Binding, External

_GLOBAL_OBJECTS = frozenset({"window", "globalThis", "self"})
_ENVIRONMENTS = frozenset({"import.meta.env", "process.env"})
# Nothing is known about a longer name.
_LIBRARY_DOTS = 4


def cell_of(frame: Frame, key: int) -> Cell:
    """Under the negated key is only what the functions inside assign."""
    cell = frame.variables.get(key)
    if cell is None:
        cell = frame.variables[key] = Cell()
    return cell


def variable(context: Context, frame: Frame, name: str) -> Values:
    scope, declared = _declaring(frame, name)
    if scope.is_module and scope.props is None and declared is not None and scope is not frame:
        context.frames.run(scope)
    if declared is not None:
        return context.heap.read(cell_of(scope, declared))
    bindings: dict[tuple[str, str], Binding | External | None] = context.root.once("bindings", dict)
    if (scope.path, name) not in bindings:
        found = context.resolver.scripts.lookup(name, scope.path) or _auto_import(context, name, scope.path)
        bindings[scope.path, name] = found
    binding = bindings[scope.path, name]
    if binding is None:
        return components.implicit(context, frame, name) or _library(context, Library(name, is_global=True))
    if frame.is_module and frame.props is None and type(binding) is Binding:
        frame.notes.append(Uses(binding.path, binding.name))
    return _declared(context, binding, scope)


def assign_outside(context: Context, frame: Frame, name: str, key: int, values: Values) -> None:
    scope: Frame | None = frame.parent
    while scope is not None and key not in scope.variables:
        scope = scope.parent
    if scope is None:
        scope, declared = _declaring(frame, name)
        if declared is None:
            return
        key = declared
    for each in (key, -key):
        context.heap.add(cell_of(scope, each), values)
    context.heap.note_stored(values, scope)


def exported(context: Context, path: str, name: str) -> Values:
    binding = context.resolver.scripts.export(path, name)
    return _declared(context, binding, None) if binding else UNKNOWN


def named_member(context: Context, owner: Value, name: str) -> Values:
    match owner:
        case Module():
            return exported(context, owner.path, name)
        case Library():
            return _library_member(context, owner, name)
        case Frame():
            is_declared = name in context.resolver.scripts.declarations(owner.path)
            return variable(context, owner, name) if is_declared else UNKNOWN
        case Object():
            return components.instance_member(context, owner, name)
    return UNKNOWN


def _declaring(frame: Frame, name: str) -> tuple[Frame, int | None]:
    """The nearest scope whose own statements declare the name, or else the module."""
    while name not in frame.code.declarations and frame.parent is not None:
        frame = frame.parent
    declared = frame.code.declarations.get(name)
    return frame, None if declared is None else id(declared)


def _declared(context: Context, binding: Binding | External, near: Frame | None) -> Values:
    if isinstance(binding, External):
        return _library(context, _library_of(binding))
    path, name = binding.path, binding.name
    if context.files.is_bundle(path):
        return (Library(f"<bundle>.{name}"),)
    if not name:
        return (Module(path),)
    if name == "default" and path.endswith(".vue"):
        return (components.of_vue_file(context, path),)
    if generated := http.generated_client(context, binding):
        return generated
    module = near if near is not None and near.path == path else context.module(path)
    file = context.resolver.file(path)
    if functions := file.methods.get(None, {}).get(name):
        return (Closure(context.code_of(functions[-1]), module),)
    if declared := module.code.declarations.get(name):
        context.frames.run(module)
        return context.heap.read(cell_of(module, id(declared)))
    return classes.class_object(context, file.types[name]) if name in file.types else UNKNOWN


def _auto_import(context: Context, name: str, path: str) -> Binding | None:
    """Nuxt and unplugin-auto-import need no import for a composable or a store."""
    known = knowledge()
    if not AUTO_IMPORTED.fullmatch(name) or name in known.function_behaviours or name in known.styles:
        return None

    def find() -> Binding | None:
        declaration = re.compile(rf"\b(?:const|let|function)\s+{name}\b")
        files = context.files.mentioning("export", name, project=project)
        declaring = (file for file in files if declaration.search(context.index.text(file)))
        exports = (context.resolver.scripts.export(file, name) for file in declaring)
        return next((each for each in exports if isinstance(each, Binding)), None)

    project = context.files.project_of(path)
    return context.root.once(("import", project, name), find)


def _library(context: Context, library: Library) -> Values:
    return http.client_named(context, library.name) or (library,)


def _library_member(context: Context, library: Library, name: str) -> Values:
    if library.name in _ENVIRONMENTS:
        address = context.files.environment(context.project).get(name)
        return UNKNOWN if address is None else (Text(address),)
    if library.name in _GLOBAL_OBJECTS:
        return _library(context, Library(name, is_global=True))
    if library.name.count(".") >= _LIBRARY_DOTS or (
        library.name.count(".") and name not in knowledge().words
    ):
        # All unknown names share one value, which keeps the domain finite.
        return (Library("<unknown>.member", library.is_global),)
    return _library(context, Library(f"{library.name}.{name}", library.is_global))


def _library_of(external: External) -> Library:
    """`lodash/get`, `lodash-es` and `lodash` are one package here."""
    parts = external.package.split("/")
    length = 2 if external.package.startswith("@") else 1
    package = "/".join(parts[:length]).removesuffix("-es")
    name = external.name if external.name not in ("", "default") else "".join(parts[length:][-1:])
    return Library(f"{package}.{name}" if name else package)
