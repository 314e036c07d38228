"""Why a call's result may be null, and what is known of the functions that the project does not write."""

import re

from msgspec import Struct

from redline.analysis.values.library import is_named, results_named
from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import DeclaredFunction
from redline.program.walking import last_name, spelling
from redline.syntax.languages import language_of

NEVER_NULL = ("rows", "count", "filtered")
# From the weakest evidence for a null to the strongest. The kinds of library.toml are among them.
_KINDS = (
    "",
    *NEVER_NULL,
    "declared",
    "argument",
    "failure",
    "state",
    "entry",
    "input",
    "lookup",
    "search",
    "returned",
)


class Source(Struct, frozen=True):
    """Why a result may be null, or that it never is.

    Besides the kinds of library.toml: null is `returned` on an ordinary path, only for a missing `argument`,
    only in some `state` of the object, or the function is `declared` to allow it.
    """

    kind: str = ""
    path: str = ""
    line: int = 0
    """Of the project's `return` that shows it."""

    @property
    def may_be_null(self) -> bool:
        return bool(self.kind) and self.kind not in NEVER_NULL


UNKNOWN = Source()


def stronger(known: Source, new: Source) -> Source:
    return new if _KINDS.index(new.kind) > _KINDS.index(known.kind) else known


def of_store(function: DeclaredFunction) -> Source:
    """A query method that a framework implements."""
    returns, name = function.function.returns, function.name
    if not (returns and function.owner and is_named("store", function.owner.name)):
        return UNKNOWN
    kind = last_name(returns.name)
    if is_named("counts", name) and kind in ("Long", "Integer"):
        return Source("count")
    if not is_named("queries", name) or is_named("primitives", kind) or kind == "void" or "Count" in name:
        return UNKNOWN
    if is_named("containers", kind):
        return Source("rows") if kind in ("List", "Set", "Collection") else UNKNOWN
    return Source("lookup")


def library_language(scope: Scope) -> str:
    return "script" if scope.semantics.has_undefined else language_of(scope.path) or ""


def of_library(scope: Scope, call: ir.Call, name: str) -> Source:
    for result in results_named(name, library_language(scope)):
        if result.arguments and len(call.arguments) + len(call.keywords) not in result.arguments:
            continue
        if (
            name.startswith("find")
            and result.kind == "search"
            and not result.owner
            and type(call.arguments[0]) is not ir.Lambda
        ):
            continue
        if call.arguments and is_named("always_there", spelling(call.arguments[0])):
            continue
        if name == "exec" and "RegExp" not in (scope.library_name(call) or ""):
            continue
        if not result.owner or any(
            re.search(result.owner, each) for each in (scope.library_name(call) or "", spelling(call.callee))
        ):
            return Source(result.kind)
    match call.arguments:
        # Whatever has keys like names is a dictionary, or acts as one.
        case (ir.Constant(value=str(key)),) | (ir.Constant(value=str(key)), ir.Constant(value=None)):
            if (
                name == "get"
                and scope.semantics.missing_keys_throw
                and key.isidentifier()
                and not call.keywords
            ):
                return Source("entry")
    return UNKNOWN
