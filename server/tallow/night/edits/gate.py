"""The gate: statistics that decide whether edits help."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from tallow.config.night import Night
from tallow.night.tasks.task import Result, Score, Task

Verdict = Literal["accept", "reject", "undecided"]

MAX_ROUNDS = 8
# The trials picked the final documents from up to two candidates, on these very samples. So each
# gets half of a 1% risk, and the sequential test that follows uses fresh samples alone.
TRIAL_P_VALUE = 0.005
# Wald's test on unequal pairs: the new documents win 75% of them, against 50%, with 5% risks.
_WIN, _LOSS = math.log(0.75 / 0.5), math.log(0.25 / 0.5)
DECIDING_LOG_RATIO = math.log(0.95 / 0.05)
_EQUAL = 1e-9


@dataclass(frozen=True)
class Pair:
    task: Task
    before: float
    after: float

    @property
    def status(self) -> str:
        gain = self.after - self.before
        return "improved" if gain > _EQUAL else "regressed" if gain < -_EQUAL else "unchanged"


@dataclass(frozen=True)
class Comparison:
    """The scores of the same tasks, before and after edits."""

    pairs: tuple[Pair, ...] = ()

    @property
    def before(self) -> float | None:
        return fmean(pair.before for pair in self.pairs) if self.pairs else None

    @property
    def after(self) -> float | None:
        return fmean(pair.after for pair in self.pairs) if self.pairs else None

    @property
    def improves(self) -> bool:
        return sum(pair.after - pair.before for pair in self.pairs) > _EQUAL

    @property
    def wins(self) -> int:
        return sum(pair.status == "improved" for pair in self.pairs)

    @property
    def losses(self) -> int:
        return sum(pair.status == "regressed" for pair in self.pairs)

    @property
    def p_value(self) -> float:
        """Return the sign test's chance of this many wins or more, if wins were coin tosses."""
        unequal = self.wins + self.losses
        ways = sum(math.comb(unequal, wins) for wins in range(self.wins, unequal + 1))
        return ways / (1 << unequal)

    @property
    def log_ratio(self) -> float:
        return self.wins * _WIN + self.losses * _LOSS

    @property
    def verdict(self) -> Verdict:
        """Return what the sequential test decides, which is valid only for fresh samples.

        Many small wins that lose on the whole are no improvement.
        """
        if self.log_ratio >= DECIDING_LOG_RATIO and self.improves:
            return "accept"
        return "reject" if self.log_ratio <= -DECIDING_LOG_RATIO else "undecided"


def compare(before: Sequence[Result], after: Sequence[Result], settings: Night) -> Comparison:
    return Comparison(
        tuple(
            Pair(old.task, _value(old.score, settings), _value(new.score, settings))
            for old, new in zip(before, after, strict=True)
            if old.score and new.score
        )
    )


def mean_score(results: Sequence[Result], settings: Night) -> float | None:
    values = [_value(result.score, settings) for result in results if result.score]
    return fmean(values) if values else None


def _value(score: Score, settings: Night) -> float:
    soft_share = {"hard": 0, "soft": 1}.get(settings.gate_metric, settings.gate_mixed_weight)
    return (1 - soft_share) * score.hard + soft_share * score.soft
