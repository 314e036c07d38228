"""Go."""

import posixpath
import re
from collections.abc import Iterator

from redline.checks.affected import altered_declarations
from redline.checks.names.faults import (
    Fault,
    arity,
    checked_files,
    checked_functions,
    duplicate,
    duplicate_cases,
    importers_of_removed,
    is_hidden,
    is_intact,
    is_whole_project,
    lacking,
    removed_files,
    wrong_count,
)
from redline.checks.program import Program
from redline.findings import Message, Span
from redline.program import ir
from redline.program.facts import Variable
from redline.program.go.scope import GoScope
from redline.program.go.types import BUILT_IN, PREDECLARED, RESULTS
from redline.program.symbols import DeclaredType, Module, ResolvedType
from redline.program.walking import dotted_name, is_spread, returned_values
from redline.rules.messages import hint

_KNOWN = BUILT_IN | PREDECLARED | {"_", "iota", "nil", "true", "false", "C"}


def faults(program: Program) -> Iterator[Fault]:
    others = [*_dependents(program), *importers_of_removed(program, "go")]
    paths = checked_files(program, "go", others=others)
    for path, functions in checked_functions(program, paths, "go", whole=set(others)).items():
        yield from _removed_packages(program, path)
        seen: dict[str, int] = {}
        for function in program.index.resolver.functions_in(path):
            line = function.function.line
            if (
                function.name not in ("init", "_")
                and (first := seen.setdefault(function.label, line)) != line
            ):
                yield duplicate(path, "function", function.name, line, first, "critical")
        for scope in map(program.index.resolver.scope, functions):
            if isinstance(scope, GoScope) and scope.function.function.body:
                yield from _Check(program, scope).faults()
                yield from duplicate_cases(scope)


def _dependents(program: Program) -> list[str]:
    """The files that name a type that loses a method, or an interface that gains one."""
    index, found = program.index, []
    for path in program.paths_in("go") if program.other else ():
        assert program.other
        there = program.other.index.resolver.file(program.path_on_other_side(path))
        here = index.resolver.file(path)
        old, new = (there, here) if program.base else (here, there)
        interfaces = {name for name, each in new.types.items() if each.declaration.kind == "interface"}
        # A new method of any other type breaks none of its users.
        demanded = {
            each for each in new.labelled.keys() - old.labelled.keys() if each.partition(".")[0] in interfaces
        }
        altered = demanded | (old.labelled.keys() - new.labelled.keys())
        for owner in {label.partition(".")[0] for label in altered if "." in label}:
            found += index.mentioning(owner, languages=("go",))
    return found


def _removed_packages(program: Program, path: str) -> Iterator[Fault]:
    if program.base is None or not (removed := removed_files(program)):
        return
    now, old = program.index.resolver.names(path), program.base.index.resolver.names(path)
    for each in program.index.resolver.file(path).facts.imports:
        was = old.module_named(each.module, path)
        if (
            isinstance(was, Module)
            and was.path in removed
            and not isinstance(now.module_named(each.module, path), Module)
        ):
            message = Message.of("file", module=each.module, hint="")
            yield Fault("import", path, each.line, each.module, message, removed=Span(was.path, 1, 1))


