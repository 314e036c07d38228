"""A security configuration that now lets everyone reach what it used to restrict."""

from collections.abc import Iterator

from redline.analysis.access.addresses import AddressRule, address_rules, rule_for
from redline.analysis.access.guards import Guards, looks_open
from redline.checks.program import Program
from redline.findings import Hit, Message, Note
from redline.program.routes import Route

_MAX_ROUTES_SHOWN = 3


def hits(program: Program) -> Iterator[Hit]:
    base = program.base
    assert base
    for path in program.paths_in("java"):
        old_path = program.path_on_other_side(path)
        now = address_rules(program.index, path)
        if not any(each.is_open for each in now) or old_path not in base.paths or program.index.is_test(path):
            continue
        before = address_rules(base.index, old_path)
        if [(each.pattern, each.is_open) for each in before] != [
            (each.pattern, each.is_open) for each in now
        ]:
            yield from _opened(program, path, before, now)


def _opened(program: Program, path: str, before: list[AddressRule], now: list[AddressRule]) -> Iterator[Hit]:
    assert program.base
    opened: dict[AddressRule, list[Route]] = {}
    for pattern in dict.fromkeys(each.pattern for each in before if not each.is_open):
        was, rule = rule_for(before, pattern), rule_for(now, pattern)
        if was and not was.is_open and rule and rule.is_open:
            opened[rule] = []
    known = {each.pattern for each in before}
    if any(each.is_open and each.pattern not in known and "*" in each.pattern for each in now):
        guards = program.index.shared(Guards)
        for route in program.index.routes.all("java"):
            was, rule = (rule_for(each, route.url, route.method) for each in (before, now))
            if was and not was.is_open and rule and rule.is_open and "*" in rule.pattern:
                is_old = route.path not in program.paths or route.path in program.base.paths
                if is_old and not (looks_open(route) or guards.of(route) or guards.of_class(route)):
                    opened.setdefault(rule, []).append(route)
    for rule, routes in opened.items():
        is_sure = not routes or rule.pattern == "/**"
        yield Hit(
            path=path,
            line=rule.line,
            message=Message.of("opened", address=rule.pattern),
            severity=None if is_sure else "warning",
            evidence=tuple(
                Note(each.path, each.line, Message.of("reached", route=each.label))
                for each in routes[:_MAX_ROUTES_SHOWN]
            ),
            key=rule.pattern,
            subject=rule.pattern,
        )
