"""The JSON that FastAPI makes of Pydantic and SQLModel models, and what those demand of a request."""

from collections.abc import Iterator
from functools import partial

from redline.program import ir
from redline.program.python.expressions import type_of_hint
from redline.program.python.routes import field_markers, is_required
from redline.program.route import Route, RouteParameter
from redline.program.shape_reader import ShapeReader
from redline.program.shapes import UNKNOWN_SHAPE, Field, Shape, renamed, span_of, variable_span
from redline.program.symbols import DeclaredFunction, DeclaredType, Property, ResolvedType
from redline.program.walking import annotation_named, dotted_name, is_literal, returned_values, strings_of

_MODEL_BASES = ("BaseModel", "SQLModel", "GenericModel", "TypedDict")
_SCALARS = {str: "string", bool: "boolean", int: "number", float: "number"}


class PydanticShapes(ShapeReader):
    language = "python"

    def response(self, route: Route) -> Shape:
        function = route.function
        if function is None or route.mapping is None:
            return UNKNOWN_SHAPE
        options = route.mapping.arguments
        model = options.get("response_model")
        written = type_of_hint(model) if model else function.function.returns
        shape = self.shape(self.resolver.resolve_type(written, function.path) if written else None)
        if shape.kind in ("unknown", "map"):
            return self._returned(function)
        if "response_model_by_alias" in options or "response_model_include" in options:
            return UNKNOWN_SHAPE
        excluded = strings_of(options.get("response_model_exclude"))
        if not excluded or shape.kind != "object":
            return shape
        members = [member for member in shape.members if member.declared_name not in excluded]
        return Shape("object", shape.label, None, members.copy, shape.span, shape.openness)

    def request(self, route: Route, parameter: RouteParameter) -> Shape:
        written = parameter.variable.type
        return self.shape(self.resolver.resolve_type(written, route.path) if written else None)

    def _returned(self, function: DeclaredFunction) -> Shape:
        """Without a model, a handler that has one `return` tells by that."""
        values = list(returned_values(function.function.body))
        return self._of_value(values[0], function) if len(values) == 1 else UNKNOWN_SHAPE

    def _of_value(self, value: ir.Expression, function: DeclaredFunction) -> Shape:
        if isinstance(value, ir.Record):
            if any(pair.key is None for pair in value.pairs):
                return UNKNOWN_SHAPE
            entries = [(pair.key, self._of_value(pair.value, function)) for pair in value.pairs if pair.key]
            return self.literal(function, entries)
        if isinstance(value, ir.Items) and len(value.items) == 1:
            return Shape("array", "list", self._of_value(value.items[0], function))
        if isinstance(value, ir.Constant):
            return Shape(_SCALARS.get(type(value.value), "unknown"), type(value.value).__name__)
        return self.shape(self.resolver.scope(function).type_of(value))

    def _object(self, resolved: ResolvedType) -> Shape:
        resolver, declared = self.resolver, resolved.declared
        assert declared
        is_dataclass = annotation_named(declared.declaration.annotations, "dataclass") is not None
        if not is_dataclass and not resolver.is_subtype(resolved, *_MODEL_BASES):
            return UNKNOWN_SHAPE
        methods = [method for owner in resolver.lineage(declared) for method in resolver.methods(owner)]
        if any(annotation_named(method.function.annotations, "model_serializer") for method in methods):
            return UNKNOWN_SHAPE
        settings = self._settings(declared)
        allows_extra = "allow" in (*strings_of(settings.get("extra")), *_last_names(settings.get("extra")))
        return Shape(
            "object",
            declared.name,
            make_members=partial(self._members, resolved, methods, settings),
            span=span_of(declared.path, declared.declaration),
            openness="extra fields" if allows_extra else self.openness(resolved),
        )

    def _settings(self, declared: DeclaredType) -> dict[str, ir.Expression]:
        """From `model_config` and from `class Config`, the inherited ones included."""
        settings: dict[str, ir.Expression] = {}
        for owner in reversed(self.resolver.lineage(declared)):
            nested = self.resolver.file(owner.path).types.get(f"{owner.declaration.name}.Config")
            settings |= (
                {each.name: each.value for each in nested.declaration.fields if each.value} if nested else {}
            )
            given = next(
                (each.value for each in owner.declaration.fields if each.name == "model_config"), None
            )
            if isinstance(given, ir.Call):
                settings |= {keyword.name: keyword.value for keyword in given.keywords}
            elif isinstance(given, ir.Record):
                settings |= {"".join(strings_of(pair.key)): pair.value for pair in given.pairs}
        return settings

    def _members(
        self, resolved: ResolvedType, methods: list[DeclaredFunction], settings: dict[str, ir.Expression]
    ) -> Iterator[Field]:
        naming = "".join(_last_names(settings.get("alias_generator")))
        customised = {
            name
            for method in methods
            for decorator in method.function.annotations
            if decorator.name.endswith("field_serializer")
            for argument in decorator.arguments.values()
            for name in strings_of(argument)
        }
        for member in self.resolver.properties(resolved).values():
            is_shared = member.field is not None and "ClassVar" in member.field.modifiers
            if member.type and not is_shared and not member.name.startswith(("_", "model_config")):
                yield self._field(member, naming, member.name in customised)
        for method in methods:
            function = method.function
            if annotation_named(function.annotations, "computed_field"):
                returns = (
                    self.resolver.resolve_type(function.returns, method.path) if function.returns else None
                )
                spans = (span_of(method.path, function),)
                name = renamed(method.name, naming)
                yield Field(
                    name,
                    method.name,
                    partial(self.shape, returns),
                    spans,
                    function.line,
                    resolved.simple_name,
                )

    def _field(self, member: Property, naming: str, is_customised: bool) -> Field:
        assert member.field
        markers = field_markers(self.resolver, member.field, member.path)
        marker = annotation_named(markers, "Field", "field")
        options = marker.arguments if marker else {}
        alias = "".join(strings_of(options.get("alias"))) or renamed(member.name, naming)
        is_excluded = is_literal(options.get("exclude"), True)
        is_sent = not is_excluded and annotation_named(markers, "Relationship") is None
        return Field(
            ("".join(strings_of(options.get("serialization_alias"))) or alias) if is_sent else None,
            member.name,
            partial(self.shape, None if is_customised else member.type),
            (variable_span(member.path, member.field),),
            member.line,
            member.owner.name,
            (*strings_of(options.get("validation_alias")), alias, member.name),
            is_required(member.field, marker),
        )


def _last_names(value: ir.Expression | None) -> list[str]:
    """`to_camel` in `alias_generators.to_camel` and in `AliasGenerator(serialization_alias=to_camel)`."""
    parts = [keyword.value for keyword in value.keywords] if isinstance(value, ir.Call) else [value]
    return [name.rpartition(".")[2] for name in map(dotted_name, parts) if name]
