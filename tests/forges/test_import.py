import json
import subprocess
import sys

import pytest

POM = """<project>
  <dependencies>
    <dependency>
      <artifactId>commons-text</artifactId>
      <version>1.9</version>
    </dependency>
{}  </dependencies>
</project>
"""
LOG4J = """    <dependency>
      <artifactId>log4j-core</artifactId>
      <version>2.14.1</version>
    </dependency>
"""


def result(uri, line=None, rule="R1", text="Odd.", **more):
    place = {"artifactLocation": {"uri": uri}} | ({"region": {"startLine": line}} if line else {})
    return {"ruleId": rule, "message": {"text": text}, "locations": [{"physicalLocation": place}]} | more


def log(*results, rules=(), **more):
    run = {"tool": {"driver": {"name": "Lint", "rules": rules}}, "results": results} | more
    return json.dumps({"version": "2.1.0", "runs": [run]})


@pytest.fixture
def review(repo, redline):
    repo.commit({"src/订单 a.py": "A = 1\nB = 2\n", "pom.xml": POM.format(""), "other.py": "C = 3\n"})
    repo.write({"src/订单 a.py": "A = 1\nB = 2\nD = 4\n", "pom.xml": POM.format(LOG4J)})

    def run(*logs, command="review"):
        repo.write({f"{number}.sarif": text for number, text in enumerate(logs)})
        imports = [f"--import={number}.sarif" for number in range(len(logs))]
        return redline(command, "--format", "json", *imports)

    return run


def test_a_review_keeps_what_is_on_changed_lines_and_a_scan_everything(review):
    text = log(result("src/订单 a.py", 1), result("src/订单 a.py", 3, level="error"), result("other.py", 1))
    outcome = review(text, text)
    assert (outcome.status, outcome.found) == (1, [("lint:R1", "src/订单 a.py", 3)])
    assert "0.sarif" not in outcome.coverage
    assert len(review(text, command="scan").found) == 3


@pytest.mark.parametrize(
    "uri",
    [
        "./src/%E8%AE%A2%E5%8D%95%20a.py",
        "src\\订单 a.py",
        "file:///build/x/src/订单%20a.py",
        "C:\\work\\src\\订单 a.py",
    ],
)
def test_paths_as_tools_write_them(review, uri):
    assert review(log(result(uri, 3))).found == [("lint:R1", "src/订单 a.py", 3)]


def test_bases_indexes_and_message_strings_are_followed(review):
    place = {"artifactLocation": {"index": 0}, "region": {"startLine": 3}}
    text = log(
        {
            "ruleIndex": 0,
            "message": {"id": "m", "arguments": ["D"]},
            "locations": [{"physicalLocation": place}],
        },
        rules=[
            {
                "id": "R2",
                "messageStrings": {"m": {"text": "{0} is odd."}},
                "defaultConfiguration": {"level": "note"},
                "properties": {"tags": ["external/cwe/cwe-089"]},
            }
        ],
        artifacts=[{"location": {"uri": "订单 a.py", "uriBaseId": "SRC"}}],
        originalUriBaseIds={"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///build/"}},
    )
    (found,) = review(text.encode("utf-16")).json["findings"]
    assert (found["rule"], found["message"], found["severity"]) == ("lint:R2", "D is odd.", "info")
    assert (found["cwe"], found["category"]) == ([89], "security")


@pytest.mark.parametrize("line", [None, 1])
def test_an_advisory_stands_on_the_dependency_that_the_change_adds(review, line):
    grave = {"properties": {"security-severity": "9.8"}}
    text = log(
        result(
            "pom.xml",
            line,
            "CVE-2021-44228",
            "Package: org.apache:log4j-core\nInstalled Version: 2.14.1",
            **grave,
        ),
        result(
            "pom.xml", line, "CVE-2022-42889", "Package 'org.apache:commons-text@1.9' is vulnerable", **grave
        ),
    )
    outcome = review(text)
    assert (outcome.status, outcome.found) == (1, [("lint:CVE-2021-44228", "pom.xml", 8)])


def test_an_old_advisory_is_not_blamed_on_a_package_that_shares_its_version(repo, review):
    entry = '"node_modules/{}": {{\n  "version": "{}",\n  "license": "MIT"\n}},\n'.format
    repo.commit({"package-lock.json": entry("minimist", "1.2.5") + entry("qs", "6.0.0")})
    repo.write(
        {"package-lock.json": entry("minimist", "1.2.5") + entry("qs", "6.5.2") + entry("word", "1.2.5")}
    )
    text = log(
        result("package-lock.json", 1, "CVE-2021-44906", "Package 'minimist@1.2.5' is vulnerable"),
        result("package-lock.json", 1, "CVE-2022-24999", "Package 'qs@6.5.2' is vulnerable"),
    )
    assert review(text).found == [("lint:CVE-2022-24999", "package-lock.json", 6)]


def test_what_is_suppressed_passed_or_elsewhere_is_left_out(review):
    path = "src/订单 a.py"
    others = [{"suppressions": [{"kind": "inSource"}]}, {"kind": "pass"}, {"baselineState": "absent"}]
    outcome = review(log(*(result(path, 3, **more) for more in others), result("../outside.py", 3)))
    assert outcome.found == []
    assert "name no file of this repository: 1" in outcome.json["notes"][0]


def test_a_secret_in_a_message_is_masked(review):
    key = "AKIA" + "Q7XK2M9PLW4ZR8TB"
    outcome = review(log(result("src/订单 a.py", 3, text=f"Found {key} \ud800")))
    assert outcome.found and key not in outcome.stdout


def test_a_tool_that_failed_makes_the_review_incomplete(review):
    assert review(log(invocations=[{"executionSuccessful": False}])).status == 3
    assert review(log(properties={"status": "incomplete"})).status == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{\n"runs": [', "0.sarif:2: not valid JSON"),
        ("[]", "not SARIF"),
        ('{"version": "1.0.0"}', "not SARIF"),
    ],
)
def test_a_bad_file_is_an_error(review, text, message):
    outcome = review(text)
    assert outcome.status == 2 and message in outcome.stderr


def test_the_output_of_a_real_linter(repo, redline):
    repo.commit({"shop.py": "import os\n"})
    repo.write({"shop.py": "import os\nimport sys\n"})
    options = [
        "--isolated",
        "--no-cache",
        "--select=F401",
        "--output-format=sarif",
        "--output-file=ruff.sarif",
    ]
    subprocess.run([sys.executable, "-m", "ruff", "check", *options], capture_output=True)
    assert redline("review", "--import", "ruff.sarif", "--format", "json").found == [
        ("ruff:F401", "shop.py", 2)
    ]
    rules = redline("review", "--import", "ruff.sarif", "--format", "sarif").json["runs"][0]["tool"][
        "driver"
    ]["rules"]
    assert "ruff:F401" in [rule["id"] for rule in rules]
