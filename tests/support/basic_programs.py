"""The programs that the quick suite may count on. As a script, it links them into a directory."""

import shutil
import sys
from pathlib import Path

_NAMES = """
    git make sh bash
    awk basename cat chmod cmp cp cut date diff dirname env expr false find grep head id kill ln ls
    mkdir mktemp mv printf readlink realpath rm rmdir sed sleep sort tail tar tee touch tr true uname
    uniq wc xargs yes
"""


def link_basic_programs(directory):
    programs = {name: shutil.which(name) for name in _NAMES.split()} | {"python3": sys.executable}
    for name, program in programs.items():
        if program:
            Path(directory, name).symlink_to(program)


if __name__ == "__main__":
    link_basic_programs(sys.argv[1])
