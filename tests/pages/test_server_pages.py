from datetime import timedelta

import pytest

from redline.server.web import SESSION_COOKIE
from redline.store.records import CallRecord, now
from tests.pages.samples import MARKUP, overflows, review_full_of_markup, sign_in, with_cookie

pytestmark = pytest.mark.service

PAGES = ["/ui/reviews", "/ui/reviews/marked", "/ui/rules", "/ui/usage", "/ui/audit"]


@pytest.fixture(scope="module", autouse=True)
def records(server):
    ann = server.principal("ann")
    server.services.reviews.save(ann, "marked", "ledger", *review_full_of_markup(), url="javascript:alert(1)")
    server.services.reviews.give_feedback(ann, "marked", "f2", "dismissed", MARKUP)
    calls = [CallRecord(user="bob", kind="tool", tool="search", outcome="refused") for _ in range(60)]
    for user, tool, days_ago, cost in (
        ("ann", "review", 1, 3.0),
        ("bob", "ask", 1, 1.0),
        ("bob", MARKUP, 0, 2.0),
    ):
        time = now() - timedelta(days=days_ago)
        texts = {"input": MARKUP, "output": MARKUP, "conversation": MARKUP, "model": MARKUP}
        calls.append(
            CallRecord(user=user, kind="model", tool=tool, outcome="ok", time=time, cost=cost, **texts)
        )
    server.services.records(ann).calls.add(*calls)


def test_from_a_link_to_feedback_to_the_rules_rate_and_out(server, page):
    review = server.review("ann")
    sign_in(page, server, "bob", f"/ui/reviews/{review['id']}")
    finding = page.locator(".finding", has_text="sql-injection")
    for name in ("Useful", "Not useful"):
        finding.get_by_role("button", name=name, exact=True).click()
        finding.get_by_role("button", name=name, exact=True, pressed=True).wait_for()
    [feedback] = server.client("ann").get(f"/api/reviews/{review['id']}").json()["feedback"]
    assert (feedback["user"], feedback["verdict"]) == ("bob", "not_useful")

    page.get_by_role("link", name="Rules").click()
    page.wait_for_url("**/ui/rules")
    row = page.locator("tr", has=page.get_by_text("sql-injection", exact=True))
    cells = row.locator("td").all_inner_texts()
    assert [cell.strip() for cell in cells] == ["sql-injection", "50%", "100%", "1", "1", "0", "1", "0"]
    row.get_by_role("link").click()
    assert "CWE-89" in page.text_content("#description")
    page.locator("td.wide a").click()
    page.wait_for_url(f"**/ui/reviews/{review['id']}#finding-*")

    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    replayed = server.client(None).get(
        "/ui/reviews", headers={"Cookie": f"{SESSION_COOKIE}={cookie['value']}"}
    )
    assert replayed.status_code == 401


def test_every_page_keeps_text_as_text_and_fits_a_phone(server, page):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, server, "admin")
    page.wait_for_url("**/ui/reviews")
    for path in [
        *PAGES,
        f"/ui/rules/findings?rule={MARKUP}",
        f"/ui/audit?tool={MARKUP}",
        f"/ui/audit?since={MARKUP}",
    ]:
        response = page.goto(server.url + path)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert MARKUP in page.text_content("main"), path
        assert page.locator(".injected, script, [href^=javascript]").count() == 0, path
        assert not overflows(page), path


def test_the_chart_is_to_scale_and_shows_a_developer_only_their_own(server, page):
    sign_in(page, server, "admin", "/ui/usage?days=7")
    page.wait_for_url("**/ui/usage?days=7")
    bars = {
        bar.text_content().split(", ")[1]: bar.bounding_box() for bar in page.locator(".chart rect").all()
    }
    review, ask = bars["review: 3"], bars["ask: 1"]
    assert review["height"] == pytest.approx(3 * ask["height"], abs=1)
    assert (ask["x"], ask["y"] + ask["height"]) == pytest.approx((review["x"], review["y"]), abs=1)
    assert bars[f"{MARKUP}: 2"]["x"] > review["x"]

    own = server.client("ann").get("/ui/usage").text
    assert "review: 3" in own and "ask: 1" not in own and "bob" not in own


