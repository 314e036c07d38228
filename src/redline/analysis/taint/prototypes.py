"""What an object inherits from the prototype of a plain function."""

from redline.analysis.taint.names import meaning
from redline.analysis.taint.project import Project, home_of, query
from redline.program import ir
from redline.program.facts import MODULE_CODE
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name, dotted_name


@query
def prototype_methods(project: Project, routine: str) -> dict[str, str]:
    """What an object made by `new` of a plain function inherits, by name."""
    methods: dict[str, str] = {}
    lineage = [project.code(routine)[0]]
    for constructor in lineage:
        module = next(
            (f for f in project.resolver.functions_in(constructor.path) if f.name == MODULE_CODE), None
        )
        for statement in module.function.body or () if module else ():
            assert module is not None
            given = _given_to_prototype(statement, constructor.name)
            for pair in given.pairs if isinstance(given, ir.Record) else ():
                if isinstance(pair.key, ir.Constant) and (method := _function(project, pair.value, module)):
                    methods.setdefault(str(pair.key.value), method)
            parent = _function(project, _parent_named(given), module) if given else None
            if parent and (ancestor := project.code(parent)[0]) not in lineage:
                lineage.append(ancestor)
    return methods


def _given_to_prototype(statement: ir.Statement, name: str) -> ir.Expression | None:
    """A record of methods, or an expression that names the parent."""
    prototype = f"{name}.prototype"
    match statement.value if isinstance(statement, ir.Evaluate) else None:
        case ir.Assign(target=target, value=value) if dotted_name(target) == prototype:
            return value
        case ir.Assign(target=ir.Member() as target, value=value) if dotted_name(target.owner) == prototype:
            return ir.Record(target.line, (ir.Pair(ir.Constant(target.line, target.name), value),))
        case ir.Call(arguments=(first, second)) as call:
            is_extended = called_name(call) in ("assign", "extend") and dotted_name(first) == prototype
            inherits = called_name(call) == "inherits" and dotted_name(first) == name
            return second if is_extended or inherits else None
    return None


def _parent_named(written: ir.Expression) -> ir.Expression:
    """`Parent`, from `new Parent()`, `Parent.prototype` or `Object.create(Parent.prototype)`."""
    if isinstance(written, ir.Call) and written.arguments:
        written = written.arguments[0]
    if isinstance(written, ir.New):
        return ir.Name(written.line, written.type.name)
    return written.owner if isinstance(written, ir.Member) else written


def _function(project: Project, written: ir.Expression, module: DeclaredFunction) -> str | None:
    if isinstance(written, ir.Lambda):
        return project.lambda_name(module, written)
    referents = (
        meaning(project, home_of(module), written.name).referents if isinstance(written, ir.Name) else ()
    )
    return next((each.name for each in referents if each.kind == "function"), None)
