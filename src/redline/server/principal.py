"""Who a request comes from, and what their role grants."""

from typing import Literal, get_args

from msgspec import Struct

from redline.server.errors import ForbiddenError
from redline.tools.caller import Caller, is_among

Permission = Literal["reviews", "feedback", "agent", "workflows", "audit", "metrics"]
PERMISSIONS: tuple[Permission, ...] = get_args(Permission)
REVIEW_TOOL = "generate_review"
WEBHOOK_USER = "(webhook)"
"""No user can have this name."""


class Principal(Struct, frozen=True, kw_only=True):
    tenant: str
    user: str
    role: str
    tools: tuple[str, ...]
    repositories: tuple[str, ...]
    """As in `tools`, `*` matches any part of a name."""
    permissions: tuple[str, ...]
    key_id: str = ""
    """Empty for an access token or a webhook."""

    @property
    def identity(self) -> str:
        return f"{self.tenant}/{self.user}"

    def may(self, permission: Permission) -> bool:
        return permission in self.permissions

    def may_use(self, tool: str) -> bool:
        return is_among(tool, self.tools)

    def may_see(self, repository: str) -> bool:
        return is_among(repository, self.repositories)

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise ForbiddenError(f"the role `{self.role}` lacks the permission `{permission}`")

    def require_tool(self, tool: str) -> None:
        if not self.may_use(tool):
            raise ForbiddenError(f"the role `{self.role}` does not grant the tool `{tool}`")

    def caller(self, conversation: str = "", review: str = "") -> Caller:
        return Caller(
            tenant=self.tenant, user=self.user, tools=self.tools, conversation=conversation, review=review
        )
