"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from redline import __version__
from redline.server import discovery, metrics, pages, rest, webhooks
from redline.server.guard import Guard
from redline.server.mcp import http as mcp
from redline.server.pages.rendering import failure_page
from redline.server.query_threads import limit_query_threads
from redline.server.services import Services

# A call that queues for its turn holds a thread, and with too few one caller could hold them all.
_THREADS = 1000


def create_app(services: Services) -> FastAPI:
    # The interactive documentation is off because it loads scripts from another site.
    app = FastAPI(
        title="Redline",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
    )
    app.state.services = services
    app.add_middleware(Guard, services=services, failure_page=failure_page)
    if origins := services.settings.server.allowed_origins:
        exposed = ["Mcp-Session-Id", "WWW-Authenticate", "Location", "Retry-After"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=exposed,
        )
    app.include_router(discovery.router)
    app.include_router(metrics.router)
    rest.install(app)
    pages.install(app)
    webhooks.install(app, services)
    mcp.install(app, services)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    current_default_thread_limiter().total_tokens = _THREADS
    limit_query_threads(app.state.services.store)
    yield
