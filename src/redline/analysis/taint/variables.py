"""What becomes of a variable after its declaration."""

from collections import Counter

from redline.analysis.taint.project import Project, query
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.walking import called_name, dotted_name, last_name, walk

_FIXED = frozenset({"final", "const", "readonly"})


@query
def assigned_by_constructor(project: Project, owner: str, name: str) -> str:
    """A constructor that gives a field something that it makes, which may say more than the field's type."""
    semantics = project.scope_at(owner).semantics
    for constructor in project.resolver.methods_named(project.declared_class(owner), semantics.constructor):
        for node in walk(constructor.function.body):
            if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member):
                is_made = isinstance(node.value, ir.New) or not semantics.has_static_types
                if node.target.name == name and is_made and not isinstance(node.value, ir.Name | ir.Constant):
                    return project.name_of(constructor)
    return ""


@query
def keeps_its_value(project: Project, name: str) -> bool:
    """Whether no code gives a variable another value than its first."""
    declared = project.variable(name)
    variable, owner = declared.variable, declared.owner
    if not _FIXED.isdisjoint(variable.modifiers):
        return True
    if (
        isinstance(variable.value, ir.Constant)
        and project.scope_at(f"{declared.path}\0").semantics.has_pointers
    ):
        # Any file may assign to it or take its address, as a command-line flag does.
        return False
    if owner is None:
        return _assignments(project, declared.path)[variable.name] <= 1
    if variable.annotations or owner.declaration.annotations:
        return False
    assigned = _assignments(project, declared.path)[variable.name]
    if "private" in variable.modifiers or variable.name.isupper():
        return not assigned
    is_switch = "static" in variable.modifiers and isinstance(variable.value, ir.Constant)
    others = project.files_with(variable.name, owner.name) if is_switch else ()
    return is_switch and not any(_assignments(project, path)[variable.name] for path in others)


@query
def _assignments(project: Project, path: str) -> Counter[str]:
    """At least as many as there are: a local of the same name only makes a constant pass for a variable."""
    counts: Counter[str] = Counter()
    for function in project.resolver.functions_in(path):
        for node in walk(function.function.body):
            if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member):
                counts[node.target.name] += 1
            elif isinstance(node, ir.Declare) and function.name == MODULE_CODE:
                counts[node.name] += 1
    return counts


@query
def is_configured_later(project: Project, name: str) -> bool:
    """Whether a static block, a constructor or the like may change the settings that it was made with."""
    declared = project.variable(name)
    bodies = [each.function.body for each in project.resolver.functions_in(declared.path)]
    for call in (node for body in bodies for node in walk(body) if isinstance(node, ir.Call)):
        given = list(call.arguments) if len(call.arguments) == 1 else []
        if isinstance(call.callee, ir.Member) and called_name(call) in project.library.marking_calls:
            given.append(call.callee.owner)
        if any(last_name(dotted_name(each) or "") == declared.variable.name for each in given):
            return True
    return False
