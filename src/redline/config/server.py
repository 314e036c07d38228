"""The team server."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta
from msgspec.structs import force_setattr

from redline.config.parsing import Section
from redline.config.values import Positive

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")

_Seconds = Annotated[float, Meta(ge=0, le=86_400)]


class OidcSettings(Section, frozen=True, kw_only=True):
    """The `[server.oidc]` table: the issuer whose access tokens are accepted."""

    issuer: str
    audience: str | None = None
    """When None, `public_url`, with or without `/mcp`."""
    tenant: str = "default"
    tenant_claim: str | None = None
    """The claim that names the tenant, in place of `tenant`."""
    subject_claim: str = "sub"
    default_role: str | None = None
    """The role of someone whom no user stands for yet. When None, they are refused."""
    scopes: tuple[str, ...] = ()
    """Scopes that a token must have."""

    def __post_init__(self) -> None:
        if not is_protected_url(self.issuer):
            raise ValueError("`issuer` must be an https:// URL, or an http:// one on loopback")


class ServerSettings(Section, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65_535)] = 8080
    public_url: str | None = None
    """Where callers reach the server, such as `https://redline.example.com`."""
    allowed_hosts: tuple[str, ...] = ()
    """More names that the Host header may hold, besides loopback and that of `public_url`."""
    allowed_origins: tuple[str, ...] = ()
    """Other sites whose pages may call the API."""
    max_request_bytes: Positive = 4 * 1024 * 1024
    requests_per_second: Annotated[float, Meta(gt=0, le=10**6)] = 2
    burst: Positive = 5
    max_wait_seconds: _Seconds = 30
    """How long a call may queue for its caller's bucket."""
    max_test_runs: Positive = 2
    max_model_calls: Positive = 8
    max_slot_wait_seconds: _Seconds = 1800
    """How long a test run or a model call may wait for one of those places."""
    daily_tokens: Annotated[int, Meta(ge=0, le=2**60)] = 10_000_000
    """For a tenant that has no budget of its own."""
    max_unfinished_jobs: Positive = 1000
    """Of one tenant."""
    jobs_per_worker: Annotated[int, Meta(gt=0, le=256)] = 4
    job_process_megabytes: Positive = 250
    """A process that is larger than this after a job is replaced."""
    worker_timeout_seconds: Annotated[float, Meta(ge=1, le=3600)] = 20
    """A process that is silent for this long is dead: its jobs and places go to others."""
    fetch_timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 600
    session_hours: Annotated[float, Meta(gt=0, le=24 * 366)] = 12
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] | None = None
    """Reviews, ended jobs and audit rows that are older are deleted. When None, nothing is."""
    oidc: OidcSettings | None = None

    def __post_init__(self) -> None:
        if self.public_url is not None:
            force_setattr(self, "public_url", _origin(self.public_url, "public_url"))
        origins = tuple(_origin(origin, "allowed_origins") for origin in self.allowed_origins)
        force_setattr(self, "allowed_origins", origins)
        if any("/" in host or "*" in host for host in self.allowed_hosts):
            raise ValueError("`allowed_hosts` takes whole host names, such as `redline.example.com`")
        if self.oidc and not (self.oidc.audience or self.public_url):
            raise ValueError("tokens must be meant for this server: set `public_url` or `oidc.audience`")


def is_protected_url(url: str) -> bool:
    """Nobody on the way can alter what comes from it."""
    parts = urlsplit(url)
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK_HOSTS)
    )


def _origin(url: str, setting: str) -> str:
    """As a browser would write it."""
    parts = urlsplit(url.strip().lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.username:
        raise ValueError(f"`{setting}` must look like `https://redline.example.com`, with no path")
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"
