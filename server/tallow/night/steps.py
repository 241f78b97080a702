"""The one place where a night's budget decides what runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tallow.config.night import Night
from tallow.models.contract import Prompt
from tallow.night.account import Account, DoesNotFit
from tallow.night.caller import Call, Caller
from tallow.night.evidence import Evidence

MINING = "mining"
CONSOLIDATION = "consolidation"
SKILL_EDITS = "skill edits"
MEMORY_EDITS = "memory edits"
FINAL_VALIDATION = "final validation"
HELD_OUT_TEST = "held-out test"
GROUP_PREFIX = "skill group "


@dataclass
class Step:
    """A step that may spend. Nothing else can reach a model."""

    name: str
    caller: Caller
    evidence: Evidence
    settings: Night
    may_pay: bool

    def ask(self, calls: Sequence[Call]) -> list[str]:
        if not self.may_pay and not self.caller.has_replies(self.name, calls):
            raise DoesNotFit
        return self.caller.ask(self.name, calls)


@dataclass
class Steps:
    account: Account
    caller: Caller
    evidence: Evidence
    settings: Night
    skipped: list[str] = field(default_factory=list)

    def run(
        self, name: str, work: Callable[[Step], None], likely: Callable[[], Sequence[Prompt]]
    ) -> bool:
        """False if the budget kept the step from starting or, in strict mode, from finishing.

        `work` must change nothing until its last reply is in, so that a cut step decides nothing.
        """
        has_begun = self.account.has_begun(name)
        if not (has_begun or self._fits(likely)):
            return self._skip(name)
        # A step that had ended is free to repeat, unless another model or setting makes it new.
        is_repeat = has_begun and self.account.has_ended(name)
        may_pay = not ((is_repeat or self.skipped) and self.account.budget().is_reached)
        self.account.begin(name)
        outcome = "halted"
        try:
            work(Step(name, self.caller, self.evidence, self.settings, may_pay))
            outcome = "completed"
        except DoesNotFit:
            outcome = "over_budget"
            return self._skip(name)
        finally:
            self.account.end(name, outcome, incomplete=self.caller.lost_sight)
            self.caller.lost_sight = False
        return True

    def _fits(self, likely: Callable[[], Sequence[Prompt]]) -> bool:
        free_tokens, limits = self.account.free_tokens(), self.account.limits
        if free_tokens is None:
            return True
        if free_tokens <= 0 or limits.night_budget_mode == "step":
            return free_tokens > 0
        warm = {prefix for _, prefix in self.caller.warm}
        expected = self.caller.forecaster.expect(likely(), warm)
        return expected.weighted(limits.cache_read_weight) <= free_tokens

    def _skip(self, name: str) -> bool:
        self.skipped.append(name)
        budget = self.account.budget()
        self.evidence.log("budget", "skip", step=name, spent=budget.weighted, cap=budget.cap)
        self.account.announce_cap()
        return False
