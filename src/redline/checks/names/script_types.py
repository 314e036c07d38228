"""Members against the types that a TypeScript project writes down.

Many such projects never run the compiler, so only what goes wrong at run time counts.
"""

import re
from collections.abc import Iterator

from redline.checks.names.faults import Fault, is_intact
from redline.checks.program import Program
from redline.checks.vue.knowledge import meant
from redline.findings import Message
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.locals import Local
from redline.program.script.scope import ScriptScope
from redline.program.script.vue_options import entries, is_closed
from redline.program.script.vue_types import properties_of
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, Literal, ResolvedType
from redline.program.walking import (
    called_name,
    names_any,
    receiver_of,
    returned_values,
    spelling,
)
from redline.regexes import lazy_regex

OF_ANY_OBJECT = frozenset(
    {
        "constructor",
        "prototype",
        "name",
        "length",
        "call",
        "apply",
        "bind",
        "toString",
        "valueOf",
        "__proto__",
    }
    | {"hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"}
)
_VAGUE = ("any", "unknown", "object", "const")
_WRAPPERS = ("ref", "shallowRef", "reactive", "unref", "toRaw", "withDefaults", "cloneDeep")
_NARROWS = lazy_regex(r"(is|has|assert)[A-Z]")
_OF_SERVER = lazy_regex(r"(?i)\b(api|service|type|model|interface)s?\b")


