"""What the code calls a value, in words, so that `getUserId()`, `userId` and `user_id` are one name."""

from functools import lru_cache

from msgspec import Struct

from redline.program import ir
from redline.program.scope import Scope
from redline.program.symbols import ResolvedType
from redline.program.walking import called_name, receiver_of, spelling
from redline.regexes import lazy_regex
from redline.text import words_in

Words = tuple[str, ...]

_ROLE = lazy_regex(
    r"parent|head|(?!user|order|member|customer)\w+[eo]r|target|source|from|to|old|new|current|root|child|biz"
    r"|business|reply|next|previous|sub"
)
_ACCESSORS = ("get", "set", "is")


@lru_cache(maxsize=1 << 16)
def words_of(name: str) -> Words:
    """Without an accessor's prefix. A front end's own variables have none."""
    words = () if name.startswith("<") else tuple(words_in(name))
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
    if type(value) is ir.Name:
        return Named(value, value.name) if words_of(value.name) else None
    if type(value) is ir.Cast:
        return named(value.value)
    if type(value) is ir.Member and value.name == "value" and type(value.owner) is ir.Name:
        return named(value.owner)
    owner, name = _property_read(value)
    is_own = type(owner) is ir.Name and owner.name in ("this", "self")
    return Named(value, name, None if is_own else owner) if words_of(name) else None


def _property_read(value: ir.Expression) -> tuple[ir.Expression | None, str]:
    """Its owner and its name, which is empty for any other value."""
    if type(value) is ir.Member:
        return value.owner, value.name
    if type(value) is ir.Subscript:
        return value.owner, _text(value.key)
    if type(value) is not ir.Call or len(value.arguments) > 1:
        return None, ""
    owner, name = receiver_of(value), called_name(value)
    if value.arguments:
        return owner, _text(value.arguments[0]) if owner and name.lower().startswith("get") else ""
    is_getter = not value.keywords if owner else name.startswith(("get", "is"))
    return owner, name if is_getter else ""


def _text(key: ir.Expression) -> str:
    return key.value if type(key) is ir.Constant and isinstance(key.value, str) else ""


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
