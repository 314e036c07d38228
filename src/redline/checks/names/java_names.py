"""Java's types, variables and imports that nothing declares."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from redline.checks.affected import altered_declarations
from redline.checks.names.faults import Fault, is_intact, is_whole_project, member_names, unless_sure
from redline.checks.names.java_members import JavaMembers, anonymous_code, types_of_package
from redline.checks.program import Program
from redline.findings import Message
from redline.program import ir
from redline.program.declarations import DeclaredFile
from redline.program.facts import ALL_PACKAGES, Function, Import, TypeDeclaration, Variable
from redline.program.java.properties import LOGGER_TYPES
from redline.program.scope import Scope
from redline.program.symbols import DeclaredType, enclosing
from redline.program.walking import annotation_named, dotted_name, last_name, walk
from redline.regexes import lazy_regex
from redline.rules.messages import hint

_GENERATED = lazy_regex(
    r"(Q|Immutable|Modifiable|AutoValue_|Dagger)[A-Z]\w*|\w+(_|Builder|MapperImpl|Grpc|Proto|OuterClass|Lexer"
    r"|Parser|Base(Visitor|Listener)|Table(Def)?|Proxy)|R|BuildConfig|ObjectFactory"
)
_SCHEMAS = (
    ".proto",
    ".thrift",
    ".avsc",
    ".g4",
    ".xsd",
    ".wsdl",
    ".kt",
    ".groovy",
    ".scala",
    ".graphqls",
    ".jj",
)
_GENERATORS = lazy_regex(r"openapi-generator|swagger-codegen|jooq-codegen|jsonschema2pojo|templating-maven")
_INHERITED_TYPES = ("Builder", "Entry", "State", "Node", "Context", "Type", "Status", "Config", "Callback")
_SAMPLE = 12


class JavaNamesCheck:
    def __init__(self, program: Program, members: JavaMembers) -> None:
        self._program = program
        self._members = members
        self._index = program.index
        self._existing: set[str] = set()
        self._resolver = program.index.resolver

    def faults(self, path: str, scopes: list[Scope]) -> Iterator[Fault]:
        file = self._resolver.file(path)
        for imported in self._affected_imports(file):
            yield from self._of_import(path, imported)
        if ALL_PACKAGES in file.imports:
            return
        types: dict[str, int] = {}
        for scope in scopes:
            for name in self._free_names(scope, file):
                if name.name[0].isupper() and not name.name.isupper():
                    types.setdefault(name.name, name.line)
                else:
                    yield from self._of_variable(scope, name)
        known = {*file.imports, *(each.name for each in file.types.values())}
        known.update(name for each in file.facts.types for name in each.type_parameters)
        known.update(name for each in file.facts.functions for name in each.type_parameters)
        for written, line in _written_types(file, scopes):
            if (first := written.partition(".")[0])[:1].isupper() and line < types.get(first, line + 1):
                types[first] = line
        for missing in types.keys() - known - types_of_package("java.lang"):
            yield from self._of_type(file, missing, types[missing])

    def _affected_imports(self, file: DeclaredFile) -> list[Import]:
        program = self._program
        if program.other is None:
            return list(file.facts.imports)
        other = program.other.index.resolver.file(program.path_on_other_side(file.path))
        kept = {(each.module, each.name) for each in other.facts.imports}
        altered = program.shared(altered_declarations)
        return [
            each
            for each in file.facts.imports
            if (each.module, each.name) not in kept
            or each.name in altered
            or last_name(each.module) in altered
        ]

    def _of_import(self, path: str, imported: Import) -> Iterator[Fault]:
        whole = imported.module if imported.is_static else f"{imported.module}.{imported.name}"
        if imported.name in ("*", ALL_PACKAGES) or whole.startswith(("java.", "javax.", "jakarta.")):
            return
        if not self._has_sources(whole.split(".")[:2]) and self._program.base is None:
            return
        if whole in self._existing and not imported.is_static:
            return
        name, line, base = whole.rpartition(".")[2], imported.line, self._program.base
        if (declared := self._resolver.find_type(whole, path)) is None:
            was_there = base and base.index.resolver.find_type(whole, path)
            if (was_there and not self._may_be_generated(name)) or self._is_missing(whole, name):
                message = Message.of("file", module=whole, hint="")
                yield Fault("import", path, line, name, message, unless_sure(was_there))
        elif not imported.is_static:
            self._existing.add(whole)
        elif (inherited := self._members.of_libraries(declared)) is not None:
            name = imported.name
            is_there = name in inherited or self._members.has_method(declared, name)
            is_there = is_there or self._resolver.field_named(declared, name) is not None
            if not is_there and not self._resolver.java.member_type(declared, name):
                known = member_names(self._index, declared)
                message = Message.of("name", name=name, module=declared.name, hint=hint(name, known))
                yield Fault("import", path, line, name, message)

    def _is_missing(self, whole: str, name: str) -> bool:
        """A library may share a package with the project, and then many of its classes are imported."""
        package = whole.rpartition(".")[0]
        if not self._is_own(package) or self._may_be_generated(name) or not self._directories[package]:
            return False
        if not all(is_intact(self._index, each) for each in self._index.declaring(name, ("java",))):
            return False
        imports = (each for path in self._sample(package) for each in self._resolver.file(path).facts.imports)
        others = {each.name for each in imports if each.module == package and each.name not in (name, "*")}
        return all(self._resolver.find_type(f"{package}.{each}") for each in others)

    def _free_names(self, scope: Scope, file: DeclaredFile) -> Iterator[ir.Name]:
        """Those that are no imports, locals, fields or methods."""
        fields = file.variables(scope.function.owner)
        names = [
            each for each in scope.nodes(ir.Name) if each.name not in file.imports and each.name not in fields
        ]
        names = [each for each in names if each.name.isidentifier() and not scope.local(each)]
        skipped: set[ir.Node] = {call.callee for call in scope.nodes(ir.Call)}
        skipped |= anonymous_code(scope)
        for switch in scope.nodes(ir.Switch):
            skipped.update(walk([label for case in switch.cases for label in case.labels]))
        for name in names:
            is_word = name not in skipped and name.name not in ("this", "super", "_")
            if is_word and not self._resolver.variable_named(name.name, scope.path, scope.function.owner):
                yield name

    def _of_variable(self, scope: Scope, name: ir.Name) -> Iterator[Fault]:
        word, owners, file = name.name, enclosing(scope.function.owner), self._resolver.file(scope.path)
        if word in self._resolver.java.boxes or word == "void":
            return
        marks = [mark for each in owners for mark in each.declaration.annotations]
        if (
            annotation_named(marks, *LOGGER_TYPES, "CustomLog", "Flogger", "JBossLog")
            and "log" in word.lower()
        ):
            return
        opened = [each.module for each in file.wildcards if each.is_static]
        may_be_imported = not all(self._is_closed(each, scope.path) for each in opened)
        if may_be_imported and not word[0].islower():
            return
        is_open = self._members.has_library_superclass if word[0].islower() else self._is_open
        was_there = self._was_field(scope, word)
        if (any(map(is_open, owners)) and not was_there) or not (
            was_there or self._index.shared(is_whole_project)
        ):
            return
        chain = [dotted_name(each) or "" for each, _ in scope.ancestors(name) if isinstance(each, ir.Member)]
        if any(re.match(rf"{re.escape(word)}(\.[a-z_0-9]+)*\.[A-Z]", each) for each in chain):
            return
        if (
            word.isupper()
            and not was_there
            and (chain or self._resolver.resolve_type(word, scope.path, scope.function).declared)
        ):
            return
        if word.isupper() and word in types_of_package("java.util"):
            return
        known = [*scope.locals.by_name, *(field.name for each in owners for field in each.declaration.fields)]
        message = Message.of(name=word, hint=hint(word, [each for each in known if each != word]))
        is_sure = not may_be_imported and not any(map(is_open, owners))
        if is_sure or was_there or word in scope.locals.by_name:
            yield Fault("undefined", scope.path, name.line, word, message, unless_sure(is_sure))

    def _was_field(self, scope: Scope, name: str) -> bool:
        earlier = self._members.earlier(scope.function.owner) if scope.function.owner else None
        return bool(earlier and earlier[0].resolver.variable_named(name, earlier[1].path, earlier[1]))

    def _is_open(self, declared: DeclaredType) -> bool:
        return not self._members.is_closed(declared)

    def _is_closed(self, qualified_name: str, path: str) -> bool:
        declared = self._resolver.find_type(qualified_name, path)
        return declared is not None and self._members.is_closed(declared)

    def _of_type(self, file: DeclaredFile, name: str, line: int) -> Iterator[Fault]:
        packages = [each.module for each in file.wildcards if not each.is_static]
        if any(name in types_of_package(each) for each in packages):
            return
        resolver, path, package = self._resolver, file.path, file.facts.package
        if any(resolver.resolve_type(name, path, each).declared for each in file.types.values()):
            return
        if not all(is_intact(self._index, each) for each in self._index.declaring(name, ("java",))):
            return
        # The facts hold no type parameters of the methods of anonymous classes.
        if (
            re.search(rf"<(?:\w+, *)*{name}(?:, *\w+| extends [^>]+)*> +[\w<]", self._index.text(path))
            and name.isupper()
        ):
            return
        origin, was_known = self._origin(path, name)
        if origin in (package, *(each.module for each in file.wildcards)) and not was_known:
            return
        if origin in packages and not self._directories[origin]:
            return
        is_open = any(not types_of_package(each) and not self._directories[each] for each in packages)
        around = [
            each for each in file.types.values() if each.declaration.line < line <= each.declaration.end_line
        ]
        may_inherit = any(map(self._is_open, around)) or any(each.is_static for each in file.wildcards)
        if was_known:
            is_fault = not (origin == package and self._may_be_generated(name))
        elif origin:
            is_fault = not (is_open and not self._directories[origin]) and not (
                may_inherit and name in _INHERITED_TYPES
            )
        else:
            is_fault = not (is_open or may_inherit or self._may_be_generated(name)) and self._is_own(package)
        if is_fault and (was_known or self._index.shared(is_whole_project)):
            is_sure = (was_known or (origin and not may_inherit)) and not is_open
            message = Message.of("type", name=name)
            yield Fault(
                "undefined", path, line, name, message, unless_sure(is_sure), is_minor_if_old=not is_sure
            )

    def _origin(self, path: str, name: str) -> tuple[str | None, bool]:
        """The package that it comes from elsewhere, and whether the file had it before the change."""
        if self._program.base:
            resolver = self._program.base.index.resolver
            old = resolver.file(self._program.path_on_other_side(path))
            if imported := old.imports.get(name):
                return imported.module, True
            if old.types and (declared := resolver.resolve_type(name, old.path).declared):
                return resolver.file(declared.path).facts.package, True
        imports = [self._resolver.file(each).imports.get(name) for each in self._sample(name)]
        origins = [each.module for each in imports if each and not each.is_static and each.module.islower()]
        own = [self._resolver.file(each) for each in self._index.declaring(name, ("java",))]
        origins += [each.facts.package for each in own if name in each.types]
        origins += [
            each
            for each in ("java.util", "java.time", "java.math", "lombok")
            if name in types_of_package(each)
        ]
        here = self._resolver.file(path)
        visible = {here.facts.package, *(each.module for each in here.wildcards)}
        return min(origins, key=lambda each: each not in visible, default=None), False

    def _sample(self, words: str) -> list[str]:
        paths = self._index.mentioning(words, languages=("java",))
        return paths[:: 1 + len(paths) // _SAMPLE]

    def _may_be_generated(self, name: str) -> bool:
        """Or written in another language of the JVM."""
        if _GENERATED.fullmatch(name) or any(f"/{name}." in each for each in self._index.snapshot.hidden):
            return True
        return self._has_generator or name.lower() in self._schemas

    @cached_property
    def _has_generator(self) -> bool:
        builds = [each for each in self._index.snapshot.entries if each.endswith(("pom.xml", ".gradle"))]
        return any(_GENERATORS.search(self._index.text(each)) for each in builds)

    @cached_property
    def _schemas(self) -> str:
        paths = [each for each in self._index.snapshot.entries if each.endswith(_SCHEMAS)]
        return " ".join(f"{each} {self._index.text(each)}" for each in paths).lower().replace("_", "")

    def _is_own(self, package: str) -> bool:
        """Not a library's package, in which the project keeps a patched class."""
        prefix = ".".join(package.split(".")[:2])
        return bool(package) and 3 * self._directories[f"{prefix}.*"] > self._file_count

    @cached_property
    def _file_count(self) -> int:
        return len(self._index.paths_in("java"))

    def _has_sources(self, start: list[str]) -> bool:
        return self._directories[f"{'.'.join(start)}.*"] > 0

    @cached_property
    def _directories(self) -> Counter[str]:
        """How many files lie in each package, going by their paths. `a.b.*` counts all below `a.b`."""
        found: Counter[str] = Counter()
        for directory, count in Counter(map(posixpath.dirname, self._index.paths_in("java"))).items():
            steps = re.sub(r"^(.*?/)?src/\w+/java/|^(.*/)?src/", "", f"{directory}/").split("/")[:-1]
            found.update({".".join(steps): count, f"{'.'.join(steps[:2])}.*": count})
        return found


