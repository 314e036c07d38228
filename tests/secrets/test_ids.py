"""Ids and seals are stored by users, so masking more or less of a line must not move them."""

import json

from tests.secrets.samples import ISSUED, KEY, PASSWORD

APP = f"""\
from flask import Flask, request

app = Flask(__name__)


@app.get("/run")
def run():
    code = request.args["code"]
    eval(code + "{KEY[::-1]}")
    eval(code + "sshpass -p {PASSWORD} ssh web")
    eval(code if token == "IDENTIFIER_1" else "")
    eval(code, dict(password="root", api_key="{ISSUED[4]}"))
    eval(code + "{PASSWORD}")
    eval(code, dict(password="{PASSWORD}"), "{KEY[1:]}")
"""
# What version 0.1.0 writes to the baseline for that file: each id with its seal.
RELEASED = {
    "84363c4c75e2": "",
    "98e37712a408": "e562",
    "a1e727f3189a": "",
    "adf28ca2d5bd": "5890",
    "d516a090f4d5": "5b95",
    "e9f9e8f72017": "",
    "2988acc902b9": "9662",
    "5000044f2068": "155f",
}


def baseline(repo, redline):
    redline("baseline")
    entries = json.loads((repo.root / ".redline/baseline.json").read_text())
    return {entry["id"]: entry.get("seal", "") for entry in entries}


def test_ids_and_seals_are_those_of_the_first_release(repo, redline):
    repo.commit({"app.py": APP})
    seals = baseline(repo, redline)
    # An entry without a seal matches any.
    assert {name: seal and seals[name] for name, seal in RELEASED.items() if name in seals} == RELEASED


def test_the_id_of_a_newly_reported_secret_cannot_confirm_a_guess_but_its_seal_notices_a_change(
    repo, redline
):
    repo.commit({"a.py": f'PASSWORD_ADMIN = "{PASSWORD}"\n'})
    first = baseline(repo, redline)
    repo.commit({"a.py": f'PASSWORD_ADMIN = "{PASSWORD}y"\n'})
    assert redline("scan", "--format", "json").found == [("hardcoded-secret", "a.py", 1)]
    second = baseline(repo, redline)
    assert first.keys() == second.keys() and first != second
