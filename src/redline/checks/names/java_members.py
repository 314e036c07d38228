"""Which members a Java type of the project has, those that Lombok and the compiler write included."""

from functools import cache

from msgspec import Struct

from redline.checks.names.faults import before, is_intact
from redline.checks.program import Program
from redline.data_files import read_beside
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, Variable
from redline.program.scope import Scope
from redline.program.symbols import DeclaredType
from redline.program.walking import annotation_named, last_name, walk

_WRITES_ANYTHING = ("Delegate", "FieldNameConstants", "ExtensionMethod", "RooJavaBean", "DeclareParents")
_WRITES = {
    **dict.fromkeys(("builder", "toBuilder"), ("Builder", "SuperBuilder")),
    "canEqual": ("Data", "EqualsAndHashCode", "Value"),
}
_ACCESSORS = {
    **dict.fromkeys(("get", "is"), ("Data", "Getter", "Value")),
    "set": ("Data", "Setter"),
    "with": ("With", "Wither"),
}


class _Knowledge(Struct, frozen=True):
    supertypes: dict[str, str]
    packages: dict[str, str]


@cache
def _knowledge() -> _Knowledge:
    return read_beside(__file__, _Knowledge, "java.toml")


@cache
def types_of_package(package: str) -> frozenset[str]:
    """Empty for a package that is not known."""
    return frozenset(_knowledge().packages.get(package, "").split())


def anonymous_code(scope: Scope) -> set[ir.Node]:
    """What stands in anonymous classes, whose own members hide those around them."""
    return {node for made in scope.nodes(ir.New) if made.methods for node in walk(made.methods)}


class JavaMembers:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.resolver = program.index.resolver
        self._inherited: dict[DeclaredType, set[str] | None] = {}
        self._written: dict[DeclaredType, set[str]] = {}
        self._generated: dict[DeclaredType, dict[str, Variable | None]] = {}

    def is_closed(self, declared: DeclaredType) -> bool:
        """Whether all of its members are known."""
        return self.of_libraries(declared) is not None

    def of_libraries(self, declared: DeclaredType) -> set[str] | None:
        """The methods that it inherits from outside the project; None if they are not known."""
        if declared not in self._inherited:
            known, lineage = _knowledge().supertypes, self.resolver.lineage(declared)
            foreign = [
                each.name if each.name in known else each.simple_name
                for each in self.resolver.supertypes(declared.as_type())
                if not each.declared
            ]
            foreign += {"Object", declared.declaration.kind.title()} & known.keys()
            is_known = all(each in known for each in foreign) and all(map(self._is_read, lineage))
            self._inherited[declared] = (
                set(" ".join(map(known.__getitem__, foreign)).split()) if is_known else None
            )
        return self._inherited[declared]

    def has_library_superclass(self, declared: DeclaredType) -> bool:
        lineage = self.resolver.lineage(declared)
        return not all(map(self._is_read, lineage)) or any(
            each.declaration.has_superclass and not self.resolver.supertypes(each.as_type())[0].declared
            for each in lineage
            if self.resolver.supertypes(each.as_type())
        )

    def generated(self, declared: DeclaredType) -> dict[str, Variable | None]:
        """The methods that are written for it or its ancestors, in lower case, each with its field."""
        if declared not in self._generated:
            found = self._generated[declared] = {}
            for owner in self.resolver.lineage(declared):
                found |= self._generated_in(owner)
        return self._generated[declared]

    def has_method(self, declared: DeclaredType, name: str) -> bool:
        if declared not in self._written:
            lineage = self.resolver.lineage(declared)
            self._written[declared] = {
                each.name for owner in lineage for each in self.resolver.methods(owner)
            }
        return name in self._written[declared] or name.lower() in self.generated(declared)

    def earlier(self, declared: DeclaredType) -> tuple["JavaMembers", DeclaredType] | None:
        """The type before the change, with what answers questions about it."""
        old = before(self.program, declared)
        return (self.program.base.shared(JavaMembers), old) if old and self.program.base else None

    def generated_constructors(self, declared: DeclaredType) -> list[range]:
        """How many arguments each takes."""
        declaration = declared.declaration
        marks = {last_name(each.name) for each in declaration.annotations}
        fields = [each for each in declaration.fields if "static" not in each.modifiers]
        if "Value" in marks or "FieldDefaults" in marks or "SuperBuilder" in marks:
            return [range(len(fields) + 2)]
        finals = [each for each in fields if "final" in each.modifiers]
        counts = [0] * ("NoArgsConstructor" in marks)
        is_written = bool(self.resolver.own_methods_named(declared, CONSTRUCTOR))
        is_chosen = is_written or any(each.endswith("ArgsConstructor") for each in marks)
        if "AllArgsConstructor" in marks or declaration.kind == "record" or "Builder" in marks:
            counts.append(len(fields) - sum(each.value is not None for each in finals))
        if "RequiredArgsConstructor" in marks or ("Data" in marks and not is_chosen):
            needed = [
                each for each in fields if each in finals or annotation_named(each.annotations, "NonNull")
            ]
            least = sum(each.value is None for each in finals)
            return [range(least, len(needed) + 1), *(range(each, each + 1) for each in counts)]
        return [range(each, each + 1) for each in counts or [0] * (not is_written)]

    def _is_read(self, declared: DeclaredType) -> bool:
        declaration = declared.declaration
        marks = [
            *declaration.annotations,
            *(mark for each in declaration.fields for mark in each.annotations),
        ]
        is_extended = annotation_named(marks, *_WRITES_ANYTHING)
        return not is_extended and is_intact(self.program.index, declared.path)

    def _generated_in(self, owner: DeclaredType) -> dict[str, Variable | None]:
        declaration = owner.declaration
        methods = [each.function for each in self.resolver.methods(owner)]
        marks = [*declaration.annotations, *(mark for each in methods for mark in each.annotations)]
        found: dict[str, Variable | None] = {
            name.lower(): None for name, writers in _WRITES.items() if annotation_named(marks, *writers)
        }
        for mark in marks:
            for key in ("staticName", "staticConstructor", "builderMethodName"):
                if isinstance(given := mark.arguments.get(key), ir.Constant):
                    found[str(given.value).lower()] = None
        for field in declaration.fields:
            own, name = (*field.annotations, *declaration.annotations), field.name.lower()
            stems = {name, name.removeprefix("is"), name.lstrip("_")}
            style = annotation_named(own, "Accessors")
            if style and "prefix" in style.arguments:
                stems |= {name[length:] for length in (1, 2, 3)}
            prefixes = [prefix for prefix, writers in _ACCESSORS.items() if annotation_named(own, *writers)]
            # A `lombok.config` may make all accessors fluent.
            prefixes += [""] * bool(prefixes or "component" in field.modifiers)
            found |= {prefix + stem: field if stem == name else None for prefix in prefixes for stem in stems}
        return found
