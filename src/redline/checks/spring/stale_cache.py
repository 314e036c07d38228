"""A method that changes cached rows and leaves the cache as it is, unlike its neighbours."""

from collections.abc import Iterator

from redline.checks.inspection import Inspection, note
from redline.findings import Hit, Message
from redline.program import ir
from redline.program.symbols import DeclaredFunction
from redline.program.walking import annotation_named, called_name, receiver_of, returned_values, spelling


def find(inspection: Inspection) -> Iterator[Hit]:
    def stores(method: DeclaredFunction, action: str) -> set[str]:
        calls = inspection.resolver.scope(method).nodes(ir.Call)
        names = {spelling(receiver_of(each)) for each in calls if inspection.fits(action, called_name(each))}
        return {each for each in names if inspection.fits("stores", each)}

    for owner in inspection.types():
        methods = inspection.resolver.file(owner.path).functions_of(owner)
        readers = [each for each in methods if annotation_named(each.function.annotations, "Cacheable")]
        evicting = [
            each
            for each in methods
            if annotation_named(each.function.annotations, "CacheEvict", "CachePut", "Caching")
        ]
        # What is derived from rows, such as a list of ids, outlives most of their changes.
        readers = [
            each
            for each in readers
            if any(
                spelling(value).partition(".")[0] in stores(each, "reads")
                for value in returned_values(each.function.body)
            )
        ]
        cached = {name for each in readers for name in stores(each, "reads")}
        helpers = {
            called_name(call)
            for each in evicting
            for call in inspection.resolver.scope(each).nodes(ir.Call)
            if receiver_of(call) is None
        }
        cached &= {name for each in evicting for name in stores(each, "writes")}
        for method in methods if cached else ():
            if (
                method in evicting
                or method.name in helpers
                or "public" not in method.function.modifiers
                or not stores(method, "writes") & cached
            ):
                continue
            calls = inspection.resolver.scope(method).nodes(ir.Call)
            if not any(
                inspection.fits("clears", spelling(each.callee))
                or called_name(each) in [one.name for one in evicting]
                for each in calls
            ):
                yield Hit(
                    path=owner.path,
                    line=method.function.start_line,
                    end_line=method.function.line,
                    message=Message.of(name=method.name, reader=readers[0].name),
                    evidence=(note(owner.path, evicting[0].function.line, "evicts"),),
                    key=method.label,
                )
