"""Stands in for `podman run` with bubblewrap. The image is /usr, and its user has another home."""

import os
import sys
from pathlib import Path

_IMAGE_ENVIRONMENT = {"PATH": os.defpath, "MAVEN_CONFIG": "/root/.m2", "GOPATH": "/go"}


def run(arguments):
    end = arguments.index("--")
    options = [argument.partition("=")[::2] for argument in arguments[:end]]
    given = dict(options)
    user, group = given["--user"].split(":")
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--clearenv", "--uid", user, "--gid", group]
    command += ["--proc", "/proc", "--dev", "/dev"]
    settings = [path for pattern in ("alternatives", "maven", "java*") for path in Path("/etc").glob(pattern)]
    for path in ("/usr", "/bin", "/lib", "/lib64", *map(str, settings)):
        command += ["--ro-bind-try", path, path]
    users, writer = os.pipe()
    os.write(writer, f"ubuntu:x:{user}:{group}::/home/ubuntu:/bin/sh\n".encode())
    os.set_inheritable(users, True)
    command += ["--ro-bind-data", str(users), "/etc/passwd"]
    for name, value in _IMAGE_ENVIRONMENT.items():
        command += ["--setenv", name, value]
    for name, value in options:
        if name == "--tmpfs":
            command += ["--tmpfs", value.partition(":")[0]]
        elif name == "--volume":
            command += ["--ro-bind", *value.split(":")[:2]]
        elif name == "--env":
            command += ["--setenv", *value.split("=", 1)]
    command += ["--remount-ro", "/", "--chdir", given["--workdir"], "--", given["--entrypoint"]]
    os.execvp("bwrap", [*command, *arguments[end + 2 :]])


if sys.argv[1] == "run":
    run(sys.argv[2:])
