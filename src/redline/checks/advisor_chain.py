"""A Spring AI advisor that never passes the request on."""

from collections.abc import Iterator, Sequence

from redline.analysis.tracing import frames_in
from redline.checks.bodies import files_for
from redline.checks.program import Program
from redline.findings import Hit, Message, Span
from redline.program import ir
from redline.program.facts import Function, Variable
from redline.program.walking import called_name, calls_in, dotted_name, walk
from redline.rules.rule import Rule

_NEXT = {
    "adviseCall": "nextCall",
    "adviseStream": "nextStream",
    "aroundCall": "nextAroundCall",
    "aroundStream": "nextAroundStream",
}
_ONLY_READS = ("notNull", "requireNonNull", "debug", "info", "trace")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    for path, _ in files_for(program, rule, with_tests=False):
        for frame in frames_in(program.index, path):
            function = frame.function.function
            methods: list[Function | ir.Lambda] = [function]
            methods += [node for node in walk(function.body) if isinstance(node, ir.Lambda)]
            for method in methods:
                if method.name in _NEXT and method.body and _breaks_chain(method.parameters, method.body):
                    wanted = _NEXT[method.name]
                    yield Hit(
                        path=path,
                        line=method.line,
                        message=Message.of(method=method.name, next=wanted),
                        key=f"{function.owner} {method.name}",
                        causes=(Span(path, function.start_line, function.end_line),),
                        subject=wanted,
                    )


def _breaks_chain(parameters: Sequence[Variable | ir.Declare], body: ir.Block) -> bool:
    if len(parameters) != 2 or parameters[1].type is None or not parameters[1].type.name.endswith("Chain"):
        return False
    chain = parameters[1].name
    for node in walk(body):
        if isinstance(node, ir.Member) and node.name in _NEXT.values():
            return False
        if not isinstance(node, ir.New | ir.Call) or (
            isinstance(node, ir.Call) and called_name(node) in _ONLY_READS
        ):
            continue
        if any(dotted_name(each) == chain for each in walk(node.arguments)):
            return False
    return not _declines(body)


def _declines(body: ir.Block) -> bool:
    """An advisor may support only one of `call` and `stream`, and say so."""
    last = body[-1]
    if not isinstance(last, ir.Jump):
        return False
    return last.kind == "throw" or any(called_name(call) == "error" for call in calls_in(last))
