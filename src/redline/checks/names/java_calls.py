"""Java calls and field accesses that the project's types do not allow."""

from collections.abc import Iterator, Sequence

from redline.checks.affected import altered_declarations
from redline.checks.names.faults import Fault, arity, is_whole_project, wrong_count
from redline.checks.names.java_members import JavaMembers, anonymous_code
from redline.checks.names.spelling import is_slip
from redline.findings import Message
from redline.program import ir
from redline.program.facts import CONSTRUCTOR, Variable
from redline.program.java.names import BOXES
from redline.program.java.scope import BUILDER
from redline.program.properties import accessed_name
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, ResolvedType, enclosing
from redline.program.walking import annotation_named, called_name, receiver_of
from redline.rules.messages import hint

_CONTAINERS = ("Collection", "List", "Set", "Map", "Date")
_PRIMITIVES = {f"java.lang.{box}": name for name, box in BOXES.items()} | {name: name for name in BOXES}
_VALUES = {*_PRIMITIVES, "java.lang.String", "java.math.BigDecimal", "java.time.LocalDateTime"}
_VALUES |= {f"java.util.{each}" for each in _CONTAINERS}
_WIDENING = ("byte", "short", "char", "int", "long", "float", "double")


def member_faults(members: JavaMembers, scope: Scope) -> Iterator[Fault]:
    owners = enclosing(scope.function.owner)
    if any(annotation_named(each.declaration.annotations, "ExtensionMethod") for each in owners):
        return
    hidden, callees = anonymous_code(scope), set()
    altered = members.program.shared(altered_declarations)
    foreign: set[ir.Node | None] = set()
    for call in reversed(scope.nodes(ir.Call)):
        callees.add(call.callee)
        receiver = receiver_of(call)
        # What a library returns is known only by inference, which is slow and not sure enough.
        found = None if receiver is None or receiver in foreign else scope.type_of(receiver)
        if receiver and not (found and (found.declared or found.name == BUILDER)):
            foreign.add(call)
            if not altered:
                continue
        is_own = receiver is None or (isinstance(receiver, ir.Name) and receiver.name in ("this", "super"))
        if not (is_own and call in hidden) and (name := called_name(call)):
            yield from _of_call(members, scope, call, name)
    for made in scope.nodes(ir.New):
        declared = scope.resolve(made.type).declared
        if declared and declared.declaration.kind != "interface":
            yield from _of_construction(members, scope, made, declared)
    for member in scope.nodes(ir.Member):
        if member not in callees and member not in hidden and member.name not in ("class", "this", "super"):
            yield from _of_member(members, scope, member)


def _receiver_type(scope: Scope, receiver: ir.Expression) -> ResolvedType | None:
    """Not that of a value which may be of an anonymous subclass, or of any of several types."""
    local = scope.local(receiver) if isinstance(receiver, ir.Name) else None
    value = local.value if local and (not local.type or local.type.name == "var") else receiver
    if (isinstance(value, ir.New) and value.methods) or isinstance(value, ir.Conditional):
        return None
    return scope.type_of(receiver)


def _is_written(scope: Scope, value: ir.Expression) -> bool:
    """Whether its type stands in a declaration, and owes nothing to the inference of generics."""
    match value:
        case ir.Name():
            local = scope.local(value)
            return local is None or (local.type is not None and local.type.name != "var")
        case ir.Member():
            return _is_written(scope, value.owner)
        case ir.Call():
            receiver, targets = receiver_of(value), scope.declared_targets(value)
            is_plain = len(targets) < 2 and not any(each.function.type_parameters for each in targets)
            is_library = not targets and scope.library_name(value)
            return is_plain and not is_library and (receiver is None or _is_written(scope, receiver))
    return isinstance(value, ir.New | ir.Cast | ir.Constant)


