"""With this directory on PYTHONPATH, a Python process lacks what Windows lacks."""

import os
import select
import signal
import socket
import stat
import sys

# They import fcntl and resource wherever `sys.platform` is not Windows.
import mcp  # noqa: F401
import psutil  # noqa: F401

for name in ("fcntl", "grp", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty", "uvloop"):
    sys.modules[name] = None

_POSIX_ONLY = {
    os: "chown fchmod fchown fork forkpty getegid geteuid getgid getloadavg getpgid getuid killpg mkfifo "
    "setpriority pread pwrite sched_getaffinity setpgid setsid O_DIRECTORY O_NOFOLLOW O_NONBLOCK",
    signal: "alarm pause setitimer SIGALRM SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2",
    socket: "SO_REUSEPORT",
    select: "epoll poll",
}
for module, names in _POSIX_ONLY.items():
    for name in names.split():
        vars(module).pop(name, None)


def _refusing_read_only_files(unlink):
    def unlink_as_on_windows(path, *, dir_fd=None):
        if not os.lstat(path, dir_fd=dir_fd).st_mode & stat.S_IWRITE:
            raise PermissionError(13, "Access is denied", path)
        unlink(path, dir_fd=dir_fd)

    return unlink_as_on_windows


os.unlink = os.remove = _refusing_read_only_files(os.unlink)
