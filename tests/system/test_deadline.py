import time
from functools import partial

import pytest

from tallow.system.deadline import Deadline


@pytest.mark.parametrize(
    "jumps", [{"time": 7_200}, {"time": -7_200, "monotonic": 61}], ids=["slept", "set back"]
)
def test_a_deadline_holds_when_the_laptop_sleeps_or_the_clock_is_set_back(monkeypatch, jumps):
    deadline = Deadline(60)
    assert not deadline.passed()
    with monkeypatch.context() as patch:
        for clock, seconds in jumps.items():
            patch.setattr(time, clock, partial(float, getattr(time, clock)() + seconds))
        assert deadline.passed()
