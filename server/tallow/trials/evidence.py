"""What a comparison's trials show so far, and what the rest of them may cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from tallow.budget.figures import format_usd
from tallow.store import trials
from tallow.store.database import Store
from tallow.store.trials import ArmName, Trial
from tallow.trials import gate
from tallow.trials.comparison import ARMS, Comparison
from tallow.trials.gate import Pair, Standing, Verdict

GUESSED_TOKENS = 200_000
"""What a trial of a small task is supposed to cost, until one has been run."""
_HISTORY_TRIALS = 50


class Slot(NamedTuple):
    """A pair's place in the plan."""

    task: int
    pair: int


class Cost(NamedTuple):
    """Weighted tokens, and their list price if that is known."""

    tokens: int
    usd: float | None

    def __str__(self) -> str:
        price = "" if self.usd is None else f" ({format_usd(self.usd)} at list prices)"
        return f"{self.tokens:,} weighted tokens{price}"


@dataclass(frozen=True)
class Evidence:
    comparison: Comparison
    trials: Sequence[Trial]
    """Every trial, with its failure's `reason` and its agent's `closing_words`."""
    typical: dict[ArmName, Cost | None]
    """Each arm's mean trial, here or in earlier comparisons. None with no history."""

    @property
    def verdict(self) -> Verdict:
        return self.standing.verdict

    @cached_property
    def standing(self) -> Standing:
        tasks = range(len(self.comparison.tasks))
        return gate.judge(self.comparison.plan, [self._pairs(task) for task in tasks])

    def scored(self, arm: ArmName | None = None, task: int | None = None) -> list[Trial]:
        chosen = (t for t in self.trials if arm in (None, t.arm) and task in (None, t.task))
        return [trial for trial in chosen if trial.is_scored]

    def passes(self, arm: ArmName, task: int | None = None) -> int:
        return sum(trial.state == "passed" for trial in self.scored(arm, task))

    def missing(self, slot: Slot) -> list[ArmName]:
        """Return the arms that have no score in this pair."""
        return [arm for arm in ARMS if (slot, arm) not in self._by_place]

    def slots_left(self) -> list[Slot]:
        """Return the pairs that a verdict may still need, in their order."""
        plan, first = self.comparison.plan, self.standing.tasks
        tasks = range(first, plan.tasks) if self.verdict is Verdict.PENDING else ()
        slots = (Slot(task, pair) for task in tasks for pair in range(plan.pairs))
        return [slot for slot in slots if self.missing(slot)]

    @property
    def trials_left(self) -> int:
        """The most trials that a verdict may still take."""
        return sum(len(self.missing(slot)) for slot in self.slots_left())

    @property
    def has_history(self) -> bool:
        """Whether costs are foreseen from trials that were run, and not from a guess."""
        return all(self.typical.values())

    @property
    def cost_to_finish(self) -> Cost:
        """What all the trials that are left would cost. A verdict often comes sooner."""
        return self.likely_cost(self.slots_left())

    def likely_cost(self, slots: Iterable[Slot]) -> Cost:
        """Return what finishing these pairs should cost, by their own tasks' trials if any ran."""
        costs = [
            _mean(self.scored(arm, slot.task)) or self.typical[arm] or Cost(GUESSED_TOKENS, None)
            for slot in slots
            for arm in self.missing(slot)
        ]
        prices = [cost.usd for cost in costs if cost.usd is not None]
        usd = sum(prices) if len(prices) == len(costs) else None
        return Cost(sum(cost.tokens for cost in costs), usd)

    @property
    def measure(self) -> str:
        """What the arms' costs are compared in: "dollars" or "tokens"."""
        by_task = {self._is_by_dollars(trial.task) for trial in self.scored()}
        return "dollars" if by_task == {True} else "tokens"

    @cached_property
    def _by_place(self) -> dict[tuple[Slot, ArmName], Trial]:
        return {(Slot(each.task, each.pair), each.arm): each for each in self.scored()}

    def _is_by_dollars(self, task: int) -> bool:
        """Return whether to bet on dollars, as two models' tokens are not worth the same."""
        priced = (trial.usd is not None for trial in self.scored(task=task))
        return self.comparison.changes_agent and all(priced)

    def _pairs(self, task: int) -> list[Pair]:
        pairs, by_dollars = [], self._is_by_dollars(task)
        for slot in (Slot(task, pair) for pair in range(self.comparison.pairs)):
            if not self.missing(slot):
                old, new = (self._by_place[slot, arm] for arm in ARMS)
                costs = [each.usd if by_dollars else each.tokens for each in (old, new)]
                known = [cost for cost in costs if cost is not None]
                passes = old.state == "passed", new.state == "passed"
                pairs.append(Pair(*passes, *known) if known[1:] else Pair(*passes))
        return pairs


def evidence_of(store: Store, project_id: str | None, comparison: Comparison) -> Evidence:
    """Return the comparison's evidence so far. This only reads, and it need not be stored."""
    own = trials.of_comparison(store, comparison.id)

    def typical(arm: ArmName) -> Cost | None:
        agent_json = comparison.arm(arm).agent_json
        return _mean([each for each in own if each.arm == arm and each.is_scored]) or _mean(
            trials.latest_by_agent(store, project_id, agent_json, _HISTORY_TRIALS)
        )

    return Evidence(comparison, own, {arm: typical(arm) for arm in ARMS})


def _mean(some: Sequence[Trial]) -> Cost | None:
    if not (tokens := [each.tokens for each in some if each.tokens is not None]):
        return None
    prices = [each.usd for each in some if each.usd is not None]
    return Cost(round(fmean(tokens)), fmean(prices) if len(prices) == len(tokens) else None)
