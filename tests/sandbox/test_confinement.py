import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from redline.config.sandbox import SandboxSettings
from redline.git.snapshot import Snapshot, disk_entry, memory_entry
from redline.sandbox.job import SandboxError
from redline.sandbox.runner import run_in_sandbox
from redline.secrets.private_files import is_private_file
from redline.text import MAX_FILE_BYTES

pytestmark = pytest.mark.service


def run(command, files=None, checkout=None, **settings):
    snapshot = files if isinstance(files, Snapshot) else Snapshot.of(files or {})
    return run_in_sandbox(command, snapshot, SandboxSettings(**settings), purpose="script", checkout=checkout)


def python(code, **settings):
    return run([sys.executable, "-c", code], **settings)


def test_a_file_outside_is_invisible_until_the_operator_mounts_it(tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("planted outside")
    snapshot = Snapshot({"link": memory_entry(str(outside), "symlink")})

    hidden = run(f"cat {outside} link", snapshot)
    mounted = run(f"cat {outside}; echo changed > {outside}", mounts=(str(tmp_path),))

    assert hidden.exit_status == 1 and "planted outside" not in hidden.output
    assert "planted outside" in mounted.output and "Read-only" in mounted.output
    assert outside.read_text() == "planted outside"


def test_a_listener_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()}, 5)"
        assert subprocess.run([sys.executable, "-c", connect]).returncode == 0
        assert "ConnectionRefusedError" in python(connect).output


def test_a_test_may_talk_to_its_own_listener():
    code = (
        "import socket; s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname())"
    )
    assert python(code).exit_status == 0


def test_the_environment_stays_outside(monkeypatch):
    monkeypatch.setenv("PLANTED", "outer-value")
    output = run("env; cat /proc/[0-9]*/environ", environment={"GIVEN": "inner-value"}).output
    assert "GIVEN=inner-value" in output and "outer-value" not in output


def test_private_files_are_in_neither_the_copy_nor_the_checkout(repo):
    key = "-----BEGIN " + "PRIVATE KEY-----\nabc\n"
    files = {"app.py": "", ".env": "A=1", "api/.env.local": "A=1", "tls/server.key": "k", "deploy": key}
    repo.commit(files)
    repo.write({"ignored.txt": "x"})
    execution = run("find . -type f; touch made.txt", files, repo.root)
    assert execution.output.split() == ["./app.py"]
    assert not (repo.root / "made.txt").exists()


def test_the_file_behind_a_private_link_is_private_too():
    snapshot = Snapshot(
        {".env": memory_entry("settings/local", "symlink"), "settings/local": memory_entry("A=1")}
    )
    assert run("find . -mindepth 1", snapshot).output == ""


def test_the_system_is_read_only():
    output = run("for place in /usr /etc / /dev; do touch $place/made-by-test; done").output
    assert output.count("Read-only file system") == 4


def processes_with(marker):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [file] if marker.encode() in file.read_bytes() else []
        except OSError:
            continue
    return found


@pytest.mark.parametrize(("ending", "limit"), [("sleep 60", "time"), ("sleep 0.5", None)])
def test_no_process_outlives_the_command(ending, limit):
    marker = uuid.uuid4().hex
    daemon = f"setsid sh -c 'trap \"\" TERM HUP; echo started; sleep 60; echo {marker}' &"
    execution = run(f"{daemon} {ending}", timeout_seconds=3)
    assert (execution.limit, execution.output) == (limit, "started\n")
    assert processes_with(marker) == []


def test_one_process_cannot_pass_the_memory_limit():
    assert "MemoryError" in python("b'x' * 200_000_000", script_memory_mb=100).output


def test_several_processes_cannot_pass_it_together():
    code = "import os, time; os.fork(); os.fork(); held = b'x' * 50_000_000; time.sleep(30)"
    execution = python(code, script_memory_mb=100)
    assert (execution.limit, execution.exit_status) == ("memory", None)
    assert "100 MB of memory (`script_memory_mb`" in execution.problem


def test_limits_on_processes_disk_and_output():
    assert run("for n in $(seq 20); do sleep 30 & done; wait", max_processes=10).limit == "processes"
    assert run("head -c 3000000 /dev/zero > big", disk_mb=2).limit == "disk"
    flood = run("yes", max_output_bytes=1000)
    assert (flood.limit, len(flood.output)) == ("output", 1000)


def test_output_is_masked():
    token = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"
    output = run("cat notes.txt", {"notes.txt": f"before {token}"}).output
    assert "before" in output and token not in output


def test_names_modes_and_large_files_survive_the_copy(repo):
    repo.write({"large.bin": bytes(MAX_FILE_BYTES + 5)})
    script = memory_entry("#!/bin/sh\nwc -c < large.bin\n", is_executable=True)
    snapshot = Snapshot({"脚本 a/run.sh": script, "large.bin": disk_entry(repo.root / "large.bin")})
    assert run(["./脚本 a/run.sh"], snapshot, repo.root).output.strip() == str(MAX_FILE_BYTES + 5)
    assert run("true", snapshot).notes == ("large.bin is too large for the sandbox's copy",)


def make_virtualenv(root):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    packages = next(root.glob(".venv/lib/*/site-packages"))
    (packages / "dependency.py").write_text("NAME = 'installed'")
    (packages / "editable.pth").write_text(str(root / "src"))


def test_the_checkouts_virtualenv_is_used_and_its_editable_install_leads_to_the_copy(repo):
    repo.write({"src/shop.py": "NAME = 'checkout'"})
    make_virtualenv(repo.root)
    command = "python -c 'import shop, dependency; print(shop.NAME, dependency.NAME)'"
    assert run(command, {"src/shop.py": "NAME = 'copy'"}, repo.root).output == "copy installed\n"


def test_a_committed_virtualenv_mounts_nothing(repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("planted outside")
    repo.write({".venv/pyvenv.cfg": "", "package.json": "{}"})
    (repo.root / ".venv/lib").symlink_to(tmp_path / "outside")
    (repo.root / "node_modules").symlink_to(tmp_path / "outside")
    repo.commit()
    output = run("cat .venv/lib/file node_modules/file", {"package.json": "{}"}, repo.root).output
    assert output.count("No such file") == 2


def test_node_modules_are_shown_and_workspace_packages_lead_to_the_copy(repo):
    repo.write({"node_modules/@a/dep/index.js": "installed ", "packages/own/index.js": "checkout"})
    (repo.root / "node_modules/own").symlink_to("../packages/own")
    command = "mkdir node_modules/.cache && cat node_modules/@a/dep/index.js node_modules/own/index.js"
    files = {"package.json": "{}", "packages/own/index.js": "copy"}
    assert run(command, files, repo.root).output == "installed copy"


def test_without_a_sandbox_nothing_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match="apt install bubblewrap"):
        run(f"echo > {tmp_path}/ran")
    assert os.listdir(tmp_path) == []


def test_a_sandbox_that_cannot_start_is_no_failed_command():
    with pytest.raises(SandboxError, match="must fit in 1 MB"):
        run("true", {"large": bytes(3_000_000)}, disk_mb=1)


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "a/.ENV",
        ".env.production",
        "prod.env",
        ".env.bak",
        "id_rsa",
        "a/b.p12",
        ".git/config",
        ".npmrc",
    ],
)
def test_private(path):
    assert is_private_file(path)


@pytest.mark.parametrize(
    "path",
    [".env.example", "env.py", "src/env.d.ts", "id_rsa.pub", "Key.java", ".gitignore", ".environment.ts"],
)
def test_not_private(path):
    assert not is_private_file(path)
