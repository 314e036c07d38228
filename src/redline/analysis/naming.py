"""What the code calls a value, in words, so that `getUserId()`, `userId` and `user_id` are one name."""

import re
from functools import lru_cache

from msgspec import Struct

from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import ResolvedType
from redline.program.walking import spelling
from redline.regexes import lazy_regex

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ROLE = lazy_regex(
    r"parent|head|(?!user|order|member|customer)\w+[eo]r|target|source|from|to|old|new|current|root|child|biz"
    r"|business|reply|next|previous|sub"
)
_ACCESSORS = ("get", "set", "is")


@lru_cache(maxsize=1 << 16)
def words_of(name: str) -> Words:
    """Without an accessor's prefix. A front end's own variables have none."""
    words = () if name.startswith("<") else tuple([each.lower() for each in _WORD.findall(name)])
    return words[1:] if len(words) > 1 and words[0] in _ACCESSORS else words


class Named(Struct, frozen=True):
    """A variable, or a property of `owner`."""

    node: ir.Expression
    name: str
    owner: ir.Expression | None = None

    @property
    def words(self) -> Words:
        return words_of(self.name)

    @property
    def in_full(self) -> Words:
        """`task id` for `task.getId()`."""
        outer = named(self.owner) if self.owner else None
        return (*outer.words, *self.words) if outer else self.words

    @property
    def source(self) -> str:
        return spelling(self.owner) if self.owner else ""


def named(value: ir.Expression) -> Named | None:
    owner: ir.Expression | None
    match value:
        case ir.Name(name=name):
            return Named(value, name) if words_of(name) else None
        case ir.Member(owner=ir.Name() as inner, name="value") | ir.Cast(value=inner):
            return named(inner)
        case ir.Member(owner=owner, name=name) | ir.Subscript(owner=owner, key=ir.Constant(value=str(name))):
            pass
        case ir.Call(callee=ir.Member(owner=owner, name=name), arguments=(), keywords=()):
            pass
        case ir.Call(
            callee=ir.Member(owner=owner, name=method), arguments=(ir.Constant(value=str(name)),)
        ) if method.lower().startswith("get"):
            pass
        case ir.Call(callee=ir.Name(name=name), arguments=()) if name.startswith(("get", "is")):
            owner = None
        case _:
            return None
    is_own = isinstance(owner, ir.Name) and owner.name in ("this", "self")
    return Named(value, name, None if is_own else owner) if words_of(name) else None


def siblings_of(scope: Scope, value: Named, of_any_type: bool = False) -> dict[Words, str]:
    """The names that could stand in its place: the variables or properties of the same type, where known."""
    kind = None if of_any_type else scope.type_of(value.node)
    found: dict[str, ResolvedType | None] = {}
    is_variable = isinstance(value.node, ir.Name) and scope.local(value.node) is not None
    holder = (
        scope.type_of(value.owner) if value.owner else scope.function.owner and scope.function.owner.as_type()
    )
    if holder and holder.declared and not is_variable:
        found = {name: each.type for name, each in scope.resolver.properties(holder).items()}
    elif not is_variable:
        found = {each.name: kind for each in scope.nodes(ir.Member) if spelling(each.owner) == value.source}
    if isinstance(value.node, ir.Name):
        variables = scope.locals.by_name.items()
        found |= {
            name: scope.type_of_local(each)
            for name, each in variables
            if each.line < value.node.line or each in scope.function.function.parameters
        }
    return {words_of(name): name for name, each in found.items() if _are_alike(each, kind)}


def is_role(word: str) -> bool:
    """Anything may play a role, so `ownerId` does not say what it is the id of."""
    return _ROLE.fullmatch(word) is not None


def contains(words: Words, part: Words) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(words)} "


def _are_alike(first: ResolvedType | None, second: ResolvedType | None) -> bool:
    return first is None or second is None or is_one_type(first.simple_name, second.simple_name)


def is_one_type(first: str, second: str) -> bool:
    """By their names, boxed or not."""
    return first.replace("Integer", "int").lower() == second.replace("Integer", "int").lower()
