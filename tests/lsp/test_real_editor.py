"""The installed command, under Neovim and by itself."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.editor import Editor, found
from tests.support.manual import ROOT, Page
from tests.support.services import require_program

PROGRAMS = Path(sys.executable).parent
LEGACY = "server/src/main/java/shop/旧 订单.java"
SOURCE = "class Legacy { // 旧的订单\r\nvoid run() {\r\n%s}\r\n}\r\n"


@pytest.mark.service
def test_neovim_with_the_manuals_set_up(repo, tmp_path):
    shutil.copytree(ROOT / "examples/shop", repo.root, dirs_exist_ok=True)
    repo.commit({LEGACY: (SOURCE % "").encode("gb18030")})
    [set_up] = Page(ROOT / "docs/editors.md").fences("lua")
    (tmp_path / "init.lua").write_text(f"{set_up}vim.o.fileencodings = 'utf-8,gb18030'\n")
    script = Path(__file__).with_name("session.lua")
    done = subprocess.run(
        [
            require_program("nvim"),
            "--headless",
            "-n",
            "-i",
            "NONE",
            "-u",
            tmp_path / "init.lua",
            "-l",
            script,
        ],
        env=os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr.decode()
    typed = 'String s = "订单😀"; new Thread(s).run();'
    assert json.loads(done.stdout) == {
        "field removed": ["<td>运单号 {{ order.trackingNumber }}</td>"],
        "field restored": [],
        "typed": [typed],
        "fixed": [],
        "typed again": ["new Thread(s).run();"],
        "ignored": [],
    }
    added = [typed.replace("run", "start"), "// redline: ignore[java-thread-run]", "new Thread(s).run();"]
    saved = (repo.root / LEGACY).read_bytes().decode("gb18030")
    assert saved.replace("\t", "") == SOURCE % "".join(f"{line}\r\n" for line in added)


@pytest.mark.slow
@pytest.mark.parametrize("is_shut_down", [True, False])
def test_the_command_ends_with_its_editor(repo, page, is_shut_down):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [PROGRAMS / "redline", "lsp", "--stdio"], stdin=pipe, stdout=pipe, stderr=pipe
    ) as server:
        editor = Editor(server.stdout, server.stdin, [repo.root])
        assert found(editor.open(page, "alert(1)\n")) == [("no-alert", 1)]
        if is_shut_down:
            editor.quit()
        else:
            server.stdin.close()
        assert (server.wait(60), server.stderr.read()) == (0 if is_shut_down else 1, b"")