def test_usage_is_totalled_by_user_and_by_day_and_sorts(server, page):
    def costs(table):
        rows = page.locator(f"#by-{table} tr:not(.head)").all()
        return [tuple(row.locator("td").all_inner_texts()[:2]) for row in rows]

    sign_in(page, server, "admin", "/ui/usage")
    page.wait_for_url("**/ui/usage")
    today, yesterday = (str(now().date() - timedelta(days=days)) for days in (0, 1))
    assert costs("day") == [(today, "2.0000"), (yesterday, "4.0000")]
    page.locator("#by-user").get_by_role("link", name="Refused").click()
    page.wait_for_url("**sort=-refused_calls*")
    assert costs("user") == [("bob", "3.0000"), ("ann", "3.0000")]


def test_the_audit_log_keeps_its_filters_from_page_to_page(server, page):
    sign_in(page, server, "admin", "/ui/audit")
    page.get_by_label("Outcome").select_option("refused")
    page.get_by_label("Until").fill(now().date().isoformat())
    page.get_by_role("button", name="Show").click()
    page.get_by_text("60 calls").wait_for()
    page.get_by_role("link", name="Older").click()
    page.get_by_text("Page 2 of 2").wait_for()
    assert page.locator("td.refused").count() == page.locator("td.wide").count() == 10


@pytest.mark.parametrize("who", [None, "revoked", "vera", "ann", "eve", "admin"])
def test_a_page_opens_exactly_when_rest_does(server, who):
    client = server.client(who)
    for path in ("reviews", "reviews/marked", "reviews/absent", "usage", "audit"):
        assert client.get(f"/ui/{path}").status_code == client.get(f"/api/{path}").status_code, path


def test_another_tenant_sees_nothing(server):
    client, _ = with_cookie(server, "eve")
    for path in PAGES:
        assert "injected" not in client.get(path).text, path
    assert client.get("/ui/audit").status_code == 200


def test_feedback_needs_the_right_and_a_form_of_this_site(server):
    def status(who, headers):
        client, _ = with_cookie(server, who)
        return client.post(
            "/ui/reviews/marked/findings/f1", data={"verdict": "useful"}, headers=headers
        ).status_code

    own = {"Origin": server.url}
    assert [status("bob", {}), status("bob", {"Origin": "null"}), status("vera", own)] == [403, 403, 403]
    assert status("eve", own) == 404
    stored = server.services.reviews.get(server.principal("admin"), "marked")
    assert [feedback.finding for feedback in stored.feedback] == ["f2"]
    assert 'name="verdict"' not in server.client("vera").get("/ui/reviews/marked").text


def test_signing_in_refuses_a_revoked_key_and_leads_to_no_other_site(server):
    _, refused = with_cookie(server, "revoked")
    assert (refused.status_code, "set-cookie" in refused.headers) == (401, False)
    assert "revoked" in refused.text and server.keys["revoked"] not in refused.text
    for destination in (
        "//other.invalid",
        "/\\other.invalid",
        "https://other.invalid",
        "/ui/\n",
        "/ui/..//other.invalid",
    ):
        assert with_cookie(server, "ann", destination=destination)[1].headers["location"] == "/"


@pytest.mark.parametrize(
    "query", ["usage?days=0", "audit?kind=x", "audit?until=9999-12-31", "reviews?page=x", "rules?sort=x"]
)
def test_a_bad_address_gets_a_page_that_says_why(server, query):
    response = server.client("admin").get(f"/ui/{query}")
    assert response.status_code == 422
    assert 'role="alert"><code>' in response.text
