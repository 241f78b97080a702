"""The one place where a night's budget decides what runs."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tallow.budget.usage import Usage
from tallow.config.night import Night
from tallow.meter.halt import Halt
from tallow.models.choose import Role
from tallow.models.contract import AnswerPending, Model, ModelError, Prompt, with_retries
from tallow.night.account import (
    Account,
    DoesNotFit,
    Forecaster,
    cacheable_prefix,
    upper_bound_tokens,
)
from tallow.night.evidence import Evidence
from tallow.system.redact import redact_known
from tallow.system.text import valid_unicode

MINING = "mining"
CONSOLIDATION = "consolidation"
SKILL_EDITS = "skill edits"
MEMORY_EDITS = "memory edits"
FINAL_VALIDATION = "final validation"
HELD_OUT_TEST = "held-out test"
GROUP_PREFIX = "skill group "

# Calls in flight are paid for, so a night that is stopped waits this long for their replies.
_LANDING_SECONDS = 3
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Call:
    phase: str
    prompt: Prompt
    task_id: str = ""
    sample: int = 0

    @property
    def role(self) -> Role:
        return role_for(self.prompt)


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


class Caller:
    def __init__(
        self, account: Account, models: Mapping[Role, Model], evidence: Evidence, concurrency: int
    ) -> None:
        self._account, self._models, self._evidence = account, models, evidence
        self._concurrency = concurrency
        self._cancelled = threading.Event()
        self.forecaster = Forecaster()
        self.warm: set[tuple[str, str]] = set()
        """The prefixes that each model has been sent."""
        self.paid_calls = self.reused_calls = self.failed_tries = 0
        self.lost_sight = False
        """A call may have been billed without its usage being seen."""

    def ask(self, step: str, calls: Sequence[Call]) -> list[str]:
        """The replies, in order. If any call fails, so does this: a failure is never an answer."""
        keyed = {self._key(step, call): call for call in calls}
        replies = {key: text for key in keyed if (text := self._account.reply(key)) is not None}
        self.reused_calls += len(replies)
        for key, text in replies.items():
            self._log(key, keyed[key], cache_hit=True, response=text)
        unanswered: dict[str, Prompt] = {}

        def answer(key: str, *, cold: bool) -> None:
            try:
                replies[key] = self._reply(step, key, keyed[key], cold=cold)
            except AnswerPending:
                unanswered[key] = keyed[key].prompt

        first, rest = self._warming_order({k: c for k, c in keyed.items() if k not in replies})
        self._in_parallel(first, lambda key: answer(key, cold=True))
        self._in_parallel(rest, lambda key: answer(key, cold=False))
        if unanswered:
            raise AnswersWanted({key: unanswered[key] for key in keyed if key in unanswered})
        return [replies[self._key(step, call)] for call in calls]

    def has_replies(self, step: str, calls: Sequence[Call]) -> bool:
        return all(self._account.reply(self._key(step, call)) is not None for call in calls)

    def _key(self, step: str, call: Call) -> str:
        model = self._models[call.role].label
        identity = json.dumps(
            [step, call.phase, call.task_id, call.sample, model, call.prompt.text]
        )
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    def _warming_order(self, calls: Mapping[str, Call]) -> tuple[list[str], list[str]]:
        """One call a new prefix goes ahead: sent together, all would miss the provider's cache."""
        first, rest = [], []
        for key, call in calls.items():
            prefix = cacheable_prefix(call.prompt)
            cache_entry = self._models[call.role].label, prefix
            if prefix and cache_entry not in self.warm:
                self.warm.add(cache_entry)
                first.append(key)
            else:
                rest.append(key)
        return first, rest

    def _reply(self, step: str, key: str, call: Call, *, cold: bool) -> str:
        """Tries that may have been billed keep their holds. If those fill the cap, they failed."""
        unseen: list[ModelError] = []

        def attempt() -> str:
            try:
                return self._try(step, key, call, cold=cold)
            except ModelError as error:
                unseen.extend([error] * error.maybe_billed)
                raise

        try:
            return with_retries(attempt, self._cancelled)
        except DoesNotFit:
            if unseen:
                held = "Such tries may have been billed, and leave no room under the night's cap."
                raise ModelError(f"{unseen[-1]} {held}") from None
            raise

    def _try(self, step: str, key: str, call: Call, *, cold: bool) -> str:
        account, model, hold_id = self._account, self._models[call.role], None
        account.halt_if_due(spending=True)
        if account.limits.night_budget_mode == "strict":
            hold_id = account.reserve(upper_bound_tokens(call.prompt, model.max_output_tokens or 0))
        try:
            if self._cancelled.is_set():
                raise ModelError("The night is ending.")
            completion = model.complete(key, call.prompt)
            text = redact_known(valid_unicode(completion.text))
            where = {"step": step, "task_id": call.task_id}
            account.keep(key, text, completion.requests, hold_id, sample=call.sample, **where)
        except ModelError as error:
            account.settle(step, error.requests, None if error.maybe_billed else hold_id)
            self.failed_tries += 1
            self.lost_sight |= error.maybe_billed
            self._log(key, call, cache_hit=False, error=str(error))
            raise
        finally:
            account.landed(hold_id)
        self.paid_calls += 1
        usage = sum((request.usage for request in completion.requests), Usage())
        self.forecaster.observe(call.prompt, usage, cold=cold)
        self._log(key, call, cache_hit=False, response=text, tokens=usage.raw)
        return text

    def _in_parallel(self, keys: Sequence[str], answer: Callable[[str], None]) -> None:
        """On daemon threads: a pool's would keep a stopped worker until its calls time out."""
        waiting, errors = deque(keys), list[Exception]()

        def work() -> None:
            while not errors:
                try:
                    key = waiting.popleft()
                except IndexError:
                    return
                try:
                    answer(key)
                except Exception as error:
                    errors.append(error)

        count = min(self._concurrency, len(keys))
        threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        try:
            for thread in threads:
                while thread.is_alive():
                    thread.join(_POLL_SECONDS)
                    self._account.halt_if_due()
                    # Calls in flight are paid for, so they may land. None is tried again.
                    if any(not isinstance(error, DoesNotFit | Halt) for error in errors):
                        self._cancelled.set()
        except Exception as error:
            errors.append(error)
            self._let_land(threads)
            raise
        if errors:
            raise min(errors, key=lambda e: (isinstance(e, DoesNotFit), isinstance(e, Halt)))

    def _let_land(self, threads: Sequence[threading.Thread]) -> None:
        self._cancelled.set()
        deadline = time.monotonic() + _LANDING_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self.lost_sight |= any(thread.is_alive() for thread in threads)

    def _log(self, key: str, call: Call, **facts: object) -> None:
        about = {"kind": call.prompt.purpose, "phase": call.phase, "task_id": call.task_id}
        self._evidence.log(
            "replay", "model_call", key=key, prompt=call.prompt.user, **about, **facts
        )


def role_for(prompt: Prompt) -> Role:
    return "target" if prompt.purpose == "attempt" else "optimizer"


class AnswersWanted(Exception):
    def __init__(self, prompts: Mapping[str, Prompt]) -> None:
        self.prompts = prompts
