"""What one edit costs `redline lsp`, and how its memory grows. It reads /proc, so it needs Linux."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median, quantiles

from benchmarks.bench import FIVE_FILES, Bench, edit_one_function
from benchmarks.running import REDLINE, git, scratch_clone, show
from tests.support.editor import Editor, found

EDITS = 30
LONG_SESSION = 1000
_ADDED = "long startedAt = System.nanoTime();"


class _Server:
    def __init__(self, clone: Path, home: Path) -> None:
        environment = os.environ | {"REDLINE_HOME": str(home)}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([REDLINE, "lsp"], stdin=pipe, stdout=pipe, env=environment)
        self.editor = Editor(self.process.stdout, self.process.stdin, [clone])

    def _status(self) -> list[str]:
        return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()

    @property
    def cpu(self) -> float:
        """With that of the child processes that have ended."""
        return sum(map(int, self._status()[11:15])) / os.sysconf("SC_CLK_TCK")

    @property
    def megabytes(self) -> float:
        return int(self._status()[21]) * os.sysconf("SC_PAGE_SIZE") / 1024**2

    def edits(self, file: Path, text: str, numbers: range) -> tuple[list[float], list[float]]:
        """The CPU and wall seconds of each. Each text is new, and every other one has a fault."""
        cpu, wall = [], []
        for number in numbers:
            call = "run" if number % 2 else "start"
            edited = text.replace(_ADDED, f'new Thread("worker {number}").{call}();')
            before, started = self.cpu, time.perf_counter()
            # Typed in two steps, so that the last key is the semicolon.
            self.editor.type(file, edited.replace(f'{number}").{call}();', f'{number}").{call}()'))
            rules = dict(found(self.editor.edit(file, edited)))
            wall.append(time.perf_counter() - started)
            cpu.append(self.cpu - before)
            assert ("java-thread-run" in rules) == (call == "run"), rules
        return cpu, wall


def edits_in_an_editor(bench: Bench) -> None:
    clone = scratch_clone(bench.checkouts / "ruoyi-vue-pro", bench.scratch).resolve()
    files = [
        clone / git(clone, "ls-files", f"*/{name}.java").split("\n")[0]
        for name in FIVE_FILES["ruoyi-vue-pro"]
    ]
    texts = {}
    for file in files:
        assert edit_one_function(file)
        texts[file] = file.read_bytes().decode()
    git(clone, "restore", ".")
    server = _Server(clone, bench.directory())
    editor = server.editor
    editor.open(files[0], texts[files[0]])
    print(f"redline lsp on ruoyi-vue-pro\n  start and first review, cold: {server.cpu:.2f} s CPU")
    editor.close(files[0])

    cpu, wall = [], []
    for file in files:
        editor.open(file, texts[file])
        own_cpu, own_wall = server.edits(file, texts[file], range(EDITS))
        print(f"  {file.name}: {median(own_cpu):.2f} s CPU, {median(own_wall):.2f} s wall", flush=True)
        cpu, wall = cpu + own_cpu, wall + own_wall
        editor.close(file)
    unit = bench.unit()
    print(f"  one edited function: {median(cpu):.2f} s CPU, {median(wall):.2f} s wall")
    show("median", median(cpu) / unit, 0.5, " units")
    show("95th percentile", quantiles(cpu, n=20)[-1] / unit, 0.5, " units")

    for file in files:
        editor.open(file, texts[file])
    cpu, _ = server.edits(files[-1], texts[files[-1]], range(EDITS))
    print(f"  with four more files in the change: {median(cpu):.2f} s CPU, {median(cpu) / unit:.2f} units")
    for file in files[1:]:
        editor.close(file)

    before, started = server.cpu, time.perf_counter()
    time.sleep(30)
    print(f"  idle: {(server.cpu - before) / (time.perf_counter() - started):.1%} of a core")
    for start in range(EDITS, EDITS + LONG_SESSION, LONG_SESSION // 4):
        print(f"  after {start - EDITS} more edits: {server.megabytes:.0f} MB", flush=True)
        server.edits(files[0], texts[files[0]], range(start, start + LONG_SESSION // 4))
    print(f"  after {LONG_SESSION} more edits: {server.megabytes:.0f} MB")
    editor.quit()
    server.process.wait()
