"""The one way to run untrusted code."""

import re
import shlex
import shutil
import sys
import tarfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Literal

from redline.config.sandbox import SandboxSettings
from redline.git.secret_values import values_in_files
from redline.git.snapshot import Snapshot
from redline.i18n import tr
from redline.sandbox.archive import read_reports, write_copy
from redline.sandbox.bubblewrap import bubblewrap_command
from redline.sandbox.container import CONTAINER_HOME, container_command, container_environment
from redline.sandbox.job import READY, Execution, Job, Limit, SandboxError
from redline.sandbox.supervision import Ended, supervise
from redline.sandbox.toolchain import Toolchain, find_toolchain
from redline.secrets import KnownSecrets, find_secrets, recurring_values

Purpose = Literal["build", "test", "script"]
SecretsOf = Callable[[Snapshot], KnownSecrets]

_ENVIRONMENT = {"LANG": "C.UTF-8", "USER": "sandbox", "TERM": "dumb", "CI": "true", "NO_COLOR": "1"}
_OFFLINE = {
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "MAVEN_ARGS": "--offline",
    "UV_OFFLINE": "1",
    "npm_config_offline": "true",
}
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_HOW_TO_GET_ONE = (
    "Install bubblewrap 0.8 or newer (`apt install bubblewrap`, `dnf install bubblewrap`), or install Docker "
    "or Podman and set `backend` and `image` under `[sandbox]` in your config.toml. Bubblewrap needs user "
    "namespaces, which a container or AppArmor may forbid."
)


