"""Forecast spend from past spend. All figures are weighted tokens."""

import math
from collections.abc import Sequence
from statistics import fmean, quantiles, stdev

from tallow.budget.units import round_up

ENOUGH_STORIES = 5
_ENOUGH_SECONDS = 10
# Eight times in ten a normal value lies within this many standard deviations.
_EIGHTY_PERCENT = 1.2816


def tokens_a_minute(requests: Sequence[tuple[float, int]], now: float) -> float | None:
    """Return the rate of (time, tokens) pairs, oldest first. The first only starts the clock."""
    if len(requests) < 2 or (seconds := now - requests[0][0]) < _ENOUGH_SECONDS:
        return None
    return 60 * sum(tokens for _, tokens in requests[1:]) / seconds


def likely_total(history: Sequence[int], story_count: int) -> tuple[int, int] | None:
    """Return an 80% range for what the stories will cost. A short history widens it.

    Costs are skewed, so it is drawn from a log-normal with the total's mean and variance.
    """
    if len(history) < ENOUGH_STORIES:
        return None
    mean = fmean(history) * story_count
    if not mean:
        return 0, 0
    variance = stdev(history) ** 2 * (story_count + story_count**2 / len(history))
    spread = math.sqrt(math.log1p(variance / mean**2))
    median = mean * math.exp(-(spread**2) / 2)
    factor = math.exp(_EIGHTY_PERCENT * spread)
    return round(median / factor), round(median * factor)


def suggested_cap(history: Sequence[int]) -> int | None:
    """Return a quarter above the 90th percentile, so that a warning means an unusual story."""
    if len(history) < ENOUGH_STORIES:
        return None
    return round_up(math.ceil(1.25 * quantiles(history, n=10, method="inclusive")[-1]))
