"""The run's and the day's caps, whatever the clock does and however many requests there are."""

import os
import time
import uuid
from datetime import datetime

import pytest

from tallow.budget.usage import Request, Usage
from tallow.meter import unrecorded
from tallow.meter.budget_status import Spender, measure
from tallow.meter.caps import RUN_CAP
from tallow.meter.halt import due_halt
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import dollars_spent
from tallow.meter.record import record_usage
from tallow.store import sessions
from tallow.store.database import Store
from tests.support.stored import ALL_HARD_CAPS, PRICED_MODEL, add_requests, add_run, add_session

HOUR = 3_600
# About a dollar's worth, at list prices.
REQUEST = Usage(output=66_000)
CAPS_OF_THREE_REQUESTS = [
    {"max_usd_per_run": 2.5},
    {"max_usd_per_day": 2.5},
    {"max_tokens_per_day": 3 * REQUEST.output},
]


@pytest.fixture
def set_clock(monkeypatch):
    """Sets the time that this process reads, in hours from the coming local midnight."""
    year, month, day, *_ = time.localtime()
    midnight = time.mktime((year, month, day + 1, 0, 0, 0, 0, 0, -1))

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    monkeypatch.setattr("tallow.store.spend.datetime", Clock)
    return lambda hours: monkeypatch.setattr(time, "time", lambda: midnight + hours * HOUR)


def start(store, **cap):
    run_id = add_run(store, **cap)
    store.update("runs", {"id": run_id}, started_at=time.time())
    return run_id, add_session(store, run_id)


def spend(store, session_id, timestamp=None):
    request = Request("test", uuid.uuid4().hex, REQUEST, PRICED_MODEL, timestamp)
    record_usage(store, session_id, [request])


@pytest.mark.parametrize("cap", CAPS_OF_THREE_REQUESTS, ids=lambda cap: next(iter(cap)))
@pytest.mark.parametrize(
    "hours",
    [(12, 11, 11.1), (0.5, -0.5, -0.4), (0.5, -0.5, 0.1)],
    ids=["at noon", "across midnight", "and on past it again"],
)
def test_a_cap_holds_when_the_clock_goes_back_an_hour(set_clock, cap, hours):
    set_clock(hours[0])
    with Store() as store:
        run_id, session_id = start(store, **cap)
        for hour in hours:
            set_clock(hour)
            assert due_halt(store, run_id, spending=True) is None
            spend(store, session_id, time.time())
        assert next(iter(cap)) in due_halt(store, run_id, spending=True).reason


def test_the_days_cap_is_free_again_after_midnight_and_not_at_a_request_dated_tomorrow(set_clock):
    set_clock(-0.5)
    with Store() as store:
        run_id, session_id = start(store, max_tokens_per_day=2 * REQUEST.output)
        spend(store, session_id)
        spend(store, session_id, time.time() + HOUR)
        assert due_halt(store, run_id, spending=True)
        set_clock(0.1)
        assert due_halt(store, run_id, spending=True) is None


@pytest.mark.parametrize("cap", CAPS_OF_THREE_REQUESTS, ids=lambda cap: next(iter(cap)))
def test_a_cap_holds_whatever_time_zone_each_process_has(cap):
    with Store() as store:
        run_id, session_id = start(store, **cap)
        try:
            for zone in ("WWW+13", "EEE-13", "UTC"):
                os.environ["TZ"] = zone
                time.tzset()
                spend(store, session_id)
            assert next(iter(cap)) in due_halt(store, run_id, spending=True).reason
        finally:
            del os.environ["TZ"]
            time.tzset()


def test_the_rest_of_closing_totals_is_not_priced_as_one_long_prompt():
    with Store() as store:
        run_id, session_id = start(store, max_usd_per_run=4)
        rest = Request("codex", "unlogged:thread", Usage(500_000, 20_000), "gpt-5.5")
        record_usage(store, session_id, [rest])
        spent = dollars_spent(store, RUN_CAP, Spender(run_id), settings_in_force(store, run_id))
    assert spent.usd == pytest.approx(3.10)


def test_a_request_that_is_partly_stored_counts_once():
    def sighting(output):
        return Request("test", "1", Usage(input=100, output=output))

    with Store() as store:
        run_id, session_id = start(store)
        record_usage(store, session_id, [sighting(1)])
        forget = unrecorded.add(sessions.get(store, session_id), [sighting(5), sighting(20)])
        budget = measure(store, RUN_CAP, Spender(run_id), settings_in_force(store, run_id).limits)
        forget()
    assert budget.usage == Usage(input=100, output=20)


def test_checking_the_caps_takes_no_more_work_after_ten_times_the_requests():
    with Store() as store:
        run_id, session_id = start(store, **ALL_HARD_CAPS)
        steps = []
        for more in (2_000, 18_000):
            add_requests(store, session_id, more)
            steps.append(sqlite_steps(store, lambda: due_halt(store, run_id, spending=True)))
    assert 0 < steps[1] <= 1.1 * steps[0]


def sqlite_steps(store, action):
    steps = []
    store._db.set_progress_handler(lambda: steps.append(1), 1)
    assert action() is None
    store._db.set_progress_handler(None, 1)
    return len(steps)
