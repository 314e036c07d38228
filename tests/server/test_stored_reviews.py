"""Rates, marks, the search and retention, on both kinds of database."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from redline.server.jobs.reviewing import REVIEW, ReviewJob
from redline.server.retention import delete_before
from redline.store.records import CallRecord, now
from redline.store.server_tables import AppliedRuleRow, FindingRow, ReviewRow
from tests.support.server import TeamServer
from tests.support.stored_reviews import finding_of, member, store_review

ANN, BOB, EVE = member(), member("bob"), member("eve", "bank")
FAULT = finding_of("security")


@pytest.fixture
def services(tmp_path, database):
    with TeamServer(tmp_path, environment=database, arguments=()) as team:
        yield team.services


def marks(services, review, principal=ANN):
    return [(each.user, each.verdict) for each in services.reviews.get(principal, review).feedback]


def age(services, review, days):
    with services.store.tenant("shop").session() as session:
        session.execute(update(ReviewRow).filter_by(id=review).values(created=now() - timedelta(days=days)))


def test_every_rule_is_counted_against_all_reviews(services):
    narrow = finding_of("narrow")
    store_review(services, "0", [FAULT, narrow, finding_of("narrow", "b.py")])
    store_review(services, "1", [FAULT], passed=["narrow"])
    for number in range(2, 30):
        store_review(services, str(number), passed=["everywhere"])
    store_review(services, "0", [FAULT], tenant="bank")
    services.reviews.give_feedback(ANN, "1", FAULT.id, "not_useful")
    services.reviews.give_feedback(BOB, "0", narrow.id, "dismissed")

    rates = {
        each.rule: (each.hit_rate, each.findings, each.dismissal_rate) for each in services.rules.rates(ANN)
    }
    assert rates == {"security": (2 / 30, 1, 1), "narrow": (1 / 30, 2, 0.5), "everywhere": (0, 0, 0)}
    assert [(each.hit_rate, each.dismissal_rate) for each in services.rules.rates(EVE)] == [(1, 0)]
    assert services.rules.rates(member(repositories=("ledger",))) == []
    found, total = services.reviews.latest_findings(ANN, "security", None, None, 50, 0)
    assert ([each.review for each in found], total) == (["1"], 1)

    age(services, "0", 10)
    lately = services.rules.rates(ANN, since=now() - timedelta(days=7))[0]
    assert (lately.rule, lately.reviews_hit, lately.reviews) == ("security", 1, 29)


def test_a_mark_holds_for_its_finding_in_its_repository(services):
    store_review(services, "first", [FAULT])
    services.reviews.give_feedback(ANN, "first", FAULT.id, "useful")
    services.reviews.give_feedback(BOB, "first", FAULT.id, "dismissed", "Generated.")
    store_review(services, "next", [FAULT])
    store_review(services, "elsewhere", [FAULT], "ledger")
    store_review(services, "first", [FAULT], tenant="bank")
    assert marks(services, "next") == [("ann", "useful"), ("bob", "dismissed")]
    assert marks(services, "elsewhere") == marks(services, "first", EVE) == []
    assert [len(each.feedback) for each in services.reviews.findings(ANN)] == [0, 2, 2]

    services.reviews.give_feedback(ANN, "next", FAULT.id, "not_useful")
    services.reviews.withdraw_feedback(ANN, "elsewhere", FAULT.id)
    assert marks(services, "first") == [("bob", "dismissed"), ("ann", "not_useful")]
    services.reviews.withdraw_feedback(ANN, "first", FAULT.id)
    assert marks(services, "first") == marks(services, "next") == [("bob", "dismissed")]


def test_a_search_takes_its_words_literally(services):
    subjects = ["满 100% 减免", "满 1000 减免", "Rename user_id", "Rename userXid", "a/b\\c", "it's"]
    for number, subject in enumerate(subjects):
        store_review(services, f"r{number}", subject=subject, commit=f"{number}abc".ljust(40, "0"))
    store_review(services, "found", [FAULT], subject="Export")
    store_review(services, "r0", [FAULT], tenant="bank")
    expected = {
        "100%": ["满 100% 减免"],
        "%": ["满 100% 减免"],
        "USER_ID": ["Rename user_id"],
        " 减免\u30001000 ": ["满 1000 减免"],
        "/b\\": ["a/b\\c"],
        "'": ["it's"],
        "' OR 1=1 --": [],
        "\0": [],
        "3abc0": ["Rename userXid"],
        "security": ["Export"],
        FAULT.id: ["Export"],
    }
    for search, wanted in expected.items():
        assert [each.subject for each in services.reviews.find(ANN, search=search)] == wanted, search
    assert [services.reviews.count(ANN, severity=level) for level in ("critical", "warning")] == [0, 1]


def test_retention_deletes_what_is_old_and_keeps_marks_and_unfinished_jobs(services):
    store_review(services, "old", [FAULT], passed=["quiet"])
    services.reviews.give_feedback(BOB, "old", FAULT.id, "dismissed", "Generated.")
    ended, queued = (services.jobs.submit(ANN, REVIEW, ReviewJob(repository="store")) for _ in range(2))
    services.jobs.cancel(ANN, ended.id)
    services.records(ANN).conversations_of("ann").save("talk", "[]", 0)
    own = services.store.tenant("local").calls
    own.add(CallRecord(user="me", kind="tool", outcome="ok"))
    cutoff = now()
    store_review(services, "new")
    services.records(ANN).calls.add(CallRecord(user="new", kind="tool", outcome="ok"))

    delete_before(services.store, cutoff)
    assert [each.id for each in services.reviews.find(ANN)] == ["new"]
    assert [each.id for each in services.jobs.find(ANN)] == [queued.id]
    assert [each.user for each in services.records(ANN).calls.find()] == ["new"]
    assert (own.count(), services.records(ANN).conversations_of("ann").names()) == (1, ["talk"])
    with services.store.tenant("shop").session() as session:
        assert [session.scalar(select(func.count(each.review))) for each in (FindingRow, AppliedRuleRow)] == [
            0,
            0,
        ]
    store_review(services, "again", [FAULT])
    store_review(services, "elsewhere", [FAULT], "ledger")
    assert (marks(services, "again"), marks(services, "elsewhere")) == ([("bob", "dismissed")], [])


@pytest.mark.slow
def test_a_worker_deletes_only_when_retention_is_set(tmp_path):
    with TeamServer(tmp_path, arguments=()) as team:
        services = team.services
        for name, days in (("ancient", 4000), ("old", 31), ("recent", 29)):
            store_review(services, name)
            age(services, name, days)
        worker = team.start("worker")
        job = services.jobs.submit(team.principal("eve"), REVIEW, ReviewJob())
        assert services.jobs.wait(EVE, job.id, 120).status == "succeeded"
        worker.stop()
        assert services.reviews.count(ANN) == 3

        with (team.home / "config.toml").open("a") as settings:
            settings.write("retention_days = 30\n")
        team.start("worker").wait_for("Retention deleted reviews of shop: 2")
        assert [each.id for each in services.reviews.find(ANN)] == ["recent"]
