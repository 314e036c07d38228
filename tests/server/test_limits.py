"""Each thread has its own `Limits`, so that they agree through the database alone, as processes must."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from msgspec.structs import replace
from sqlalchemy import update

from redline.llm.errors import CallRefusedError
from redline.server import limits as limits_module
from redline.server.errors import BusyError
from redline.server.limits import Limits, ModelLimits
from redline.server.semaphore import never_interrupted
from redline.server.tenants import Tenants, shared_session
from redline.store.records import CallRecord, now
from redline.store.server_tables import TicketRow
from tests.support.server import TeamServer, wait_for


@pytest.fixture
def team(tmp_path, database):
    with TeamServer(tmp_path, "requests_per_second = 2", database, arguments=()) as unstarted:
        yield unstarted


def limits_of(team, **settings):
    return Limits(team.services.store, replace(team.services.settings.server, **settings))


def tickets_of(team, line):
    with shared_session(team.services.store) as session:
        return line.tickets(session)


def test_the_bucket_gives_a_burst_then_queues_then_refuses(team, monkeypatch):
    time = 1000.0
    monkeypatch.setattr(limits_module, "clock", lambda session: time)
    ann = team.principal("ann")

    def take(principal=ann):
        return limits_of(team, max_wait_seconds=2).take_token(principal)

    with ThreadPoolExecutor(9) as threads:
        waits = [threads.submit(take) for _ in range(9)]
    assert sorted(wait.result() for wait in waits) == [0, 0, 0, 0, 0, 0.5, 1, 1.5, 2]
    with pytest.raises(BusyError, match="2 a second"):
        take()
    assert take(team.principal("bob")) == take(replace(ann, tenant="bank")) == 0
    time += 1
    assert take() == 1.5
    time += 3600
    assert [take() for _ in range(6)] == [0, 0, 0, 0, 0, 0.5]


@pytest.mark.slow
def test_two_servers_and_the_gate_share_one_bucket(tmp_path):
    settings = "requests_per_second = 0.001\nburst = 3"
    arguments = ("serve", "--port", "0", "--no-worker")
    with TeamServer(tmp_path, settings, arguments=()) as team:
        first, second = [process.url for process in (team.start(*arguments), team.start(*arguments))]
        assert team.services.gate(team.principal("ann"), "store").call("list_files").outcome == "ok"
        answers = [team.client("ann", url).get("/api/me") for url in (first, second, first, second)]
        assert [answer.status_code for answer in answers] == [200, 200, 429, 429]
        assert answers[-1].headers["Retry-After"]
        assert team.client("bob", first).get("/api/me").status_code == 200
        assert team.services.gate(team.principal("ann"), "store").call("list_files").outcome == "refused"


def test_a_semaphore_admits_its_number_and_tenants_take_turns(team):
    line = limits_of(team).test_runs
    order, leave = [], threading.Semaphore(0)

    def run(tenant):
        with limits_of(team).test_runs.slot(tenant):
            order.append(tenant)
            leave.acquire()

    arrivals = ["shop"] * 6 + ["bank"] * 2
    with ThreadPoolExecutor(len(arrivals)) as threads:
        try:
            for number, tenant in enumerate(arrivals, 1):
                threads.submit(run, tenant)
                wait_for(
                    lambda number=number: (
                        len(tickets_of(team, line)) == number and len(order) >= min(number, 2)
                    )
                )
            for admitted in range(2, len(arrivals) + 1):
                wait_for(lambda admitted=admitted: len(order) >= admitted)
                assert sum(ticket.is_admitted for ticket in tickets_of(team, line)) == 2
                leave.release()
        finally:
            leave.release(len(arrivals))
    assert order == ["shop", "shop", "bank", "shop", "bank", "shop", "shop", "shop"]
    assert tickets_of(team, line) == []


def test_a_test_run_waits_for_a_place_and_a_dead_holders_place_comes_free(team):
    impatient = limits_of(team, max_test_runs=1, max_slot_wait_seconds=0, worker_timeout_seconds=3600)
    team.services.limits = impatient
    with impatient.test_runs.slot("bank"):
        call = team.services.gate(team.principal("ann"), "store").call("run_tests")
        assert call.outcome == "refused" and "no slot for test runs" in call.text
        with shared_session(team.services.store) as session:
            session.execute(update(TicketRow).values(expires=TicketRow.expires - 3601))
        with impatient.test_runs.slot("shop"):
            assert [ticket.holder for ticket in tickets_of(team, impatient.test_runs)] == ["shop"]


def test_the_daily_budget_counts_todays_calls_and_those_under_way(team):
    Tenants(team.services.store).set_budget("shop", 1000)
    call = CallRecord(user="ann", kind="model", outcome="ok", input_tokens=300, output_tokens=100)
    team.services.store.tenant("shop").calls.add(call, replace(call, time=now().replace(year=2001, day=1)))

    def admit(tenant, tokens):
        limits = limits_of(team, max_slot_wait_seconds=0, max_model_calls=3)
        return ModelLimits(limits, tenant, never_interrupted).admit(tokens, 100)

    with pytest.raises(CallRefusedError, match="budget of 1,000 tokens is used up"), admit("shop", 601):
        pass
    with ExitStack() as held:
        held.enter_context(admit("shop", 400))
        with pytest.raises(CallRefusedError):
            held.enter_context(admit("shop", 101))
        held.enter_context(admit("shop", 100))
        held.enter_context(admit("bank", 5000))
        with pytest.raises(CallRefusedError, match="no slot for model calls"):
            held.enter_context(admit("bank", 1))
    with admit("shop", 600):
        assert team.services.limits.spent_today("shop") == 400
