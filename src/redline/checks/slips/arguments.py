"""Arguments whose names say that they belong to other parameters."""

from collections.abc import Iterator
from itertools import combinations, pairwise, permutations

from msgspec.structs import replace

from redline.analysis.naming import Named, is_one_type, named, words_of
from redline.checks.code import Code, affected_code
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.arguments import constructor_fields, parameters_for
from redline.program.facts import Variable
from redline.program.walking import annotation_named, called_name, is_spread, spelling
from redline.regexes import lazy_regex

REVERSES = lazy_regex(
    r"(?i)revers|swap|flip|invert|inverse|rotat|mirror|transpos|opposite|compare|undo|reply|desc\b"
)
_SPANNING = lazy_regex(
    r"(not)?[bB]etween\w*|range(Closed)?|subList|substring|slice|random(Int|Long)|randint|nextInt"
)
_CLEAR_GAIN = 0.3
"""How much more of their words a value and a parameter must share, where their names are not the same."""
_ENDS = frozenset({"end", "max", "to"})
_STARTS = {"begin": "start", "end": "start", "max": "min", "to": "from"}
_BINDING_ANNOTATIONS = ("Param", "RequestParam", "PathVariable", "JsonProperty", "RequestHeader")


def find(program: Program) -> Iterator[Hit]:
    for code in program.shared(affected_code):
        if REVERSES.search(code.function.name):
            continue
        calls: list[ir.Call | ir.New] = [*code.nodes(ir.Call), *code.nodes(ir.New)]
        for call in calls:
            if len(call.arguments) > 1 and (hit := swapped(code, call)):
                yield hit
    for path in program.paths_in("java", "go", "typescript", "python"):
        if not program.index.is_test(path):
            yield from _in_signatures(program, path)


def parameters_of(code: Code, call: ir.Call | ir.New) -> tuple[str, tuple[Variable, ...]]:
    """The file and the parameters of the one function that a call means."""
    targets = code.scope.declared_targets(call)
    if len(targets) == 1 and len(targets[0].function.parameters) + 1 >= len(call.arguments):
        receiver = (
            call.callee.owner if isinstance(call, ir.Call) and isinstance(call.callee, ir.Member) else None
        )
        # `Base.run(self, x)` spells the receiver out.
        is_unbound = receiver and spelling(call.arguments[0] if call.arguments else None) == "self"
        if not is_unbound or not targets[0].owner or spelling(receiver) != targets[0].owner.name:
            return targets[0].path, parameters_for(code.scope.semantics, targets[0])
    made = code.scope.resolve(call.type).declared if isinstance(call, ir.New) and not targets else None
    return (made.path, constructor_fields(made, len(call.arguments))) if made else ("", ())


def swapped(code: Code, call: ir.Call | ir.New) -> Hit | None:
    values = list(map(named, call.arguments))
    if any(map(is_spread, call.arguments)) or sum(each is not None for each in values) < 2:
        return None
    path, parameters = parameters_of(code, call)
    if not parameters and isinstance(call, ir.Call) and _SPANNING.fullmatch(called_name(call)):
        return _backwards(code, call, values)
    pairs = [
        (value, parameter)
        for value, parameter in zip(values, parameters, strict=False)
        if value and "variadic" not in parameter.modifiers and _likeness(value, parameter) < 1
    ]
    for (first, its), (second, other) in permutations(pairs, 2):
        # Nothing enforces the types of a script.
        may_trade = len(other.name) > 1 and (_may_trade(its, other) or code.scope.semantics.has_prototypes)
        if may_trade and _fit_crosswise(first, its, second, other) and not _is_meant(code, call):
            values_shown = {"first": spelling(first.node), "second": spelling(second.node)}
            hit = code.hit(call.line, its=its.name, other=other.name, **values_shown)
            note = Note(path, its.line, Message.of("parameters", its=its.name, other=other.name))
            lines = sorted((first.node.line, second.node.line))
            causes = (Span(path, min(its.line, other.line), max(its.line, other.line)),)
            return replace(hit, end_line=max(call.line, lines[1]), evidence=(note,), causes=causes)
    return None


