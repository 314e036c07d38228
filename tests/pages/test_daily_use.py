"""Starting, finding and marking reviews in a browser. No worker runs until a test starts one."""

import pytest
from playwright.sync_api import expect

from redline.server.jobs.reviewing import REVIEW, ReviewJob
from redline.server.tenants import Tenants
from tests.pages.samples import MARKUP, enter_key, overflows, sign_in, with_cookie
from tests.support.server import TeamServer
from tests.support.stored_reviews import finding_of, store_review

pytestmark = pytest.mark.service

PATIENT = 120_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with TeamServer(
        tmp_path_factory.mktemp("server"), arguments=("serve", "--port", "0", "--no-worker")
    ) as team:
        yield team


def marks(server, review):
    stored = server.services.reviews.get(server.principal("ann"), review)
    return [(each.user, each.verdict) for each in stored.feedback]


def test_the_empty_list_leads_to_the_first_review_whose_page_waits_for_it(server, page):
    source = server.sources["vault"]
    source.git("switch", "-c", "功能/退款")
    commit = source.commit(
        {"app/long.py": f"def f(a=None, b='{'x' * 500}', late=[]):\n    late.append(a)\n"}, "支持部分退款"
    )
    source.git("switch", "main")
    sign_in(page, server, "eve", "/ui/")
    page.get_by_role("link", name="Start the first review").click()
    page.get_by_label("Branch").fill(" 功能/退款 ")
    page.get_by_label("Or one commit").fill("HEAD")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("alert")).to_contain_text("either a branch or a commit")
    page.get_by_label("Or one commit").fill("")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("heading")).to_have_text("The review is waiting for a worker")

    worker = server.start("worker")
    expect(page.locator(".finding")).to_contain_text("python-mutable-default", timeout=PATIENT)
    worker.stop()
    expect(page.locator(".line.added").first).to_contain_text("late=[]):")
    page.get_by_role("link", name="Reviews").click()
    expect(page.locator("#reviews td.wide")).to_have_text(f"支持部分退款 {commit[:10]} main...功能/退款")


def test_without_a_repository_the_empty_list_says_how_to_add_one(server):
    Tenants(server.services.store).add("new")
    server.add_user("nina", "admin", "new")
    assert "redline admin repository add" in server.client("nina").get("/ui/reviews").text


def test_every_failed_job_is_counted_and_shows_its_branch_and_cause(server, page):
    jobs, bob = server.services.jobs, server.principal("bob")
    for number in range(25):
        job = jobs.submit(bob, REVIEW, ReviewJob(repository="ledger", head=f"fix/<b>{number}"))
        jobs.finish("shop", job.id, "failed", error=f"cause {number} {MARKUP}")
    waiting = jobs.submit(bob, REVIEW, ReviewJob(repository="ledger"))
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, server, "bob")
    page.get_by_role("button", name="Cancel").click()
    page.wait_for_url("**/ui/jobs")
    assert jobs.get(bob, waiting.id).status == "cancelled"

    page.get_by_role("link", name="Reviews").click()
    page.get_by_role("link", name="25 failed").click()
    expect(page.locator("td.failed")).to_have_count(25)
    expect(page.locator("td.wide").last).to_have_text(f"fix/<b>0 review cause 0 {MARKUP}")
    assert not overflows(page)
    page.get_by_role("link", name="fix/<b>24").click()
    expect(page.get_by_role("alert")).to_have_text(f"cause 24 {MARKUP}")

    colleagues = server.client("vera").get(f"/ui/reviews/{job.id}").text
    assert "The review failed" in colleagues and "cause 24" not in colleagues
    assert server.client("eve").get(f"/ui/reviews/{job.id}").status_code == 404


def test_the_search_and_the_severity_narrow_the_list(server, page):
    store_review(server.services, "percent", [finding_of("a", severity="critical")], subject="满 100% 减免")
    store_review(server.services, "plain", [finding_of("a")], subject="满 1000 减免")
    sign_in(page, server, "vera")
    page.get_by_label("Search").fill("减免")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#reviews td.wide")).to_have_count(2)
    page.get_by_label("Severity").select_option("critical")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#reviews td.wide a")).to_have_text(["满 100% 减免"])
    page.get_by_label("Search").fill(MARKUP)
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("No review matches")).to_be_visible()
    expect(page.get_by_label("Search")).to_have_value(MARKUP)
    expect(page.get_by_role("link", name="Start a review")).to_have_count(0)


