"""Run trials under the night's cap, and say when that cap could never buy a pair."""

from dataclasses import dataclass

from tallow.config.models import Settings
from tallow.meter.halt import pause
from tallow.night.cycle import Cycle
from tallow.night.steps import StepKind, StepName
from tallow.store.database import Store
from tallow.trials.comparison import Arm, Comparison
from tallow.trials.engine import work_on
from tallow.trials.evidence import GUESSED_TOKENS, Evidence, evidence_of
from tallow.trials.room import why_over_budget


@dataclass(frozen=True)
class TrialBudget:
    cycle: Cycle
    held_locks: tuple[int, ...]

    def spend_on(self, comparison: Comparison) -> Evidence:
        """Run pairs until a verdict, or the night's cap. A hard cap pauses the night."""
        cycle, free_tokens = self.cycle, self.cycle.steps.account.free_tokens
        is_strict = cycle.settings.limits.night_budget_mode == "strict"
        evidence, no_room = work_on(
            cycle.store, cycle.run, comparison, self.held_locks, free_tokens(), at_worst=is_strict
        )
        if no_room:
            next_pair = evidence.slots_left()[:1]
            if not why_over_budget(evidence, next_pair, free_tokens(), at_worst=is_strict):
                raise pause(no_room)
            self.skip()
        return evidence

    def skip(self) -> None:
        self.cycle.steps.skipped.append(StepName(StepKind.TRIALS))
        self.cycle.steps.account.announce_cap()


def why_no_pair_fits(settings: Settings, cap_tokens: int, evidence: Evidence) -> str | None:
    """Return why a whole night's cap does not buy the next pair. A mere guess is no reason."""
    needs = pair_tokens(evidence)
    reason, way_on = f"should cost about {needs:,} weighted tokens", "Raise it."
    if settings.limits.night_budget_mode == "strict":
        needs = 2 * settings.trials.max_tokens_per_trial
        reason = f'needs room for {needs:,} weighted tokens in "strict" mode'
        way_on = "Raise it, or lower trials.max_tokens_per_trial."
    elif not evidence.has_history:
        return None
    if not 0 < cap_tokens < needs:
        return None
    cannot = f"limits.max_tokens_per_night ({cap_tokens:,}) cannot buy one pair of trials"
    return f"{cannot}, which {reason}. {way_on}"


def pair_tokens(evidence: Evidence) -> int:
    """Return the likely cost of the next pair."""
    if slots := evidence.slots_left():
        return evidence.likely_cost(slots[:1]).tokens
    return sum(cost.tokens if cost else GUESSED_TOKENS for cost in evidence.typical.values())


def past_costs(store: Store, project_id: str | None, settings: Settings, arm: Arm) -> Evidence:
    """Return evidence that has no tasks, and knows only what the arm's trials have cost."""
    caps = settings.trials.max_tokens_per_trial, settings.limits.cache_read_weight
    return evidence_of(store, project_id, Comparison(0, "", arm, arm, (), 1, *caps))
