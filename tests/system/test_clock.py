import time
from datetime import datetime

import pytest

from tallow.system.clock import TimeOfDay


@pytest.fixture(autouse=True)
def _new_york(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("now", "given", "expected"),
    [
        ("2026-06-01 03:00-04:00", "7:00", "2026-06-01 07:00-04:00"),
        ("2026-12-31 23:00-05:00", "00:00", "2027-01-01 00:00-05:00"),
        ("2026-06-01 07:00-04:00", "07:00", "2026-06-02 07:00-04:00"),
        ("2026-03-07 23:00-05:00", "07:00", "2026-03-08 07:00-04:00"),
        ("2026-03-07 23:00-05:00", "02:30", "2026-03-08 03:30-04:00"),
        ("2026-10-31 23:00-04:00", "07:00", "2026-11-01 07:00-05:00"),
        ("2026-10-31 23:00-04:00", "01:30", "2026-11-01 01:30-04:00"),
        ("2026-11-01 01:45-04:00", "01:30", "2026-11-01 01:30-05:00"),
    ],
)
def test_the_next_such_time_follows_the_local_clock(now, given, expected):
    now, expected = (datetime.fromisoformat(each).timestamp() for each in (now, expected))
    assert TimeOfDay.parse(given).next_after(now) == expected
    assert TimeOfDay.parse(given).last_by(expected + 60) == expected
