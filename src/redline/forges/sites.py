"""Which forges the operator has, and which of them a pull request's URL belongs to."""

import os
import re
from collections.abc import Mapping
from typing import get_args
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from redline.config.forges import ForgeKind, ForgeSettings
from redline.config.operator import OperatorSettings
from redline.config.values import check_url
from redline.errors import RedlineError

_PUBLIC_URLS = {"github": "https://github.com", "gitlab": "https://gitlab.com", "gitee": "https://gitee.com"}
_API_PATHS = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1", "gitee": "/api/v5"}
_PULL_PATHS = {"github": "pull", "gitlab": "-/merge_requests", "gitea": "pulls", "gitee": "pulls"}
# These have their API on a host of its own.
_GITHUB_CLOUD = re.compile(r"https://(?:api\.|www\.)?(github\.com|[\w-]+\.ghe\.com)")
_PULL_REQUEST_PATH = re.compile(
    r"/(?P<project>[^/]+/.+?)/(?:-/)?(?P<word>pulls?|merge_requests)/(?P<number>\d{1,12})(?:[/.].*)?",
    re.ASCII,
)
_PROJECT = re.compile(r"[\w.+-]+(/[\w.+-]+)+", re.ASCII)
# `ssh://git@host:22/path`, or for short `git@host:path`.
_SSH_URL = re.compile(
    r"(?:ssh://(?:[^@/]+@)?(?P<host>[^:/]+)(?::[0-9]+)?/|(?:[^@/]+@)?(?P<short_host>[^:/]+):(?!//))(?P<path>.+)"
)
_MAX_URL_LENGTH = 2000


class Site(Struct, frozen=True, kw_only=True):
    """One forge. It holds the names of its secrets, never their values."""

    name: str
    settings: ForgeSettings
    web_url: str
    api_url: str
    is_configured: bool = True

    def token(self) -> str | None:
        token = read_secret(self.settings.token_env, f"the token of the forge `{self.name}`")
        if token and not re.fullmatch(r"[!-~]+", token):
            raise RedlineError(f"{self.settings.token_env} has a character that no token has; copy it again")
        return token

    def webhook_secret(self) -> str | None:
        return os.environ.get(self.settings.webhook_secret_env or "", "").strip() or None

    def clone_url(self, project: str) -> str:
        """Built here, so that nothing in a response or a webhook decides where the token goes."""
        return f"{self.web_url}/{project}.git"


class Address(Struct, frozen=True):
    site: Site
    project: str
    """`owner/name`; on GitLab, with any subgroups."""
    number: int

    def __post_init__(self) -> None:
        steps = self.project.split("/")
        is_too_deep = len(steps) > 2 and self.site.settings.kind != "gitlab"
        if not _PROJECT.fullmatch(self.project) or {".", ".."} & set(steps) or is_too_deep:
            raise RedlineError(f"`{self.project[:200]}` is not a project of {self.site.web_url}")

    @property
    def url(self) -> str:
        return f"{self.site.web_url}/{self.project}/{_PULL_PATHS[self.site.settings.kind]}/{self.number}"

    @property
    def label(self) -> str:
        return f"{self.project}{'!' if self.site.settings.kind == 'gitlab' else '#'}{self.number}"


class Project(Struct, frozen=True):
    site: Site
    name: str

    def pull_request(self, number: int) -> Address:
        return Address(self.site, self.name, number)


def configured_sites(operator: OperatorSettings) -> dict[str, Site]:
    """The `[forges]` tables, and the environment's forge under the name of its kind."""
    sites = {name: _site(name, settings) for name, settings in operator.forges.items()}
    if settings := _settings_from_environment():
        others = {name: site for name, site in sites.items() if name != settings.kind}
        return {settings.kind: _site(settings.kind, settings), **others}
    return sites


def address_of_url(url: str, sites: Mapping[str, Site], *, allow_unconfigured: bool = False) -> Address:
    """With `allow_unconfigured`, any other host is a forge too, for which there is no token."""
    url = url.strip()
    try:
        check_url(url, "the pull request's URL")
    except ValueError as error:
        raise RedlineError(str(error)) from None
    site = _site_holding(url, sites)
    path = urlsplit(url).path.removeprefix(urlsplit(site.web_url).path if site else "")
    found = _PULL_REQUEST_PATH.fullmatch(path) if len(url) <= _MAX_URL_LENGTH else None
    if found is None and site and _PULL_REQUEST_PATH.fullmatch(urlsplit(url[:_MAX_URL_LENGTH]).path):
        raise RedlineError(f"the forge's URL, {site.web_url}, must be its root and not a project or an owner")
    if found is None:
        raise RedlineError(
            "that is not the URL of a pull request, which ends like `/owner/name/pull/7`, "
            "`/owner/name/pulls/7` or `/group/name/-/merge_requests/7`"
        )
    if site is None:
        if not allow_unconfigured:
            raise RedlineError(not_configured(_origin(url)))
        site = _unconfigured_site(_origin(url), found["word"])
    return Address(site, found["project"], int(found["number"]))


