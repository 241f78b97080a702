import os
import signal
import subprocess
import sys

import pytest

from tallow.system.errors import TallowError
from tallow.system.forking import side_by_side


@pytest.fixture(autouse=True)
def two_cores_and_one_thread(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr("threading.active_count", lambda: 1)


def results(work, shares):
    with side_by_side(work, shares) as found:
        return [*found]


def test_results_come_from_other_processes_in_the_order_of_the_shares():
    found = results(lambda n: [(n, os.getpid())] * n, [3, 0, 1, 2])
    assert [number for number, _ in found] == [3, 3, 3, 1, 2, 2]
    assert len({pid for _, pid in found} - {os.getpid()}) == 2


def test_a_process_with_threads_does_the_work_itself(monkeypatch):
    monkeypatch.setattr("threading.active_count", lambda: 2)
    assert results(lambda _: [os.getpid()], [1, 2]) == [os.getpid()] * 2


def test_a_childs_error_is_raised_in_the_parent():
    with pytest.raises(ZeroDivisionError):
        results(lambda n: [1 / n], [1, 0])


def test_a_killed_child_is_not_taken_for_a_finished_one():
    with pytest.raises(TallowError, match="ended before"):
        results(lambda _: [os.kill(os.getpid(), signal.SIGKILL)], [1, 2])


def test_children_end_when_their_parent_is_killed():
    program = """
import itertools, os
from tallow.system.forking import side_by_side
os.cpu_count = lambda: 2
with side_by_side(itertools.count, [1, 2]) as found:
    print(next(found), flush=True)
    os.kill(os.getpid(), 9)
"""
    # The children hold the output's pipe too, so this returns only when they are gone.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.stdout == b"1\n"
