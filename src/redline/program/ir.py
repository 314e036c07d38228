"""The intermediate form: what a function does, in the same terms for every language."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

INLINE_BLOCK = "<block>"
"""The name of a Lambda that is called where it stands: statements used as a value."""
COMPREHENSION = "<comprehension>"
"""The name of the Lambda that computes each element of a comprehension."""
LOCK = "<lock>"
"""The name of the resource that a `synchronized` block holds."""


class TypeName(Struct, frozen=True, array_like=True, gc=False):
    """A type as written. An array of `T` is `[]` with the argument `T`; a union is `|` with its members."""

    name: str
    arguments: tuple[TypeName, ...] = ()


class _Line(Struct, eq=False, array_like=True, tag=True, tag_field="node", gc=False):
    line: int


class Node(_Line, kw_only=True):
    """Equal only to itself, so it can key a table. Nothing changes a node once its front end is done."""

    start: int = 0
    end: int = 0
    """The bytes of its source in the file as UTF-8, without parentheses. 0 for a node that none spells."""


Access = Literal["", "?", "!"]
"""How the value to the left is treated: `?.` skips it when null, and `!` asserts that it is not."""


class Constant(Node):
    value: str | int | float | bool | None
    kind: Literal["", "char", "long", "float", "bytes", "undefined"] = ""
    """What the value alone does not tell: `'a'`, `1L`, `1f`, `b"a"`."""


class Name(Node):
    """A variable, type or module. The current object is `this`, except in Python, where it is a parameter."""

    name: str


class Member(Node):
    """`owner.name`; `line` is the name's."""

    owner: Expression
    name: str
    access: Access = ""


class Subscript(Node):
    owner: Expression
    key: Expression
    access: Access = ""


class Keyword(Struct, frozen=True, array_like=True, gc=False):
    name: str
    value: Expression


class Call(Node):
    """A method call has a Member as its callee; `line` is the called name's."""

    callee: Expression
    arguments: tuple[Expression, ...] = ()
    keywords: tuple[Keyword, ...] = ()
    type_arguments: tuple[TypeName, ...] = ()
    access: Access = ""


class New(Node):
    """`new T(...)`. The methods of an anonymous class are its `methods`. In Go, the zero value of `T`."""

    type: TypeName
    arguments: tuple[Expression, ...] = ()
    methods: tuple[Lambda, ...] = ()


class Operation(Node):
    """An operator and its operands; a chain such as `a + b + c` is one operation.

    Spellings are shared: `&&`, `||`, `!`, `==`, `!=`, `??`, `in`, `instanceof`, `await`, `yield`, `...`
    (spread), `slice`, `template` (an interpolated string's parts), `::` (a method reference, with one
    Member), `defer` and `go` (with one Call), `global` and `nonlocal` (with Names), `t-string` (like
    `template`, but its parts are kept apart), `component` (what a record or class pattern takes by position:
    the value, the type's Name and the position), and `?` for a construct of which only the parts matter.
    Others are as in the source.

    For pointers, channels and several results: `address`, `dereference`, `send` (a channel and a value),
    `receive`, `result` (what a call or a receive gave, and a position in that), `keys` (what a `range` gives
    to its first variable), and `select` (the subject of a Switch; its operand says whether it waits).
    """

    operator: str
    operands: tuple[Expression, ...]
    is_strict: bool = False
    """The `==` or `!=` is written `===`, `!==`, `is` or `is not`."""


class Conditional(Node):
    test: Expression
    then: Expression
    otherwise: Expression


class Cast(Node):
    type: TypeName
    value: Expression
    is_assertion: bool = False
    """Go's `a.(T)` with one result, which converts nothing and panics for another type."""


class Items(Node):
    """A literal list, array, tuple or set."""

    items: tuple[Expression, ...]
    type: TypeName | None = None
    """Where the literal names it. The items of a struct are its fields, in their order."""
    kind: Literal["", "tuple", "set"] = ""


class Pair(Struct, frozen=True, array_like=True, gc=False):
    key: Expression | None
    """None when `value` is spread into the record."""
    value: Expression


class Record(Node):
    """A literal object or dictionary. A plain key is a Constant."""

    pairs: tuple[Pair, ...]
    type: TypeName | None = None
    """Where the literal names it."""


class Lambda(Node):
    """A function as a value. A comprehension is a call of `map` with one."""

    parameters: tuple[Declare, ...]
    body: Block
    name: str = ""
    rest: str = ""
    """The parameter that takes the remaining arguments."""
    keywords: str = ""
    """The parameter that takes the remaining keyword arguments."""
    modifiers: tuple[str, ...] = ()
    """`async`, `generator` and `arrow`; for a comprehension, `list`, `set`, `dictionary` or `generator`."""
    returns: TypeName | None = None
    type_parameters: tuple[str, ...] = ()


class Assign(Node):
    """`a += b` is `a = a + b`, and destructuring is one assignment for each name."""

    target: Expression
    value: Expression
    operator: str = ""
    """Unless it is `=`: as written, such as `+=`; `++x` and `x++` for the two kinds of increment."""


class Annotation(Struct, frozen=True, gc=False):
    """An annotation or decorator. Its first unnamed argument is `value`, further ones `1`, `2` and so on."""

    name: str
    line: int
    arguments: dict[str, Expression] = {}


class Declare(Node):
    name: str
    type: TypeName | None = None
    value: Expression | None = None
    keyword: str = ""
    """`const`, `let`, `var`, `using`, `function` or `class`; `result` for a named result.

    In Java `final`; for a parameter in Python, `keyword-only` or `positional-only`, and in
    TypeScript `optional`.
    """
    annotations: tuple[Annotation, ...] = ()


class Evaluate(Node):
    value: Expression


class If(Node):
    test: Expression
    then: Block
    otherwise: Block = ()


class While(Node):
    """Also a counting `for`: its start stands before it, and its step is `step`."""

    test: Expression
    body: Block
    step: Block = ()
    runs_once: bool = False
    """A `do` loop."""
    otherwise: Block = ()
    """Python's `else`, which a `break` skips."""


class ForEach(Node):
    variable: Declare
    iterable: Expression
    body: Block
    otherwise: Block = ()


class Case(Struct, frozen=True, array_like=True, gc=False):
    labels: tuple[Expression, ...]
    """Empty for the default case."""
    body: Block


class Switch(Node):
    """A case falls into the next unless it ends with a Jump, which front ends add where that is implied."""

    subject: Expression
    cases: tuple[Case, ...]


class Catch(Node):
    variable: Declare
    body: Block


class Try(Node):
    """Also Python's `with`, whose items are `resources`."""

    body: Block
    catches: tuple[Catch, ...] = ()
    final: Block = ()
    resources: tuple[Declare, ...] = ()
    otherwise: Block = ()
    """Python's `else`: it follows `body`, out of reach of `catches`."""


class Nested(Node):
    """Statements with a scope of their own, or with a label."""

    body: Block
    label: str = ""
    """A `goto` with this label goes to the start of `body`, and any other Jump with it to the end."""


class Jump(Node):
    kind: Literal["return", "throw", "break", "continue", "goto"]
    value: Expression | None = None
    label: str = ""
    cause: Expression | None = None
    """Python's `raise value from cause`."""


Expression = (
    Constant | Name | Member | Subscript | Call | New | Operation | Conditional | Cast | Items | Record
) | (Lambda | Assign)
Statement = Declare | Evaluate | If | While | ForEach | Switch | Try | Nested | Jump
Block = tuple[Statement, ...]
