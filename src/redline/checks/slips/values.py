"""A value that is put into a local variable, or an object that is filled, and then never used."""

from collections.abc import Iterator

from msgspec.structs import replace

from redline.analysis.naming import named, words_of
from redline.analysis.purity import Purity
from redline.analysis.stores import Store, unread_stores
from redline.analysis.values.terms import number_of
from redline.checks.code import Code, edited_code
from redline.checks.program import Program
from redline.checks.slips.arguments import parameters_of
from redline.checks.slips.questions import is_only_tested
from redline.checks.slips.results import TRANSFORMS
from redline.findings import Hit
from redline.program import ir
from redline.program.facts import MODULE_CODE, TEMPLATE_CODE, Variable
from redline.program.walking import (
    annotation_named,
    called_name,
    last_name,
    receiver_of,
    spelling,
    walk,
    walk_here,
)
from redline.regexes import lazy_regex
from redline.syntax.languages import is_compiled_conditionally

_IMPROVED = lazy_regex(r"\w+ed|new|safe|clean|final|real|valid|full|unique")
_MAKING = lazy_regex(
    r"parse(Object|Obj|Array)|toBean|readValue|createObjectNode|new(Linked)?HashMap|newArrayList"
)
_EXISTING = lazy_regex(r"exist\w*|old|db|same|other|duplicate\w*|conflict\w*|parent|invalid|missing")
_CONTAINERS = (
    "ArrayList",
    "LinkedList",
    "HashMap",
    "LinkedHashMap",
    "HashSet",
    "StringBuilder",
    "Map",
    "Set",
)


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        if code.function.name == TEMPLATE_CODE or "locals" in code.names:
            continue
        yield from _overwritten(code)
        for declare in code.nodes(ir.Declare):
            if declare.value and not declare.name.startswith(("_", "<")) and not _is_shared(code, declare):
                yield from _never_used(code, declare, declare.name, declare.value)
        for assign in code.nodes(ir.Assign) if code.scope.assignment_declares else ():
            local = code.scope.local(assign.target) if isinstance(assign.target, ir.Name) else None
            if (
                isinstance(local, ir.Declare)
                and code.scope.values_of(local) == [assign.value]
                and not _is_shared(code, assign)
            ):
                yield from _never_used(code, assign, local.name, assign.value)


def _is_shared(code: Code, node: ir.Node) -> bool:
    """Other functions, a template or other files may use what the top level declares."""
    inner = (
        code.scope.lambda_around(node)
        if code.function.name == MODULE_CODE or code.scope.assignment_declares
        else None
    )
    return inner.name == "<class>" if inner else code.function.name == MODULE_CODE


def _overwritten(code: Code) -> Iterator[Hit]:
    scope = code.scope
    assigned = {each.target.name for each in code.nodes(ir.Assign) if isinstance(each.target, ir.Name)}
    bodies: dict[ir.Lambda | None, set[int]] = {}
    for name in assigned if assigned and scope.locals.assignments else ():
        mentions = code.names.get(name, [])
        variables = {id(local): local for local in map(scope.local, mentions) if local}
        # An annotated assignment in Python makes no second variable.
        for key, local in variables.items() if len(variables) == 1 or not scope.assignment_declares else ():
            if (
                key not in scope.locals.assignments
                or name.startswith(("_", "<"))
                or _is_exempt(code, name, local)
            ):
                continue
            own = [each for each in mentions if scope.local(each) is local]
            around = {scope.lambda_around(each) for each in own}
            if not scope.assignment_declares or local in code.function.parameters or local in scope.parents:
                around.add(scope.lambda_around(local) if isinstance(local, ir.Declare) else None)
            if len(around) == 1 and not _is_shared(code, own[0]):
                bodies.setdefault(around.pop(), set()).add(key)
    for inner, variables_there in bodies.items():
        for store in unread_stores(scope, inner, variables_there):
            if _is_loss(code, store) and not is_compiled_conditionally(code.program.index.text(code.path)):
                name = store.name if isinstance(store, ir.Declare) else getattr(store.target, "name", "")
                is_parameter = any(each.name == name for each in code.function.parameters)
                is_last = not _is_assigned_later(code, store, name)
                hit = code.hit(store.line, "parameter" if is_parameter and is_last else "", name=name)
                # In old code, a variable that nothing reads at all is what a rewrite left behind.
                targets = {each.target for each in code.nodes(ir.Assign) if not each.operator}
                is_left_over = not is_parameter and targets.issuperset(code.names[name])
                yield replace(hit, is_minor_if_old=is_left_over)


