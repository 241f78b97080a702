import subprocess
import sys
import time

import pytest

from tallow.meter.windows import (
    FIVE_HOURS,
    WEEK,
    Window,
    current_window,
    save_window,
    saved_windows,
)


def week(percent, *, resets_in=3_600, age=0, **more):
    now = time.time()
    return Window("codex", WEEK, percent, now + resets_in, now - age, **more)


def percents(folder):
    return [each.percent for each in saved_windows(folder)]


def test_each_agent_limit_login_and_window_keeps_its_own_reading(tmp_path):
    now = time.time()
    save_window(tmp_path, Window("claude", WEEK, 2, now + 60, now))
    save_window(tmp_path, Window("claude", FIVE_HOURS, 1, now + 60, now))
    save_window(tmp_path, week(3))
    save_window(tmp_path, week(4, limit_id="../other/模型"))
    save_window(tmp_path, week(5, login="second"))
    assert percents(tmp_path) == [1, 2, 3, 4, 5]
    assert current_window(tmp_path, "codex", WEEK).percent == 3


def test_an_older_reading_never_replaces_a_newer_one(tmp_path):
    save_window(tmp_path, week(30, age=10))
    save_window(tmp_path, week(80, age=20))
    assert percents(tmp_path) == [30]
    save_window(tmp_path, week(5))
    assert percents(tmp_path) == [5]


def test_a_reading_with_no_date_only_moves_forward(tmp_path):
    save_window(tmp_path, week(30, age=10))
    for stale in (week(20), week(90, resets_in=600)):
        save_window(tmp_path, stale, is_dated=False)
    assert percents(tmp_path) == [30]
    save_window(tmp_path, week(31), is_dated=False)
    assert percents(tmp_path) == [31]
    save_window(tmp_path, week(1, resets_in=90_000), is_dated=False)
    assert percents(tmp_path) == [1]


def test_a_reading_past_its_reset_is_unknown(tmp_path):
    save_window(tmp_path, week(70, resets_in=-1, age=60))
    assert saved_windows(tmp_path)[0].percent_at(time.time()) is None
    assert current_window(tmp_path, "codex", WEEK) is None


@pytest.mark.parametrize(
    "figures",
    [{"percent": each} for each in (-1, float("nan"), "7", None)]
    + [{"percent": 7, "resets_in": 1e12}, {"percent": 7, "age": -9_000}],
)
def test_an_impossible_reading_is_dropped(tmp_path, figures):
    save_window(tmp_path, week(**figures))
    assert percents(tmp_path) == []


@pytest.mark.parametrize("damage", [b"", b"[]", b"{}", b"\xff"])
def test_a_damaged_file_is_unknown_until_the_next_reading(tmp_path, damage):
    save_window(tmp_path, week(30))
    next(tmp_path.glob("windows/*")).write_bytes(damage)
    assert percents(tmp_path) == []
    save_window(tmp_path, week(31))
    assert percents(tmp_path) == [31]


def test_it_loads_next_to_nothing():
    code = (
        "import atexit, gc, json, os, sys, time; before = set(sys.modules); "
        "import tallow.meter.windows; print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.split() == ["tallow", "tallow.meter", "tallow.meter.windows"]
