"""Resources, at `redline://KIND/NAME`, with `?repository=NAME` where there is a choice."""

from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from mcp import types

from redline.errors import RedlineError
from redline.server.mcp.access import Access
from redline.server.mcp.hidden_tools import granted, hidden_tool, page_at, through_gate
from redline.server.mcp.resource_kinds import Document, Entry, ResourceKind, resource_kinds
from redline.tools.context import ToolContext
from redline.tools.tool import Parameters, Result, Tool

_SCHEME = "redline"
_MAX_COMPLETIONS = 100


class _Name(Parameters, frozen=True, kw_only=True):
    name: str


class _Search(Parameters, frozen=True, kw_only=True):
    typed: str | None = None
    """The part of a name to complete; None for the listing."""


class _Listing(Result, kw_only=True):
    kinds: dict[str, list[Entry]]
    total: int


def uri_of(kind: str, name: str, repository: str | None = None) -> str:
    query = f"?{urlencode({'repository': repository})}" if repository else ""
    return f"{_SCHEME}://{kind}/{quote(name)}{query}"


def list_templates(access: Access) -> types.ListResourceTemplatesResult:
    access.take_turn()
    templates = [
        types.ResourceTemplate(
            name=kind.name, description=kind.description, uri_template=_template(access, kind)
        )
        for kind in _granted_kinds(access, None)
    ]
    return types.ListResourceTemplatesResult(resource_templates=templates)


def list_resources(access: Access, cursor: str | None) -> types.ListResourcesResult:
    page = page_at(access, cursor)
    kinds = _granted_kinds(access, page.repository)
    if not kinds or access.repositories() == []:
        return types.ListResourcesResult(resources=[])
    listing = through_gate(access, page.repository, _listing_tool(kinds), {}, _Listing)
    prefix = f"{page.repository}: " if page.is_one_of_many else ""
    resources = [
        types.Resource(
            uri=uri_of(kind, entry.name, page.repository),
            name=f"{prefix}{entry.name}" if kind == "files" else f"{prefix}{kind}/{entry.name}",
            description=entry.description or None,
        )
        for kind, entries in listing.kinds.items()
        for entry in entries
    ]
    return types.ListResourcesResult(resources=resources, next_cursor=page.next_cursor)


def read_resource(access: Access, uri: str) -> types.ReadResourceResult:
    try:
        parts = urlsplit(uri)
    except ValueError as error:
        raise RedlineError(f"that is not a URI: {error}") from error
    names = [kind.name for kind in resource_kinds(access.host(None))]
    if parts.scheme != _SCHEME or parts.netloc not in names:
        known = ", ".join(uri_of(name, "") for name in names)
        raise RedlineError(f"there is no such resource; they are below {known}")
    named = dict(parse_qsl(parts.query)).get("repository")
    repository = access.choose(named, is_needed=parts.netloc != "reports")
    kind = resource_kinds(access.host(repository))[names.index(parts.netloc)]
    wanted = {"name": unquote(parts.path.removeprefix("/"))}
    document = through_gate(access, repository, _reader(kind), wanted, Document)
    contents = types.TextResourceContents(uri=uri, text=document.text, mime_type=document.mime_type)
    return types.ReadResourceResult(contents=[contents])


def complete(access: Access, params: types.CompleteRequestParams) -> types.CompleteResult:
    """Suggests repositories, the variables of templates, and files to explain."""
    argument, chosen = params.argument, (params.context and params.context.arguments) or {}
    if argument.name == "repository":
        names = [name for name in access.repositories() or () if argument.value.lower() in name.lower()]
        return _completion(names[:_MAX_COMPLETIONS], len(names))
    repository = access.choose(chosen.get("repository"), is_needed=False)
    if isinstance(params.ref, types.PromptReference):
        wanted = "files" if (params.ref.name, argument.name) == ("explain", "subject") else None
    else:
        wanted = params.ref.uri.removeprefix(f"{_SCHEME}://").partition("/")[0]
    kinds = [kind for kind in _granted_kinds(access, repository) if kind.name == wanted]
    if not kinds:
        return _completion([], 0)
    found = through_gate(access, repository, _listing_tool(kinds), {"typed": argument.value}, _Listing)
    return _completion([entry.name for entry in found.kinds[kinds[0].name]], found.total)


def _completion(values: list[str], total: int) -> types.CompleteResult:
    completion = types.Completion(values=values, total=total, has_more=total > len(values))
    return types.CompleteResult(completion=completion)


def _template(access: Access, kind: ResourceKind) -> str:
    query = "" if access.repositories() is None else "{?repository}"
    return f"{_SCHEME}://{kind.name}/{{+{kind.variable}}}{query}"


def _granted_kinds(access: Access, repository: str | None) -> list[ResourceKind]:
    kinds = resource_kinds(access.host(repository))
    names = granted(access, [_reader(kind) for kind in kinds])
    return [kind for kind in kinds if kind.tool_name in names]


def _reader(kind: ResourceKind) -> Tool:
    def read(context: ToolContext, wanted: _Name) -> Document:
        return kind.read(context, wanted.name)

    return hidden_tool(kind.tool_name, kind.granted_with, _Name, Document, read)


def _listing_tool(kinds: list[ResourceKind]) -> Tool:
    """One call for all the kinds, so that a listing costs its caller one turn."""

    def search(context: ToolContext, wanted: _Search) -> _Listing:
        found = {kind.name: _matching(kind.entries(context), wanted.typed) for kind in kinds}
        most = None if wanted.typed is None else _MAX_COMPLETIONS
        shown = {name: entries[:most] for name, entries in found.items()}
        return _Listing(kinds=shown, total=sum(map(len, found.values())))

    granted_with = (name for kind in kinds for name in kind.granted_with)
    return hidden_tool("resources/list", granted_with, _Search, _Listing, search)


def _matching(entries: list[Entry], typed: str | None) -> list[Entry]:
    if typed is None:
        return [entry for entry in entries if entry.is_listed]
    return [entry for entry in entries if typed.lower() in entry.name.lower()]
