"""What is still found once a search's work is spent, so that every call is estimated."""

import pytest

from redline.analysis.taint import engine
from tests.data_flow.programs import assert_marked, run

PROGRAMS = {
    "a builder": {
        "A.java": """@Builder @Data class Job { String title; String command; }
@RestController class A {
    @GetMapping("/") void get(String text) { prepare(text); }
    void prepare(String text) { start(Job.builder().title("a").command(text).build()); }
    void start(Job job) { Runtime.getRuntime().exec(job.getCommand()); } // !command
}"""
    },
    "an inherited query": {
        "A.java": """class Users extends ServiceImpl<UserMapper, User> {
    void sorted(String order) { lambdaQuery().last(order).list(); } // !sql
}
@RestController class A {
    Users users;
    @GetMapping("/") void get(String order) { users.sorted(order); }
}"""
    },
    "a library in a variable": {
        "a.js": """const app = require('express')()
const { exec } = require('child_process')
app.get('/', (req, res) => { exec(req.query.a) }) // !command
"""
    },
    "a generator": {
        "a.py": """import os
from flask import request
def parts(text):
    yield text
def get():
    for each in parts(request.args["a"]):
        os.system(each)  # !command
"""
    },
    "a pointer": {
        "go.mod": "module a",
        "a.go": """package main
import ("net/http"; "os/exec")
func fill(out *string, text string) { *out = text }
func get(w http.ResponseWriter, r *http.Request) {
    var name string
    fill(&name, r.FormValue("a"))
    exec.Command("sh", "-c", name) // !command
}
""",
    },
}


@pytest.fixture(autouse=True)
def no_work(monkeypatch):
    monkeypatch.setattr(engine, "_WORK_FOR_A_SEARCH", -1)
    monkeypatch.setattr(engine, "_LEAST_WORK_FOR_A_SEARCH", -1)


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_estimate_follows_data_through(name):
    assert_marked(PROGRAMS[name])


def test_a_review_grades_a_finding_exactly():
    after = PROGRAMS["a builder"] | {f"Other{n}.java": f"class Other{n} {{}}" for n in range(8)}
    before = after | {"A.java": after["A.java"].replace("{ prepare(text); }", '{ prepare("a"); }')}
    assert [hit.severity for hit in run(after, ["A.java"], before)[0]["command"]] == [None]
