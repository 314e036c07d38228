"""The rules that Spring Security's and Shiro's configurations give to whole patterns of addresses."""

import re
from collections.abc import Iterator

from msgspec import Struct

from redline.analysis.access.knowledge import KNOWLEDGE
from redline.globs import matches
from redline.program import ir
from redline.program.index import Index
from redline.program.scope import Scope
from redline.program.walking import called_name, dotted_name, last_name, receiver_of

_KNOWN = KNOWLEDGE.authorization
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "HEAD")


class AddressRule(Struct, frozen=True):
    pattern: str
    method: str
    """Empty for all."""
    demand: str
    """Such as `permitAll`, `authenticated` or `hasRole`."""
    line: int

    @property
    def is_open(self) -> bool:
        return self.demand in _KNOWN.open_demands

    def covers(self, url: str) -> bool:
        glob = re.sub(r"\{[^{}]*\}", "*", self.pattern)
        return self.pattern in (url, "/**") or matches(url.strip("/"), (glob, glob.removesuffix("/**")))


def address_rules(index: Index, path: str) -> list[AddressRule]:
    """In the order in which they are tried."""
    if not any(word in index.text(path) for word in _KNOWN.address_cues) or not index.facts(path):
        return []
    scopes = map(index.resolver.scope, index.resolver.functions_in(path))
    return [
        rule
        for scope in scopes
        for call in sorted(scope.nodes(ir.Call), key=lambda call: call.end)
        for rule in _rules(scope, call)
    ]


def rule_for(rules: list[AddressRule], url: str, method: str = "") -> AddressRule | None:
    return next((each for each in rules if each.method in ("", method) and each.covers(url)), None)


def _rules(scope: Scope, call: ir.Call) -> Iterator[AddressRule]:
    matcher, name = receiver_of(call), called_name(call)
    if name in ("put", "addPathDefinition") and len(call.arguments) == 2:
        pattern, demand = map(scope.constant, call.arguments)
        if isinstance(pattern, str) and isinstance(demand, str) and pattern.startswith("/"):
            yield AddressRule(pattern, "", demand.partition(",")[0], call.line)
    elif isinstance(matcher, ir.Call) and re.fullmatch(_KNOWN.address_rules, name):
        if called_name(matcher) in ("anyRequest", "anyExchange"):
            yield AddressRule("/**", "", name, call.line)
        elif called_name(matcher) in _KNOWN.address_matchers:
            names = (last_name(dotted_name(each) or "") for each in matcher.arguments)
            method = next((each for each in names if each in _METHODS), "")
            for each in matcher.arguments:
                if isinstance(pattern := scope.constant(each), str):
                    yield AddressRule(pattern, method, name, each.line)
