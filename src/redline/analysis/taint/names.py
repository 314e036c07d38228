"""What names and written types stand for, as values and types of the analysis."""

import re

from redline.analysis.taint.library import HINT_MARK
from redline.analysis.taint.patterns import PROJECT_MARK
from redline.analysis.taint.project import Project, class_name, label_of, path_of, query, variable_name
from redline.analysis.taint.values import LIBRARY, Referent, Type, Value
from redline.program import ir
from redline.program.symbols import (
    DeclaredFunction,
    DeclaredType,
    DeclaredVariable,
    LibraryName,
    Meaning,
    Module,
    ResolvedType,
)
from redline.program.walking import last_name
from redline.secrets import mask

_NULLS = frozenset({"None", "null", "undefined"})
_PROPERTY = re.compile(r"(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*)$")


@query
def meaning(project: Project, home: str, name: str) -> Value:
    """A name that is not local."""
    found = project.scope_at(home).meaning(name)
    if found is not None:
        return _value_of(project, found)
    wildcards = project.resolver.file(path_of(home)).wildcards
    spellings = [f"{each.module}.{name}" for each in wildcards if each.module]
    return Value(type=project.library.named(name, *spellings, HINT_MARK + name), referents=LIBRARY)


@query
def module_member(project: Project, path: str, name: str) -> Value | None:
    found = project.scope_at(f"{path}\0").module_member(Module(path), name)
    return None if found is None else _value_of(project, found)


@query
def module_named(project: Project, home: str, name: str) -> Value:
    return _value_of(project, project.scope_at(home).module_named(name) or LibraryName(name))


@query
def type_named(project: Project, home: str, written: ir.TypeName) -> Type | None:
    """None for a type that says nothing, such as `Object` or a type parameter."""
    return _type_of(project, project.scope_at(home).resolve(written))


@query
def result_type(project: Project, routine: str) -> Type | None:
    function, inner = project.code(routine)
    written = None if inner else function.function.returns
    return _type_of(project, project.resolver.scope(function).resolve(written)) if written else None


@query
def static_type(project: Project, routine: str, position: int) -> Type | None:
    """What the resolver infers for an expression, which is named by its position in the function."""
    layout = project.layout(project.code(routine)[0])
    node = layout.nodes[position]
    resolved = layout.scope.type_of(node) if isinstance(node, ir.Expression) else None
    return _type_of(project, resolved) if resolved else None


@query
def class_value(project: Project, name: str) -> Value:
    return _value_of(project, project.declared_class(name))


@query
def class_called(project: Project, home: str, qualified_name: str) -> Value | None:
    declared = project.resolver.find_type(qualified_name, path_of(home))
    return _value_of(project, declared) if declared else None


@query
def setting(project: Project, key: str) -> str | None:
    """The value that the repository's .properties files give `key`."""
    return _settings(project).get(key)


@query
def _settings(project: Project) -> dict[str, str]:
    index = project.index
    texts = (mask(index.text(path), path) for path in index.paths_in("properties") if not index.is_test(path))
    pairs = [(key, value.strip()) for text in texts for key, value in _PROPERTY.findall(text)]
    return dict(reversed(pairs))


@query
def may_name(project: Project, path: str, variable: str) -> bool:
    """Whether a file has the words that it takes to use a variable."""
    words = words_for(project, variable)[: 1 if path == path_of(variable) else None]
    if not project.index.mentioning(*words, languages=project.languages, among=[path]):
        return False
    if len(words) == 1 or "." in label_of(variable):
        return True
    imports = project.resolver.file(path).facts.imports
    return any(each.name in words or words[1] in re.split(r"[./]", each.module) for each in imports)


def words_for(project: Project, variable: str) -> list[str]:
    """Its name, and what another file must also say to get at it."""
    path, (owner, _, name) = path_of(variable), label_of(variable).rpartition(".")
    if not variable.endswith("="):
        return [name]
    if owner:
        return [name, last_name(owner)]
    # The files of its package need not import it.
    return [name] if project.scope_at(f"{path}\0").semantics.has_static_types else [name, _stem(path)]


def _stem(path: str) -> str:
    """A word of every import of the file."""
    *directories, name = path.split("/")
    stem = name.partition(".")[0]
    return directories[-1] if stem in ("index", "__init__") and directories else stem


def _value_of(project: Project, found: Meaning) -> Value:
    match found:
        case DeclaredType():
            own = _type_of(project, ResolvedType(found.qualified_name, (), found))
            return Value(type=own, referents=(Referent("class", class_name(found)),))
        case DeclaredFunction():
            return Value(referents=(Referent("function", project.name_of(found)),))
        case DeclaredVariable():
            return Value(referents=(Referent("variable", variable_name(found)),))
        case Module():
            return Value(referents=(Referent("module", found.path),))
    library = project.library
    named = library.named(found.name) if library.conventions.simple_names else library.dotted(found.name)
    return Value(type=named, referents=(Referent("package", found.name),) if found.is_package else LIBRARY)


def _is_other_name(declared: DeclaredType) -> bool:
    declaration = declared.declaration
    return declaration.kind == "alias" and "defined" not in declaration.modifiers and not declaration.fields


def _type_of(project: Project, resolved: ResolvedType) -> Type | None:
    library, declared = project.library, resolved.declared
    is_vague = resolved.simple_name in ("?", *library.conventions.vague_types)
    if resolved.is_variable or (_is_other_name(declared) if declared else is_vague):
        return None
    if resolved.name == "|":
        members = [_type_of(project, each) for each in resolved.arguments if each.name not in _NULLS]
        unsafe = [each for each in members if each is None or not each.is_safe]
        return next(iter(unsafe or members), None)
    arguments = tuple([_type_of(project, each) or library.unknown for each in resolved.arguments])
    if declared is None:
        return library.named(resolved.name, arguments=arguments)
    # What a struct embeds is a part of it, and does not say what it is.
    is_composed = any("embedded" in each.modifiers for each in declared.declaration.fields)
    ancestors = (
        project.resolver.supertypes(resolved) if declared.declaration.supertypes and not is_composed else []
    )
    return library.named(
        PROJECT_MARK + declared.qualified_name,
        *[PROJECT_MARK * bool(each.declared) + each.name for each in ancestors],
        declared=class_name(declared),
        arguments=arguments,
        is_enum=declared.declaration.kind == "enum",
    )