class _Check:
    def __init__(self, program: Program, scope: GoScope) -> None:
        self._program = program
        self._index = program.index
        self._scope = scope
        self._resolver = scope.resolver

    def faults(self) -> Iterator[Fault]:
        scope, function = self._scope, self._scope.function.function
        # The keys of a literal whose type is not known may be the names of its fields.
        keys = {pair.key for record in scope.nodes(ir.Record) for pair in record.pairs}
        qualifiers = {member.owner for member in scope.nodes(ir.Member)}
        for name in scope.nodes(ir.Name):
            if name.end and name not in keys and name.name.isidentifier() and not scope.local(name):
                yield from self._of_name(name.name, name.line, name in qualifiers)
        for member in scope.nodes(ir.Member):
            yield from self._of_member(member)
        for call in scope.nodes(ir.Call):
            yield from self._of_call(call)
        for record in scope.nodes(ir.Record):
            yield from self._of_record(record)
        typed: list[Variable | ir.Declare | ir.Record | ir.Items] = [
            *function.parameters,
            *scope.nodes(ir.Declare),
        ]
        typed += (*scope.nodes(ir.Record), *scope.nodes(ir.Items))
        written = [(each.type, each.line) for each in typed if each.type]
        written += [(function.returns, function.line)] if function.returns else []
        for each, line in written:
            yield from self._of_type(each.name, line)
            written += [(argument, line) for argument in each.arguments if each.name != "struct"]
        yield from self._of_interfaces()
        yield from self._of_results()

    def _is_complete(self, directory: str) -> bool:
        """Whether no file of a package is unreadable or left to a generator."""
        index, paths = self._index, self._scope.names.packages.files(directory)
        if (
            is_hidden(index, directory)
            or not index.shared(is_whole_project)
            or not all(is_intact(index, each) for each in paths)
        ):
            return False
        ignoring = [
            each for each in (".gitignore", posixpath.join(directory, ".gitignore")) if each in index.snapshot
        ]
        is_ignored = any(
            line.strip().endswith(".go") for each in ignoring for line in index.text(each).split("\n")
        )
        generators = index.mentioning("go", "generate", languages=("go",), among=paths) if is_ignored else []
        schemas = [each for each in index.snapshot.entries if each.endswith(".proto")] if is_ignored else []
        return not generators and not schemas

    def _of_name(self, name: str, line: int, may_be_package: bool) -> Iterator[Fault]:
        scope, file = self._scope, self._resolver.file(self._scope.path)
        if (
            name in _KNOWN
            or scope.meaning(name)
            or file.wildcards
            or scope.resolve(ir.TypeName(name)).is_variable
        ):
            return
        text = self._index.text(scope.path)
        # The grammar does not know a method's own type parameters, which Go has since 1.27.
        if re.search(rf"(?m)^func \([^()]*\) \w+\[[^(\n]*\b{name}\b", text):
            return
        # A library's package need not be named after its directory.
        if may_be_package and any(
            f"{each.alias}." not in text.replace(f'"{each.module}"', "")
            for each in file.facts.imports
            if each.alias != "_"
        ):
            return
        if all(each.name != name for each in file.types.values()) and self._is_complete(
            posixpath.dirname(scope.path)
        ):
            known = [
                each for each in (*scope.locals.by_name, *file.variables(), *file.labelled) if each != name
            ]
            yield Fault("undefined", scope.path, line, name, Message.of(name=name, hint=hint(name, known)))

    def _of_type(self, name: str, line: int) -> Iterator[Fault]:
        qualifier, _, simple = name.rpartition(".")
        if qualifier.isidentifier():
            yield from self._of_package(qualifier, simple, line)
        elif name.isidentifier() and name not in ("map", "chan", "func", "struct", "interface"):
            yield from self._of_name(name, line, may_be_package=False)

    def _of_package(self, qualifier: str, name: str, line: int) -> Iterator[Fault]:
        package = self._scope.meaning(qualifier)
        is_missing = isinstance(package, Module) and not self._scope.meaning(f"{qualifier}.{name}")
        if is_missing and isinstance(package, Module) and self._is_complete(posixpath.dirname(package.path)):
            yield Fault(
                "member", self._scope.path, line, name, Message.of(name=name, owner=qualifier, hint="")
            )

    def _closed(self, resolved: ResolvedType | None) -> DeclaredType | None:
        """Its declaration, if that and all which it embeds are the project's own."""
        if resolved is None or resolved.declared is None:
            return None
        return (
            resolved.declared if all(each.declared for each in self._resolver.supertypes(resolved)) else None
        )

    def _lacking(self, owner: DeclaredType | None, name: str, line: int) -> Iterator[Fault]:
        resolver = self._resolver
        if owner is None or resolver.field_named(owner, name) or resolver.methods_named(owner, name):
            return
        if all(
            self._is_complete(posixpath.dirname(each.path)) and self._is_single(each)
            for each in resolver.lineage(owner)
        ):
            yield lacking(self._index, self._scope.path, line, owner, name)

    def _is_single(self, declared: DeclaredType) -> bool:
        """Each platform may have a type of its own."""
        return len(
            self._scope.names.meanings(declared.declaration.name, declared.path)
        ) == 1 and "go:build" not in self._index.text(declared.path)

    def _of_member(self, member: ir.Member) -> Iterator[Fault]:
        scope, owner = self._scope, member.owner
        if (
            isinstance(owner, ir.Name)
            and not scope.local(owner)
            and isinstance(scope.meaning(owner.name), Module)
        ):
            yield from self._of_package(owner.name, member.name, member.line)
        elif member.end:
            yield from self._lacking(self._closed(scope.type_of(owner)), member.name, member.line)

    def _of_record(self, record: ir.Record) -> Iterator[Fault]:
        # Since Go 1.27 a key may be a field of what the struct embeds.
        owner = self._closed(self._scope.resolve(record.type)) if record.type else None
        for key in (pair.key for pair in record.pairs) if owner and owner.declaration.kind == "class" else ():
            if isinstance(key, ir.Constant):
                yield from self._lacking(owner, str(key.value), key.line)

    def _of_call(self, call: ir.Call) -> Iterator[Fault]:
        scope, given = self._scope, len(call.arguments)
        targets = (
            scope.declared_targets(call)
            if isinstance(call.callee, ir.Member)
            or not scope.locals.by_name.get(dotted_name(call.callee) or "")
            else []
        )
        if len(targets) != 1 or any(map(is_spread, call.arguments)):
            return
        callee, receiver = targets[0], call.callee.owner if isinstance(call.callee, ir.Member) else None
        skipped = int(callee.function.owner is not None)
        takes = arity(callee.function.parameters[skipped:])
        # One call may give several values, and `T.Method(x)` takes its receiver as an argument.
        if given in takes or (given == 1 and takes.stop > 2 and isinstance(call.arguments[0], ir.Call)):
            return
        if skipped:
            is_type = isinstance(scope.meaning(dotted_name(receiver) or "?"), DeclaredType)
            found = scope.type_of(receiver)
            if is_type or isinstance(receiver, ir.Operation) or not (found and found.declared):
                return
            is_promoted = (
                self._closed(found) and len(self._resolver.methods_named(found.declared, callee.name)) == 1
            )
            if found.declared is not callee.owner and not is_promoted:
                return
        yield wrong_count(scope.path, call.line, callee, given, skipped)

    def _of_results(self) -> Iterator[Fault]:
        """An assignment must take exactly the values that its call gives."""
        scope = self._scope
        taken: dict[ir.Expression, int] = {}
        for operation in scope.nodes(ir.Operation):
            match operation.operator, operation.operands:
                case "result", (whole, ir.Constant(value=int(position))):
                    call = scope.only_value(whole)
                    taken[call] = max(taken.get(call, 2), position + 1)
        single = [each.value for each in scope.nodes(ir.Declare) if each.value and each.name.isidentifier()]
        single += [
            each.value for each in scope.nodes(ir.Assign) if (dotted_name(each.target) or "<")[0] != "<"
        ]
        for value, least in (dict.fromkeys(single, 1) | taken).items():
            targets = scope.declared_targets(value) if isinstance(value, ir.Call) else []
            if len(targets) == 1 and targets[0].name in self._program.shared(altered_declarations):
                callee, returns = targets[0], targets[0].function.returns
                count = len(returns.arguments) if returns and returns.name == RESULTS else int(bool(returns))
                # The facts hold nothing for a trailing `_`.
                if count < least or (least == 1 and count > 1):
                    message, place = (
                        Message.of("results", name=callee.name),
                        (callee.path, callee.function.line),
                    )
                    yield Fault("type", scope.path, value.line, callee.name, message, "critical", place)

    def _of_interfaces(self) -> Iterator[Fault]:
        """A value that is declared or returned as an interface must have its methods."""
        scope, function = self._scope, self._scope.function.function
        variables = (
            self._resolver.file(scope.path).facts.variables if "implicit" in function.modifiers else ()
        )
        uses = [(each.type, each.value) for each in variables]
        uses += [(each.type, each.value) for each in scope.nodes(ir.Declare)]
        for returned in returned_values(function.body):
            if function.returns and function.returns.name == RESULTS and isinstance(returned, ir.Items):
                uses += zip(function.returns.arguments, returned.items, strict=False)
            else:
                uses.append((function.returns, returned))
        for written, value in uses:
            interface = scope.resolve(written).declared if written and value else None
            if not value or not interface or interface.declaration.kind != "interface":
                continue
            owner = self._closed(scope.type_of(value))
            if owner is None or owner.declaration.kind != "class" or not self._is_single(owner):
                continue
            for wanted in (
                each
                for holder in self._resolver.lineage(interface)
                for each in self._resolver.methods(holder)
            ):
                counts = {
                    len(each.function.parameters) for each in self._resolver.methods_named(owner, wanted.name)
                }
                if len(wanted.function.parameters) not in counts and self._is_complete(
                    posixpath.dirname(owner.path)
                ):
                    message = Message.of("missing", owner=owner.name, name=wanted.label)
                    yield Fault(
                        "override",
                        scope.path,
                        value.line,
                        wanted.name,
                        message,
                        None,
                        (wanted.path, wanted.function.line),
                    )
