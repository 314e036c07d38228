"""`redline admin tenant`"""

from typing import Annotated

import typer

from redline.cli.admin.choices import open_records, print_listing
from redline.cli.options import FormatOption
from redline.cli.output import say
from redline.config.home import find_home
from redline.errors import RedlineError

app = typer.Typer(no_args_is_help=True, help="Teams, which see nothing of each other.")

BudgetOption = Annotated[
    int | None, typer.Option(min=0, max=2**60, help="The tokens that its model calls may use in a day.")
]


@app.command()
def add(name: str, daily_tokens: BudgetOption = None) -> None:
    """Add a tenant, with the roles admin, developer, viewer and monitor."""
    from redline.server.tenants import Tenants

    Tenants(open_records()).add(name, daily_tokens)
    say(f"Added the tenant `{name}`.")


@app.command("list")
def list_tenants(format: FormatOption = "text") -> None:
    """List the tenants."""
    from redline.server.tenants import Tenants

    print_listing(Tenants(open_records()).all(), format, "tenant")


@app.command("set")
def change(
    name: str,
    daily_tokens: BudgetOption = None,
    default_budget: Annotated[
        bool, typer.Option("--default-budget", help="Go back to the server's `daily_tokens`.")
    ] = False,
) -> None:
    """Change a tenant's budget."""
    from redline.server.tenants import Tenants

    if default_budget == (daily_tokens is not None):
        raise RedlineError("give either --daily-tokens or --default-budget")
    Tenants(open_records()).set_budget(name, daily_tokens)
    say(f"Changed the budget of `{name}`.")


@app.command()
def remove(
    name: str, yes: Annotated[bool, typer.Option("--yes", help="Confirm that all its records go.")] = False
) -> None:
    """Remove a tenant with all its users, reviews, conversations and audit rows."""
    from redline.server.mirrors import remove_tree, tenant_cache
    from redline.server.tenants import Tenants

    tenants = Tenants(open_records())
    tenants.get(name)
    if not yes:
        raise RedlineError(f"this deletes every record of `{name}` for good; add --yes if you mean that")
    tenants.remove(name)
    remove_tree(tenant_cache(find_home(), name))
    say(f"Removed the tenant `{name}`. On other machines, delete tenants/{name} in the cache directory.")
