"""A resource that its function opens and does not close on every path, or uses once it is closed.

The options are the fields of `Kinds`, and `cue`: a regex that stands in every function that opens one. It
defaults to the rule's `contains`. `freed_after` lists the calls after which the runtime frees a resource
that has no name, which makes the finding a note.
"""

import re
from collections.abc import Iterator

from msgspec import convert
from msgspec.structs import replace

from redline.analysis.resources.closes import no_longer_closed
from redline.analysis.resources.dependents import returned_dependents
from redline.analysis.resources.kinds import Kinds
from redline.analysis.resources.openings import Resources
from redline.analysis.resources.paths import Fault
from redline.checks.bodies import bodies_in, files_for
from redline.checks.edits import edited_functions, namesakes
from redline.checks.program import Program
from redline.findings import Hit, Message, Note, Span
from redline.program import ir
from redline.program.symbols import DeclaredFunction
from redline.program.walking import called_name
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    index, kinds = program.index, convert(rule.options, Kinds)
    resources = Resources(index, kinds)
    cue = rule.options.get("cue") or "|".join(map(re.escape, rule.contains))
    names = resources.closeable_names() if program.base is None else []
    naming = set(index.mentioning_any(names)) if names else set()
    for path, text in files_for(program, rule, with_tests=False):
        own = [name for name in names if name in text] if path in naming else []
        functions = [body.declared for body in bodies_in(index, path, re.compile("|".join([cue, *own])))]
        if program.base is not None and kinds.closeable:
            # Reading these costs less than finding the names of all classes that must be closed.
            functions += edited_functions(program, path)
        for function in dict.fromkeys(functions):
            scope = index.resolver.scope(function)
            reported = set()
            for opening in resources.opened_in(scope):
                user = scope.parents.get(opening.node)
                taker = called_name(user) if isinstance(user, ir.Call) else getattr(user, "name", "")
                is_freed = not isinstance(user, ir.Declare) and taker in rule.options.get("freed_after", ())
                for fault in resources.faults(scope, opening):
                    reported.add(opening.node.line)
                    hit = _hit(function, opening.node, opening.name, fault)
                    yield replace(hit, severity="info") if is_freed else hit
            if program.base and kinds.closeable and len(old := namesakes(program.base, function)) == 1:
                for node in no_longer_closed(scope, program.base.index.resolver.scope(old[0]), kinds):
                    if node.line not in reported:
                        opener = called_name(node) if isinstance(node, ir.Call) else f"new {node.type.name}"
                        yield _hit(function, node, opener, Fault("no-longer-closed"))
            for jump, source, line in returned_dependents(scope, kinds):
                yield _hit(function, jump, source.name, Fault("dependent", jump.line, line))


def _hit(function: DeclaredFunction, node: ir.Node, opener: str, fault: Fault) -> Hit:
    path, line = function.path, node.line
    message = Message.of(fault.kind, opener=opener)
    body = (Span(path, function.function.start_line, function.function.end_line),)
    if fault.closed_at:
        return Hit(
            path=path,
            line=fault.line,
            message=message,
            suggestion=Message.of("close-later"),
            evidence=(Note(path, fault.closed_at, Message.of("closed")),),
            causes=body,
        )
    evidence = (Note(path, fault.line, Message.of("left")),) if fault.line else ()
    # The stream of a connection or a process goes with it, if a failure skips its own close.
    is_minor = fault.kind == "exception" and opener.endswith(("getInputStream", "getOutputStream"))
    # So does everything with a program that runs once.
    is_minor |= function.name == "main" or (fault.kind == "exception" and "/upgrade/" in path)
    return Hit(
        path=path,
        line=line,
        message=message,
        severity="info" if is_minor else None,
        evidence=evidence,
        causes=body,
    )
