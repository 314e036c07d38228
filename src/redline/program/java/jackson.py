"""The JSON that Jackson makes of Java types, and what Bean Validation demands of it."""

from collections.abc import Iterator
from functools import cached_property, partial

from msgspec import Struct

from redline.program import ir
from redline.program.facts import Annotation
from redline.program.java.payloads import Payloads
from redline.program.route import Route, RouteParameter
from redline.program.scope import Scopes
from redline.program.shape_reader import ShapeReader
from redline.program.shapes import (
    DEFAULT_GROUP,
    UNKNOWN_SHAPE,
    Field,
    Shape,
    kind_of,
    renamed,
    span_of,
    variable_span,
)
from redline.program.symbols import DeclaredFunction, DeclaredType, Property, ResolvedType
from redline.program.walking import (
    annotation_named,
    dotted_name,
    is_literal,
    items_of,
    last_name,
    returned_values,
    strings_of,
)

_DEMANDS = ("NotNull", "NotBlank", "NotEmpty")
_WRITES_ITSELF = ("JsonValue", "JsonSerialize")
_PAGES = frozenset({"String", "ModelAndView"})


class JacksonSettings(Struct, frozen=True):
    """What decides the JSON of a route besides its types."""

    naming: str
    writes_dates_as_text: bool
    views: frozenset[str]
    """The handler's `@JsonView` with its supertypes; empty without one."""
    shows_members_without_view: bool


