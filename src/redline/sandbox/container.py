"""The Docker and Podman back end, for systems without bubblewrap."""

import subprocess
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from redline.config.sandbox import SandboxSettings
from redline.sandbox.job import DRIVER, Job

_THREADS_PER_PROCESS = 4

CONTAINER_HOME = Path("/home/sandbox")


def container_environment(mounts: Collection[Path]) -> dict[str, str]:
    """Undoes what the official images set, which would lead away from the caches in the home directory."""
    variables = {"MAVEN_CONFIG": ""}
    for name, directory in (("GOPATH", "go"), ("GRADLE_USER_HOME", ".gradle")):
        if any(place.is_relative_to(CONTAINER_HOME / directory) for place in mounts):
            variables[name] = (CONTAINER_HOME / directory).as_posix()
    return variables


def container_path(place: PurePath) -> str:
    """A container knows no drives, so `C:\\cache` is `/c/cache` in it."""
    if not place.drive:
        return place.as_posix()
    return "/".join(["", place.drive.strip(":\\").replace("\\", "/").lower(), *place.parts[1:]])


def container_arguments(engine: str, name: str, job: Job, settings: SandboxSettings) -> list[str]:
    command = [engine, "run", "--rm", "--interactive", "--init", f"--name={name}", "--pull=never"]
    command += ["--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
    command += [f"--memory={job.memory_mb}m", f"--memory-swap={job.memory_mb}m", "--user=1000:1000"]
    command += [f"--pids-limit={settings.max_processes * _THREADS_PER_PROCESS}", "--log-driver=none"]
    # The engine would make the directories above a mount as root, and tools write next to their caches.
    above = {parent for place in job.mounts for parent in place.parents if CONTAINER_HOME in parent.parents}
    own = sorted(parent.as_posix() for parent in above if not any(map(parent.is_relative_to, job.mounts)))
    for directory in (job.directory.as_posix(), "/tmp", job.environment["HOME"], *own):
        command.append(f"--tmpfs={directory}:rw,exec,mode=1777,size={settings.disk_mb}m")
    command += [f"--volume={source}:{container_path(place)}:ro" for place, source in job.mounts.items()]
    command += [f"--env={variable}={value}" for variable, value in job.environment.items()]
    command += [f"--workdir={job.directory.as_posix()}", "--entrypoint=/bin/sh", "--", str(settings.image)]
    return [*command, "-c", DRIVER, "sh", *job.arguments]


@contextmanager
def container_command(engine: str, job: Job, settings: SandboxSettings) -> Iterator[list[str]]:
    name = f"redline-{uuid.uuid4().hex}"
    try:
        yield container_arguments(engine, name, job, settings)
    finally:
        # Killing the client leaves its container running.
        subprocess.run([engine, "rm", "--force", name], capture_output=True)
