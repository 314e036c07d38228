"""Classes that are there for what they do, and which of their fields a call can touch."""

from redline.analysis.taint.declarations import class_facts
from redline.analysis.taint.project import Project, class_name, query
from redline.program import ir
from redline.program.walking import walk

_MAX_METHODS_OF_DATA = 8


@query
def is_service(project: Project, name: str) -> bool:
    """Whether a class is there for what it does, and not for the data that it holds."""
    if not name:
        return False
    declared = project.declared_class(name)
    methods = [each.function for each in project.resolver.methods(declared)]
    working = [each for each in methods if each.body is None or len(each.body) > 1]
    return len(working) > _MAX_METHODS_OF_DATA or (
        declared.declaration.kind == "interface" and bool(methods) and not declared.declaration.fields
    )


@query
def filled_by_callers(project: Project, name: str) -> list[str]:
    """The fields to which a class's methods give something that they are passed."""
    filled = set(class_facts(project, name).parameter_fields)
    for owner in project.resolver.lineage(project.declared_class(name)):
        for method in project.resolver.methods(owner):
            scope = project.resolver.scope(method)
            parameters = method.function.parameters[scope.semantics.receiver_is_parameter :]
            for node in walk(method.function.body) if parameters else ():
                if isinstance(node, ir.Assign) and isinstance(node.target, ir.Name | ir.Member):
                    names = (scope.only_value(each) for each in walk(node.value) if isinstance(each, ir.Name))
                    used = {each.name for each in walk(list(names)) if isinstance(each, ir.Name)}
                    filled.update([node.target.name] * any(each.name in used for each in parameters))
    return sorted(filled)


@query
def fields_used(project: Project, routine: str) -> list[str] | None:
    """The names in a method, and in those of its family that it names. None if it lets its object out."""
    declared, inner = project.code(routine)
    if inner is not None or declared.owner is None or not is_service(project, class_name(declared.owner)):
        return None
    resolver = project.resolver
    family = [*resolver.lineage(declared.owner), *resolver.subtypes(declared.owner)]
    names: set[str] = set()
    methods = [declared]
    for method in methods:
        layout = project.layout(method)
        if layout.lets_this_out:
            return None
        new = layout.names[None] - names
        names |= new
        methods += [
            each for owner in family for name in new for each in resolver.own_methods_named(owner, name)
        ]
    return sorted(names)