class JacksonShapes(ShapeReader):
    language = "java"

    def __init__(self, resolver: Scopes, settings: JacksonSettings) -> None:
        super().__init__(resolver)
        self._settings = settings

    def response(self, route: Route) -> Shape:
        declared = self._body_type(route)
        if declared is None or route.function is None:
            return UNKNOWN_SHAPE
        shape = Payloads(self).refined(declared, route.function)
        envelope = self._envelope
        if envelope is None or declared.declared is envelope or declared.simple_name in _PAGES:
            return shape
        return self.shape(ResolvedType(envelope.qualified_name, (self.as_type(shape),), envelope))

    def reads_body(self, route: Route) -> bool:
        declared = self._body_type(route)
        return declared is not None and Payloads(self).has_gap(declared)

    def request(self, route: Route, parameter: RouteParameter) -> Shape:
        written = parameter.variable.type
        if route.function is None or written is None or self._validation(route, parameter) is None:
            return UNKNOWN_SHAPE
        return self.shape(self._resolve(written, route, route.function))

    def groups(self, route: Route, parameter: RouteParameter) -> frozenset[str]:
        return _groups(self._validation(route, parameter), "value")

    def _body_type(self, route: Route) -> ResolvedType | None:
        function = route.function
        if function is None or route.controller is None or function.function.returns is None:
            return None
        taken = [each.type.name for each in function.function.parameters if each.type]
        if function.function.returns.name == "void" and "HttpServletResponse" in taken:
            return None
        declared = self._resolve(function.function.returns, route, function)
        while (
            kind_of("java", declared.simple_name) == "wrapper"
            and not declared.declared
            and declared.arguments
        ):
            declared = declared.arguments[0]
        return declared

    def _validation(self, route: Route, parameter: RouteParameter) -> Annotation | None:
        if route.function is None:
            return None
        versions = [route.function, *self.resolver.overridden(route.function)]
        position = route.function.function.parameters.index(parameter.variable)
        annotations = [
            each for version in versions for each in version.function.parameters[position].annotations
        ]
        return annotation_named(annotations, "Valid", "Validated")

    def _resolve(self, written: ir.TypeName, route: Route, function: DeclaredFunction) -> ResolvedType:
        bindings = None
        if route.controller and function.owner and function.owner is not route.controller:
            inherited = self.resolver.ancestor(route.controller.as_type(), function.owner.qualified_name)
            bindings = self.resolver.bindings(inherited) if inherited else None
        return self.resolver.resolve_type(written, function.path, function, bindings)

    @cached_property
    def _envelope(self) -> DeclaredType | None:
        """The type in which a `ResponseBodyAdvice` wraps every response."""
        for path in self.resolver.index.mentioning(
            "ResponseBodyAdvice", "beforeBodyWrite", languages=("java",)
        ):
            for function in self.resolver.functions_in(path):
                for value in (
                    returned_values(function.function.body) if function.name == "beforeBodyWrite" else ()
                ):
                    made = (
                        self.resolver.scope(function).type_of(value)
                        if isinstance(value, ir.Call | ir.New)
                        else None
                    )
                    if made and made.declared and len(made.declared.declaration.type_parameters) == 1:
                        return made.declared
        return None

    def _library(self, resolved: ResolvedType) -> Shape:
        if kind_of("java", resolved.simple_name) == "date" and self._settings.writes_dates_as_text:
            return Shape("string", resolved.simple_name)
        return super()._library(resolved)

    def _object(self, resolved: ResolvedType) -> Shape:
        resolver, declared = self.resolver, resolved.declared
        assert declared
        lineage = resolver.lineage(declared)
        annotations = [each for owner in lineage for each in owner.declaration.annotations]
        on_members = [each for owner in lineage for each in _member_annotations(resolver, owner)]
        if annotation_named(annotations, *_WRITES_ITSELF) or annotation_named(on_members, "JsonValue"):
            return UNKNOWN_SHAPE
        if declared.declaration.kind == "enum":
            return (
                UNKNOWN_SHAPE
                if annotation_named(annotations, "JsonFormat")
                else Shape("string", declared.name)
            )
        for parent in resolver.supertypes(resolved):
            if parent.declared is None and kind_of("java", parent.simple_name) in ("array", "map"):
                return self.shape(parent)
        is_dynamic = annotation_named(
            [*on_members, *annotations], "JsonAnyGetter", "JsonTypeInfo", "JsonAppend"
        )
        return Shape(
            "object",
            declared.name,
            make_members=partial(self._members, resolved, annotations),
            span=span_of(declared.path, declared.declaration),
            openness=is_dynamic.name if is_dynamic else self.openness(resolved),
            make_variants=lambda: [self.shape(subtype.as_type()) for subtype in resolver.subtypes(declared)],
        )

    def _members(self, resolved: ResolvedType, annotations: list[Annotation]) -> Iterator[Field]:
        strategy = annotation_named(annotations, "JsonNaming")
        naming = (dotted_name(strategy.arguments.get("value")) or "") if strategy else self._settings.naming
        ignored = _listed(annotation_named(annotations, "JsonIgnoreProperties"))
        included = _listed(annotation_named(annotations, "JsonIncludeProperties"))
        shows_fields = annotation_named(annotations, "JsonAutoDetect") is not None
        for parent in self.resolver.supertypes(resolved):
            yield from self.library_fields(parent)
        properties = list(self.resolver.properties(resolved).values())
        outside_view = self._outside_view(properties, annotations)
        for each in properties:
            name = self._explicit_name(each) or renamed(_implicit_name(each), naming.removesuffix(".class"))
            is_listed = not {name, each.name} & ignored and (not included or name in included)
            is_listed &= each not in outside_view
            member = self._field(each, name, is_listed and (_is_sent(each, self.resolver) or shows_fields))
            if member.name and annotation_named(each.annotations, "JsonUnwrapped") and each.type != resolved:
                yield from member.shape.members
            else:
                yield member
        assert resolved.declared
        yield from self._annotated_methods(resolved.declared)

    def _outside_view(self, properties: list[Property], of_class: list[Annotation]) -> set[Property]:
        """A class that names no view at all, such as an envelope, is taken to be sent whole."""
        settings = self._settings
        marks = {each: annotation_named([*each.annotations, *of_class], "JsonView") for each in properties}
        if not settings.views or not any(marks.values()):
            return set()
        unmarked = {each for each, mark in marks.items() if mark is None}
        foreign = {
            each for each, mark in marks.items() if mark and settings.views.isdisjoint(_groups(mark, "value"))
        }
        return foreign if settings.shows_members_without_view else foreign | unmarked

    def _annotated_methods(self, declared: DeclaredType) -> Iterator[Field]:
        """Methods that are not named like getters, but are marked as such."""
        for method in self.resolver.methods(declared):
            function = method.function
            marker = annotation_named(function.annotations, "JsonProperty", "JsonGetter")
            if (
                marker
                and function.returns
                and not function.parameters
                and not function.name.startswith("get")
            ):
                name = "".join(strings_of(marker.arguments.get("value"))) or function.name
                returns = self.resolver.resolve_type(function.returns, method.path, method)
                spans = (span_of(method.path, function),)
                yield Field(
                    name, function.name, partial(self.shape, returns), spans, function.line, declared.name
                )

    def _field(self, member: Property, name: str, is_sent: bool) -> Field:
        annotations, field = member.annotations, member.field
        spans = [variable_span(member.path, field)] if field else []
        spans += [span_of(member.getter.path, member.getter.function)] if member.getter else []
        demand = annotation_named(annotations, *_DEMANDS)
        has_default = field is not None and field.value is not None
        is_primitive = member.type is not None and member.type.name.islower()
        return Field(
            name if is_sent else None,
            member.name,
            partial(self._shape_of_member, member),
            tuple(spans),
            member.line,
            member.owner.name,
            (name, member.name, *_listed(annotation_named(annotations, "JsonAlias"))),
            demand is not None and not has_default and not is_primitive,
            annotation_named(annotations, "Valid") is not None,
            _groups(demand, "groups"),
        )

    def _shape_of_member(self, member: Property) -> Shape:
        if custom := annotation_named(member.annotations, "JsonSerialize", "JsonFormat", "JsonRawValue"):
            how = dotted_name(custom.arguments.get("using") or custom.arguments.get("shape")) or ""
            if "ToStringSerializer" in how or how.endswith("STRING"):
                return Shape("string", "String")
            if last_name(custom.name) != "JsonFormat" or how:
                return UNKNOWN_SHAPE
        return self.shape(member.type)

    def _explicit_name(self, member: Property) -> str | None:
        for annotation in member.annotations:
            if last_name(annotation.name) in ("JsonProperty", "JsonGetter", "JSONField", "SerializedName"):
                written = annotation.arguments.get("value") or annotation.arguments.get("name")
                if (
                    isinstance(name := self.resolver.constant(written, member.path, member.owner), str)
                    and name
                ):
                    return name
        return None


