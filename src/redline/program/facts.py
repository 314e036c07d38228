"""What one file declares. Facts depend on the file's content alone, so they are cached by its hash."""

from typing import Literal

from msgspec import Struct

from redline.program.ir import Annotation as Annotation
from redline.program.ir import Block, Expression, TypeName

MODULE_CODE = "<module>"
"""The name of the function that holds a file's top-level statements."""
TEMPLATE_CODE = "<template>"
"""The name of the function that holds a Vue template."""
FIELDS = "<fields>"
"""The name of the function that stands for the first values of a type's fields."""
CONSTRUCTOR = "<init>"
ALL_PACKAGES = "**"


class Variable(Struct, frozen=True, kw_only=True, gc=False):
    """A field, a record component, an enum constant or a parameter."""

    name: str
    line: int
    type: TypeName | None = None
    annotations: tuple[Annotation, ...] = ()
    modifiers: tuple[str, ...] = ()
    """As written, or for a sign: `optional`, `variadic`, `keywords`, `keyword-only`, `positional-only`."""
    value: Expression | None = None


class Function(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    """A constructor is `<init>`."""
    owner: str | None = None
    """The declaring type, as in `TypeDeclaration.name`."""
    line: int
    """The line of the name."""
    start_line: int
    """The first line, annotations included."""
    end_line: int
    parameters: tuple[Variable, ...] = ()
    returns: TypeName | None = None
    type_parameters: tuple[str, ...] = ()
    bounds: dict[str, TypeName] = {}
    """What its own type parameters must satisfy, where the front end reads that."""
    annotations: tuple[Annotation, ...] = ()
    modifiers: tuple[str, ...] = ()
    body: Block | None = None
    """None for an abstract method."""
    throws: tuple[TypeName, ...] = ()


class TypeDeclaration(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    """Dotted for a nested type: `Order.Item`."""
    kind: Literal["class", "interface", "enum", "record", "annotation", "alias"]
    line: int
    start_line: int
    end_line: int
    type_parameters: tuple[str, ...] = ()
    bounds: dict[str, TypeName] = {}
    supertypes: tuple[TypeName, ...] = ()
    """The superclass first. For an alias, the type that it stands for."""
    has_superclass: bool = False
    """In Java, that the first of `supertypes` is a class and not an interface."""
    annotations: tuple[Annotation, ...] = ()
    modifiers: tuple[str, ...] = ()
    fields: tuple[Variable, ...] = ()


class Import(Struct, frozen=True, gc=False):
    """Binds `alias` to `name` of `module`. `name` is `*` for all names and empty for the module itself.

    Java's `import module` has `ALL_PACKAGES` for both.
    """

    module: str
    name: str
    alias: str
    line: int
    is_static: bool = False
    is_exported: bool = False
    is_for_types: bool = False
    """It does not run: `import type`, or one under `if TYPE_CHECKING`."""
    within: tuple[int, int] | None = None
    """The first and last line of the function in which it stands."""


class Placeholder(Struct, frozen=True, gc=False):
    """A `#{name}` or `${name}` in a MyBatis statement, with included fragments expanded."""

    expression: str
    """The property path, with `foreach` and `bind` variables traced back to the parameter.

    An item of `orders` is `orders[]`, and its index or key is `orders[key]`.
    """
    line: int
    is_spliced: bool
    """`${...}`: put into the SQL as text."""
    path: str | None = None
    """The file of `line`, when that is a fragment in another file than the statement's."""
    is_listed: bool = False
    """A test around it lets only some literals through, as `order == 'asc' or order == 'desc'` does."""


class ResultMapping(Struct, frozen=True, gc=False):
    """A property that a MyBatis result map fills."""

    type: str
    property: str
    line: int
    result_map: str = ""


class Inclusion(Struct, frozen=True, gc=False):
    """An `<include>` of a fragment that another MyBatis file holds."""

    fragment: str
    """Its namespace and id, joined by a dot."""
    line: int
    properties: dict[str, str] = {}
    variables: dict[str, str] = {}
    """What each `foreach` and `bind` variable around it stands for."""


class MapperStatement(Struct, frozen=True, kw_only=True, gc=False):
    """A MyBatis statement, from XML or from an annotation."""

    namespace: str
    id: str
    kind: str
    line: int
    end_line: int
    parameter_type: str | None = None
    result_type: str | None = None
    placeholders: tuple[Placeholder, ...] = ()
    conditions: tuple[Placeholder, ...] = ()
    """The property paths that `test` and `collection` attributes read."""
    inclusions: tuple[Inclusion, ...] = ()
    result_map: str | None = None
    words: tuple[str, ...] = ()
    """The words of a query, in lower case and without `_`, and `*` if it may select any column."""


class FileFacts(Struct, frozen=True, kw_only=True):
    language: str
    package: str = ""
    imports: tuple[Import, ...] = ()
    types: tuple[TypeDeclaration, ...] = ()
    functions: tuple[Function, ...] = ()
    """Methods too, in the order of the file. Nested functions are lambdas in their parent's body."""
    variables: tuple[Variable, ...] = ()
    """Declared at the top level."""
    statements: tuple[MapperStatement, ...] = ()
    fragments: tuple[MapperStatement, ...] = ()
    """The `<sql>` elements, for other files to include."""
    result_mappings: tuple[ResultMapping, ...] = ()
    damaged_lines: tuple[tuple[int, int], ...] = ()
    """The first and last line of each stretch that does not parse."""