def find_backend(settings: SandboxSettings) -> str:
    """The path of the program that confines commands. Raises SandboxError, saying how to get one."""
    if settings.backend:
        names = ["bwrap" if settings.backend == "bubblewrap" else settings.backend]
    else:
        names = ["bwrap"] if sys.platform == "linux" else ["podman", "docker"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        raise SandboxError(
            f"code runs only in a sandbox, and {' or '.join(names)} is missing. {_HOW_TO_GET_ONE}"
        )
    if names != ["bwrap"] and not settings.image:
        raise SandboxError(
            "a container needs `image` under `[sandbox]`: an image with the project's toolchain"
        )
    return program


def run_in_sandbox(
    command: str | Sequence[str],
    snapshot: Snapshot,
    settings: SandboxSettings,
    *,
    purpose: Purpose,
    checkout: Path | None = None,
    environment: Mapping[str, str] | None = None,
    watch: Callable[[], None] | None = None,
    secrets_of: SecretsOf | None = None,
) -> Execution:
    """Runs a shell line, or a program with its arguments, on a copy of `snapshot` that is then thrown away.

    `checkout` is the user's directory. The copy takes its path, so that editable installs lead to the copy,
    and its virtualenvs and `node_modules` are shown read-only. Raises SandboxError if nothing could run.
    `watch` is called several times a second, and ends the sandbox by raising. `secrets_of` spares a search of
    every file for the secrets that the output must not show.
    """
    backend = find_backend(settings)
    is_container = Path(backend).stem != "bwrap"
    checkout = checkout.resolve() if checkout else None
    arguments = ("/bin/sh", "-c", command) if isinstance(command, str) else tuple(command)
    if any("\0" in argument for argument in arguments):
        raise SandboxError("a command cannot hold a NUL character")
    memory_mb: int = getattr(settings, f"{purpose}_memory_mb")
    home = CONTAINER_HOME if is_container else Path.home()
    mounts = _operator_mounts(settings, home)
    variables = {**_ENVIRONMENT, **_OFFLINE, "HOME": home.as_posix()}
    # A JVM sizes its heap by the machine's memory, and would not start under the limit.
    java_options = [f"-XX:MaxRAM={memory_mb}m"]
    toolchain = Toolchain()
    if is_container:
        variables |= container_environment(mounts)
        # A JVM takes its home, and so Maven its cache, from the image's list of users and not from HOME.
        java_options.append(f"-Duser.home={home.as_posix()}")
    else:
        needs = command if isinstance(command, str) else shlex.quote(command[0])
        toolchain = find_toolchain(needs, snapshot, checkout, mounts)
        variables["PATH"] = ":".join(toolchain.search_path)
    variables |= {**toolchain.environment, **(environment or {}), **settings.environment}
    variables["JAVA_TOOL_OPTIONS"] = " ".join([*java_options, variables.get("JAVA_TOOL_OPTIONS", "")]).strip()
    job = Job(
        arguments=arguments,
        directory=checkout if checkout and not is_container else Path("/workspace"),
        mounts={**toolchain.mounts, **mounts},
        environment=variables,
        memory_mb=memory_mb,
    )
    inside = [place for place in job.mounts if job.directory in place.parents]
    mounted = [place.relative_to(job.directory).as_posix() for place in inside]
    notes: list[str] = []

    def feed(stream: IO[bytes]) -> None:
        notes.extend(write_copy(stream, snapshot, toolchain.links, mounted, checkout))

    launch = container_command(backend, job, settings) if is_container else bubblewrap_command(job, settings)
    with launch as command_line:
        ended = supervise(
            [backend, *command_line[1:]], feed, settings, None if is_container else memory_mb, watch
        )
    in_files = secrets_of(snapshot).values if secrets_of else values_in_files(snapshot, snapshot.entries)
    secrets = KnownSecrets(_secrets_in_variables(settings).union(in_files))
    return _execution(ended, job, settings, purpose, notes, secrets)


def _secrets_in_variables(settings: SandboxSettings) -> set[str]:
    """A command may print one of the operator's variables without its name."""
    variables = "".join(f"{name}={value}\n" for name, value in settings.environment.items())
    return recurring_values(variables, find_secrets(variables, ".env"))


def _operator_mounts(settings: SandboxSettings, home: Path) -> dict[Path, Path]:
    mounts = {}
    for mount in settings.mounts:
        source = Path(mount).expanduser()
        if not source.exists():
            raise SandboxError(f"`mounts` under `[sandbox]` names {mount}, which does not exist")
        mounts[home / mount.removeprefix("~/")] = source
    return mounts


def _execution(
    ended: Ended,
    job: Job,
    settings: SandboxSettings,
    purpose: Purpose,
    notes: list[str],
    secrets: KnownSecrets,
) -> Execution:
    text = ended.stderr.decode(errors="replace").replace("\r\n", "\n")
    lines = _TERMINAL_STYLE.sub("", text).replace(f"{job.directory.as_posix()}/", "").split("\n")
    output = secrets.mask(
        "\n".join(line for line in lines if not line.startswith("Picked up JAVA_TOOL_OPTIONS"))
    )
    limit = ended.limit
    if limit is None and ended.status != 0 and "No space left on device" in output:
        limit = "disk"
    if limit is None and not ended.stdout.startswith(READY):
        copy_advice = f"The copy must fit in {settings.disk_mb} MB (`disk_mb` under `[sandbox]`)."
        advice = copy_advice if output.startswith("tar:") else _HOW_TO_GET_ONE
        raise SandboxError(f"the sandbox did not start: {output.strip()[-500:]}. {advice}")
    try:
        reports = () if limit else read_reports(ended.stdout.removeprefix(READY))
    except tarfile.TarError as error:
        raise SandboxError(f"the command damaged the sandbox's channel for test reports: {error}") from error
    return Execution(
        exit_status=None if limit else ended.status,
        output=output,
        seconds=round(ended.seconds, 2),
        limit=limit,
        problem=_explain_limit(limit, job, settings, purpose) if limit else "",
        reports=reports,
        notes=tuple(notes),
        secrets=secrets,
    )


def _explain_limit(limit: Limit, job: Job, settings: SandboxSettings, purpose: Purpose) -> str:
    limits: dict[Limit, str] = {
        "time": tr(
            "{seconds:g} seconds (`timeout_seconds` under `[sandbox]`)", seconds=settings.timeout_seconds
        ),
        "memory": tr(
            "{size} MB of memory (`{purpose}_memory_mb` under `[sandbox]`)",
            size=job.memory_mb,
            purpose=purpose,
        ),
        "processes": tr(
            "{count} processes (`max_processes` under `[sandbox]`)", count=settings.max_processes
        ),
        "output": tr(
            "{size} bytes of output (`max_output_bytes` under `[sandbox]`)", size=settings.max_output_bytes
        ),
        "disk": tr("{size} MB of disk (`disk_mb` under `[sandbox]`)", size=settings.disk_mb),
    }
    return tr("the command was stopped at the limit of {limit}", limit=limits[limit])
