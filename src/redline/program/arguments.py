"""Which parameters the arguments of a call go to."""

from redline.program.facts import Variable
from redline.program.semantics import Semantics
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named


def parameters_for(semantics: Semantics, declared: DeclaredFunction) -> tuple[Variable, ...]:
    """Those that a call on an object spells out, so without the receiver."""
    function = declared.function
    is_static = "static" in function.modifiers or annotation_named(function.annotations, "staticmethod")
    has_receiver = semantics.receiver_is_parameter and function.owner is not None and not is_static
    return function.parameters[has_receiver:]


def constructor_fields(declared: DeclaredType, count: int) -> tuple[Variable, ...]:
    """The fields that a generated constructor with `count` parameters takes, as of a record or Lombok."""
    declaration = declared.declaration
    fields = [each for each in declaration.fields if "static" not in each.modifiers]
    final = [each for each in fields if "final" in each.modifiers and each.value is None]
    marks = declaration.annotations
    if (
        declaration.kind == "record" or annotation_named(marks, "AllArgsConstructor", "Value", "dataclass")
    ) and len(fields) == count:
        return tuple(fields)
    is_generated = annotation_named(marks, "RequiredArgsConstructor", "Data")
    return tuple(final) if is_generated and len(final) == count else ()
