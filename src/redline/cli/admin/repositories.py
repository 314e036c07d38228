"""`redline admin repository`"""

import re
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import asdict, replace

from redline.cli.admin.choices import TenantOption, chosen_tenant, names_in, open_records, print_listing
from redline.cli.options import FormatOption
from redline.cli.output import say
from redline.config.home import find_home
from redline.errors import RedlineError, did_you_mean

if TYPE_CHECKING:
    from redline.server.repositories import RegisteredRepository

app = typer.Typer(no_args_is_help=True, help="The repositories that callers may name.")

_SECONDS_TO_ANSWER = 60

BranchOption = Annotated[str | None, typer.Option(help="The default branch; by default the source's own.")]
LinkOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A registered repository of the same system.")
]
TokenOption = Annotated[
    str | None, typer.Option(metavar="VARIABLE", help="Holds TOKEN or USER:TOKEN for an https:// source.")
]
ForgeOption = Annotated[str | None, typer.Option(metavar="NAME", help="The forge with its pull requests.")]
ProjectOption = Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Its project on that forge.")]
SecretOption = Annotated[
    bool, typer.Option("--new-webhook-secret", help="Make a secret for its webhook, and print it.")
]


@app.command()
def add(
    name: str,
    source: Annotated[str, typer.Argument(help="A directory on the server, or a URL to clone.")],
    branch: BranchOption = None,
    link: LinkOption = None,
    token_env: TokenOption = None,
    forge: ForgeOption = None,
    project: ProjectOption = None,
    new_webhook_secret: SecretOption = False,
    tenant: TenantOption = None,
) -> None:
    """Register a repository. Only what is committed in it is served."""
    from redline.server.repositories import RegisteredRepository

    repository = RegisteredRepository(
        tenant=chosen_tenant(tenant),
        name=name,
        source=_source(source),
        default_branch=branch or "",
        links=tuple(names_in(link) or ()),
        token_env=token_env or "",
        forge=forge or "",
        project=project or "",
    )
    _save(repository, None, new_webhook_secret)


@app.command("list")
def list_repositories(tenant: TenantOption = None, format: FormatOption = "text") -> None:
    """List the repositories."""
    from redline.server.repositories import Repositories

    registered = Repositories(open_records()).of_tenant(chosen_tenant(tenant))
    entries = [asdict(one) | {"webhook_secret": bool(one.webhook_secret)} for one in registered]
    print_listing(entries, format, "repository")


@app.command("set")
def change(
    name: str,
    source: Annotated[str | None, typer.Option(help="Its new directory or URL.")] = None,
    branch: BranchOption = None,
    link: LinkOption = None,
    token_env: TokenOption = None,
    forge: ForgeOption = None,
    project: ProjectOption = None,
    new_webhook_secret: SecretOption = False,
    tenant: TenantOption = None,
) -> None:
    """Change what is given; '' clears it."""
    earlier = _registered(tenant, name)
    links = names_in(link)
    given = {
        "source": None if source is None else _source(source),
        "default_branch": branch,
        "links": None if links is None else tuple(links),
        "token_env": token_env,
        "forge": forge,
        "project": project,
    }
    changes = {field: value for field, value in given.items() if value is not None}
    if not changes and not new_webhook_secret:
        raise RedlineError("give something to change; --help lists the options")
    _save(replace(earlier, **changes), earlier, new_webhook_secret)


@app.command()
def remove(name: str, tenant: TenantOption = None) -> None:
    """Remove a repository and this machine's mirror of it. Its reviews stay."""
    from redline.server.mirrors import Mirrors
    from redline.server.repositories import Repositories

    repository = _registered(tenant, name)
    Repositories(open_records()).remove(repository)
    Mirrors(find_home(), _SECONDS_TO_ANSWER).remove(repository)
    say(f"Removed the repository `{name}`.")


def _registered(tenant: str | None, name: str) -> "RegisteredRepository":
    from redline.server.repositories import Repositories

    registered = {one.name: one for one in Repositories(open_records()).of_tenant(chosen_tenant(tenant))}
    if name not in registered:
        raise RedlineError(f"there is no repository `{name}`.{did_you_mean(name, registered)}")
    return registered[name]


def _source(written: str) -> str:
    source = written.strip()
    if source and (directory := Path(source).expanduser()).is_dir():
        return str(directory.resolve())
    # The URL is not repeated, since it would be stored and shown with the credential in it.
    if re.match(r"https?://[^/]*@|\w+://[^/:@]*:[^/]*@", source):
        raise RedlineError("the URL must hold no user name or password; name a variable with --token-env")
    if not re.fullmatch(r"(?:(?:https?|ssh|git|file)://|\w[\w.@-]*:(?!:|//))\S+", source):
        raise RedlineError(f"`{source}` is neither a directory nor an https, ssh or git URL")
    return source


def _save(
    repository: "RegisteredRepository", earlier: "RegisteredRepository | None", new_webhook_secret: bool
) -> None:
    from redline.config.operator import load_operator_settings
    from redline.forges.sites import configured_sites
    from redline.server.mirrors import check_can_be_mirrored, default_branch_of
    from redline.server.repositories import Repositories

    if bool(repository.forge) != bool(repository.project):
        raise RedlineError("--forge and --project go together")
    if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", repository.token_env):
        raise RedlineError("--token-env must be the name of an environment variable, not the token")
    places = [(one.source, one.default_branch) for one in (repository, earlier) if one]
    if earlier is None or places[0] != places[1]:
        settings = load_operator_settings(find_home())
        sites = configured_sites(settings)
        repository = replace(
            repository, default_branch=default_branch_of(repository, _SECONDS_TO_ANSWER, sites)
        )
        check_can_be_mirrored(repository, settings.server.fetch_timeout_seconds)
    if new_webhook_secret:
        repository = replace(repository, webhook_secret=secrets.token_hex(32))
    Repositories(open_records()).save(repository, is_new=earlier is None)
    say(f"Registered `{repository.name}`, with the default branch {repository.default_branch}.")
    if new_webhook_secret:
        print(repository.webhook_secret)