def _of_call(members: JavaMembers, scope: Scope, call: ir.Call, name: str) -> Iterator[Fault]:
    resolver, receiver = scope.resolver, receiver_of(call)
    if receiver is None:
        owners = [*enclosing(scope.function.owner), *members.resolver.static_owners(name, scope.path)]
        file = resolver.file(scope.path)
        imports = [each for each in (file.imports.get(name), *file.wildcards) if each and each.is_static]
        is_open = len(imports) > len(owners) - len(enclosing(scope.function.owner))
        is_open = is_open or not members.program.index.shared(is_whole_project)
    else:
        found = _receiver_type(scope, receiver)
        if found and found.name == BUILDER and (built := found.arguments[0].declared):
            yield from _of_builder(members, scope, call, built)
        owners, is_open = [found.declared] if found and found.declared else [], False
    if not owners:
        return
    if name == CONSTRUCTOR:
        yield from _of_construction(members, scope, call, owners[0])
        return
    holder = next((each for each in owners if members.has_method(each, name)), None)
    if holder is None:
        yield from _missing(members, scope, call.line, owners, name, receiver, is_open)
        return
    methods = resolver.methods_named(holder, name)
    if name.lower() in (generated := members.generated(holder)):
        field = generated[name.lower()]
        if field and not methods and name.startswith("set") and len(call.arguments) == 1:
            home = resolver.field_named(holder, field.name)
            yield from _of_types(scope, call, [field], home.owner, field.name, field.line) if home else ()
        return
    if len(owners) > 1 and (
        is_open or any(members.has_method(each, name) for each in owners if each is not holder)
    ):
        return
    inherited = members.of_libraries(holder)
    is_known = inherited is not None and name not in inherited
    fitting = [each for each in methods if len(call.arguments) in arity(each.function.parameters)]
    if not fitting:
        if _had(members, holder, name, len(call.arguments)) or (is_known and _is_sure(scope, receiver)):
            yield wrong_count(scope.path, call.line, methods[0], len(call.arguments))
    elif all("private" in each.function.modifiers and each.path != scope.path for each in methods):
        if is_known and receiver and _is_written(scope, receiver):
            message = Message.of("private", name=name, owner=holder.name)
            yield Fault(
                "member", scope.path, call.line, name, message, None, (holder.path, methods[0].function.line)
            )
    elif len(fitting) == 1 and (is_known or _had(members, holder, name, len(call.arguments))):
        function = fitting[0].function
        yield from _of_types(scope, call, function.parameters, fitting[0], name, function.line)


def _is_sure(scope: Scope, receiver: ir.Expression | None) -> bool:
    return receiver is None or _is_written(scope, receiver)


def _had(members: JavaMembers, owner: DeclaredType, name: str, count: int | None = None) -> bool:
    """Whether the change takes away or alters a method of the project's own, which no library supplies."""
    if members.program.base is None or not (earlier := members.earlier(owner)):
        return False
    old, declared = earlier
    methods = [each.function for each in old.resolver.methods_named(declared, name)]
    if not methods:
        return count is None and name.lower() in old.generated(declared)
    is_altered = name in members.program.shared(altered_declarations)
    is_own = not any(annotation_named(each.annotations, "Override") for each in methods)
    return is_altered and is_own and any(count is None or count in arity(each.parameters) for each in methods)


def _missing(
    members: JavaMembers,
    scope: Scope,
    line: int,
    owners: list[DeclaredType],
    name: str,
    receiver: ir.Expression | None,
    is_open: bool = False,
) -> Iterator[Fault]:
    inherited = [members.of_libraries(each) for each in owners]
    if any(each and name in each for each in inherited):
        return
    is_closed = not is_open and None not in inherited and _is_sure(scope, receiver)
    lost = next((each for each in owners if _had(members, each, name)), None)
    owner = lost or owners[0]
    lineage = members.resolver.lineage(owner)
    known = [method.name for each in lineage for method in members.resolver.methods(each)]
    fields = (field.name for each in lineage for field in each.declaration.fields)
    known += [name[:3] + each[:1].upper() + each[1:] for each in fields]
    if is_closed or lost or (receiver and _is_misspelt(members, scope, name, known)):
        field = accessed_name(name, "get", "set", "is")
        altered = members.program.shared(altered_declarations)
        subject = field if field and field in altered and name not in altered else name
        # Closed, a type may still have been moved behind a library's by the change.
        yield _lacking(scope, line, owner, name, [each for each in known if each != name], subject, is_closed)


def _is_misspelt(members: JavaMembers, scope: Scope, name: str, known: list[str]) -> bool:
    """A library's supertype may have any method, but hardly one that is a slip from the type's own."""
    is_near = any(is_slip(name, each) for each in known)
    return is_near and members.program.index.mentioning(name, languages=("java",)) == [scope.path]


def _lacking(
    scope: Scope,
    line: int,
    owner: DeclaredType,
    name: str,
    known: list[str],
    subject: str = "",
    is_sure: bool = True,
) -> Fault:
    message = Message.of(name=name, owner=owner.name, hint=hint(name, known))
    place = (owner.path, owner.declaration.line)
    return Fault(
        "member",
        scope.path,
        line,
        subject or name,
        message,
        None if is_sure else "warning",
        place,
        owner.name,
    )


