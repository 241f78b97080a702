"""Run a night's steps under its budget, and make their calls to the models."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from tallow.budget.usage import Usage
from tallow.meter.halt import Halt
from tallow.models.contract import (
    REFUSAL,
    AnswerPending,
    Completion,
    Model,
    ModelError,
    Prompt,
    Role,
)
from tallow.models.retry import with_retries
from tallow.night.account import (
    Account,
    Call,
    DoesNotFit,
    Forecaster,
    cacheable_prefix,
    step_fits,
    upper_bound_tokens,
)
from tallow.night.folder import Evidence
from tallow.system.redact import redact_known
from tallow.system.text import valid_unicode

# Calls in flight are paid for, so a night that is stopped waits this long for their replies.
_STOP_WAIT_SECONDS = 3
_POLL_SECONDS = 0.1
# This many replies show whether the provider caches, and how long its answers are.
_SAMPLE_CALLS = 4


class StepKind(StrEnum):
    MINING = "mining"
    CONSOLIDATION = "consolidation"
    SKILL_EDITS = "skill edits"
    MEMORY_EDITS = "memory edits"
    FINAL_VALIDATION = "final validation"
    HELD_OUT_TEST = "held-out test"
    REFLECTION = "reflection on trials"
    TRIALS = "trials"


@dataclass(frozen=True)
class StepName:
    kind: StepKind
    skill: str = ""
    """This is set for the steps of a skill other than the main one."""
    round: int = 0

    @property
    def group(self) -> str:
        return self.skill and f"skill group {self.skill}"

    def __str__(self) -> str:
        name = f"{self.kind}, round {self.round}" if self.round else str(self.kind)
        return f"{self.group}: {name}" if self.skill else name


@dataclass
class Steps:
    """The one place where a night's budget decides which steps run."""

    account: Account
    caller: Caller
    evidence: Evidence
    skipped: list[StepName] = field(default_factory=list)

    def run(
        self, step: StepName, work: Callable[[Step], None], likely: Callable[[], Sequence[Prompt]]
    ) -> bool:
        """Do a step's work, if the prompts that it is `likely` to send fit the budget.

        Return False if the budget kept it from starting or, in strict mode, from finishing. `work`
        must change nothing until its last reply is in, so that a step cut short decides nothing.
        """
        name = str(step)
        has_begun = self.account.has_begun(name)
        if not (has_begun or self._fits(likely)):
            return self._skip(step)
        # A step that had ended is free to repeat, unless another model or setting makes it new.
        is_repeat = has_begun and self.account.has_ended(name)
        may_pay = not ((is_repeat or self.skipped) and self.account.budget().is_reached)
        self.account.begin(name)
        outcome = "halted"
        try:
            work(Step(name, self.caller, self.evidence, may_pay))
            outcome = "completed"
        except DoesNotFit:
            outcome = "over_budget"
            return self._skip(step)
        finally:
            self.account.end(name, outcome, incomplete=self.caller.usage_unseen)
            self.caller.usage_unseen = False
        return True

    def _fits(self, likely: Callable[[], Sequence[Prompt]]) -> bool:
        free_tokens, calls = self.account.free_tokens(), self.caller.forecast(likely)
        return free_tokens is None or step_fits(self.account.limits, free_tokens, calls)

    def _skip(self, step: StepName) -> bool:
        self.skipped.append(step)
        budget = self.account.budget()
        self.evidence.log("budget", "skip", step=str(step), spent=budget.weighted, cap=budget.cap)
        self.account.announce_cap()
        return False


@dataclass
class Step:
    """A step that is running. Only through one can a night reach a model."""

    name: str
    caller: Caller
    evidence: Evidence
    may_pay: bool

    def ask(self, calls: Sequence[Call]) -> list[str]:
        if not self.may_pay and not self.caller.has_replies(self.name, calls):
            raise DoesNotFit
        return self.caller.ask(self.name, calls)


class AnswersWanted(Exception):
    """A handoff cannot go on until a person has answered these prompts."""

    def __init__(self, prompts: Mapping[str, Prompt]) -> None:
        self.prompts = prompts


