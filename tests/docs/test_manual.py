"""The manual is true: its commands run or at least exist, its settings load and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer

from redline.analysis.taint import loading
from redline.analysis.taint.operations import OPERATIONS
from redline.cli.app import app
from redline.config.operator import OperatorSettings
from redline.config.parsing import parse_settings
from redline.config.repository import RepositorySettings
from redline.errors import RedlineError
from redline.git.snapshot import Snapshot
from tests.support.manual import PAGES, ROOT, Page
from tests.support.repository import Repo

RUN = re.compile(r"(redline|git (init|add|commit)|mkdir|cat|sed|grep) |rule=")
NOT_RUN = {
    "it needs a model": r"--model|--answers|^redline (ask|code|fix|run|rules draft)\b",
    "it needs another machine": r"://|git@|--pr\b|--notify|^redline rules (add|update|remove)",
    "it waits for a client or a person": r"^redline (serve|worker|mcp|lsp|trust)\b",
    "it names a place outside the project": r"[ =](~|\.\.)?/\w",
    "it names something of the reader's": (
        r"\$[A-Z_{(]|--import|--link|--patch|my-cases/|aacr-bench/|^redline (dismiss|admin key revoke) "
        r"|^redline admin (repository|\w+ (set|disable|remove))"
    ),
}

each_page = pytest.mark.parametrize("page", [Page(file) for file in PAGES], ids=[file.stem for file in PAGES])


def can_run(command):
    first_line = command.text.partition("\n")[0].partition(" #")[0]
    return RUN.match(first_line) and not re.search("|".join(NOT_RUN.values()), first_line)


def open_the_shop(directory):
    """The example shop, with its change not yet committed."""
    shutil.copytree(ROOT / "examples/shop", directory, dirs_exist_ok=True)
    shop = Repo(directory)
    shop.git("update-ref", "refs/remotes/origin/main", shop.commit())
    shop.git("apply", ROOT / "examples/shop.patch")


def run_in_one_shell(commands, directory):
    """For each command, its output and its exit status."""
    script = "".join(f"{command.text}\nprintf '\\036%s\\036' $?\n" for command in commands)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output = subprocess.check_output(
        ["sh", "-c", script],
        cwd=directory,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    parts = output.split("\036")
    return zip(parts[:-1:2], map(int, parts[1::2]), strict=True)


@pytest.mark.parametrize(
    "file", [file for file in PAGES if any(map(can_run, Page(file).commands()))], ids=lambda file: file.stem
)
@pytest.mark.slow
def test_commands_run_and_print_what_the_page_shows(file, tmp_path):
    commands = list(filter(can_run, Page(file).commands()))
    if not commands[0].text.startswith("git init"):
        open_the_shop(tmp_path)
    for command, (output, status) in zip(commands, run_in_one_shell(commands, tmp_path), strict=True):
        reports_findings = re.match(r"redline (review|scan)", command.text)
        assert status in ((0, 1) if reports_findings else (0,)), f"{command.text}\n{output}"
        assert "Traceback" not in output
        pieces = [piece.strip() for line in command.shown_output for piece in line.split("...")]
        assert [piece for piece in pieces if piece not in output] == [], f"{command.text}\n{output}"


def mistakes_in(text):
    """The commands, options and choices that some `redline ...` in the text makes up."""
    unquoted = re.sub(r"""(?<=\s)("[^"]*"|'[^']*')""", "TEXT", text.replace("\\\n", " "))
    for arguments in re.findall(r"(?<![\w./=-])redline ((?:(?! [|#>&]|[;)`]).)*)", unquoted):
        words = re.sub(r"[][]", "", arguments).replace("=", " ").split()
        command = typer.main.get_command(app)
        while hasattr(command, "list_commands") and words and re.fullmatch(r"[a-z][a-z|-]*", words[0]):
            names = words.pop(0).split("|")
            if unknown := set(names) - set(command.list_commands(None)):
                yield from unknown
                break
            command = command.get_command(None, names[0])
        options = {name: each for each in command.params for name in (*each.opts, *each.secondary_opts)}
        for word, value in zip(words, [*words[1:], ""], strict=False):
            name = word[:2] if re.fullmatch("-v+", word) else word
            if re.fullmatch(r"--?[a-z][\w-]*", name) and name not in (*options, "--help"):
                yield name
            elif (
                name in options and value.islower() and (choices := getattr(options[name].type, "choices", 0))
            ):
                yield from set(value.split("|")) - set(choices)


@each_page
def test_every_command_and_option_exists(page):
    spans = [span for span in page.code_spans() if span.startswith("redline ")]
    texts = [*spans, *page.fences("yaml"), *(command.text for command in page.commands())]
    assert [(mistake, text) for text in texts for mistake in mistakes_in(text)] == []


def test_made_up_commands_are_noticed():
    text = "redline reveiw\nredline rules lsit\nx && redline scan --staged --format xml -vv | grep -c --a"
    assert list(mistakes_in(text)) == ["reveiw", "lsit", "--staged", "xml"]


@each_page
def test_every_example_of_settings_loads(page):
    def as_data_flow_knowledge(text):
        loading.team_files(Snapshot.of({f"{loading.TEAM_DIRECTORY}example.toml": text}), OPERATIONS)

    readers = [
        lambda text: parse_settings(text, "the operator's", OperatorSettings),
        lambda text: parse_settings(text, "the repository's", RepositorySettings),
        as_data_flow_knowledge,
    ]
    for example in page.fences("toml"):
        refusals = []
        for read in readers:
            try:
                read(example)
            except RedlineError as error:
                refusals.append(str(error))
        assert len(refusals) < len(readers), refusals


@each_page
def test_every_relative_link_resolves(page):
    broken = []
    for link in page.links():
        address = urlsplit(link)
        if address.scheme:
            continue
        target = page.file.parent / unquote(address.path) if address.path else page.file
        anchor = unquote(address.fragment)
        if not target.exists() or (
            anchor and target.suffix == ".md" and anchor not in Page(target).anchors()
        ):
            broken.append(link)
    assert broken == []