def project_of(source: str, sites: Mapping[str, Site], forge: str = "", name: str = "") -> Project | None:
    """The project `name` on `forge`, or else the one behind a repository's web, HTTP or SSH URL."""
    if forge:
        return Project(sites[forge], name) if forge in sites else None
    if ssh := _SSH_URL.fullmatch(source):
        host = (ssh["host"] or ssh["short_host"]).lower()
        site = next((site for site in sites.values() if urlsplit(site.web_url).hostname == host), None)
        path = ssh["path"]
    else:
        url = re.sub(r"//[^/]*@", "//", source, count=1)
        site = _site_holding(url, sites)
        path = urlsplit(url).path.removeprefix(urlsplit(site.web_url).path if site else "")
    return Project(site, path.strip("/").removesuffix(".git")) if site else None


def not_configured(origin: str) -> str:
    return (
        f"{origin} is not a configured forge, so it gets no token. To configure it, set REDLINE_FORGE, "
        "REDLINE_FORGE_URL and REDLINE_FORGE_TOKEN, or add a [forges.NAME] table to your settings."
    )


def read_secret(variable: str | None, purpose: str) -> str | None:
    if variable is None:
        return None
    if value := os.environ.get(variable, "").strip():
        return value
    raise RedlineError(f"{variable} is not set; it should hold {purpose}")


def _settings_from_environment() -> ForgeSettings | None:
    given = {
        name: value
        for name in ("", "_URL", "_TOKEN", "_WEBHOOK_SECRET", "_ACCOUNT", "_APP_ID", "_APP_KEY")
        if (value := os.environ.get(f"REDLINE_FORGE{name}", "").strip())
    }
    kind = given.get("", "").lower()
    # A table may name REDLINE_FORGE_TOKEN as its own variable.
    if not kind and "_URL" not in given:
        return None
    if kind not in get_args(ForgeKind):
        raise RedlineError(f"REDLINE_FORGE must be one of {', '.join(get_args(ForgeKind))}")
    table = {
        "kind": kind,
        "url": given.get("_URL"),
        "account": given.get("_ACCOUNT"),
        "token_env": "REDLINE_FORGE_TOKEN" if "_TOKEN" in given else None,
        "app_id": given.get("_APP_ID"),
        "app_key_env": "REDLINE_FORGE_APP_KEY" if "_APP_KEY" in given else None,
        "webhook_secret_env": "REDLINE_FORGE_WEBHOOK_SECRET",
    }
    try:
        return msgspec.convert(table, ForgeSettings)
    except msgspec.ValidationError as error:
        raise RedlineError(
            f"{'REDLINE_FORGE_URL' if 'URL' in str(error) else 'REDLINE_FORGE'}: {error}"
        ) from None


def _site(name: str, settings: ForgeSettings) -> Site:
    url = settings.url or _PUBLIC_URLS[settings.kind]
    api_path = _API_PATHS[settings.kind]
    root = _origin(url) + urlsplit(url).path.rstrip("/").removesuffix(api_path)
    if cloud := _GITHUB_CLOUD.fullmatch(root):
        web_url, api_url = f"https://{cloud[1]}", f"https://api.{cloud[1]}"
        return Site(name=name, settings=settings, web_url=web_url, api_url=api_url)
    return Site(name=name, settings=settings, web_url=root, api_url=root + api_path)


def _unconfigured_site(origin: str, word: str) -> Site:
    kinds: dict[str, ForgeKind] = {"pull": "github", "merge_requests": "gitlab", "pulls": "gitea"}
    kind: ForgeKind = "gitee" if origin == _PUBLIC_URLS["gitee"] else kinds[word]
    return msgspec.structs.replace(_site(origin, ForgeSettings(kind=kind, url=origin)), is_configured=False)


def _site_holding(url: str, sites: Mapping[str, Site]) -> Site | None:
    plain = _origin(url).replace("//www.github.com", "//github.com") + urlsplit(url).path
    holders = [site for site in sites.values() if plain.startswith(f"{site.web_url}/")]
    return max(holders, key=lambda site: len(site.web_url), default=None)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}"
