"""What a file declares, in a form that two versions of it can be compared by."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.program import ir
from redline.program.facts import CONSTRUCTOR, MODULE_CODE, FileFacts, Function, Import, Variable
from redline.program.walking import last_name, without_positions
from redline.regexes import lazy_regex
from redline.syntax.languages import SCRIPT_LANGUAGES

_USED_NAME = lazy_regex(r"Name\((?:line, )?name='(\w+)")
_WRITES_ACCESSORS = ("Data", "Value", "Getter", "Setter")


class Declaration(Struct, frozen=True):
    name: str
    """As its users write it: a constructor has the name of its class."""
    text: str
    """Equal on both sides of a change unless its users can tell the difference."""
    line: int
    end_line: int
    owner: str = ""
    """The simple name of its type."""
    words: tuple[str, ...] = ()
    """Where users may write others than its name: a Java field's generated accessors."""
    is_private: bool = False
    """No other file can use it, not even as a property or through generated code."""


def named_declarations(facts: FileFacts, path: str) -> Iterator[Declaration]:
    """The types, fields, variables and signatures of a file, and the names that it exports from others."""
    functions = {each.name for each in facts.functions}
    for owner in facts.types:
        shown = (
            facts.package,
            owner.name,
            owner.kind,
            owner.type_parameters,
            owner.supertypes,
            owner.modifiers,
        )
        yield Declaration(last_name(owner.name), repr(shown), owner.start_line, owner.line)
        marks = [each.name for each in owner.annotations if last_name(each.name) in _WRITES_ACCESSORS]
        has_builder = any(each.name.endswith(("Builder", "With")) for each in owner.annotations)
        for each in owner.fields:
            writers = marks + [mark.name for mark in each.annotations if mark.name in _WRITES_ACCESSORS]
            suffix = each.name[:1].upper() + each.name[1:]
            words = (each.name, f"get{suffix}", f"set{suffix}", f"is{suffix}") if writers else ()
            text = repr((owner.name, _signature(each), writers))
            is_offered = writers or has_builder or not functions.isdisjoint((f"get{suffix}", f"is{suffix}"))
            is_private = "private" in each.modifiers and "component" not in each.modifiers and not is_offered
            yield Declaration(each.name, text, each.line, each.line, last_name(owner.name), words, is_private)
    for each in facts.variables:
        is_private = is_unexported(facts, path, each)
        yield Declaration(each.name, repr(_signature(each)), each.line, each.line, is_private=is_private)
        # The members of a table of constants or of functions.
        for pair in (
            each.value.pairs if isinstance(each.value, ir.Record) and "export" in each.modifiers else ()
        ):
            if isinstance(key := pair.key, ir.Constant) and str(key.value).isidentifier():
                taken = (
                    [p.value is None for p in pair.value.parameters] if type(pair.value) is ir.Lambda else ()
                )
                yield Declaration(
                    str(key.value), repr((each.name, key.value, taken)), key.line, key.line, each.name
                )
    for function in facts.functions:
        is_constructor = function.name in (CONSTRUCTOR, "__init__")
        if is_constructor or not function.name.startswith("<"):
            parameters = [(_signature(each), each.value is None) for each in function.parameters]
            text = repr((function.owner, function.name, parameters, function.returns, function.modifiers))
            name = last_name(function.owner or "") if is_constructor else function.name
            last = max((function.line, *(each.line for each in function.parameters)))
            holder = "" if is_constructor else last_name(function.owner or "")
            yield Declaration(name, text, function.line, last, holder, (), "private" in function.modifiers)
    for imported in facts.imports:
        if imported.is_exported or path.endswith("__init__.py"):
            yield Declaration(imported.alias, imported.alias, imported.line, imported.line)


def is_unexported(facts: FileFacts, path: str, declared: Variable | Function) -> bool:
    """Whether it stands at the top of a script that is a module, and other files cannot name it."""
    is_module = facts.language == "vue" or (facts.language in SCRIPT_LANGUAGES and bool(facts.imports))
    if not is_module or "export" in declared.modifiers or path.endswith(".d.ts"):
        return False
    return not any(each.is_exported and each.name == declared.name for each in facts.imports)


def _signature(variable: Variable) -> tuple[object, ...]:
    return (variable.name, variable.type, variable.modifiers)


def declarations(facts: FileFacts) -> set[str]:
    """Each thing that a file declares, without its lines and bodies."""
    declared: list[object] = [*facts.variables]
    declared += [replace(each, body=None) for each in facts.functions if each.name != MODULE_CODE]
    for each in facts.types:
        declared += [replace(each, fields=()), *((each.name, field) for field in each.fields)]
    texts = set(map(without_positions, declared))
    used = set(_USED_NAME.findall(" ".join(texts)))
    imports = [each for each in facts.imports if _may_matter(each, facts, used)]
    return texts | {f"{each.module} {each.name} {each.alias}" for each in imports}


def _may_matter(imported: Import, facts: FileFacts, used: set[str]) -> bool:
    """Not a Java library's class that only bodies use, nor its annotation, known by its simple name."""
    organisation = facts.package.split(".")[:2]
    is_own = imported.module.split(".")[: len(organisation)] == organisation
    return is_own or imported.alias in used
