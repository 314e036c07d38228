"""What the gate hands to a tool."""

from typing import TYPE_CHECKING

from msgspec import Struct

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.progress import Progress
from redline.tools.caller import Caller, RefusalError, is_among
from redline.tools.workspace import Workspace

if TYPE_CHECKING:
    from redline.llm.recording import Recorder
    from redline.store.tenant import Tenant


class ToolContext(Struct, frozen=True, kw_only=True):
    workspace: Workspace
    caller: Caller
    home: Home
    settings: OperatorSettings
    progress: Progress
    model_limits: "Recorder | None" = None
    """Admits the model calls that a tool makes."""

    @property
    def records(self) -> "Tenant":
        """The records of the caller's tenant."""
        from redline.store.database import open_store

        return open_store(self.home, self.settings.records).tenant(self.caller.tenant)

    def require(self, tool: str) -> None:
        """For an argument that gives what another tool gives."""
        if is_among(tool, self.settings.tools.disabled) or not is_among(tool, self.caller.tools):
            raise RefusalError(f"this needs `{tool}`, which is switched off or has not been granted")
