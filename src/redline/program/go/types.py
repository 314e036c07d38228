"""How Go's types are written in the intermediate form.

A named type is `T` or `package.T`, with its type arguments. The others have a sign for a name:

| Go | Name | Arguments |
|---|---|---|
| `*T`, `[]T`, `[3]T` | `*`, `[]`, `[n]` | `T` |
| `map[K]V` | `map` | `K`, `V` |
| `chan T`, `<-chan T`, `chan<- T` | the same | `T` |
| several results | `()` | each |
| `func(A, B) R` | `func` | a `()` of the parameters, and `R` if there is one |
| `struct { a T }` | `struct` | for each field `.a`, with `T` and its tag in backquotes; and what it embeds |
| `interface { M() }` | `interface`, or `any` if it is empty | `.M` for each method, and what it embeds |
| `A | ~B` | `|` | `A`, and `~` with the argument `B` |
"""

from redline.program import ir

POINTER = "*"
RESULTS = "()"
NUMBERS = frozenset(
    [f"{sign}int{size}" for sign in ("", "u") for size in ("", 8, 16, 32, 64)]
    + ["uintptr", "byte", "rune", "float32", "float64", "complex64", "complex128"]
)
PREDECLARED = NUMBERS | {"string", "bool", "error", "any", "comparable"}
BUILT_IN = frozenset(
    {"append", "cap", "clear", "close", "complex", "copy", "delete", "imag", "len", "make", "max", "min"}
    | {"new", "panic", "print", "println", "real", "recover"}
)
UNKNOWN = ir.TypeName("?")
CHANNELS = ("chan", "<-chan", "chan<-")
_NILLABLE = frozenset({POINTER, "[]", "map", "func", "interface", "any", "error", *CHANNELS})


def pointed_to(written: ir.TypeName) -> ir.TypeName:
    """`T` for `*T`, and any other type as it is."""
    while written.name == POINTER:
        written = written.arguments[0]
    return written


def zero_value(line: int, written: ir.TypeName) -> ir.Expression:
    if written.name in _NILLABLE:
        return ir.Constant(line, None)
    if written.name in NUMBERS:
        return ir.Constant(line, 0)
    if written.name in ("string", "bool"):
        return ir.Constant(line, "" if written.name == "string" else False)
    return ir.New(line, written)


def spelling(written: ir.TypeName) -> str:
    """For the name in a test of a value's type, such as `*os.PathError` or `[]string`."""
    arguments = [spelling(each) for each in written.arguments]
    if written.name in (POINTER, "[]"):
        return written.name + arguments[0]
    return f"{written.name}[{', '.join(arguments)}]" if arguments else written.name


def function_type(parameters: list[ir.TypeName | None], returns: ir.TypeName | None) -> ir.TypeName:
    taken = ir.TypeName(RESULTS, tuple([each or UNKNOWN for each in parameters]))
    return ir.TypeName("func", (taken, returns) if returns else (taken,))
