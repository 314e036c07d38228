"""Programs in which a comment `!kind` marks every line where a finding must stand, and no other may."""

import re
from pathlib import Path
from textwrap import indent

from redline.checks.data_flow import flows_of
from redline.checks.program import Program
from redline.git.snapshot import Snapshot
from redline.program.index import Index


def run(files, paths=None, before=None):
    snapshot = Snapshot.of(files)
    base = None if before is None else Program(Index(Snapshot.of(before)), list(before), snapshot)
    program = Program(Index(snapshot), paths or list(files), snapshot, base)
    return flows_of(program).hits, program


def assert_marked(files, paths=None, before=None):
    hits, program = run(files, paths, before)
    found = {(kind, hit.path, hit.line) for kind, each in hits.items() for hit in each}
    marked = {
        (kind, path, number)
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for kind in re.findall(r"(?:(?<=// )|(?<=# )|(?<=-- ))!([a-z-]+)", line)
    }

    def shown(places):
        return [
            f"{kind}: {files[path].split(chr(10))[line - 1].strip()}" for kind, path, line in sorted(places)
        ]

    assert not program.failures
    assert not any(program.index.facts(path) and program.index.facts(path).damaged_lines for path in files)
    assert found == marked, f"missed {shown(marked - found)}, noise {shown(found - marked)}"


def cases(text):
    """Parameters for a test: the pieces of `text` by the names in their `== name` lines."""
    pieces = re.split(r"(?m)^== (.*)\n", text)
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))


def stored_programs(is_empty=False):
    """The programs in cases/, by name; with `is_empty`, only their frames.

    A file there starts with a frame, in which BODY and REST stand for the parts of each case. A case starts
    at `== name`, and its REST follows `-- `. In both, `--- path` starts another source file.
    """
    programs = {}
    for file in sorted((Path(__file__).parent / "cases").glob("*.txt")):
        text = file.read_text()
        frame = text.partition("\n== ")[0]
        programs |= {
            f"{file.stem}: {name}": filled(frame, "" if is_empty else case)
            for name, case in cases(text).items()
        }
    return programs


def filled(frame, case):
    own, *others = re.split(r"(?m)^(?=--- )", case)
    body, _, rest = own.partition("\n-- ")
    text = re.sub(r"(?m)^( *)BODY", lambda found: indent(body, found[1]), frame).replace("REST", rest)
    pieces = re.split(r"(?m)^--- (.*)\n", "\n".join([text, *others]))
    return dict(zip(pieces[1::2], pieces[2::2], strict=True))
