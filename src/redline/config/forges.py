"""The forges that hold pull requests, and the chat robots that hear of reviews."""

from typing import Annotated, Literal

from msgspec import Meta

from redline.config.parsing import Section
from redline.config.values import check_url, check_variables
from redline.findings import FailOn

ForgeKind = Literal["github", "gitlab", "gitea", "gitee"]
RobotKind = Literal["dingtalk", "feishu", "wecom", "slack"]


class ForgeSettings(Section, frozen=True, kw_only=True):
    """One `[forges.NAME]` table."""

    kind: ForgeKind
    url: str | None = None
    """The web root or the API root; by default the public service."""
    token_env: str | None = None
    """The environment variable that holds the token."""
    app_id: str | int | None = None
    """A GitHub App's id or client id, in place of a token."""
    app_key_env: str | None = None
    """The environment variable that holds its private key, or the path of the key's file."""
    webhook_secret_env: str | None = None
    account: str | None = None
    """The token's user name, for a token that may not ask."""
    fail_on: FailOn = "critical"
    """The lowest severity that fails the commit status of a review that a webhook started."""
    max_comments: Annotated[int, Meta(ge=0)] = 50
    """The most inline comments open on one pull request. Further findings go in the summary."""

    def __post_init__(self) -> None:
        if self.url is not None:
            check_url(self.url, "the forge's URL")
        elif self.kind == "gitea":
            raise ValueError("Gitea needs a URL")
        if bool(self.app_id) != bool(self.app_key_env):
            raise ValueError("a GitHub App needs both its id and its private key")
        if self.app_id and self.kind != "github":
            raise ValueError("only GitHub has apps; give this forge a token")
        if self.app_id and self.token_env:
            raise ValueError("give either a token or a GitHub App, not both")
        check_variables(
            token_env=self.token_env, app_key_env=self.app_key_env, webhook_secret_env=self.webhook_secret_env
        )


class RobotSettings(Section, frozen=True, kw_only=True):
    """One `[robots.NAME]` table."""

    kind: RobotKind
    url_env: str
    """The environment variable that holds the robot's URL, which is itself a secret."""
    secret_env: str | None = None
    when: Literal["always", "not-passed"] = "always"
    projects: tuple[str, ...] = ()
    """Globs such as `shop/*`. With none, the robot hears of every project."""

    def __post_init__(self) -> None:
        check_variables(url_env=self.url_env, secret_env=self.secret_env)
        if self.secret_env and self.kind in ("wecom", "slack"):
            raise ValueError(
                f"a {self.kind} robot signs nothing, since its URL is its key; remove the secret"
            )
