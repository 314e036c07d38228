"""How the declarations of a file changed, and which other files may notice."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from redline.program.facts import Function, TypeDeclaration, Variable
from redline.program.index import Index
from redline.program.outline import is_unexported
from redline.program.symbols import DeclaredType
from redline.program.walking import is_same_code, last_name, without_positions

Aspect = Literal["type", "supertypes", "annotations", "modifiers", "value"]
_Facts = Function | TypeDeclaration | Variable

# A name as common as `getId` is looked for only in files that also name its class.
_FEW_USERS = 25


class Difference(Struct, frozen=True):
    """In a declaration that both sides have. The users of a new or removed one have changed themselves."""

    aspect: Aspect
    path: str
    first_line: int
    line: int
    """The declaration's header on the head side."""
    owner: DeclaredType | None
    member: str
    """Empty when it is the type `owner` itself."""
    names: frozenset[str] = frozenset()
    """The annotations or supertypes that came, went or changed."""

    @property
    def words(self) -> list[str]:
        """Those by which code refers to it."""
        name = self.member or (self.owner.name if self.owner else "")
        capitalised = name[:1].upper() + name[1:]
        return [name, f"get{capitalised}", f"is{capitalised}"] if self.member else [name]

    def possible_users(self, index: Index) -> list[str]:
        resolver = index.resolver
        languages = resolver.names(self.path).languages
        if self.owner is None and self._is_unexported(index):
            return [self.path]
        paths = index.mentioning_any(self.words, languages) if self.member else None
        if paths is not None and (len(paths) <= _FEW_USERS or self.owner is None):
            return paths
        family = [self.owner, *resolver.subtypes(self.owner)] if self.owner else []
        return index.mentioning_any([each.name for each in family], languages, among=paths)

    def _is_unexported(self, index: Index) -> bool:
        facts = index.resolver.file(self.path).facts
        declared: list[Variable | Function] = [*facts.variables, *facts.functions]
        return all(is_unexported(facts, self.path, each) for each in declared if each.name == self.member)


def differences(head: Index, path: str, base: Index, old_path: str) -> Iterator[Difference]:
    old_types = base.resolver.file(old_path).types
    old = {key: facts for key, _, facts in _declarations(base, old_path)}
    for key, owner, facts in _declarations(head, path):
        if (before := old.get(key)) is None:
            continue
        changed: dict[Aspect, frozenset[str]] = {}
        marks = [
            {(last_name(a.name), without_positions(a)) for a in each.annotations} for each in (facts, before)
        ]
        if marks[0] != marks[1]:
            changed["annotations"] = frozenset(name for name, _ in marks[0] ^ marks[1])
        if facts.modifiers != before.modifiers:
            changed["modifiers"] = frozenset()
        match facts, before:
            case TypeDeclaration(), TypeDeclaration() if owner and facts.supertypes != before.supertypes:
                ancestors = {each.name for each in head.resolver.supertypes(owner.as_type())}
                ancestors ^= {each.name for each in base.resolver.supertypes(old_types[facts.name].as_type())}
                changed["supertypes"] = frozenset(ancestors)
            case Function(), Function() if facts.returns != before.returns:
                changed["type"] = frozenset()
            case Variable(), Variable():
                if facts.type != before.type:
                    changed["type"] = frozenset()
                if not is_same_code(facts.value, before.value):
                    changed["value"] = frozenset()
        lines = [facts.line, *(each.line for each in facts.annotations)]
        member = "" if isinstance(facts, TypeDeclaration) else facts.name
        for aspect, names in changed.items():
            yield Difference(aspect, path, min(lines), facts.line, owner, member, names)


def _declarations(index: Index, path: str) -> Iterator[tuple[object, DeclaredType | None, _Facts]]:
    """Each with a key that is equal on both sides. A private field may have a generated getter."""
    file = index.resolver.file(path)
    for variable in file.facts.variables:
        yield ("variable", variable.name), None, variable
    for name, owner in file.types.items():
        yield ("type", name), owner, owner.declaration
        for field in owner.declaration.fields:
            yield ("field", name, field.name), owner, field
    for each in file.functions:
        function = each.function
        if "private" not in function.modifiers:
            parameters = tuple(parameter.type for parameter in function.parameters)
            yield ("function", function.owner, function.name, parameters), each.owner, function
