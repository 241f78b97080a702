"""How often the trial gate accepts an edit, in simulated projects of 40 tasks and 160 trials.

The old arm passes half of its trials. Tasks' log-odds have a standard deviation of 2, a trial's
tokens are log-normal with a sigma of 0.35, and an edit's saving varies between tasks by half.
"""

import math
import random
from statistics import NormalDist, mean

import pytest

from tallow.trials.gate import Pair, Verdict, judge, plan_for

EDITS = 4_000
PLAN = plan_for(40, 160)
SPREAD, SIGMA = 2, 0.35
EASES = [NormalDist(0, SPREAD).inv_cdf((n + 0.5) / 2_000) for n in range(2_000)]


def chance(log_odds):
    return 1 / (1 + math.exp(-log_odds))


def centre(rate):
    """Return the log-odds around which tasks must lie to be passed at this rate."""
    low, high = -15, 15
    while high - low > 1e-4:
        middle = (low + high) / 2
        is_too_hard = mean(chance(middle + ease) for ease in EASES) < rate
        low, high = (middle, high) if is_too_hard else (low, middle)
    return low


def pairs_of_a_task(draw, lift, effect):
    ease, shift = draw.gauss(0, SPREAD), draw.gauss(effect, abs(effect) / 2)
    return [
        Pair(
            draw.random() < chance(ease),
            draw.random() < chance(ease + lift),
            draw.lognormvariate(0, SIGMA),
            draw.lognormvariate(shift, SIGMA),
        )
        for _ in range(PLAN.pairs)
    ]


@pytest.mark.parametrize(
    ("points", "tokens", "least", "most"),
    [
        (0, 0, 0, 0.05),
        (40, 0, 0.99, 1),
        (0, -30, 0.8, 1),
        (-20, -30, 0, 0.1),
        (20, 0, 0.6, 1),
        (5, 0, 0, 0.15),
        (-10, -30, 0, 0.45),
    ],
)
def test_the_share_of_edits_accepted(points, tokens, least, most):
    draw, lift, effect = random.Random(1), centre(0.5 + points / 100), math.log1p(tokens / 100)
    standings = [
        judge(PLAN, [pairs_of_a_task(draw, lift, effect) for _ in range(PLAN.tasks)])
        for _ in range(EDITS)
    ]
    accepted = mean(standing.verdict is Verdict.BETTER for standing in standings)
    trials = mean(2 * PLAN.pairs * standing.tasks for standing in standings)
    print(f"\n{points:+} points, {tokens:+}% tokens: {accepted:.1%} accepted, {trials:.0f} trials")
    assert least <= accepted <= most
