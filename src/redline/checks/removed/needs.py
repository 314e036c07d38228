"""Whether what a lost protection was there for has stayed."""

import re

from redline.analysis.access.knowledge import protection_words
from redline.analysis.access.parts import Part
from redline.analysis.access.protections import Protection, Protections, mounted_at
from redline.checks.removed.comparison import Comparison, is_rewritten
from redline.program import ir
from redline.program.facts import Variable
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import (
    called_name,
    chain_of,
    dotted_name,
    names_in,
    receiver_of,
    walk,
    without_positions,
)
from redline.text import split_lines, squeezed

_WORDS = protection_words()
_LOADING = re.compile(r"(select|get|find|load)(?!\w*(Or|Required))")


def is_needed(lost: Protection, old: Part, new: Part, comparison: Comparison) -> bool:
    if lost.name.removeprefix("@") in comparison.gone_names:
        return False
    if lost.form == "middleware":
        return _is_still_served(lost, old, new)
    if lost.form == "filter":
        return not is_rewritten(old, new) and _still_queries(lost, old, new)
    if isinstance(lost.node, ir.Call | ir.If) and _count(lost.node, new) >= _count(lost.node, old):
        return False
    if lost.kind == "transaction":
        return _writes_twice(new)
    if lost.kind == "lock":
        is_replaced = re.search(_WORDS.lock_free_words, comparison.added_lines[new.path])
        if isinstance(lost.node, ir.Call) and names_in(lost.node.callee) & comparison.gone_names:
            return False
        return not is_replaced and not is_rewritten(old, new) and _does_the_same(lost, old, new)
    if lost.node:
        return not is_rewritten(old, new) and _subject_stays(lost, old, new, comparison)
    return lost.kind != "validation" or _is_still_constrained(lost, old, new)


def _count(node: ir.Call | ir.If, part: Part) -> int:
    """How often a part makes the same call or test, however it then refuses."""
    if isinstance(node, ir.Call):
        return sum(called_name(each) == called_name(node) for each in part.calls)
    tests = (without_positions(each.test) for each in part.nodes if isinstance(each, ir.If))
    return list(tests).count(without_positions(node.test))


def _still_queries(lost: Protection, old: Part, new: Part) -> bool:
    """The query is still made, with the same arguments, and the owner is spoken of less often."""
    assert lost.node
    around = [lost.node, *(each for each, _ in old.scope.ancestors(lost.node))]
    call = next(each for each in around if isinstance(each, ir.Call))
    start = chain_of(call)[1]
    # A variable that gathers conditions is named once for each.
    is_made = (
        old.source(start) in new.text
        if isinstance(start, ir.Name)
        else new.text.count(old.source(start)) >= old.text.count(old.source(start))
    )
    before, now = (re.findall(rf"{_WORDS.owner_words}|\buser\b", part.text) for part in (old, new))
    return is_made and len(now) < len(before) and len(new.parameters) >= len(old.parameters)


def _is_still_served(lost: Protection, old: Part, new: Part) -> bool:
    assert isinstance(lost.node, ir.Call)
    if lost.target:
        return any(mounted_at(call) == lost.target for call in new.calls)
    mounted = names_in(lost.node.arguments[-1:]) if len(lost.node.arguments) > 1 else set()
    used = names_in(new.function.function.body) if new.function else set()
    router = names_in(receiver_of(lost.node))
    # Filters are registered with a configuration object, which may have no other use.
    is_kept = called_name(lost.node).startswith("add") or router <= used
    return is_kept and (called_name(lost.node).startswith("addFilter") or mounted - {lost.name} <= used)


def _writes_twice(part: Part) -> bool:
    """One write is atomic by itself, and a private method never had its transaction."""
    if part.function is None:
        methods = part.index.resolver.methods(part.owner) if part.owner and part.is_type else []
        protections = part.index.shared(Protections)
        bare = [
            each
            for each in methods
            if all(own.kind != "transaction" for own in protections.of_function(each))
        ]
        return any(_writes_twice(Part.of(part.index, each)) for each in bare)
    if "private" in part.function.function.modifiers and part.scope.semantics.has_implicit_this:
        return False
    runs = (
        [part.function] if part.function.function.body else part.index.resolver.implementations(part.function)
    )
    return any(_writes(part, each, set()) > 1 for each in runs)


def _writes(part: Part, function: DeclaredFunction, seen: set[DeclaredFunction]) -> int:
    seen.add(function)
    scope, count = part.index.resolver.scope(function), 0
    for call in scope.nodes(ir.Call):
        name, receiver = called_name(call), dotted_name(receiver_of(call)) or ""
        is_write = re.fullmatch(_WORDS.writing_call, name) or (
            name == "add" and re.search("session|db", receiver)
        )
        own = int(bool(is_write and receiver and not re.search(_WORDS.memory_words, receiver)))
        for target in scope.targets(call):
            if target not in seen and target.function.body and (own or target.path == function.path):
                own = max(own, _writes(part, target, seen))
        repeats = own and any(
            isinstance(each, ir.ForEach | ir.While | ir.Lambda) for each, _ in scope.ancestors(call)
        )
        if (count := count + own * (2 if repeats else 1)) > 1:
            break
    return count


