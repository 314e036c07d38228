"""The places where properties are copied from one object to another by name."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from redline.analysis.beans.copiers import Copiers
from redline.analysis.beans.flattening import flattened_names
from redline.analysis.beans.knowledge import KNOWLEDGE, Copier, OnMismatch
from redline.analysis.beans.mapstruct import Conversion, conversions_in, mappings_of
from redline.analysis.beans.properties import files_handling, find_property
from redline.findings import Message
from redline.program import ir
from redline.program.index import Index
from redline.program.java.calls import boxed_name
from redline.program.properties import accessed_name
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction, DeclaredType, Property, ResolvedType
from redline.program.walking import called_name, referenced_call, walk


class Copy(Struct, frozen=True, kw_only=True):
    function: DeclaredFunction
    line: int
    tool: Message
    """What a message calls it."""
    sources: tuple[ResolvedType | None, ...]
    """None for one whose type is not known."""
    target: ResolvedType
    on_mismatch: OnMismatch
    handled: frozenset[str] = frozenset()
    """The properties that the copy names, to fill them in its own way or to leave them out."""
    renamed: dict[str, str] = {}
    """The source of each property that is copied as it is under another name."""
    call: ir.Call | None = None
    flattens: bool = False

    @property
    def path(self) -> str:
        return self.function.path


class Copies:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._resolver = index.resolver
        self._by_file: dict[str, list[Copy]] = {}

    @cached_property
    def _copiers(self) -> Copiers:
        return Copiers(self._index)

    @cached_property
    def paths(self) -> set[str]:
        """The files that may copy anything."""
        index = self._index
        return {
            *self._copiers.calling_files(),
            *index.mentioning("mapstruct", languages=("java",)),
            *index.mentioning("Mapper", "componentModel", languages=("java",)),
        }

    def in_file(self, path: str) -> list[Copy]:
        if path not in self.paths or self._resolver.index.is_test(path):
            return []
        if path not in self._by_file:
            conversions = conversions_in(self._resolver, path)
            direct = [*self._calls_in(path), *filter(None, map(self._of_conversion, conversions))]
            self._by_file[path] = [each for copy in direct for each in self._with_nested(copy)]
        return self._by_file[path]

    def near(self, classes: list[DeclaredType]) -> list[Copy]:
        """Those that may have one of these classes on either side."""
        paths = files_handling(self._resolver, classes, self.paths) if classes else []
        self._index.prefetch(paths)
        return [copy for path in paths for copy in self.in_file(path)]

    def source_of(self, copy: Copy, name: str) -> Property | None:
        """The property that `copy` reads to fill the one called `name`."""
        wanted = copy.renamed.get(name, name)
        found = (find_property(self._resolver, source, wanted) for source in copy.sources if source)
        return next(filter(None, found), None)

    def is_set_beside(self, copy: Copy, name: str) -> bool:
        """Whether the function that copies, or one that uses its conversion, also calls the setter."""
        functions = [copy.function]
        if copy.call is None:
            functions = self._resolver.functions_in(copy.path)
            functions = [*functions, *[site.caller for site in self._resolver.callers(copy.function)]]
        calls = (site.call for function in functions for site in self._index.calls.sites_in(function))
        setters = (accessed_name(called_name(call), "set") for call in calls if isinstance(call, ir.Call))
        return any(each and each.lower() == name.lower() for each in setters)

    def _calls_in(self, path: str) -> Iterator[Copy]:
        sites = self._resolver.file(path).call_sites
        for site in (site for name in self._copiers.names for site in sites.get(name, ())):
            scope, call = self._resolver.scope(site.caller), site.call
            if not isinstance(call, ir.Call) or (copier := self._copiers.called_by(scope, call)) is None:
                continue
            target = _named_type(scope, call.arguments[copier.target])
            if target is None or target.declared is None:
                continue
            source = _source_type(scope, call, call.arguments[copier.source], target)
            handled = _names_among(scope, call.arguments[2:])
            if source and copier.flattens:
                handled |= flattened_names(self._resolver, source, target)
            yield Copy(
                function=site.caller,
                line=call.line,
                tool=Message.shared("`$NAME`", name=called_name(call)),
                sources=(None if self._has_own_rules(copier, target.declared) else source,),
                target=target,
                on_mismatch=copier.on_mismatch,
                handled=handled,
                call=call,
                flattens=copier.flattens,
            )

    def _has_own_rules(self, copier: Copier, target: DeclaredType) -> bool:
        index = self._index
        configuring = index.mentioning_any(copier.configured_by, ("java",))
        is_configured = configuring and index.mentioning(target.name, languages=("java",), among=configuring)
        return bool(is_configured or index.mentioning_any(copier.loosened_by, ("java",)))

    def _of_conversion(self, conversion: Conversion) -> Copy | None:
        method, mappings = conversion.method, conversion.mappings
        sources, target = list(conversion.sources.values()), conversion.target
        while target.arguments and len(sources) == 1 and sources[0].arguments:
            sources, target = [sources[0].arguments[-1]], target.arguments[-1]
        if target.declared is None:
            return None
        beans = tuple(each for each in sources if _has_properties(each))
        named = [each.target for each in mappings]
        if len(sources) > 1 or not beans:
            named += conversion.sources
        for other in self._resolver.methods(method.owner) if conversion.inherits and method.owner else ():
            named += [
                name for each in mappings_of(self._resolver, other) for name in (each.target, each.source)
            ]
        # The target `.` takes all that a nested object has.
        is_open = any(not each.target.strip(".") for each in mappings)
        return Copy(
            function=method,
            line=method.function.line,
            tool=Message.shared("MapStruct's `$NAME`", name=method.label),
            sources=(None,) if is_open else beans,
            target=target,
            on_mismatch="converted",
            handled=frozenset(name.partition(".")[0] for name in named),
            renamed={each.target: each.source for each in mappings if each.is_plain and each.source},
        )

    def _with_nested(self, first: Copy) -> list[Copy]:
        """A converting copy also copies the objects that properties hold, when their types differ."""
        copies = [first]
        seen = {first.target.declared}
        for copy in copies if first.on_mismatch == "converted" else ():
            for name, filled in self._resolver.properties(copy.target).items():
                target = _held_class(filled.type)
                if target is None or target.declared is None or target.declared in seen:
                    continue
                read = self.source_of(copy, name)
                source = _held_class(read.type) if read else None
                if source != target and (source or name in copy.handled or None in copy.sources):
                    seen.add(target.declared)
                    flattened = (
                        flattened_names(self._resolver, source, target) if copy.flattens and source else ()
                    )
                    copies.append(
                        replace(
                            copy, sources=(source,), target=target, handled=frozenset(flattened), renamed={}
                        )
                    )
        return copies


def _named_type(scope: Scope, argument: ir.Expression) -> ResolvedType | None:
    """The type of an object, or the one that a class literal or a constructor reference names."""
    created = scope.only_value(argument)
    exact = created if isinstance(created, ir.New) else argument
    found = scope.type_of(referenced_call(argument) or exact)
    return found.arguments[0] if found and found.simple_name == "Class" and found.arguments else found


def _source_type(
    scope: Scope, call: ir.Call, argument: ir.Expression, target: ResolvedType
) -> ResolvedType | None:
    """When a list or a page is copied to a class, it is each of its elements that is."""
    source = _named_type(scope, argument)
    if source is None or not source.arguments or target.arguments:
        return source
    if scope.resolver.is_subtype(source, "Map"):
        return None
    result = scope.type_of(call)
    return source.arguments[0] if not source.declared or (result and result.arguments) else source


def _names_among(scope: Scope, options: Sequence[ir.Expression]) -> frozenset[str]:
    """The properties that a call's further arguments may tell it to leave out."""
    nodes = walk([scope.only_value(option) for option in options])
    values = [scope.constant(node) for node in nodes if isinstance(node, ir.Constant | ir.Name | ir.Member)]
    return frozenset(value for value in values if isinstance(value, str))


def _has_properties(source: ResolvedType) -> bool:
    is_value = boxed_name(source) in KNOWLEDGE.value_types and source.simple_name != "Map"
    return source.declared is not None or not is_value


def _held_class(resolved: ResolvedType | None) -> ResolvedType | None:
    """The type of a property, or of the elements of its collection; None for an enum."""
    while resolved and resolved.arguments and not resolved.declared:
        resolved = resolved.arguments[-1]
    return (
        None if resolved and resolved.declared and resolved.declared.declaration.kind == "enum" else resolved
    )
