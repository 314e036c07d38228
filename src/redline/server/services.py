"""Everything that routes and jobs work with. It holds no state that another process would need."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from redline.config.home import Home
from redline.config.operator import OperatorSettings
from redline.forges.sites import configured_sites
from redline.server.authentication import Authentication
from redline.server.errors import ForbiddenError
from redline.server.limits import Limits, ModelLimits
from redline.server.mirrors import Mirrors, tenant_cache
from redline.server.principal import Principal
from redline.server.queue.jobs import Jobs
from redline.server.repositories import Repositories
from redline.server.reviews import Reviews
from redline.server.rule_statistics import RuleStatistics
from redline.server.semaphore import never_interrupted
from redline.server.workspaces import NoFiles, Workspaces
from redline.store.database import open_store
from redline.store.records import CallFilter
from redline.store.tenant import Tenant
from redline.tools.builtin import builtin_tools
from redline.tools.caller import Caller
from redline.tools.gate import Gate
from redline.tools.tool import Tool
from redline.tools.workspace import Workspace

# An assistant makes many calls in a row, and a fetch for each would be most of their time.
_SECONDS_A_MIRROR_IS_FRESH = 5.0


class Services:
    def __init__(self, home: Home, settings: OperatorSettings) -> None:
        self.home = home
        self.settings = settings
        self.store = open_store(home, settings.records)
        self.authentication = Authentication(self.store, settings.server)
        self.limits = Limits(self.store, settings.server)
        self.repositories = Repositories(self.store)
        self.mirrors = Mirrors(home, settings.server.fetch_timeout_seconds, configured_sites(settings))
        self.workspaces = Workspaces(home, self.repositories, self.mirrors)
        self.reviews = Reviews(self.store)
        self.rules = RuleStatistics(self.store)
        self.jobs = Jobs(self.store, settings, self.repositories)

    def records(self, principal: Principal) -> Tenant:
        return self.store.tenant(principal.tenant)

    def calls_visible_to(self, principal: Principal, wanted: CallFilter) -> CallFilter:
        if principal.may("audit"):
            return wanted
        if wanted.user not in (None, principal.user):
            raise ForbiddenError("other users' calls need the permission `audit`")
        return replace(wanted, user=principal.user)

    def gate(
        self,
        principal: Principal,
        repository: str | None,
        *,
        revision: str | None = None,
        tools: Iterable[Tool] = (),
        conversation: str = "",
    ) -> Gate:
        """A gate on a commit of a registered repository; by default the caller's only one."""
        registered = self.repositories.choose(principal, repository)
        workspace = self.workspaces.open(principal, registered, revision, None, _SECONDS_A_MIRROR_IS_FRESH)
        return self.gate_on(workspace, principal.caller(conversation), tools=tools)

    def bare_gate(self, principal: Principal, *, tools: Iterable[Tool] = (), conversation: str = "") -> Gate:
        workspace = NoFiles(tenant_cache(self.home, principal.tenant))
        return self.gate_on(workspace, principal.caller(conversation), tools=tools)

    def gate_on(
        self,
        workspace: Workspace,
        caller: Caller,
        *,
        tools: Iterable[Tool] = (),
        interrupt: Callable[[], None] = never_interrupted,
        is_paid: bool = False,
    ) -> Gate:
        return Gate(
            [*builtin_tools(), *tools],
            workspace,
            caller,
            replace(self.home, cache_directory=tenant_cache(self.home, caller.tenant)),
            self.settings,
            limiter=self.limits.for_tools(interrupt, is_paid),
            model_limits=ModelLimits(self.limits, caller.tenant, interrupt),
        )
