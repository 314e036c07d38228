"""Resources and prompts pass the gate as hidden tools."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from redline.errors import RedlineError
from redline.server.mcp.access import Access
from redline.tools.context import ToolContext
from redline.tools.tool import Parameters, Result, Tool

Answer = TypeVar("Answer", bound=Result)

MAX_CHARACTERS = 1_000_000


def hidden_tool(
    name: str,
    granted_with: Iterable[str],
    parameters: type[Parameters],
    result: type[Result],
    handler: Callable[[ToolContext, Any], Result],
) -> Tool:
    """Authorised, limited, masked and recorded like any tool. Its result is whole, or else refused."""

    def bounded(context: ToolContext, wanted: Any) -> Result:
        answer = handler(context, wanted)
        if len(getattr(answer, "text", "")) > MAX_CHARACTERS:
            way = "read_file and get_report give a part at a time"
            raise RedlineError(f"it is longer than {MAX_CHARACTERS:,} characters; {way}")
        return answer

    return Tool(
        name=name,
        description="",
        effect="read",
        parameters=parameters,
        result=result,
        handler=bounded,
        whole=result.__struct_fields__,
        granted_with=tuple(granted_with),
    )


def granted(access: Access, tools: list[Tool]) -> set[str]:
    """The names of those that the caller may use."""
    usable = access.gate(None).narrowed(adding=tools).tools()
    return {tool.name for tool in tools if tool in usable}


def through_gate(
    access: Access, repository: str | None, tool: Tool, arguments: dict[str, Any], answer: type[Answer]
) -> Answer:
    # A refusal is recorded without opening the repository.
    gate = access.gate(repository if granted(access, [tool]) else None)
    call = gate.narrowed(adding=[tool]).call(tool.name, arguments)
    if call.outcome != "ok":
        raise RedlineError(call.text)
    return msgspec.convert(call.result, answer)


class RepositoryPage(msgspec.Struct, frozen=True):
    """A listing has one page for each repository."""

    repository: str | None
    next_cursor: str | None
    is_one_of_many: bool


def page_at(access: Access, cursor: str | None) -> RepositoryPage:
    names = access.repositories() or []
    if cursor and cursor not in names:
        raise RedlineError("the cursor is not one of this listing")
    if not names:
        return RepositoryPage(None, None, is_one_of_many=False)
    position = names.index(cursor) if cursor else 0
    return RepositoryPage(names[position], next(iter(names[position + 1 :]), None), len(names) > 1)