def _fit_crosswise(first: Named, its: Variable, second: Named, other: Variable) -> bool:
    """Whether `first` is named after `other`, and `second` would do for `its` parameter."""
    fit, kept = _likeness(second, its), _likeness(second, other)
    if fit < _likeness(first, its):
        return False
    if _likeness(first, other) == 1:
        return fit > kept or (second.owner is not None and len(second.words) == 1 and 0 < fit == kept)
    gains = (_likeness(first, other) - _likeness(first, its), fit - kept)
    return min(gains) >= _CLEAR_GAIN


def _backwards(code: Code, call: ir.Call, values: list[Named | None]) -> Hit | None:
    """A library's function that takes a range, and is given its end first."""
    for first, second in pairwise(values):
        if first and second and first.source == second.source and first.words != second.words:
            starts = [tuple(_STARTS.get(each, each) for each in value.words) for value in (first, second)]
            if (
                starts[0] == starts[1]
                and not _ENDS.isdisjoint(first.words)
                and _ENDS.isdisjoint(second.words)
            ):
                return code.hit(
                    call.line,
                    "range",
                    first=spelling(first.node),
                    second=spelling(second.node),
                    method=called_name(call),
                )
    return None


def _likeness(value: Named, parameter: Variable) -> float:
    wanted = set(words_of(parameter.name))
    names = [value.words, value.in_full]
    if value.words in (("code",), ("value",), ("to", "string")) and value.owner:
        names.append(value.in_full[: -len(value.words)] or value.words)
    return max(len(wanted & given) / len(wanted | given) for given in map(set, names))


def _may_trade(first: Variable, second: Variable) -> bool:
    return first.type is None or second.type is None or is_one_type(first.type.name, second.type.name)


def _is_meant(code: Code, call: ir.Call | ir.New) -> bool:
    """A function may call itself the other way round, or try both ways."""
    if code.declared in code.scope.declared_targets(call):
        return True
    calls: list[ir.Call | ir.New] = [*code.nodes(ir.Call), *code.nodes(ir.New)]
    given = list(map(spelling, call.arguments))
    name = called_name(call) if isinstance(call, ir.Call) else ""
    others = (
        list(map(spelling, each.arguments))
        for each in calls
        if (called_name(each) if isinstance(each, ir.Call) else "") == name
    )
    return bool(REVERSES.search(" ".join([name, *given]))) or any(
        each != given and sorted(each) == sorted(given) for each in others
    )


def _bound_name(parameter: Variable) -> str:
    mark = annotation_named(parameter.annotations, *_BINDING_ANNOTATIONS)
    bound = mark and (mark.arguments.get("value") or mark.arguments.get("name"))
    return str(bound.value) if isinstance(bound, ir.Constant) else parameter.name


def _in_signatures(program: Program, path: str) -> Iterator[Hit]:
    """Parameters that trade places with those of the overridden method, or with their own annotations."""
    resolver = program.index.resolver
    for declared in resolver.functions_in(path):
        parameters = declared.function.parameters
        if len(parameters) < 2:
            continue
        names = [each.name for each in parameters if "keyword-only" not in each.modifiers]
        bound = {each.name: _bound_name(each) for each in parameters}
        for parameter in parameters:
            if (other := bound[parameter.name]) != parameter.name and bound.get(other) in (
                other,
                parameter.name,
            ):
                message = Message.of("annotation", name=parameter.name, other=other)
                yield Hit(path=path, line=parameter.line, message=message)
                break
        twins = [
            (i, j) for i, j in combinations(range(len(names)), 2) if _may_trade(parameters[i], parameters[j])
        ]
        for above in resolver.overridden(declared) if twins and declared.name != "__init__" else ():
            theirs = dict(enumerate(each.name for each in above.function.parameters))
            for i, j in twins:
                if names[i] != names[j] and (names[i], names[j]) == (theirs.get(j), theirs.get(i)):
                    message = Message.of("override", first=names[i], second=names[j], method=above.label)
                    note = Note(
                        above.path,
                        above.function.line,
                        Message.of("parameters", its=names[j], other=names[i]),
                    )
                    yield Hit(path=path, line=parameters[i].line, message=message, evidence=(note,))