def _is_exempt(code: Code, name: str, local: object) -> bool:
    """A named result or a record's component is read at the end; a pointer or a `nonlocal` at any time."""
    operations = (
        each for each in code.nodes(ir.Operation) if each.operator in ("address", "nonlocal", "global")
    )
    is_aliased = any(
        isinstance(each, ir.Name) and each.name == name
        for operation in operations
        for each in walk(operation)
    )
    is_component = "component" in getattr(local, "modifiers", ())
    return is_aliased or is_component or getattr(local, "keyword", "") == "result"


def _is_assigned_later(code: Code, store: Store, name: str) -> bool:
    return any(each.line > store.line for each in code.names[name])


def _is_loss(code: Code, store: Store) -> bool:
    """Defaults and the results of calls that are made for their effect are no loss."""
    value = store.value
    if value is None or isinstance(value, ir.Constant | ir.New | ir.Items | ir.Record | ir.Lambda):
        return False
    if number_of(value) is not None:
        return False
    if isinstance(store, ir.Assign):
        if (
            "x" in store.operator
            or not isinstance(code.scope.parents.get(store), ir.Evaluate)
            or not store.end
        ):
            return False
        if isinstance(value, ir.Operation) and value.operator in ("||", "??"):
            return False
        # Where operators are methods, these change a collection in place, for all who hold it.
        if store.operator in ("|=", "&=", "^=") and code.scope.semantics.overloads_operators:
            return False
        if store.operator:
            # A cursor is moved past the last item for evenness.
            return store.operator != "+=" or any(
                isinstance(each, ir.Constant) and isinstance(each.value, str) for each in walk(value)
            )
    is_first = (
        any(each.value is value for each in code.scope.locals.by_name.values()) or type(store) is ir.Declare
    )
    target = (
        code.scope.local(store.target)
        if isinstance(store, ir.Assign) and isinstance(store.target, ir.Name)
        else None
    )
    if isinstance(value, ir.Name) and (
        not isinstance(target, Variable)
        or value.name == target.name
        or any(each.start > value.end for each in code.names[value.name])
    ):
        return False
    is_temporary = any(isinstance(each, ir.Name) and each.name.startswith("<") for each in walk(value))
    return not is_first and not is_temporary and code.program.index.shared(Purity).is_pure(code.scope, value)


def _never_used(code: Code, store: Store, name: str, value: ir.Expression) -> Iterator[Hit]:
    mentions = [each for each in code.names.get(name, ()) if each is not getattr(store, "target", None)]
    if all(is_only_tested(code, each) for each in mentions):
        if null := _null_instead(code, store, name):
            yield code.hit(null.line, "null", name=name)
        elif later := _used_instead(code, store, name, value, bool(mentions)):
            line = later.line if mentions else store.line
            yield code.hit(line, "tested" if mentions else "instead", name=name, original=later.name)
        elif not mentions and code.scope.semantics.has_overloads and _is_computed(code, store, value):
            yield replace(code.hit(store.line, "never", name=name), is_minor_if_old=True)
    elif _is_new(code, value) and not any(_escapes(code, each) for each in mentions):
        # In old code, a collection that nobody reads is mostly what a rewrite left behind.
        is_list = (isinstance(value, ir.Items) or (isinstance(value, ir.Record) and not value.pairs)) or (
            isinstance(value, ir.New) and value.type.name.endswith(("List", "Set", "Map"))
        )
        hit = replace(
            code.hit(store.line, "filled", name=name), end_line=min(mentions[-1].line, store.line + 15)
        )
        yield replace(hit, is_minor_if_old=is_list)
    elif code.scope.semantics.has_overloads and not _escapes(code, mentions[-1]):
        yield from _unsaved(code, store, value, mentions)


def _is_computed(code: Code, store: Store, value: ir.Expression) -> bool:
    """Whether it is worked out from variables, for nothing but its result."""
    if not isinstance(value, ir.Call | ir.Operation | ir.Conditional) or not store.end or named(value):
        return False
    is_derived = any(isinstance(each, ir.Name) and code.scope.local(each) for each in walk(value))
    is_tried = isinstance(code.scope.parents.get(store), ir.Try)
    purity = code.program.index.shared(Purity)
    return is_derived and not is_tried and (_is_new(code, value) or purity.is_pure(code.scope, value))