class Caller:
    """Makes a step's calls concurrently, and never pays twice for one reply."""

    def __init__(
        self, account: Account, models: Mapping[Role, Model], evidence: Evidence, concurrency: int
    ) -> None:
        self._account, self._models, self._evidence = account, models, evidence
        self._concurrency = concurrency
        self._cancelled = threading.Event()
        self._forecaster = Forecaster()
        self._warm: set[tuple[str, str]] = set()
        """These are the models' labels, each with a prefix that its cache should now hold."""
        self.paid_calls = self.reused_calls = self.failed_tries = 0
        self.usage_unseen = False
        """A call may have been billed without its usage being seen."""

    def ask(self, step: str, calls: Sequence[Call]) -> list[str]:
        """Return the replies in order. If any call fails, this raises: a failure is no answer."""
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
        if self._account.limits.night_budget_mode == "strict":
            # The first step began on a guess. If that was far out, stop before the cap is wasted.
            unseen = max(_SAMPLE_CALLS - len(self._forecaster.reply_tokens), 0)
            sample, rest = rest[:unseen], rest[unseen:]
            self._in_parallel(sample, lambda key: answer(key, cold=False))
            self._require_room([keyed[key].prompt for key in rest])
        self._in_parallel(rest, lambda key: answer(key, cold=False))
        if unanswered:
            raise AnswersWanted({key: unanswered[key] for key in keyed if key in unanswered})
        return [replies[self._key(step, call)] for call in calls]

    def has_replies(self, step: str, calls: Sequence[Call]) -> bool:
        return all(self._account.reply(self._key(step, call)) is not None for call in calls)

    def forecast(self, likely: Callable[[], Sequence[Prompt]]) -> Iterator[tuple[int, int]]:
        """Yield each prompt's likely cost in weighted tokens, and what strict mode holds for it."""
        warm, weight = {prefix for _, prefix in self._warm}, self._account.limits.cache_read_weight
        for prompt in likely():
            yield self._forecaster.expect([prompt], warm).weighted(weight), self._hold(prompt)

    def _hold(self, prompt: Prompt) -> int:
        return upper_bound_tokens(prompt, self._models[prompt.role].max_output_tokens or 0)

    def _require_room(self, prompts: Sequence[Prompt]) -> None:
        free_tokens = self._account.free_tokens()
        likely_tokens = sum(cost for cost, _ in self.forecast(lambda: prompts))
        if prompts and free_tokens is not None and likely_tokens > free_tokens:
            raise DoesNotFit

    def _key(self, step: str, call: Call) -> str:
        model = self._models[call.prompt.role].label
        identity = [step, call.phase, call.task_id, call.sample, model, call.prompt.text]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]

    def _warming_order(self, calls: Mapping[str, Call]) -> tuple[list[str], list[str]]:
        """Return the calls to send first, one for each new prefix, and the rest.

        Calls that were sent together would all miss the provider's cache.
        """
        first, rest = [], []
        for key, call in calls.items():
            prefix = cacheable_prefix(call.prompt)
            cache_entry = self._models[call.prompt.role].label, prefix
            if prefix and cache_entry not in self._warm:
                self._warm.add(cache_entry)
                first.append(key)
            else:
                rest.append(key)
        return first, rest

    def _reply(self, step: str, key: str, call: Call, *, cold: bool) -> str:
        """Return a call's reply, trying again as needed.

        A try that may have been billed keeps its hold. If such holds fill the cap, the call fails.
        """
        unseen: list[ModelError] = []
        try:
            return with_retries(lambda: self._try(step, key, call, cold, unseen), self._cancelled)
        except DoesNotFit:
            if unseen:
                held = "Such tries may have been billed, and leave no room under the night's cap."
                raise ModelError(f"{unseen[-1]} {held}") from None
            raise

    def _try(self, step: str, key: str, call: Call, cold: bool, unseen: list[ModelError]) -> str:
        account, model, hold_id = self._account, self._models[call.prompt.role], None
        account.halt_if_due(spending=True)
        account.windows.wait_for_room(call.prompt.role)
        if account.limits.night_budget_mode == "strict":
            hold_id = account.reserve(self._hold(call.prompt))
        try:
            if self._cancelled.is_set():
                raise ModelError("The night is ending.")
            completion = model.complete(key, call.prompt)
            text = redact_known(valid_unicode(completion.text))
            account.save_reply(step, key, call, Completion(text, completion.requests), hold_id)
        except ModelError as error:
            account.settle(step, error.requests, None if error.maybe_billed else hold_id)
            account.windows.note(call.prompt.role, error.windows, has_answered=False)
            self.failed_tries += 1
            if error.maybe_billed:
                self.usage_unseen = True
                unseen.append(error)
            self._log(key, call, cache_hit=False, error=str(error))
            raise
        finally:
            account.end_call(hold_id)
        account.windows.note(call.prompt.role, completion.windows, has_answered=text != REFUSAL)
        if completion.uncounted:
            account.report_uncounted(completion.uncounted)
        self.paid_calls += 1
        usage = sum((request.usage for request in completion.requests), Usage())
        if text != REFUSAL:
            self._forecaster.observe(call.prompt, usage, cold=cold)
        self._log(key, call, cache_hit=False, response=text, tokens=usage.raw)
        return text

    def _in_parallel(self, keys: Sequence[str], answer: Callable[[str], None]) -> None:
        """Answer each key on daemon threads. A pool's threads would keep a stopped worker alive."""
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
                    # Calls in flight are paid for, so they may finish. None is tried again.
                    if any(not isinstance(error, DoesNotFit | Halt) for error in errors):
                        self._cancelled.set()
        except Exception as error:
            errors.append(error)
            self._wait_for_calls_in_flight(threads)
            raise
        if errors:
            raise min(errors, key=lambda e: (isinstance(e, DoesNotFit), isinstance(e, Halt)))

    def _wait_for_calls_in_flight(self, threads: Sequence[threading.Thread]) -> None:
        self._cancelled.set()
        deadline = time.monotonic() + _STOP_WAIT_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        self.usage_unseen |= any(thread.is_alive() for thread in threads)

    def _log(self, key: str, call: Call, **facts: object) -> None:
        about = {"kind": call.prompt.purpose, "phase": call.phase, "task_id": call.task_id}
        self._evidence.log(
            "replay", "model_call", key=key, prompt=call.prompt.user, **about, **facts
        )
