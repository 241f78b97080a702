import random

import pytest

from tallow.budget.forecast import likely_total, suggested_cap, tokens_a_minute


def test_the_burn_rate_needs_two_requests_and_a_little_time():
    assert tokens_a_minute([(0, 999), (10, 100), (20, 200)], now=30) == 600
    assert tokens_a_minute([(0, 999)], now=30) is None
    assert tokens_a_minute([(0, 999), (1, 100)], now=2) is None


def test_too_little_history_gives_no_figures():
    assert likely_total([100] * 4, 10) is suggested_cap([100] * 4) is None


@pytest.mark.parametrize(("known", "to_do"), [(10, 1), (10, 20), (60, 20)])
def test_the_range_holds_the_true_total_about_four_times_in_five(known, to_do):
    luck, hits = random.Random(1), 0
    for _ in range(1_000):
        costs = [round(luck.lognormvariate(13, 0.7)) for _ in range(known + to_do)]
        low, high = likely_total(costs[:known], to_do)
        hits += low <= sum(costs[known:]) <= high
    assert 680 <= hits <= 880


def test_the_suggested_cap_warns_on_few_of_the_stories_that_the_default_warns_on():
    luck = random.Random(1)
    costs = [round(luck.lognormvariate(14.6, 0.7)) for _ in range(100)]
    assert sum(cost > 2_000_000 for cost in costs) > 50
    assert 0 < sum(cost > suggested_cap(costs) for cost in costs) <= 10