def test_the_rules_sort_by_a_column_both_ways(server, page):
    for number, rules in enumerate((["often", "rare"], ["often"])):
        store_review(server.services, f"sorted{number}", [finding_of(rule) for rule in rules], "ledger")
    sign_in(page, server, "ann", "/ui/rules?repository=ledger")
    expect(page.locator("td.wide")).to_have_text(["often", "rare"])
    page.get_by_role("link", name="Hit rate").click()
    expect(page.locator("td.wide")).to_have_text(["rare", "often"])


def test_a_shared_link_keeps_its_place_across_a_mistyped_key(server, page):
    findings = [finding_of(f"rule{number}") for number in range(30)]
    store_review(server.services, "shared", findings)
    page.goto(f"{server.url}/ui/reviews/shared#finding-{findings[-1].id}")
    enter_key(page, "mistyped")
    expect(page.get_by_role("alert")).to_be_visible()
    enter_key(page, server.keys["vera"])
    expect(page.locator(".finding:target")).to_contain_text("rule29")
    expect(page.locator(".finding:target")).to_be_in_viewport()


@pytest.mark.parametrize("how", ["the cookie expires", "the server forgets"])
def test_a_mark_after_the_sign_in_ended_is_saved_follows_its_finding_and_is_taken_back(server, page, how):
    first, second = (f"{how.split()[1]}{number}" for number in (1, 2))
    store_review(server.services, first, [finding_of(first)])
    sign_in(page, server, "bob", f"/ui/reviews/{first}")
    page.wait_for_url(f"**/{first}")
    if how == "the cookie expires":
        page.context.clear_cookies()
    else:
        server.services.authentication.sign_out(page.context.cookies()[0]["value"])
    page.get_by_role("button", name="Not useful").click()
    expect(page.get_by_role("status")).to_contain_text("Your sign-in has ended")
    enter_key(page, "mistyped")
    expect(page.get_by_role("alert")).to_be_visible()
    enter_key(page, server.keys["bob"])
    expect(page.locator(".finding:target [aria-pressed=true]")).to_have_text("Not useful")

    store_review(server.services, second, [finding_of(first)])
    page.goto(f"{server.url}/ui/reviews/{second}")
    expect(page.locator(".opinion")).to_contain_text("bob: not useful · in another review")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator(".opinion")).to_have_count(0)
    assert marks(server, first) == marks(server, second) == []


def test_only_a_form_of_this_site_is_sent_again_and_only_to_this_site(server, page):
    finding = finding_of("resent")
    store_review(server.services, "resent", [finding])
    path = f"/ui/reviews/resent/findings/{finding.id}"
    form = {"key": server.keys["bob"], "verdict": "useful"}
    own = {"Origin": server.url}
    attempts = [
        (path, {}),
        (path, {"Origin": "null"}),
        ("//other.invalid", own),
        ("/ui/..//other.invalid", own),
    ]
    for resend, headers in attempts:
        answer = server.client(None).post("/sign-in", params={"resend": resend}, data=form, headers=headers)
        assert (answer.status_code, "location" in answer.headers) == (403, False)
    sign_in(page, server, "bob", f"/sign-in?resend={path}&verdict=useful")
    page.wait_for_url("**/ui/reviews")
    assert marks(server, "resent") == []


@pytest.mark.parametrize("path", ["/ui/reviews/new", "/ui/jobs/any/cancel"])
def test_an_action_needs_a_form_of_this_site(server, path):
    client, _ = with_cookie(server, "ann")
    for headers in ({}, {"Origin": "null"}, {"Origin": "https://other.invalid"}):
        assert client.post(path, data={"repository": "store"}, headers=headers).status_code == 403
    assert server.services.jobs.find(server.principal("ann")) == []


def test_a_second_click_on_start_starts_nothing_more(server):
    form = {"repository": "store", "once": "a1"}
    places = [
        server.client("admin").post("/ui/reviews/new", data=each).headers["location"]
        for each in (form, form, form | {"commit": "HEAD~1"})
    ]
    assert places[0] == places[1] != places[2]


def test_a_browser_gets_a_page_for_an_unknown_address(server, page):
    sign_in(page, server, "ann", "/ui/nowhere")
    expect(page.get_by_role("alert")).to_have_text("There is no such page")
    assert "error" in server.client("ann").get("/api/nowhere", headers={"Accept": "text/html"}).json()