def _of_builder(members: JavaMembers, scope: Scope, call: ir.Call, built: DeclaredType) -> Iterator[Fault]:
    name, declaration = called_name(call), built.declaration
    mark = annotation_named(declaration.annotations, "Builder", "SuperBuilder")
    if (
        not mark
        or mark.arguments.keys() - {"toBuilder"}
        or len(call.arguments) != 1
        or not members.is_closed(built)
    ):
        return
    lineage = scope.resolver.lineage(built)
    fields = [field for each in lineage for field in each.declaration.fields]
    if any(field.name == name for field in fields) or name == "equals":
        return
    texts = [members.program.index.text(each.path) for each in lineage]
    if not any(
        "@Singular" in text or "Builder {" in text or "Builder<" in text or text.count("@Builder\n") > 1
        for text in texts
    ):
        yield _lacking(scope, call.line, built, name, [each.name for each in fields])


def _of_member(members: JavaMembers, scope: Scope, member: ir.Member) -> Iterator[Fault]:
    found, name = _receiver_type(scope, member.owner), member.name
    if not found or not (owner := found.declared) or name == CONSTRUCTOR:
        return
    if id(member) in scope.locals.references:
        if not members.has_method(owner, name):
            yield from _missing(members, scope, member.line, [owner], name, member.owner)
    elif not scope.resolver.field_named(owner, name) and not members.resolver.java.member_type(owner, name):
        earlier = members.earlier(owner)
        had = earlier and earlier[0].resolver.field_named(earlier[1], name)
        is_enum = owner.declaration.kind == "enum" and name.isupper() and not owner.declaration.has_superclass
        is_known = members.is_closed(owner) or (
            is_enum and all(each.declared for each in scope.resolver.supertypes(found))
        )
        if (had or (is_known and _is_written(scope, member.owner))) and not name.endswith("Builder"):
            known = [each.name for each in owner.declaration.fields]
            yield _lacking(scope, member.line, owner, name, known, is_sure=is_known)


def _of_construction(
    members: JavaMembers, scope: Scope, call: ir.Call | ir.New, declared: DeclaredType
) -> Iterator[Fault]:
    written, given = scope.resolver.own_methods_named(declared, CONSTRUCTOR), len(call.arguments)
    generated = members.generated_constructors(declared)
    if any(given in each for each in generated) or scope.resolver.file(declared.path).facts.damaged_lines:
        return
    fitting = [each for each in written if given in arity(each.function.parameters)]
    if len(fitting) == 1:
        function = fitting[0].function
        yield from _of_types(scope, call, function.parameters, fitting[0], declared.name, function.line)
    elif not fitting and len(written) == 1 and not generated:
        yield wrong_count(scope.path, call.line, written[0], given)
    elif not fitting and declared.declaration.kind != "interface":
        message = Message.of("constructor", name=declared.name, given=given)
        place = (declared.path, declared.declaration.line)
        yield Fault("arguments", scope.path, call.line, declared.name, message, None, place)


def _of_types(
    scope: Scope,
    call: ir.Call | ir.New,
    parameters: Sequence[Variable],
    home: DeclaredFunction | DeclaredType | None,
    name: str,
    line: int,
) -> Iterator[Fault]:
    for argument, parameter in zip(call.arguments, parameters, strict=False):
        if home is None or parameter.type is None or "variadic" in parameter.modifiers:
            return
        local = scope.local(argument) if isinstance(argument, ir.Name) else None
        if local and local.type and local.type.name == parameter.type.name:
            continue
        wanted = scope.resolver.resolve_type(parameter.type, home.path, home)
        given = scope.type_of(argument) if wanted.declared or wanted.name in _VALUES else None
        if given and not _fits(scope, given, wanted) and _is_written(scope, argument):
            message = Message.of(name=name, wanted=wanted.simple_name, given=given.simple_name)
            yield Fault("type", scope.path, argument.line, name, message, "critical", (home.path, line))


def _fits(scope: Scope, given: ResolvedType, wanted: ResolvedType) -> bool:
    if given.simple_name == wanted.simple_name or not (given.declared or given.name in _VALUES):
        return True
    if given.declared:
        # A library's supertype may be a collection.
        is_open = any(not each.declared for each in scope.resolver.supertypes(given))
        return scope.resolver.is_subtype(given, wanted.simple_name) or (
            is_open and wanted.simple_name in _CONTAINERS
        )
    if wanted.simple_name == "Collection" and given.simple_name in ("List", "Set"):
        return True
    source, target = _PRIMITIVES.get(given.name), _PRIMITIVES.get(wanted.name)
    is_widened = wanted.name in _WIDENING and source in _WIDENING[: _WIDENING.index(wanted.name)]
    return is_widened or (source is not None and source == target)
