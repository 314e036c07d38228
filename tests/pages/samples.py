"""A review in which every text tries to be markup."""

from redline.findings import (
    AddedIgnore,
    Citation,
    Coverage,
    Evidence,
    Finding,
    Report,
    RuleOutcome,
    Suppressed,
)
from redline.git.snapshot import Snapshot
from redline.git.sources import compare
from redline.report.diff import masked_diff

MARKUP = "\"'></pre></title><i class=injected>订单</i><script>alert(1)</script>"
PATH = '"><i class=injected>订单.py'


def review_full_of_markup():
    code = f"a = 1  # {MARKUP}\nb = '\u202e' + '{'long' * 90}'\n"
    change = compare(Snapshot.of({PATH: "old\n"}), Snapshot.of({PATH: code}), title=MARKUP)
    common = {
        "rule": MARKUP,
        "severity": "warning",
        "category": "bug",
        "source": "model",
        "line": 1,
        "end_line": 1,
        "message": f"{MARKUP} `{MARKUP}`",
        "suggestion": MARKUP,
        "replacement": MARKUP,
        "code": MARKUP,
        "clause": Citation(MARKUP, PATH, 1),
        "evidence": (Evidence(PATH, 2, MARKUP, MARKUP), Evidence(PATH, 90, MARKUP, MARKUP)),
    }
    findings = [Finding(id="f1", path=PATH, **common), Finding(id="f2", path="elsewhere.py", **common)]
    report = Report(
        status="incomplete",
        summary=f"Incomplete: {MARKUP}",
        title=MARKUP,
        findings=findings,
        coverage=[Coverage(PATH, "failed", MARKUP)],
        rules=[RuleOutcome(MARKUP, MARKUP, "info", "bug", (), "unchecked")],
        suppressed=Suppressed(ignored=1, added_ignores=[AddedIgnore(PATH, 1, (MARKUP,), MARKUP)]),
        notes=[MARKUP],
    )
    return report, masked_diff(change, findings)


def overflows(page):
    """Also a table that would have to be scrolled sideways."""
    wide = "[document.documentElement, ...document.querySelectorAll('.sheet')]"
    return page.evaluate(f"{wide}.some(each => each.scrollWidth > each.clientWidth)")


def sign_in(page, server, who, path="/"):
    page.goto(server.url + path)
    enter_key(page, server.keys[who])


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def with_cookie(server, who, **form):
    client = server.client(None)
    return client, client.post("/sign-in", data={"key": server.keys[who], **form})