def _written_types(file: DeclaredFile, scopes: list[Scope]) -> Iterator[tuple[str, int]]:
    facts = file.facts
    written = [(each, holder.line) for holder in facts.types for each in holder.supertypes]
    written += [(each, f.line) for f in facts.functions for each in (f.returns, *f.throws) if each]
    variables = [each for holder in facts.types for each in holder.fields]
    variables += [each for function in facts.functions for each in function.parameters]
    written += [(each.type, each.line) for each in variables if each.type]
    for scope in scopes:
        hidden = anonymous_code(scope)
        nodes: list[ir.Declare | ir.New | ir.Cast] = [
            *scope.nodes(ir.Declare),
            *scope.nodes(ir.New),
            *scope.nodes(ir.Cast),
        ]
        written += [(each.type, each.line) for each in nodes if each.type and each not in hidden]
    for each, line in written:
        yield each.name, line
        written += [(argument, line) for argument in each.arguments]
    holders: list[TypeDeclaration | Function | Variable] = [*facts.types, *facts.functions, *variables]
    for annotated in holders:
        for mark in annotated.annotations:
            yield mark.name, mark.line
            members = [node for node in walk(list(mark.arguments.values())) if isinstance(node, ir.Member)]
            yield from ((each.owner.name, each.line) for each in members if isinstance(each.owner, ir.Name))
