"""Faults in Vue components. A rule's option `finds` names the function here that looks for its kind."""

from collections.abc import Iterator
from importlib import import_module

from msgspec.structs import replace

from redline.checks.program import Program
from redline.findings import Hit
from redline.rules.rule import Rule

_SCRIPTS = ("typescript", "tsx", "javascript", "vue")
_ACROSS_FILES = ("children", "template_refs", "routes", "names", "members")


def check(program: Program, rule: Rule) -> Iterator[Hit]:
    if not program.paths_in(*_SCRIPTS):
        return
    from redline.checks.vue.view import views

    module, _, name = rule.options["finds"].partition(".")
    reviewed = set(program.paths)
    for view in program.shared(views):
        if view.path not in reviewed and module not in _ACROSS_FILES:
            continue
        find = getattr(import_module(f"{__name__}.{module}"), name)
        # A name that is missing on ten lines is one fault.
        first: dict[tuple[str, int], Hit] = {}
        for hit in sorted(find(view), key=lambda each: (each.severity == "info", each.line)):
            first.setdefault(
                (hit.key, 0 if module in ("names", "data", "members", "template_refs") else hit.line), hit
            )
        if program.other:
            yield from first.values()
        else:
            hits = program.concerned(first.values())
            yield from (replace(hit, is_minor_if_old=view.is_unused) for hit in hits)
