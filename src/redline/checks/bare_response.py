"""An endpoint whose answer is not in an envelope.

Options: `envelopes` and `exempt` are regexes for the names of types, and `carriers` lists the types that
only deliver their argument later.
"""

import re
from collections.abc import Iterator

from redline.checks.endpoints import endpoints, is_envelope
from redline.checks.program import Program
from redline.findings import Hit, Message
from redline.program.resolver import Resolver
from redline.program.symbols import ResolvedType
from redline.program.walking import last_name
from redline.rules.rule import Rule


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    resolver = program.index.resolver
    for endpoint in endpoints(program, rule):
        written = endpoint.function.returns
        while written and last_name(written.name) in rule.options["carriers"] and written.arguments:
            written = written.arguments[0]
        if written is None:
            continue
        answer = resolver.resolve_type(written, endpoint.path, endpoint)
        family = (answer, *resolver.supertypes(answer))
        is_wrapped = any(_wraps(resolver, each, rule.options["envelopes"]) for each in family)
        if not is_wrapped and not re.fullmatch(rule.options["exempt"], str(answer).partition("<")[0]):
            message = Message.of(endpoint=endpoint.label, type=str(answer))
            yield Hit(path=endpoint.path, line=endpoint.function.line, message=message, key=endpoint.label)


def _wraps(resolver: Resolver, answer: ResolvedType, names: str) -> bool:
    """`Result<T>` is an envelope, and `LoginResult` is only named like one."""
    is_named_so = re.fullmatch(names, answer.simple_name) is not None
    if answer.declared is None:
        return is_named_so
    if answer.declared.declaration.type_parameters:
        return is_named_so or is_envelope(resolver, answer.declared)
    return is_named_so and (is_envelope(resolver, answer.declared) or "data" in resolver.properties(answer))
