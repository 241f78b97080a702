"""What one check of the hard caps costs, as the day's requests grow tenfold."""

import timeit

import pytest

from tallow.meter.halt import due_halt
from tallow.store.database import Store
from tests.support.stored import add_requests, add_run, add_session

MOST_GROWTH = 1.5


@pytest.mark.parametrize("limit", ["max_tokens_per_day", "max_usd_per_day"])
def test_a_day_cap_has_a_flat_cost(limit):
    with Store() as store:
        run_id = add_run(store, **{limit: 10**12})
        session_id, seconds = add_session(store, run_id), []
        for more in (2_000, 18_000):
            add_requests(store, session_id, more)
            checks = timeit.repeat(
                lambda: due_halt(store, run_id, spending=True), number=1, repeat=300
            )
            seconds.append(min(checks))
    few, many = seconds
    print(
        f"\n{limit}: {few * 1e3:.2f} ms, then {many * 1e3:.2f} ms; {many / few:.2f} times", end=""
    )
    assert many <= MOST_GROWTH * few