class ScriptTypes:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._index = program.index
        self._resolver = program.index.resolver
        self._written: dict[ir.Expression, bool] = {}
        self._properties: dict[ResolvedType, set[str]] = {}

    def is_written(self, scope: ScriptScope, value: ir.Expression) -> bool:
        """Whether its type follows from annotations. Inference alone also guesses from first values."""
        if value not in self._written:
            self._written[value] = False
            self._written[value] = self._is_written(scope, value)
        return self._written[value]

    def _is_written(self, scope: ScriptScope, value: ir.Expression) -> bool:
        match value:
            case ir.Cast():
                return is_exact(scope, value.type)
            case ir.New():
                return True
            case ir.Name(name="this"):
                is_static = "static" in scope.function.function.modifiers or scope.function.name == "<static>"
                return not (is_static or id(value) in scope.locals.receivers or scope.path.endswith(".vue"))
            case ir.Name() if local := scope.local(value):
                return self._is_written_local(scope, local)
            case ir.Name() if isinstance(found := scope.meaning(value.name), DeclaredVariable):
                for code in self._resolver.file(found.path).methods.get(None, {}).get(MODULE_CODE, ()):
                    home = self.scope_of(code)
                    local = home.locals.outermost.get(found.variable.name)
                    return local is not None and self._is_written_local(home, local)
            case ir.Member() if self.is_written(scope, value.owner):
                return all(
                    self._is_written_member(each, value.name) for each in options_of(scope, value.owner)
                )
            case ir.Subscript(owner=inner) | ir.Operation(operator="await", operands=(inner,)):
                return self.is_written(scope, inner)
            case ir.Call() if targets := scope.declared_targets(value):
                return all(map(self._has_written_result, targets))
            case ir.Call(arguments=(ir.Record(pairs=()), source)) if (
                spelling(value.callee) == "Object.assign"
            ):
                return self.is_written(scope, source)
            case ir.Record(pairs=(ir.Pair(key=None, value=source),)):
                return self.is_written(scope, source)
            case ir.Call(type_arguments=(first, *_)):
                return is_exact(scope, first)
            case ir.Call(callee=ir.Name(name=name), arguments=(first, *_)) if name in _WRAPPERS:
                return self.is_written(scope, first)
            case ir.Call(callee=ir.Member(name=name)) if name not in ("map", "flatMap", "reduce", "then"):
                return self.is_written(scope, value.callee.owner)  # type: ignore[union-attr]
        return False

    def _is_written_local(self, scope: ScriptScope, local: Local) -> bool:
        if local.type:
            return is_exact(scope, local.type)
        if source := scope.locals.iterables.get(id(local)) or scope.table_data.get(id(local)):
            return self.is_written(scope, source)
        if given := scope.locals.lambda_parameters.get(id(local)):
            taker = scope.locals.arguments.get(id(given.function))
            source = receiver_of(taker.call) if taker and called_name(taker.call) != "reduce" else None
            return source is not None and self.is_written(scope, source)
        values = scope.values_of(local) if type(local) is ir.Declare else []
        return len(values) == 1 and self.is_written(scope, values[0])

    def _is_written_member(self, owner: ResolvedType, name: str) -> bool:
        if owner.name == "{}" and isinstance(literal := owner.origin, Literal) and not owner.arguments:
            entry = entries(literal.node).get(name)
            return entry is not None and self.is_written(self.scope_of(literal.function), entry.value)
        field = self._resolver.field_named(owner.declared, name) if owner.declared else None
        if field is None:
            return not owner.declared
        written = field.variable.type
        return not names_any(written, _VAGUE) if written else type(field.variable.value) is ir.New

    def _has_written_result(self, target: DeclaredFunction) -> bool:
        scope = self.scope_of(target.outer or target)
        if target.function.returns:
            return is_exact(scope, target.function.returns)
        results = list(returned_values(target.function.body))
        is_listed = len(results) == 1 and type(results[0]) is ir.Record
        return is_listed or (len(results) == 1 and self.is_written(scope, results[0]))

    def scope_of(self, function: DeclaredFunction) -> ScriptScope:
        scope = self._resolver.scope(function)
        assert isinstance(scope, ScriptScope)
        return scope

    def members(self, scope: ScriptScope) -> Iterator[Fault]:
        seen = set()
        for member in scope.nodes(ir.Member):
            name = member.name
            if (
                name in OF_ANY_OBJECT - {"name"}
                or name[:1] in "$_"
                or not self.is_written(scope, member.owner)
            ):
                continue
            options = options_of(scope, member.owner)
            known = [self.known(scope, each) for each in options]
            if options and all(known) and not any(name in each for each in known) and name not in seen:
                seen.add(name)
                yield from self._lacking(scope, member, options, set().union(*known))

    def known(self, scope: ScriptScope, owner: ResolvedType) -> set[str]:
        """Its members; empty if there may be more."""
        if owner not in self._properties:
            literal = owner.origin.node if isinstance(owner.origin, Literal) else None
            if type(literal) is ir.Record and owner.name == "{}" and not owner.arguments:
                found = set(entries(literal)) if is_closed(literal) else set()
            elif (declared := owner.declared) and (
                owner.origin is declared or declared.declaration.kind == "enum"
            ):
                found = set()
            else:
                found = set(
                    properties_of(scope, ResolvedType(owner.name, owner.arguments, owner.declared)) or ()
                )
            self._properties[owner] = found
        return self._properties[owner]

    def _lacking(
        self, scope: ScriptScope, member: ir.Member, options: list[ResolvedType], known: set[str]
    ) -> Iterator[Fault]:
        index, name, text = self._index, member.name, self._index.text(scope.path)
        if (
            name not in text
            or not all(self._is_whole(each, name) for each in options)
            or _is_asked(scope, member)
        ):
            return
        parent = scope.parents.get(member)
        is_stored = type(parent) is ir.Assign and parent.target is member and parent.end > 0
        word = re.escape(name)
        right = meant(name, known)
        right = right if right and right.rstrip("s") != name.rstrip("s") else None
        declared = options[0].declared
        is_class = declared is not None and declared.declaration.kind == "class"
        is_alone = len(re.findall(rf"\b{word}\b", text)) == 1
        if is_stored and not (is_alone and (right or is_class or index.mentioning(name) == [scope.path])):
            return
        # What the file itself adds is there, whatever the type says.
        if not is_stored and re.search(rf"""\.{word} = |\b{word}: |['"]{word}['"] in |, {word} \}}""", text):
            return
        is_called = type(parent) is ir.Call and parent.callee is member
        is_sure = right or is_class or is_called or not declared or self._is_complete(scope, member, declared)
        owner = declared.name if declared else spelling(member.owner).removesuffix(".value")
        hint = Message.shared(" Did you mean `$NAME`?", name=right) if right else ""
        message = Message.of(name=name, owner="{…}" if owner[0] == "<" else owner, hint=hint)
        place = (declared.path, declared.declaration.line) if declared else None
        yield Fault(
            "member", scope.path, member.line, name, message, "warning" if is_sure else "info", place, owner
        )

    def _is_complete(self, scope: ScriptScope, member: ir.Member, declared: DeclaredType) -> bool:
        """Types of what a server sends often lack fields, which several pages then use."""
        if not _OF_SERVER.search(declared.path) and not declared.name.endswith(("VO", "DTO", "Vo", "Dto")):
            return True
        known, owner = self.known(scope, declared.as_type()), spelling(member.owner)
        read = {each.name for each in scope.nodes(ir.Member) if spelling(each.owner) == owner}
        is_new = self._program.other or self._index.mentioning(member.name) == [scope.path]
        return bool(is_new) and read - known <= {member.name}

    def _is_whole(self, owner: ResolvedType, name: str) -> bool:
        """Neither a subtype, a decorator nor a second declaration supplies the member."""
        if owner.declared is None:
            return True
        resolver, index = self._resolver, self._index
        family = [*resolver.lineage(owner.declared), *resolver.subtypes(owner.declared)]
        return not any(
            each.declaration.annotations
            or not is_intact(index, each.path)
            or (each.path.endswith(".d.ts") and "export" not in each.declaration.modifiers)
            or resolver.field_named(each, name)
            or resolver.methods_named(each, name)
            or len(re.findall(rf"\b(?:class|interface) {re.escape(each.name)}\b", index.text(each.path))) > 1
            or (each.declaration.kind == "class" and not each.path.endswith((".ts", ".tsx")))
            for each in family
        )


def options_of(scope: ScriptScope, value: ir.Expression) -> list[ResolvedType]:
    return scope.members.options(scope.inferred_type(value))


def is_exact(scope: ScriptScope, written: ir.TypeName) -> bool:
    parts = written.arguments if written.name == "|" else (written,)
    return not names_any(written, _VAGUE) and all(
        scope.members.expanded(scope.resolve(each)) for each in parts
    )


def _is_asked(scope: ScriptScope, member: ir.Member) -> bool:
    """The function tests what the value is, which narrows its type."""
    owner = spelling(member.owner)
    tested = [each.operands[0] for each in scope.nodes(ir.Operation) if each.operator == "instanceof"]
    tested += [
        given
        for call in scope.nodes(ir.Call)
        if _NARROWS.match(called_name(call))
        for given in call.arguments
    ]
    return any(f"{owner}.".startswith(f"{spelling(each)}.") for each in tested)
