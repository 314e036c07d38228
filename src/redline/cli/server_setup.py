"""What `serve` and `worker` share."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from msgspec.structs import replace

from redline.config.home import find_home
from redline.config.operator import load_operator_settings
from redline.errors import RedlineError

if TYPE_CHECKING:
    from redline.server.services import Services

_SERVER_MODULES = ("cryptography", "dbos", "fastapi", "jwt", "prometheus_client", "psutil", "uvicorn")


def open_services(command: str, **chosen: object) -> "Services":
    """`chosen` overrides the `[server]` table, where it is not None."""
    if not all(find_spec(module) for module in _SERVER_MODULES):
        raise RedlineError(
            f"`redline {command}` needs more packages. In Redline's clone, run: pip install '.[server]'"
        )

    from redline.server.services import Services

    home = find_home()
    settings = load_operator_settings(home)
    chosen["public_url"] = chosen.get("public_url") or os.environ.get("REDLINE_PUBLIC_URL") or None
    try:
        server = replace(
            settings.server, **{name: value for name, value in chosen.items() if value is not None}
        )
    except ValueError as error:
        raise RedlineError(str(error)) from error
    return Services(home, replace(settings, server=server))
