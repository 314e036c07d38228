"""What a tool is. Its code runs only through `Gate.call`."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from redline.tools.caller import RefusalError as RefusalError

if TYPE_CHECKING:
    from redline.tools.context import ToolContext

Effect = Literal["read", "edit", "execute"]
JsonSchema = dict[str, Any]
MAX_PAGE_ITEMS = 500


class Parameters(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class PageParameters(Parameters, frozen=True, kw_only=True):
    offset: Annotated[int, Meta(ge=0, description="Items to skip.")] = 0
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_ITEMS)] | None = None


class Result(Struct, kw_only=True):
    more: str = ""
    """Set by the gate: what was trimmed, and how to get it."""


class Page(Result, kw_only=True):
    """A result with one long list. The tool returns all of it, and the gate cuts out the page."""

    total: int = 0
    next_offset: int | None = None


Handler = Callable[["ToolContext", Any], Any]
ToolParameters = TypeVar("ToolParameters", bound=Parameters)


class Tool:
    def __init__(
        self,
        *,
        name: str,
        description: str,
        effect: Effect,
        parameters: type[Parameters] | JsonSchema,
        handler: Handler,
        result: type[Result] | None = None,
        paged: str | None = None,
        logs: tuple[str, ...] = (),
        whole: tuple[str, ...] = (),
        granted_with: tuple[str, ...] = (),
        hints: Mapping[str, bool] | None = None,
        is_outside: bool = False,
        needs_grant: bool = True,
    ) -> None:
        self.name = name
        self.description = description
        self.effect = effect
        self.parameters = parameters
        """With a raw schema the handler gets a dict, and may return text or any JSON value."""
        self.result = result
        self.paged = paged
        """The result's list that `offset` and `limit` page through."""
        self.logs = logs
        """The result's texts whose end matters more than their start."""
        self.whole = whole
        """The result's fields that are useless when cut, and whose size the tool bounds itself."""
        self.granted_with = granted_with or (name,)
        """A grant of any one of these names is a grant of this tool."""
        self._hints = hints or {}
        self.is_outside = is_outside
        """It reaches beyond the repository, as an MCP server's tool may."""
        self.needs_grant = needs_grant
        """False only for a signal to the runtime that touches nothing, such as the end of a loop."""
        self._tool_code = handler

    def __repr__(self) -> str:
        return f"Tool({self.name})"

    @cached_property
    def input_schema(self) -> JsonSchema:
        return self.parameters if isinstance(self.parameters, dict) else schema_of(self.parameters)

    @property
    def output_schema(self) -> JsonSchema | None:
        return schema_of(self.result) if self.result else None

    @property
    def annotations(self) -> dict[str, bool]:
        """The hints that MCP defines."""
        return {
            "readOnlyHint": self.effect == "read",
            "destructiveHint": self.effect == "edit" or (self.is_outside and self.effect != "read"),
            "idempotentHint": self.effect == "read",
            "openWorldHint": self.is_outside,
            **self._hints,
        }


def tool(
    effect: Effect,
    *,
    paged: str | None = None,
    logs: tuple[str, ...] = (),
    whole: tuple[str, ...] = (),
    granted_with: tuple[str, ...] = (),
    hints: Mapping[str, bool] | None = None,
) -> Callable[[Callable[["ToolContext", ToolParameters], Result]], Tool]:
    """Makes a Tool of a function: its name, its docstring, and the types of its parameters and result."""

    def define(function: Callable[["ToolContext", ToolParameters], Result]) -> Tool:
        _, parameters, result = function.__annotations__.values()
        return Tool(
            name=function.__name__,
            description=" ".join(inspect.cleandoc(function.__doc__ or "").split()),
            effect=effect,
            parameters=parameters,
            result=result,
            handler=function,
            paged=paged,
            logs=logs,
            whole=whole,
            granted_with=granted_with,
            hints=hints,
        )

    return define


def schema_of(shape: type[Struct]) -> JsonSchema:
    """A schema with no `$ref` and no titles: small models follow neither, and both cost tokens."""
    (reference,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(part: Any) -> Any:
        if isinstance(part, list):
            return [inline(item) for item in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            definition = definitions[part["$ref"]]
            kept = {key: value for key, value in definition.items() if key not in ("title", "description")}
            part = kept | {key: value for key, value in part.items() if key != "$ref"}
        return {key: inline(value) for key, value in part.items()}

    schema: JsonSchema = inline(reference)
    return schema
