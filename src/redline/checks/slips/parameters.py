"""A parameter that a function ignores, where the code shows that it was meant to count."""

from collections.abc import Iterator

from redline.analysis.naming import named, words_of
from redline.checks.code import Code, edited_code
from redline.checks.edits import namesakes
from redline.checks.program import Program
from redline.checks.slips.arguments import parameters_of
from redline.checks.slips.copies import unfinished
from redline.checks.slips.labels import mislabelled
from redline.findings import Hit
from redline.program import ir
from redline.program.arguments import parameters_for
from redline.program.facts import Variable
from redline.program.walking import called_name, spelling
from redline.regexes import lazy_regex

_OWNER = lazy_regex(r"(user|member|owner|tenant|customer)(Id|ID|_id)")
_BY_ID = lazy_regex(r"(select|find|get|delete|remove)(By(Ids?|PrimaryKey)|BatchIds)|validate\w+Exists")
_SUPPLIED = frozenset(
    {"ctx", "context", "request", "req", "response", "res", "e"}
    | {"event", "args", "kwargs", "model", "session", "cls", "self"}
)


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(edited_code):
        if {"locals", "arguments"} & code.names.keys():
            continue
        for parameter in parameters_for(code.scope.semantics, code.declared):
            name = parameter.name
            if (
                name in code.names
                or name in _SUPPLIED
                or len(name) < 2
                or not words_of(name)
                or not name[0].isalpha()
                or _is_stored(code, parameter)
            ):
                continue
            if hit := _passed_over(code, parameter):
                if all(
                    hit.line != each.line for each in (*code.shared(mislabelled), *code.shared(unfinished))
                ):
                    yield hit
            elif _is_added(code, parameter) and not _is_dictated(code, parameter):
                yield code.hit(parameter.line, name=name, function=code.declared.label)
            elif (
                _OWNER.fullmatch(name)
                and not _is_dictated(code, parameter)
                and (call := _lookup_by_id(code))
                and not _serves_administrators(code)
            ):
                yield code.hit(call.line, "owner", name=name, function=called_name(call))


def _lookup_by_id(code: Code) -> ir.Call | None:
    """One by an id that the function is given."""
    ids = {each.name for each in code.function.parameters if words_of(each.name)[-1:] in (("id",), ("ids",))}
    calls = (each for each in code.nodes(ir.Call) if _BY_ID.fullmatch(called_name(each)) and each.arguments)
    return next((each for each in calls if spelling(each.arguments[0]) in ids), None)


def _serves_administrators(code: Code) -> bool:
    """There the user is the operator, who may reach every row."""
    paths = [site.caller.path for site in code.resolver.callers(code.declared)]
    return bool(paths) and all("admin/" in each for each in paths)


def _is_stored(code: Code, parameter: Variable) -> bool:
    """TypeScript's constructors and Java's records keep parameters without a mention."""
    owner = code.declared.owner
    is_constructor = code.function.name in (code.scope.semantics.constructor, "constructor")
    keeps = code.scope.semantics.has_prototypes or (owner is not None and owner.declaration.kind == "record")
    return (is_constructor and keeps) or parameter.name.startswith(("unused", "ignore"))


def _passed_over(code: Code, parameter: Variable) -> Hit | None:
    """A call or a setter that takes a value of this very name, and is given another."""
    words = words_of(parameter.name)
    calls: list[ir.Call | ir.New] = [*code.nodes(ir.Call), *code.nodes(ir.New)]
    for call in calls:
        wanted = parameters_of(code, call)[1]
        given = dict(zip([each.name for each in wanted], call.arguments, strict=False))
        if isinstance(call, ir.Call):
            given |= {each.name: each.value for each in call.keywords}
            if called_name(call).startswith("set") and len(call.arguments) == 1:
                given = {called_name(call): call.arguments[0]}
        value = next((value for name, value in given.items() if words_of(name)[-len(words) :] == words), None)
        other = named(value) if value else None
        is_other = (
            other
            and (len(words) > 1 or parameter.name not in given)
            and not set(words) <= set(other.words)
            and isinstance(value, ir.Name)
            and code.scope.local(value) in code.function.parameters
        )
        # A property of that name, of an object that may well lack it.
        is_other = is_other or bool(
            other
            and other.words == words
            and other.owner
            and isinstance(call, ir.Call)
            and called_name(call).startswith("set")
            and not _is_dictated(code, parameter)
        )
        is_delegation = isinstance(call, ir.Call) and called_name(call) == code.function.name
        is_passed_over = is_other or (isinstance(value, ir.Constant) and words in map(words_of, given))
        if value and is_passed_over and (is_delegation or not _is_dictated(code, parameter)):
            return code.hit(value.line, "other", name=parameter.name, value=code.shown(value))
        namesake = next((each for each in wanted if each.name == parameter.name), None)
        if (
            isinstance(call, ir.Call)
            and namesake
            and namesake.value
            and value is None
            and "**" not in given
            and not _is_dictated(code, parameter)
        ):
            return code.hit(call.line, "default", name=parameter.name, function=called_name(call))
    return None


def _is_added(code: Code, parameter: Variable) -> bool:
    """By the change, to a function that was there before and is not merely renaming it."""
    base = code.program.base
    before = namesakes(base, code.declared) if base else []
    is_known = any(each.name == parameter.name for old in before for each in old.function.parameters)
    return not is_known and any(
        len(each.function.parameters) < len(code.function.parameters) for each in before
    )


def _is_dictated(code: Code, parameter: Variable) -> bool:
    """A framework may want it, or other implementations of the same method."""
    resolver, declared = code.resolver, code.declared
    if len(code.function.body or ()) == 1 and not code.nodes(ir.Call):
        return True
    marks = [each.name for each in parameter.annotations]
    if (marks and not {"RequestParam", "RequestBody"} & set(marks)) or isinstance(parameter.value, ir.Call):
        return True
    if above := resolver.overridden(declared):
        return len(resolver.implementations(above[0])) > 1 or above[0].function.body is not None
    is_advised = any(
        not each.name.endswith(("Mapping", "Operation", "method")) for each in code.function.annotations
    )
    return (is_advised and not marks) or bool(declared.owner and resolver.implementations(declared))
