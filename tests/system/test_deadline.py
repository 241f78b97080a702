import time
from functools import partial

import pytest

from tallow.system.deadline import Deadline


@pytest.mark.parametrize(
    ("jumps", "passed"),
    [({"time": 7_200}, False), ({"time": -7_200, "monotonic": 61}, True)],
    ids=["slept", "set back"],
)
def test_a_deadline_counts_waking_time_whatever_the_wall_clock_does(monkeypatch, jumps, passed):
    deadline = Deadline(60)
    assert not deadline.passed()
    with monkeypatch.context() as patch:
        for clock, seconds in jumps.items():
            patch.setattr(time, clock, partial(float, getattr(time, clock)() + seconds))
        assert deadline.passed() == passed
