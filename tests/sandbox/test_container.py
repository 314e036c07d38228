import os
import sys
from pathlib import Path, PureWindowsPath

import pytest

from redline.config.sandbox import SandboxSettings
from redline.git.snapshot import Snapshot
from redline.sandbox.container import CONTAINER_HOME, container_arguments
from redline.sandbox.job import Job
from redline.sandbox.runner import run_in_sandbox
from tests.support.services import require_program

PARENT = "<groupId>shop</groupId><artifactId>parent</artifactId><version>1</version>"


def options_for(mounts):
    environment = {"HOME": CONTAINER_HOME.as_posix()}
    job = Job(arguments=("make",), directory=Path("/w"), mounts=mounts, environment=environment, memory_mb=5)
    arguments = container_arguments("podman", "one", job, SandboxSettings(image="maven:3"))
    return arguments[: arguments.index("maven:3")]


def test_a_container_gets_no_network_privilege_or_writable_mount():
    options = options_for({Path("/m2"): Path("/srv/m2")})
    assert {"--network=none", "--read-only", "--cap-drop=ALL", "--memory=5m"} <= set(options)
    assert [option for option in options if option.startswith("--volume")] == ["--volume=/srv/m2:/m2:ro"]


def test_tools_may_write_next_to_their_caches():
    options = options_for({CONTAINER_HOME / "go/pkg/mod": Path("/srv/mod")})
    writable = [option.partition(":")[0] for option in options if option.startswith("--tmpfs=/home")]
    assert writable == [f"--tmpfs=/home/sandbox{rest}" for rest in ("", "/go", "/go/pkg")]


def test_a_mount_of_windows_gets_a_path_that_a_container_can_have():
    place = PureWindowsPath(r"D:\build\m2")
    assert r"--volume=D:\build\m2:/d/build/m2:ro" in options_for({place: place})


@pytest.fixture
def run(tmp_path, monkeypatch):
    require_program("bwrap")
    engine = tmp_path / "podman"
    engine.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('container_engine.py').read_text()}")
    engine.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def run_in_container(command, files, **settings):
        chosen = SandboxSettings(backend="podman", image="maven:3", **settings)
        return run_in_sandbox(command, Snapshot.of(files), chosen, purpose="build")

    return run_in_container


@pytest.mark.service
def test_maven_finds_the_mounted_cache(run):
    require_program("mvn")
    project = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
    cached = Path.home() / ".m2/repository/shop/parent/1/parent-1.pom"
    cached.parent.mkdir(parents=True)
    cached.write_text(project.format(f"{PARENT}<packaging>pom</packaging>"))
    files = {"pom.xml": project.format(f"<parent>{PARENT}</parent><artifactId>orders</artifactId>")}
    own = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    execution = run("mvn -o -B validate", files, mounts=("~/.m2/repository",), environment=own)
    assert execution.exit_status == 0, execution.output


@pytest.mark.service
def test_the_images_variables_do_not_lead_away_from_a_mount(run):
    (Path.home() / "go/pkg/mod").mkdir(parents=True)
    command = 'echo "$GOPATH,$MAVEN_CONFIG"'
    assert run(command, {}, mounts=("~/go/pkg/mod",)).output.strip() == "/home/sandbox/go,"
    assert run(command, {}).output.strip() == "/go,"
