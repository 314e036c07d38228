"""Members that a script's class, enum, module or object lacks, and calls that do not fit their function."""

import re
from collections.abc import Iterator

from redline.analysis.values.parameters import needs_value
from redline.checks.affected import altered_declarations
from redline.checks.names.faults import (
    Fault,
    arity,
    checked_functions,
    is_intact,
    lacking,
    unless_sure,
    wrong_count,
)
from redline.checks.names.lost_members import has_member
from redline.checks.names.script_imports import is_plain, lacks_export
from redline.checks.names.script_types import OF_ANY_OBJECT, ScriptTypes
from redline.checks.names.script_values import wrong_arguments, wrong_values
from redline.checks.program import Program
from redline.findings import Message
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, TEMPLATE_CODE
from redline.program.script.modules import SCRIPTS
from redline.program.script.scope import ScriptScope
from redline.program.script.uses import Use, Uses
from redline.program.symbols import DeclaredFunction, DeclaredType, DeclaredVariable, Meaning, Module
from redline.program.walking import called_name, dotted_name, is_spread, last_name, receiver_of, walk
from redline.rules.messages import hint
from redline.text import split_lines


class ScriptMembers:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._index = program.index
        self._resolver = program.index.resolver
        self.types = ScriptTypes(program)

    def of_uses(self, path: str, uses: Uses) -> Iterator[Fault]:
        """Where the name before the dot or the call tells which declaration is meant."""
        resolver = self._resolver
        for use in uses.of_top:
            if use.role == "read" and (use.member or use.arguments is not None):
                yield from self._of_use(path, use, resolver.meaning(use.name, path))
        for use in uses.of_this if not path.endswith(".vue") else ():
            if use.role == "read":
                yield from self._of_use(path, use, resolver.file(path).types.get(use.name))

    def of_altered(self, paths: list[str]) -> Iterator[Fault]:
        """Calls whose callee only inferred types tell, of what the change itself alters."""
        program, resolver = self._program, self._resolver
        if program.base is None or not (altered := program.shared(altered_declarations)):
            return
        for path, functions in checked_functions(program, paths, *SCRIPTS).items():
            for scope in map(resolver.scope, functions):
                for call in scope.nodes(ir.Call):
                    targets = scope.declared_targets(call) if called_name(call) in altered else []
                    has_spread = any(map(is_spread, call.arguments))
                    if (
                        len(targets) == 1
                        and not has_spread
                        and self._earlier(targets[0], len(call.arguments))
                    ):
                        yield from self._of_call(path, call.line, targets[0], len(call.arguments))

    def of_typed(self, scope: ScriptScope) -> Iterator[Fault]:
        """Where written types tell which declaration is meant."""
        yield from self.types.members(scope)
        yield from wrong_values(self.types, scope)
        for call in scope.nodes(ir.Call):
            owner = receiver_of(call)
            is_plain = owner is None or (type(owner) is ir.Name and scope.local(owner) is None)
            if not call.end or (owner and not is_plain and not self.types.is_written(scope, owner)):
                continue
            targets = scope.declared_targets(call)
            callee = targets[0] if len(targets) == 1 and not any(map(is_spread, call.arguments)) else None
            if callee is None or not any(each.type for each in callee.function.parameters):
                continue
            if (
                wrong := list(wrong_arguments(self.types, scope, call, callee))
            ) and not self._has_other_forms(callee):
                yield from wrong
            if (owner and self.types.is_written(scope, owner)) or scope.function.name == TEMPLATE_CODE:
                yield from self._of_call(scope.path, call.line, callee, len(call.arguments))

    def _has_other_forms(self, callee: DeclaredFunction) -> bool:
        """It has overloads, or a variable's own type or a later assignment decides what it takes."""
        function = callee.function
        if callee.owner and len(self._resolver.own_methods_named(callee.owner, callee.name)) > 1:
            return True
        name = re.escape(last_name((function.owner or "") if callee.outer else callee.name))
        line = split_lines(self._index.text(callee.path))[function.line - 1]
        return re.search(rf"\b(?:let|var) {name}\b|\b{name}\??: (?!async |function|\(|<)", line) is not None

    def _of_use(self, path: str, use: Use, meaning: Meaning | None) -> Iterator[Fault]:
        name, callee = use.member, None
        match meaning:
            case DeclaredFunction() if not name:
                callee = meaning
            case DeclaredType() if not name and meaning.declaration.kind == "class":
                callee = next(iter(self._resolver.own_methods_named(meaning, CONSTRUCTOR)), None)
            case _ if not name or name in OF_ANY_OBJECT:
                pass
            case Module() if self._is_namespace(path, use.name, meaning):
                member = self._resolver.names(path).module_member(meaning, name)
                callee = member if isinstance(member, DeclaredFunction) else None
                if lacks_export(self._index, meaning.path, name):
                    known = self._resolver.scripts.declarations(meaning.path)
                    message = Message.of(
                        "name",
                        name=name,
                        module=self._resolver.file(path).imports[use.name].module,
                        hint=hint(name, known),
                    )
                    yield Fault(
                        "import", path, use.line, name, message, unless_sure(use.arguments is not None)
                    )
            case DeclaredType() if meaning.declaration.kind in ("class", "enum"):
                methods = self._resolver.methods_named(meaning, name)
                callee = methods[0] if len(methods) == 1 else None
                if not has_member(self._resolver, meaning, name) and self._is_closed(meaning, name):
                    is_sure = use.arguments is not None or meaning.declaration.kind == "enum"
                    yield lacking(self._index, path, use.line, meaning, name, unless_sure(is_sure))
            case DeclaredVariable() if held := self._object(meaning, use):
                if name not in held:
                    message = Message.of(name=name, owner=use.name, hint=hint(name, held))
                    place, severity = (
                        (meaning.path, meaning.variable.line),
                        unless_sure(use.arguments is not None),
                    )
                    yield Fault(
                        "member", path, use.line, name, message, severity, place, meaning.variable.name
                    )
                elif isinstance(value := held[name], ir.Lambda):
                    callee = self._resolver.file(meaning.path).held_functions.get(value)
        if callee and use.arguments is not None:
            yield from self._of_call(path, use.line, callee, use.arguments)

    def _is_namespace(self, path: str, name: str, module: Module) -> bool:
        imported = self._resolver.file(path).imports.get(name)
        return (
            imported is not None and not imported.name and is_plain(self._index, imported.module, module.path)
        )

    def _object(self, declared: DeclaredVariable, use: Use) -> dict[str, ir.Expression]:
        """The members of a table of constants or functions. Nothing for an object that may get more."""
        variable, value = declared.variable, declared.variable.value
        if isinstance(value, ir.Cast) and value.type.name == "const":
            value = value.value
        is_table = use.arguments is not None or use.name[0].isupper()
        if (
            not (is_table and isinstance(value, ir.Record))
            or variable.type
            or "const" not in variable.modifiers
        ):
            return {}
        held = {str(pair.key.value): pair.value for pair in value.pairs if isinstance(pair.key, ir.Constant)}
        if len(held) < len(value.pairs) or not is_intact(self._index, declared.path):
            return {}
        if use.member in held:
            return held
        # Whatever is given an object may add to it, but hardly to a table of constants.
        given = rf"(?:(?<!keys)(?<!values)(?<!entries)\(|,)\s*+{re.escape(use.name)}\s*+[,)]"
        is_given = not use.name[0].isupper() and re.search(given, self._index.text(declared.path))
        return {} if is_given or self._may_grow(use.name, use.member, declared.path) else held

    def _may_grow(self, owner: str, member: str, path: str) -> bool:
        holder = rf"(?:this|{re.escape(owner)}(?:\.prototype)?)"
        assigned = rf"{holder}\.{re.escape(member)}\s*+(?:\|\||\?\?)?=(?!=)"
        extended = (
            rf"{holder}\[[^\]]*+\]\s*+=(?!=)|(?:assign|definePropert\w+|[mM]ixins?|extend)\(\s*+{holder}\b"
        )
        merged = rf"\b(?:namespace|interface)\s++{re.escape(owner)}\b|\[\w+: string\]:|new Proxy\(this"
        others = self._index.mentioning(owner, member, languages=SCRIPTS)
        growth = re.compile(f"{assigned}|{extended}|{merged}")
        elsewhere = re.compile(rf"(?<!this)\.{re.escape(member)}\s*+=(?!=)")
        text = self._index.text
        return bool(growth.search(text(path))) or any(elsewhere.search(text(each)) for each in others)

    def _is_closed(self, owner: DeclaredType, name: str) -> bool:
        resolver = self._resolver
        if not all(each.declared for each in resolver.supertypes(owner.as_type())):
            return False
        family = [*resolver.lineage(owner), *resolver.subtypes(owner)]
        return not any(
            each.declaration.annotations
            or each.path.endswith(".d.ts")
            or not is_intact(self._index, each.path)
            or has_member(self._resolver, each, name)
            or self._may_grow(each.name, name, each.path)
            for each in family
        )

    def _earlier(self, callee: DeclaredFunction, given: int) -> list[str] | None:
        """The parameters before the change, if it alters them and they took so many arguments."""
        if self._program.base is None:
            return None
        file = self._program.base.index.resolver.file(self._program.path_on_other_side(callee.path))
        old = [
            each for each in (*file.functions, *file.held_functions.values()) if each.label == callee.label
        ]
        if len(old) != 1 or given not in arity(old[0].function.parameters):
            return None
        return [each.name for each in old[0].function.parameters] or [""]

    def _of_call(self, path: str, line: int, callee: DeclaredFunction, given: int) -> Iterator[Fault]:
        function = callee.function
        if given in arity(function.parameters) or not {"get", "set"}.isdisjoint(function.modifiers):
            return
        if function.annotations or callee.path.endswith(".d.ts") or not is_intact(self._index, callee.path):
            return
        if any(isinstance(node, ir.Name) and node.name == "arguments" for node in walk(function.body)):
            return
        if self._has_other_forms(callee):
            return
        missing = function.parameters[given : arity(function.parameters).start]
        if any(each.type and "void" in repr(each.type) and each.type.name != "=>" for each in missing):
            return
        earlier = self._earlier(callee, given)
        now = [each.name for each in function.parameters]
        is_shifted = any(
            name in now and now.index(name) != at for at, name in enumerate((earlier or [])[:given])
        )
        is_new = bool(missing and self._program.other) and callee.path.endswith((".ts", ".tsx"))
        is_typed = (
            is_new or any(each.type for each in missing or function.parameters)
        ) and not path.endswith((".js", ".jsx"))
        if is_shifted or (is_typed and (earlier or missing)):
            # In old code, a parameter that is only passed on is often optional in all but its type.
            owners = {dotted_name(node.owner) for node in walk(function.body) if isinstance(node, ir.Member)}
            is_needed = (
                self._program.other
                or not given
                or any(
                    each.name in (*owners, "data")
                    or needs_value(function.body or (), each.name, is_sent=True)
                    for each in missing
                )
            )
            yield wrong_count(
                path, line, callee, given, severity=unless_sure(earlier) if is_needed else "info"
            )
        elif any(needs_value(function.body or (), each.name) for each in missing):
            yield wrong_count(path, line, callee, given, severity="warning")
        elif earlier and not missing:
            # JavaScript drops a surplus argument, and takes any trailing parameter for optional.
            yield wrong_count(path, line, callee, given, severity="warning")