def views_of(resolver: Scopes, handler: DeclaredFunction | None) -> frozenset[str]:
    """The view that a handler answers in, and those that this extends."""
    mark = annotation_named(handler.function.annotations, "JsonView") if handler else None
    if handler is None or mark is None:
        return frozenset()
    names = [
        (dotted_name(each) or "").removesuffix(".class") for each in items_of(mark.arguments.get("value"))
    ]
    views = [resolver.resolve_type(name, handler.path, handler) for name in names]
    return frozenset(each.simple_name for view in views for each in (view, *resolver.supertypes(view)))


def _member_annotations(resolver: Scopes, owner: DeclaredType) -> list[Annotation]:
    on_fields = [each for field in owner.declaration.fields for each in field.annotations]
    return on_fields + [each for method in resolver.methods(owner) for each in method.function.annotations]


def _implicit_name(member: Property) -> str:
    """Jackson names a property after its getter, and lowers all the capitals that this starts with."""
    if member.getter is not None:
        stem = member.getter.name.removeprefix("get" if member.getter.name.startswith("get") else "is")
    elif member.field is None or not {"public", "component"}.isdisjoint(member.field.modifiers):
        return member.name
    elif (
        member.type
        and member.type.name == "boolean"
        and member.name[:2] == "is"
        and member.name[2:3].isupper()
    ):
        stem = member.name[2:]
    else:
        stem = member.name[:1].upper() + member.name[1:]
    capitals = next((position for position, letter in enumerate(stem) if not letter.isupper()), len(stem))
    return stem[:capitals].lower() + stem[capitals:]


def _is_sent(member: Property, resolver: Scopes) -> bool:
    annotations = member.annotations
    hidden = annotation_named(annotations, "JsonIgnore", "JsonBackReference")
    if hidden and not is_literal(hidden.arguments.get("value"), False):
        on_setter_only = member.setter is not None and hidden in member.setter.function.annotations
        return on_setter_only and annotation_named(annotations, "JsonProperty") is not None
    if marker := annotation_named(annotations, "JsonProperty", "JSONField"):
        is_input = (dotted_name(marker.arguments.get("access")) or "").endswith("WRITE_ONLY")
        return not is_input and not is_literal(marker.arguments.get("serialize"), False)
    if member.field is not None and member.getter is None and "public" in member.field.modifiers:
        return "transient" not in member.field.modifiers
    return member.is_readable and not _returns_missing_field(member, resolver)


def _returns_missing_field(member: Property, resolver: Scopes) -> bool:
    """A getter that returns a field which is gone: a removal that is only half done."""
    if member.field is not None or member.getter is None:
        return False
    names = [dotted_name(value) for value in returned_values(member.getter.function.body)]
    is_plain = names in ([member.name], [f"this.{member.name}"])
    return is_plain and resolver.field_named(member.owner, member.name) is None


def _groups(annotation: Annotation | None, argument: str) -> frozenset[str]:
    classes = items_of(annotation.arguments.get(argument)) if annotation else ()
    names = [last_name((dotted_name(each) or "").removesuffix(".class")) for each in classes]
    return frozenset(names) or DEFAULT_GROUP


def _listed(annotation: Annotation | None) -> set[str]:
    if annotation is None or "allowGetters" in annotation.arguments:
        return set()
    return {name for item in items_of(annotation.arguments.get("value")) for name in strings_of(item)}
