"""Whole reviews of changes that are full of generated secrets. None may come out anywhere."""

import random

import pytest

from redline.git.secret_values import values_in_files
from redline.git.snapshot import Snapshot
from redline.secrets import MASK
from tests.secrets.places import ANYWHERE, IN_PROSE, IN_URLS, NAMED, NEAR
from tests.secrets.samples import ALPHABETS, URL_SAFE_ALPHABETS, chosen_password, filled, generated, shows
from tests.support.gates import gate_on, result_of
from tests.support.model_server import finding, model_server, reviewer  # noqa: F401
from tests.support.services import require_program

FORMATS = ["text", "markdown", "json", "sarif", "html", "gitlab"]
# Each value stands again on a line that is reported, with nothing to give it away there.
REPEATING = """\
from flask import Flask, request

app = Flask(__name__)


@app.get("/run")
def run():
    code = request.args["code"]
{}"""


def planted(choose, count):
    """Files with one secret each, and those secrets."""
    files, values = {}, []
    for number in range(count):
        places = choose.choice([NAMED, NAMED, NEAR, NEAR, IN_URLS, ANYWHERE, IN_PROSE])
        path, template = choose.choice(places)
        alphabets = URL_SAFE_ALPHABETS if places is IN_URLS else ALPHABETS
        value = generated(choose, choose.choice([*alphabets.values()]))
        if places is NAMED and choose.random() < 0.5:
            value = f"{choose.choice(['Lake', 'orange'])}{choose.randrange(10**5, 10**6)}"
        files[f"part{number}/{path or 'notes.txt'}"] = filled(template, value) + "\n"
        values.append(value)
    return files, values


def stored_in(directory):
    return {str(file): file.read_bytes().decode("latin-1") for file in directory.rglob("*") if file.is_file()}


def leaks(values, texts):
    return [(place, value) for place, text in texts.items() for value in values if shows(value, text)]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_no_secret_of_a_change_reaches_a_prompt_log_cache_database_or_report(
    seed,
    repo,
    redline,
    home,
    model_server,  # noqa: F811
):
    choose = random.Random(seed)
    files, values = planted(choose, 60)
    told = [f"Tiger{choose.randrange(10**5, 10**6)}", chosen_password(choose)]
    values += told
    paths = list(files)
    repo.commit({path: files[path] for path in paths[:20]})
    changes = dict.fromkeys(paths[:10], "\n") | {path: files[path] + "\n" for path in paths[10:]}
    changes["app.py"] = REPEATING.format("".join(f"    eval(code + {value!r})\n" for value in values))
    repo.commit(changes, f"Set the password to {told[0]}\n\nredis-cli -a '{told[1]}' works again.")
    model_server.script = reviewer(finding('code = request.args["code"]'))

    texts = {}
    for name in FORMATS:
        outcome = redline("review", "--commit", "HEAD", "--format", name, "-vv")
        assert "app.py" in outcome.stdout
        texts |= {name: outcome.stdout, f"the log of {name}": outcome.stderr}
    texts["the prompts"] = "\n".join(request.prompt for request in model_server.requests)
    texts["the audit log"] = redline("audit").stdout

    assert f"eval(code + '{MASK}')" in texts["the prompts"] and "This is wrong." in texts["json"]
    stored = stored_in(home)
    assert any(name.endswith("facts.sqlite") for name in stored)
    assert leaks(values, texts | stored) == []


def test_no_secret_of_a_repository_is_in_a_tools_result_or_its_record(repo, home):
    files, values = planted(random.Random(0), 60)
    repo.commit({"README.md": "# Shop\n"})
    repo.write(files | {"list.txt": "".join(f"item {value}\n" for value in values)})
    gate = gate_on(repo.root)

    texts = {"first": result_of(gate, "read_file", path="list.txt")["text"]}
    texts |= {path: gate.call("read_file", {"path": path}).text for path in files}
    texts["search"] = str(result_of(gate, "search", pattern="item"))
    texts["refusal"] = gate.call("read_file", {"path": values[0]}).text

    assert texts["first"].count(f"item {MASK}") == len(values)
    assert leaks(values, texts | stored_in(home)) == []


def test_an_edit_keeps_a_value_that_another_file_made_known(repo):
    repo.commit({"settings.py": 'PASSWORD = "Summer2031"\n', "a.py": 'run("Summer2031", 1)\n'})
    gate = gate_on(repo.root, writable=True)
    shown = result_of(gate, "read_file", path="a.py")["text"].removeprefix("1| ")
    assert "Summer" not in shown
    result_of(gate, "edit_file", path="a.py", old_text=shown, new_text=shown.replace(", 1)", ", 2)"))
    assert (repo.root / "a.py").read_text() == 'run("Summer2031", 2)\n'


TESTS = """\
import os
import unittest

import settings


class Settings(unittest.TestCase):
    def test_values(self):
        print(settings.PASSWORD)
        values = [settings.API_KEY, settings.PASSWORD, os.environ["DB_PASSWORD"]]
        self.assertEqual(values[: settings.limit()], [], os.listdir())
"""


@pytest.mark.service
def test_no_secret_that_a_failing_test_prints_comes_out(repo, redline, home, model_server):  # noqa: F811
    require_program("bwrap")
    values = [generated(random.Random(0), "0123456789abcdef", 32), "Summer2031", "orange58213"]
    settings = f'from limits import limit\n\nAPI_KEY = "{values[0]}"\nPASSWORD = "{values[1]}"\n'
    repo.commit(
        {
            "settings.py": settings,
            "limits.py": "def limit():\n    return 0\n",
            "test_settings.py": TESTS,
            "classified.txt": "",
            ".redline/config.toml": '[tests]\nunit = "python3 -m unittest"\n',
        }
    )
    repo.write({"limits.py": "def limit():\n    return 3\n"})
    operator = (
        f'[tools]\nunreadable = ["classified.txt"]\n[sandbox.environment]\nDB_PASSWORD = "{values[2]}"\n'
    )
    (home / "config.toml").write_text(operator)

    outcome = redline("review", "--test", "unit", "--format", "json")
    run = gate_on(repo.root, operator).call("run_tests", {"scope": "unit"})

    assert outcome.found == [("failing-test", "limits.py", 2)]
    texts = {"report": outcome.stdout, "prompt": model_server.requests[0].prompt, "tool": run.text}
    assert all(MASK in text for text in texts.values())
    assert "'settings.py'" in texts["prompt"] and "classified" not in texts["prompt"] + texts["tool"]
    (home / "config.toml").unlink()
    assert leaks(values, texts | stored_in(home)) == []


def test_a_second_search_takes_the_places_of_secrets_from_the_cache(tmp_path, monkeypatch):
    files, values = planted(random.Random(0), 40)
    first = values_in_files(Snapshot.of(files), files, tmp_path)
    monkeypatch.setattr("redline.git.snapshot.find_secrets", lambda *_: pytest.fail("searched again"))
    later = Snapshot.of(files)

    assert first and values_in_files(later, files, tmp_path) == first
    assert not any(later.searched.values())
    assert leaks(values, stored_in(tmp_path)) == []
