"""The `read_result` tool, which gives the rest of a trimmed result."""

from typing import Annotated

from msgspec import Meta

from redline.errors import RedlineError
from redline.tools.context import ToolContext
from redline.tools.tool import Parameters, Result, tool


class ResultPart(Parameters, frozen=True, kw_only=True):
    id: str
    offset: Annotated[int, Meta(ge=0, description="Characters to skip.")] = 0


class ResultText(Result, kw_only=True):
    text: str
    total: int
    next_offset: int | None = None


@tool("read")
def read_result(context: ToolContext, wanted: ResultPart) -> ResultText:
    """Read more of a result that was trimmed, by the id that it gave."""
    whole = context.records.results_of(context.caller.user).read(wanted.id)
    if whole is None:
        raise RedlineError(f"there is no result `{wanted.id}`; a result is kept for one day")
    end = wanted.offset + context.settings.tools.max_text_characters
    next_offset = end if end < len(whole) else None
    return ResultText(text=whole[wanted.offset : end], total=len(whole), next_offset=next_offset)
