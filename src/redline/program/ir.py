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


class TypeName(Struct, frozen=True, array_like=True):
    """A type as written. An array of `T` is `[]` with the argument `T`; a union is `|` with its members."""

    name: str
    arguments: tuple[TypeName, ...] = ()


class Node(Struct, frozen=True, array_like=True, tag=True, tag_field="node", gc=False):
    line: int


class Constant(Node, frozen=True):
    value: str | int | float | bool | None


class Name(Node, frozen=True):
    """A variable, type or module. The current object is `this`, except in Python, where it is a parameter."""

    name: str


class Member(Node, frozen=True):
    """`owner.name`; `line` is the name's."""

    owner: Expression
    name: str


class Subscript(Node, frozen=True):
    owner: Expression
    key: Expression


class Keyword(Struct, frozen=True, array_like=True):
    name: str
    value: Expression


class Call(Node, frozen=True):
    """A method call has a Member as its callee; `line` is the called name's."""

    callee: Expression
    arguments: tuple[Expression, ...] = ()
    keywords: tuple[Keyword, ...] = ()
    type_arguments: tuple[TypeName, ...] = ()


class New(Node, frozen=True):
    """`new T(...)`. The methods of an anonymous class are its `methods`."""

    type: TypeName
    arguments: tuple[Expression, ...] = ()
    methods: tuple[Lambda, ...] = ()


class Operation(Node, frozen=True):
    """An operator and its operands; a chain such as `a + b + c` is one operation.

    Spellings are shared: `&&`, `||`, `!`, `==`, `!=`, `??`, `in`, `instanceof`, `await`, `yield`, `...`
    (spread), `slice`, `template` (an interpolated string's parts), `::` (a method reference, with one
    Member), and `?` for a construct of which only the parts matter. Others are as in the source.
    """

    operator: str
    operands: tuple[Expression, ...]


class Conditional(Node, frozen=True):
    test: Expression
    then: Expression
    otherwise: Expression


class Cast(Node, frozen=True):
    type: TypeName
    value: Expression


class Items(Node, frozen=True):
    """A literal list, array, tuple or set."""

    items: tuple[Expression, ...]


class Pair(Struct, frozen=True, array_like=True):
    key: Expression | None
    """None when `value` is spread into the record."""
    value: Expression


class Record(Node, frozen=True):
    """A literal object or dictionary. A plain key is a Constant."""

    pairs: tuple[Pair, ...]


class Lambda(Node, frozen=True):
    """A function as a value. A comprehension is a call of `map` with one."""

    parameters: tuple[Declare, ...]
    body: Block
    name: str = ""
    rest: str = ""
    """The parameter that takes the remaining arguments."""
    keywords: str = ""
    """The parameter that takes the remaining keyword arguments."""


class Assign(Node, frozen=True):
    """`a += b` is `a = a + b`, and destructuring is one assignment for each name."""

    target: Expression
    value: Expression


class Declare(Node, frozen=True):
    name: str
    type: TypeName | None = None
    value: Expression | None = None


class Evaluate(Node, frozen=True):
    value: Expression


class If(Node, frozen=True):
    test: Expression
    then: Block
    otherwise: Block = ()


class While(Node, frozen=True):
    """Also a counting `for`: its start stands before it, and its step is `step`."""

    test: Expression
    body: Block
    step: Block = ()
    runs_once: bool = False
    """A `do` loop."""


class ForEach(Node, frozen=True):
    variable: Declare
    iterable: Expression
    body: Block


class Case(Struct, frozen=True, array_like=True):
    labels: tuple[Expression, ...]
    """Empty for the default case."""
    body: Block


class Switch(Node, frozen=True):
    """A case falls into the next unless it ends with a Jump, which front ends add where that is implied."""

    subject: Expression
    cases: tuple[Case, ...]


class Catch(Node, frozen=True):
    variable: Declare
    body: Block


class Try(Node, frozen=True):
    """Also Python's `with`, whose items are `resources`, and a labelled statement."""

    body: Block
    catches: tuple[Catch, ...] = ()
    final: Block = ()
    resources: tuple[Declare, ...] = ()
    label: str = ""
    """A Jump with this label goes to the end of `body`."""


class Jump(Node, frozen=True):
    kind: Literal["return", "throw", "break", "continue"]
    value: Expression | None = None
    label: str = ""


Expression = (
    Constant | Name | Member | Subscript | Call | New | Operation | Conditional | Cast | Items | Record
) | (Lambda | Assign)
Statement = Declare | Evaluate | If | While | ForEach | Switch | Try | Jump
Block = tuple[Statement, ...]
