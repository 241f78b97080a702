"""Decide from pairs of trials whether a change is better. Looking at any time does no harm.

Three wealths start at 1, and each task bets them once. Where the arms are interchangeable, a bet on
success or on cost is fair, so each reaches 40 at most one time in 40 (Ville's inequality). The
guard's bet is fair at best where the change loses 20 points, so it reaches 10 one time in 10.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

BAR = 40
GUARD_BAR = 10
MARGIN = 0.2
"""The loss in the rate of success that the guard rules out."""
# No bet more than doubles a wealth, and 2 ** 5 is under the bar.
FEWEST_TASKS = 6
# For the same reason, further pairs on one task add cost and next to no evidence.
MOST_PAIRS = 6
_SUCCESS_STAKE = 0.9
_LEAST_COST = 1e-9


class Verdict(StrEnum):
    BETTER = "better"
    NOT_SHOWN = "not_shown"
    PENDING = "pending"


class Plan(NamedTuple):
    tasks: int
    pairs: int
    """The pairs of trials on each task."""

    @property
    def trials(self) -> int:
        return 2 * self.tasks * self.pairs


class Pair(NamedTuple):
    """One trial of each arm on one task. Equal costs stand for costs that are unknown."""

    old_passed: bool
    new_passed: bool
    old_cost: float = 1
    new_cost: float = 1


@dataclass(frozen=True)
class Standing:
    """The wealths after the tasks that have bet, and what follows from them."""

    verdict: Verdict = Verdict.PENDING
    tasks: int = 0
    success: float = 1
    thrift: float = 1
    guard: float = 1
    passes_more: bool = False
    """Whether `success` has ever reached the bar."""
    costs_less: bool = False
    """Whether `thrift` has ever reached the bar."""
    has_passed: bool = False
    """Whether the new arm has passed any trial. Failing for less is no gain."""

    @property
    def rules_out_a_loss(self) -> bool:
        return self.guard >= GUARD_BAR


def plan_for(tasks: int, most_trials: int) -> Plan:
    used = min(tasks, most_trials // 2)
    return Plan(used, min(most_trials // 2 // used, MOST_PAIRS) if used else 0)


def judge(plan: Plan, results: Sequence[Sequence[Pair]]) -> Standing:
    """Return the standing, given each task's pairs in the plan's order.

    A task bets only after all before it have, so the order in which trials end changes nothing.
    """
    standing = Standing()
    for pairs in results:
        if standing.verdict is not Verdict.PENDING or len(pairs) < plan.pairs:
            break
        standing = _after_bet(plan, standing, pairs)
    return standing


def fewest_tasks_to_accept(plan: Plan) -> int | None:
    """Return after how many tasks a change that wins every pair is accepted, if it ever is."""
    standing = judge(plan, [[Pair(False, True)] * plan.pairs] * plan.tasks)
    return standing.tasks if standing.verdict is Verdict.BETTER else None


def can_accept_a_saving(plan: Plan) -> bool:
    """Return whether there are tasks enough for a change that passes as often, and costs less."""
    ties = [[Pair(True, True, 10, 1)] * plan.pairs] * plan.tasks
    return judge(plan, ties).verdict is Verdict.BETTER


def _after_bet(plan: Plan, before: Standing, pairs: Sequence[Pair]) -> Standing:
    wins = sum(pair.new_passed - pair.old_passed for pair in pairs)
    saving = sum(
        math.log(max(pair.old_cost, _LEAST_COST) / max(pair.new_cost, _LEAST_COST))
        for pair in pairs
    )
    guard_stake = len(pairs) / (len(pairs) + 1) / (1 - MARGIN)
    success = before.success * (1 + math.tanh(_SUCCESS_STAKE * wins))
    thrift = before.thrift * (1 + math.tanh(saving))
    guard = before.guard * (1 + guard_stake * (wins / len(pairs) + MARGIN))
    passes_more = before.passes_more or success >= BAR
    costs_less = before.costs_less or thrift >= BAR
    has_passed = before.has_passed or any(pair.new_passed for pair in pairs)

    tasks, has_gain = before.tasks + 1, has_passed and (passes_more or costs_less)
    progress = tasks / plan.tasks
    lacks_gain = not has_gain and max(success, thrift) < _floor(BAR, progress)
    if has_gain and guard >= GUARD_BAR:
        verdict = Verdict.BETTER
    elif tasks == plan.tasks or lacks_gain or guard < _floor(GUARD_BAR, progress):
        verdict = Verdict.NOT_SHOWN
    else:
        verdict = Verdict.PENDING
    return Standing(verdict, tasks, success, thrift, guard, passes_more, costs_less, has_passed)


def _floor(bar: float, progress: float) -> float:
    """Return the wealth under which going on is not worth its cost. It rises to the bar."""
    return math.pow(4 * bar, progress**3) / 4
