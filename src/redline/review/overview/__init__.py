"""What a change touches, and what depends on that. It decides nothing, so its searches are bounded."""

from collections.abc import Callable, Iterable
from typing import get_args

from msgspec.structs import replace

from redline.checks.program import Program
from redline.crashes import record_crash
from redline.errors import AnalysisError
from redline.findings import OVERVIEW_LISTS, Alteration, Overview, Touched
from redline.review.overview.code import Code
from redline.review.overview.edits import Edits
from redline.review.overview.routes import touched_interfaces
from redline.review.overview.settings import touched_settings
from redline.review.overview.tables import touched_data
from redline.review.stages import Prepared
from redline.secrets.private_files import is_private_file

_BY_RISK = get_args(Alteration)


def overview_of(prepared: Prepared, description: str) -> Overview | None:
    program, request = prepared.program, prepared.request
    if program is None or program.base is None or request.only_extra_rules or not request.with_overview:
        return None
    known = program.shared(_remembered)
    if not known:
        known.append(_overview_of(Edits(prepared, program, program.base)))
    mask = prepared.secrets.mask
    lists = {name: _shown(getattr(known[0], name), mask) for name in OVERVIEW_LISTS}
    return replace(known[0], description=mask(description), **lists)


def _remembered(_: Program) -> list[Overview]:
    """A session may make several reports."""
    return []


def _overview_of(edits: Edits) -> Overview:
    found = Overview(tests=tuple(edits.tests), has_code=bool(edits.code_paths))
    try:
        found = replace(found, settings=touched_settings(edits))
        tables, columns = touched_data(edits)
        found = replace(found, tables=tables, columns=columns)
        code = Code(edits)
        found = replace(found, functions=code.functions, components=code.components)
        routes, fields = touched_interfaces(edits, code.reached_routes)
        return replace(found, routes=routes, fields=fields, is_partial=edits.is_partial)
    except Exception as error:
        # The findings do not rest on the overview, and must not be lost with it.
        if not isinstance(error, AnalysisError):
            record_crash(error)
        return replace(found, is_partial=True)


def _shown(items: Iterable[Touched], mask: Callable[[str], str]) -> tuple[Touched, ...]:
    """A URL or a name can hold a secret. The more that depends on an item, the greater its risk."""

    def names(listed: Iterable[str]) -> tuple[str, ...]:
        return tuple(mask(each) for each in dict.fromkeys(listed) if not is_private_file(each))

    shown = (
        replace(
            each,
            name=mask(each.name),
            routes=tuple(map(mask, each.routes)),
            pages=names(each.pages),
            callers=names(each.callers),
        )
        for each in items
        if not is_private_file(each.path)
    )
    return tuple(
        sorted(shown, key=lambda each: (_BY_RISK.index(each.change), -len(each.pages), -len(each.callers)))
    )
