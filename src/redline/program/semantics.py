"""How a language behaves where languages differ, so that no analysis has to ask which one it reads."""

from msgspec import Struct

from redline.program.facts import CONSTRUCTOR


class Semantics(Struct, frozen=True, kw_only=True):
    has_static_types: bool = False
    """Every variable has a type that binds its values, and `/` of two whole numbers is whole."""
    has_implicit_this: bool = False
    """A bare name may be a field or a method, and fields and methods do not share their names."""
    has_overloads: bool = False
    """A class may have several methods of one name, and inherits no constructor."""
    has_functional_interfaces: bool = False
    """A function value is run through a method, such as `apply` or `get`."""
    receiver_is_parameter: bool = False
    decorators_wrap: bool = False
    """A call of a decorated function runs what its decorator returned."""
    starts_when_awaited: bool = False
    """Calling an `async` function runs none of it."""
    keys_are_members: bool = False
    """`a["b"]` is `a.b`."""
    has_prototypes: bool = False
    overloads_operators: bool = False
    """`%` formats text, `/` joins paths, `+` joins lists and `|` merges maps."""
    embeds: bool = False
    """A type's supertypes are fields of it, whose members it offers as its own."""
    calls_convert: bool = False
    """Calling a type converts the one argument, and constructs nothing."""
    has_short_integers: bool = False
    """Arithmetic on whole numbers wraps at 32 bits, unless one is written as long."""
    locks_are_reentrant: bool = True
    """Unless they are made otherwise, a thread may take a lock that it holds."""
    truth_texts: tuple[str, str] = ("false", "true")
    collection_makers: dict[str, str] = {}
    """How each makes a constant from its arguments: as `items`, as a `copy` of one, as keys and values in
    `pairs`, as `entries`, or as entries `listed` in one. With ` fixed`, the result cannot be changed."""
    types_expressions: bool = False
    """The resolver gives the type of nearly every expression, those of libraries' results too."""
    has_pointers: bool = False
    """A function may write to a variable whose address it is given, and a struct needs no constructor."""
    has_implicit_interfaces: bool = False
    """A library's type may satisfy an interface of the project."""
    error_type: str = ""
    """Where a function fails by returning a value of this type, as the last of perhaps several results."""
    has_undefined: bool = False
    """There are two null values, and reading a missing member or element gives one of them."""
    empty_is_false: bool = False
    missing_keys_throw: bool = False
    """`a[key]` throws for a key that a map lacks, and counts from the end of a list for a negative one."""
    constructor: str = CONSTRUCTOR
    special_methods: dict[str, str] = {}
    """What the language calls by itself, for `text`, `call`, `get`, `set`, `enter` and `iterate`."""


def _each(form: str, names: str, prefix: str = "") -> dict[str, str]:
    return {prefix + name: form for name in names.split()}


JAVA = Semantics(
    has_static_types=True,
    has_implicit_this=True,
    has_overloads=True,
    has_functional_interfaces=True,
    has_short_integers=True,
    special_methods={"text": "toString", "iterate": "iterator"},
    collection_makers={
        **_each("items fixed", "List.of Set.of ImmutableList.of ImmutableSet.of Map.entry"),
        **_each("items fixed", "Collections.singleton Collections.singletonList"),
        **_each("items", "Arrays.asList asList EnumSet.of Lists.newArrayList Sets.newHashSet"),
        **_each("pairs fixed", "Map.of ImmutableMap.of Collections.singletonMap"),
        **_each("entries fixed", "Map.ofEntries"),
        **_each("copy fixed", "List.copyOf Set.copyOf Map.copyOf Collections.unmodifiableList"),
        **_each("copy fixed", "Collections.unmodifiableSet Collections.unmodifiableMap"),
        **_each("copy", "ArrayList HashSet LinkedHashSet TreeSet HashMap LinkedHashMap TreeMap", "new "),
    },
)
PYTHON = Semantics(
    receiver_is_parameter=True,
    decorators_wrap=True,
    starts_when_awaited=True,
    empty_is_false=True,
    missing_keys_throw=True,
    overloads_operators=True,
    constructor="__init__",
    truth_texts=("False", "True"),
    collection_makers=_each("copy", "list set dict")
    | _each("copy fixed", "tuple frozenset MappingProxyType types.MappingProxyType"),
    special_methods={
        "text": "__str__",
        "call": "__call__",
        "get": "__getitem__",
        "set": "__setitem__",
        "enter": "__enter__",
        "iterate": "__iter__",
    },
)
SCRIPT = Semantics(
    keys_are_members=True,
    has_prototypes=True,
    has_undefined=True,
    special_methods={"text": "toString"},
    collection_makers={"Object.freeze": "copy fixed", "new Set": "copy", "new Map": "listed"},
)
GO = Semantics(
    has_static_types=True,
    receiver_is_parameter=True,
    embeds=True,
    calls_convert=True,
    types_expressions=True,
    has_pointers=True,
    locks_are_reentrant=False,
    has_implicit_interfaces=True,
    error_type="error",
    special_methods={"text": "String"},
)