def _null_instead(code: Code, store: Store, name: str) -> ir.Expression | None:
    """A null for a parameter of the variable's very name."""
    for call in code.nodes(ir.Call):
        for position, each in enumerate(call.arguments if call.start > store.end else ()):
            if spelling(each) == "None" and [
                one.name for one in parameters_of(code, call)[1][position : position + 1]
            ] == [name]:
                return each
    return None


def _unsaved(code: Code, store: Store, value: ir.Expression, mentions: list[ir.Name]) -> Iterator[Hit]:
    """A row that is changed after the last time that it is saved or read."""
    kind = code.scope.type_of(value)
    if not (kind and kind.declared) or annotation_named(kind.declared.declaration.annotations, "Entity"):
        return
    if not (_is_new(code, value) or _is_of_store(value)):
        return
    for each in mentions:
        parent = code.scope.parents.get(each)
        if not (isinstance(parent, ir.Member) or _is_of_store(parent) or is_only_tested(code, each)):
            return
    last = mentions[-1]
    setter = code.scope.parents.get(code.scope.parents.get(last) or last)
    if isinstance(setter, ir.Call) and list(map(spelling, setter.arguments)) == ["None"]:
        return
    for around, _ in code.scope.ancestors(last):
        if isinstance(around, ir.While | ir.ForEach | ir.Lambda) and around.line > store.line:
            return
    yield code.hit(last.line, "unsaved", name=last.name)


def _is_of_store(call: ir.Node | None) -> bool:
    return isinstance(call, ir.Call) and spelling(receiver_of(call)).endswith(("Mapper", "Dao", "DAO"))


def _used_instead(
    code: Code, store: Store, name: str, value: ir.Expression, is_tested: bool
) -> ir.Name | None:
    """Where the code goes on with the variable that `name` is an improved form of."""
    if (
        not isinstance(value, ir.Call | ir.Conditional | ir.Operation)
        or id(store) in code.scope.locals.resources
    ):
        return None
    for each in walk_here(value):
        if not isinstance(each, ir.Name) or not code.scope.local(each):
            continue
        old, new = words_of(each.name), words_of(name)
        kinds = code.scope.type_of(each), code.scope.type_of(value)
        is_form = set(old) < set(new) and old[-1:] == new[-1:] and not _EXISTING.fullmatch(new[0])
        is_reworked = isinstance(value, ir.Call) and TRANSFORMS.match(called_name(value)) and not is_tested
        if kinds[0] and kinds[1]:
            is_improved = kinds[0] == kinds[1] and bool(is_form or is_reworked)
        else:
            is_improved = bool(
                new and (is_form or is_reworked) and not is_tested and _IMPROVED.fullmatch(new[0])
            )
        if is_improved and (later := [one for one in code.names[each.name] if one.start > value.end]):
            return later[-1]
    return None


def _is_new(code: Code, value: ir.Expression) -> bool:
    if isinstance(value, ir.Call):
        return _MAKING.fullmatch(called_name(value)) is not None
    if isinstance(value, ir.New) and not value.methods and not value.arguments:
        made = code.scope.resolve(value.type).declared
        return bool(made and code.scope.semantics.has_overloads) or last_name(value.type.name) in _CONTAINERS
    return isinstance(value, ir.Items | ir.Record) and not code.scope.semantics.has_pointers


def _escapes(code: Code, mention: ir.Name) -> bool:
    """Whether a mention does anything but fill the object."""
    parents = code.scope.parents
    node: ir.Node = mention
    while isinstance(member := parents.get(node), ir.Member | ir.Subscript) and member.owner is node:
        above = parents.get(member)
        if isinstance(above, ir.Assign) and above.target is member and node is mention:
            return not isinstance(parents.get(above), ir.Evaluate)
        if not (isinstance(above, ir.Call) and above.callee is member):
            return True
        is_own_method = code.scope.declared_targets(above) and not code.scope.accessed_property(above)
        if is_own_method or not code.program.index.shared(Purity).changing.fullmatch(called_name(above)):
            return True
        if called_name(above) in ("insert", "update") and code.scope.semantics.has_overloads:
            return True
        node = above
    return node is mention or not isinstance(parents.get(node), ir.Evaluate)
