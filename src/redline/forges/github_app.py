"""Signing in as a GitHub App. Its private key stays here: GitHub gets only what the key has signed."""

import threading
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from redline.errors import RedlineError
from redline.forges.client import Client, ForgeError
from redline.forges.sites import Site, read_secret

# GitHub takes a signature for ten minutes, and its clock may differ from ours.
_CLOCK_SECONDS = 60
_SIGNATURE_SECONDS = 480
# A fetch must not outlive its token, which lasts an hour.
_RENEWAL_SECONDS = 600


class NotInstalledError(ForgeError):
    pass


class _App(Struct):
    slug: str


class _Installation(Struct):
    id: int


class _Grant(Struct):
    token: str
    expires_at: datetime


_grants: dict[tuple[str, str, str], _Grant] = {}
_renewing = threading.Lock()


def installation_token(site: Site, project: str, refused: str | None = None) -> str:
    """One for this project alone, kept in memory. If it is the `refused` one, another is asked for."""
    key = (site.api_url, str(site.settings.app_id), project.lower())

    def usable() -> str | None:
        grant = _grants.get(key)
        is_fresh = grant and grant.expires_at.timestamp() - time.time() > _RENEWAL_SECONDS
        return grant.token if grant and is_fresh and grant.token != refused else None

    if token := usable():
        return token
    with _renewing:
        if token := usable():
            return token
        _grants[key] = _ask_for_token(site, project)
        return _grants[key].token


def app_account(site: Site) -> str:
    with closing(_as_app(site)) as client:
        return f"{client.get('/app', _App).slug}[bot]"


def _ask_for_token(site: Site, project: str) -> _Grant:
    with closing(_as_app(site)) as client:
        try:
            installation = client.get(f"/repos/{project}/installation", _Installation)
            path = f"/app/installations/{installation.id}/access_tokens"
            return client.read(
                client.send("POST", path, {"repositories": [project.rpartition("/")[2]]}), _Grant
            )
        except ForgeError as error:
            if error.status == 404:
                raise NotInstalledError(f"the GitHub App is not installed on {project}", 404) from None
            if error.status == 401:
                advice = "Check the app's id, its private key and this machine's clock."
                raise ForgeError(f"{site.web_url} does not accept the GitHub App. {advice}", 401) from None
            raise


def _as_app(site: Site) -> Client:
    signature = _signature(site)
    return Client(site.api_url, lambda token: {"Authorization": f"Bearer {token}"}, lambda _: signature)


def _signature(site: Site) -> str:
    try:
        import jwt
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key
    except ImportError:
        raise RedlineError(
            "a GitHub App needs more packages. In Redline's clone, run: pip install '.[server]'"
        ) from None
    variable = site.settings.app_key_env
    given = read_secret(variable, f"the private key of the GitHub App of the forge `{site.name}`") or ""
    # No error repeats the value, which may be a damaged key.
    unusable = RedlineError(
        f"{variable} must hold the app's private key in PEM, or the path of its .pem file"
    )
    try:
        # Many stores of secrets keep one line, with `\n` written out.
        text = (
            given.replace("\\n", "\n")
            if "-----" in given
            else Path(given).expanduser().read_text("utf-8-sig")
        )
        key = load_pem_private_key(text.encode(), None)
    except (OSError, RuntimeError, TypeError, ValueError):
        raise unusable from None
    if not isinstance(key, RSAPrivateKey):
        raise unusable
    now = int(time.time())
    claims = {"iss": str(site.settings.app_id), "iat": now - _CLOCK_SECONDS, "exp": now + _SIGNATURE_SECONDS}
    return jwt.encode(claims, key, "RS256")
