"""Members that a change takes from a type, where only inference tells the type of a value."""

from collections.abc import Iterator

from redline.checks.affected import altered_declarations
from redline.checks.names.faults import Fault, before, checked_functions, is_intact, lacking, unless_sure
from redline.checks.program import Program
from redline.program import ir
from redline.program.resolver import Resolver
from redline.program.symbols import DeclaredType
from redline.program.walking import names_in


def has_member(resolver: Resolver, owner: DeclaredType, name: str) -> bool:
    return bool(resolver.methods_named(owner, name) or resolver.field_named(owner, name))


def lost_members(program: Program, paths: list[str], *languages: str) -> Iterator[Fault]:
    if program.base is None or not (altered := program.shared(altered_declarations)):
        return
    resolver = program.index.resolver
    for path, functions in checked_functions(program, paths, *languages).items():
        for scope in map(resolver.scope, functions):
            members = [each for each in scope.nodes(ir.Member) if each.name in altered]
            written = {each.target for each in scope.nodes(ir.Assign)}
            for member in members:
                found = scope.type_of(member.owner) if member not in written else None
                owner = found.declared if found else None
                if owner and not owner.path.endswith(".vue") and _is_lost(program, owner, member.name):
                    is_closed = all(each.declared for each in resolver.supertypes(owner.as_type()))
                    is_sure = is_closed and owner.declaration.kind in ("class", "enum")
                    yield lacking(program.index, path, member.line, owner, member.name, unless_sure(is_sure))


def _is_lost(program: Program, owner: DeclaredType, name: str) -> bool:
    resolver, old = program.index.resolver, before(program, owner)
    if program.base is None or old is None or has_member(resolver, owner, name):
        return False
    earlier = program.base.index.resolver
    # It may have moved to a new supertype, or have overridden a library's method.
    is_reshaped = old.declaration.supertypes != owner.declaration.supertypes
    is_override = any("super" in names_in(each.function.body) for each in earlier.methods_named(old, name))
    is_dynamic = has_member(resolver, owner, "__getattr__") or not is_intact(program.index, owner.path)
    if is_reshaped or is_override or is_dynamic or not has_member(earlier, old, name):
        return False
    family = [*resolver.lineage(owner), *resolver.subtypes(owner)]
    return not any(
        has_member(resolver, each, name) or name in resolver.file(each.path).assignments(each)
        for each in family
    )
