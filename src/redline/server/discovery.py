"""The routes that need no key: the health check and OAuth's resource metadata."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from redline.server.errors import NotFoundError
from redline.server.guard import HEALTH_PATH, METADATA_PATH, base_url
from redline.server.tenants import shared_session
from redline.server.web import Served, json_response
from redline.store.server_tables import TenantRow

router = APIRouter(include_in_schema=False)


@router.api_route(HEALTH_PATH, methods=["GET", "HEAD"])
def health(services: Served) -> Response:
    with shared_session(services.store) as session:
        session.scalar(select(TenantRow.name).limit(1))
    return json_response({"status": "ok"})


@router.get(METADATA_PATH)
@router.get(METADATA_PATH + "/{resource}")
async def protected_resource(request: Request, services: Served) -> Response:
    """RFC 9728."""
    resource = request.path_params.get("resource", "")
    if resource not in ("", "mcp", "sse"):
        raise NotFoundError("there is no such resource")
    settings = services.settings.server
    metadata: dict[str, object] = {
        "resource": f"{base_url(settings, request)}/{resource}".removesuffix("/"),
        "resource_name": "Redline",
        "bearer_methods_supported": ["header"],
    }
    if settings.oidc:
        metadata["authorization_servers"] = [settings.oidc.issuer]
    if settings.oidc and settings.oidc.scopes:
        metadata["scopes_supported"] = settings.oidc.scopes
    return json_response(metadata)