def _does_the_same(lost: Protection, old: Part, new: Part) -> bool:
    """Most of what the lock was held for is still there."""
    if old.function is None or new.function is None:
        return False
    held = lost.node.body if isinstance(lost.node, ir.Try) else old.function.function.body
    own = {name for name in names_in(held) if not re.search("(?i)lock|mutex|^mu$", name)} - {""}
    now = names_in(new.function.function.body)
    return 4 * len(own & now) >= 3 * len(own) > 0 and len(now - names_in(old.function.function.body)) <= 1


def _subject_stays(lost: Protection, old: Part, new: Part, comparison: Comparison) -> bool:
    """What it tested is still used, and no new code looks at it."""
    assert lost.node and new.function
    tested = lost.node.test if isinstance(lost.node, ir.If) else lost.node
    if names_in(tested) & comparison.gone_names:
        return False
    subjects = _subjects(old, tested)
    used = names_in(new.function.function.body)
    before = {squeezed(old.source(each)) for each in _decisions(old)}
    fresh = [each for each in _decisions(new) if squeezed(new.source(each)) not in before]
    if lost.kind == "authorization":
        words = f"{_WORDS.caller_words}|{_WORDS.owner_words.removeprefix('(?i)')}"
        is_rechecked = any(re.search(words, new.source(each)) for each in fresh)
        return not is_rechecked and bool(new.calls)
    # Loading a row in place of validating it checks nothing.
    fresh = [each for each in fresh if not (isinstance(each, ir.Call) and _LOADING.match(called_name(each)))]
    if any(names_in(each) & subjects for each in fresh) or not subjects & used:
        return False
    # Its message or its error code is given somewhere else now.
    said = re.findall(r'"[^"\n]{6,}"|\b[A-Z]+(?:_[A-Z]+)+\b', old.source(lost.node))
    return not any(each in added for each in said for added in comparison.added_lines.values())


def _subjects(part: Part, tested: ir.Node) -> set[str]:
    """The variables that a test reads, and those that they were computed from."""
    scope, found = part.scope, set()
    pending = [tested]
    while pending:
        for node in walk(pending.pop()):
            local = scope.local(node) if isinstance(node, ir.Name) else None
            if local and local.name not in found and "receiver" not in getattr(local, "modifiers", ()):
                found.add(local.name)
                pending += scope.values_of(local)
            elif isinstance(node, ir.Member) and dotted_name(node.owner) in ("this", "self"):
                found.add(node.name)
            elif isinstance(node, ir.Member) and node.name == "value" and isinstance(node.owner, ir.Name):
                found.add(node.owner.name)
    # A form is validated through its reference, and submitted through its data.
    is_form = isinstance(tested, ir.Call) and called_name(tested) == "validate" and not tested.arguments
    return found - {"self", "cls", "ctx"} | (names_in(part.calls) if is_form else set())


def _decisions(part: Part) -> list[ir.Node]:
    tests = [each.test for each in part.nodes if isinstance(each, ir.If | ir.Conditional)]
    defaults = [
        each for each in part.nodes if isinstance(each, ir.Operation) and each.operator in ("??", "||")
    ]
    return [*tests, *defaults, *part.calls]


def _is_still_constrained(lost: Protection, old: Part, new: Part) -> bool:
    if new.is_type:
        return _validates_parameters(new)
    before, now = (
        part.field or next((each for each in part.parameters if each.name == lost.target), None)
        for part in (old, new)
    )
    if before is None or now is None:
        return not lost.target
    if before.type != now.type or (before.value is None and now.value is not None):
        return False
    if _says_required(old, before) and not _says_required(new, now):
        return False
    if lost.name.removeprefix("@") in _WORDS.cascading_annotations:
        return _has_constraints(new, now)
    # On a parameter, `@NotNull` is as often a note for an editor.
    imported = old.index.resolver.file(old.path).imports.get(lost.name.removeprefix("@"))
    return imported is None or not re.search("jetbrains|lombok|annotations?$", imported.module)


def _says_required(part: Part, variable: Variable) -> bool:
    first = min([variable.line, *(each.line for each in variable.annotations)])
    lines = split_lines(part.index.text(part.path))[first - 1 : variable.line]
    return re.search(_WORDS.required_words, "\n".join(lines)) is not None


def _has_constraints(part: Part, variable: Variable) -> bool:
    resolver, protections = part.index.resolver, part.index.shared(Protections)
    resolved = resolver.resolve_type(variable.type, part.path, part.owner) if variable.type else None
    types: list[DeclaredType] = (
        [each.declared for each in (resolved, *resolved.arguments) if each.declared] if resolved else []
    )
    for owner in (each for declared in types for each in resolver.lineage(declared)):
        parts = [Part(part.index, owner.path, "", owner, field=each) for each in owner.declaration.fields]
        parts += [Part.of(part.index, each) for each in resolver.methods(owner) if each.function.annotations]
        if any(
            each.kind == "validation" and each.form == "annotation"
            for own in parts
            for each in protections.of(own)
        ):
            return True
    return False


def _validates_parameters(part: Part) -> bool:
    """Constraints on parameters need `@Validated` on the class, but for `@Valid` in a controller."""
    assert part.owner
    protections = part.index.shared(Protections)
    is_controller = any("Controller" in each.name for each in part.annotations)
    return any(
        each.target and not (is_controller and each.name.removeprefix("@") in _WORDS.cascading_annotations)
        for method in part.index.resolver.methods(part.owner)
        for each in (*protections.of_function(method), *protections.inherited(method))
    )
