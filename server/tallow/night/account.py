"""A night's account of tokens: what it has spent and holds, and what its calls may cost."""

import threading
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import mean, median

from tallow.agents.uncounted import Uncounted
from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Request, Usage, estimate_usage
from tallow.config.limits import Limits
from tallow.meter.budget_status import night_budget
from tallow.meter.halt import halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import announce_night_cap, record_usage
from tallow.meter.uncounted import report_uncounted
from tallow.models.contract import Completion, Prompt
from tallow.night.windows import NightWindows
from tallow.store import journal, nights, sessions
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run
from tallow.store.sessions import Session

# Providers cache no prefix shorter than about 1,024 tokens.
CACHEABLE_CHARS = 4_096
TYPICAL_REPLY_TOKENS = 250
_FRAMING_TOKENS = 64


@dataclass(frozen=True)
class Call:
    """One prompt, with what tells it apart from the step's other calls."""

    phase: str
    prompt: Prompt
    task_id: str = ""
    sample: int = 0


class DoesNotFit(Exception):
    """The night's cap leaves no room for a call, even with nothing else in flight."""


class Account:
    """A night's records in the store, which one thread at a time may use.

    Each step is stored as a session, so that the ledger gives the tokens of each.
    """

    def __init__(self, store: Store, run: Run, backend: str) -> None:
        self._store, self._run, self._backend = store, run, backend
        self._lock = threading.Condition()
        self._live_holds: set[str] = set()
        self.windows = NightWindows(store, run.id, self._lock)

    @property
    def limits(self) -> Limits:
        with self._lock:
            return settings_in_force(self._store, self._run.id).limits

    def budget(self) -> BudgetStatus:
        with self._lock:
            return night_budget(self._store, self._run.id)

    def free_tokens(self) -> int | None:
        """Return the tokens under the cap that are neither spent nor held, or None with no cap."""
        with self._lock:
            headroom = self.budget().headroom
            held = nights.held_tokens(self._store, self._run.id)
            return None if headroom is None else headroom - held

    def has_begun(self, step: str) -> bool:
        with self._lock:
            return any(known.stage == step for known in sessions.of_run(self._store, self._run.id))

    def has_ended(self, step: str) -> bool:
        with self._lock:
            outcome = sessions.get(self._store, self._session_id(step)).outcome
            return outcome in ("completed", "over_budget")

    def begin(self, step: str) -> None:
        run, session_id = self._run, self._session_id(step)
        with self._lock, self._store.write():
            if self.has_begun(step):
                sessions.reopen(self._store, session_id)
                return
            owners = run.project_id, run.id, None
            session = Session(session_id, *owners, step, self._backend, "{}", "", time.time())
            sessions.add(self._store, session)
            journal.append(self._store, run.id, EventKind.NIGHT_STEP, f"step: {step}", step=step)

    def end(self, step: str, outcome: str, *, incomplete: bool = False) -> None:
        with self._lock:
            session_id = self._session_id(step)
            sessions.end(
                self._store, session_id, outcome, reply="", cause="", incomplete=incomplete
            )

    def halt_if_due(self, *, spending: bool = False) -> None:
        with self._lock:
            halt_if_due(self._store, self._run.id, spending=spending)

    def report_uncounted(self, uncounted: Uncounted) -> None:
        with self._lock:
            report_uncounted(self._store, self._run.id, uncounted)

    def announce_cap(self) -> None:
        with self._lock:
            announce_night_cap(self._store, self._run.id)

    def reply(self, call_key: str) -> str | None:
        with self._lock:
            return nights.reply(self._store, self._run.id, call_key)

    def reserve(self, tokens: int) -> str:
        """Hold tokens for a call, and return the hold's id.

        If they do not fit, wait for other holds to settle, since each is far more than its call
        will cost.
        """
        with self._lock:
            while (free := self.free_tokens()) is not None and tokens > free:
                if not self._live_holds:
                    raise DoesNotFit
                self._lock.wait()
            hold_id = uuid.uuid4().hex
            nights.hold(self._store, self._run.id, hold_id, tokens)
            self._live_holds.add(hold_id)
            return hold_id

    def settle(self, step: str, requests: Sequence[Request], hold_id: str | None) -> None:
        """Charge a try's usage, and release its hold if one is given."""
        with self._lock, self._store.write():
            record_usage(self._store, self._session_id(step), requests)
            if hold_id:
                nights.release(self._store, hold_id)

    def save_reply(
        self, step: str, key: str, call: Call, reply: Completion, hold_id: str | None
    ) -> None:
        """Store a reply and its usage in one transaction, so that neither is ever stored alone."""
        with self._lock, self._store.write():
            where = self._store, self._run.id, key
            nights.save_reply(
                *where, step=step, task_id=call.task_id, sample=call.sample, text=reply.text
            )
            self.settle(step, reply.requests, hold_id)

    def end_call(self, hold_id: str | None) -> None:
        """Wake the calls that wait for tokens. A hold that was not settled is never released."""
        with self._lock:
            self._live_holds.discard(hold_id or "")
            self._lock.notify_all()

    def close(self) -> None:
        """Take the lock for good, so that an abandoned call can no longer use the store."""
        self._lock.acquire()

    def _session_id(self, step: str) -> str:
        return f"{self._run.id}/{step}"


@dataclass
class Forecaster:
    """Predicts usage from the calls seen so far. Before any, it expects the cache to work."""

    cached_shares: list[float] = field(default_factory=list)
    reply_tokens: list[int] = field(default_factory=list)

    def observe(self, prompt: Prompt, usage: Usage, *, cold: bool) -> None:
        self.reply_tokens.append(usage.output)
        if not cold and cacheable_prefix(prompt):
            self.cached_shares.append(usage.cache_read / max(usage.raw - usage.output, 1))

    def expect(self, prompts: Sequence[Prompt], warm: set[str]) -> Usage:
        """Return the prompts' likely usage, and add the prefixes that they cache to `warm`."""
        output = round(mean(self.reply_tokens)) if self.reply_tokens else TYPICAL_REPLY_TOKENS
        seen_share = median(self.cached_shares) if self.cached_shares else 1
        total = Usage()
        for prompt in prompts:
            prefix, tokens = cacheable_prefix(prompt), estimate_usage(prompt.text, "").input
            cacheable = estimate_usage(prefix, "").input if prefix in warm else 0
            cached = min(cacheable, round(tokens * seen_share))
            warm.add(prefix)
            total += Usage(input=tokens - cached, output=output, cache_read=cached)
        return total


def cacheable_prefix(prompt: Prompt) -> str:
    """Return the system blocks up to the last large one. The rest is cheap to send again."""
    large = [n for n, block in enumerate(prompt.system) if len(block) >= CACHEABLE_CHARS]
    return "".join(prompt.system[: large[-1] + 1]) if large else ""


def upper_bound_tokens(prompt: Prompt, max_output_tokens: int) -> int:
    """Return the most that a call can cost, given that a byte is at most one token."""
    return len(prompt.text.encode(errors="replace")) + _FRAMING_TOKENS + max_output_tokens


def step_fits(limits: Limits, free_tokens: int, calls: Iterable[tuple[int, int]]) -> bool:
    """Return whether a step may start, given each call's likely cost and its hold, in order.

    In strict mode, every call must find room for its hold after the calls before it are paid for.
    """
    if free_tokens <= 0 or limits.night_budget_mode == "step":
        return free_tokens > 0
    for likely_tokens, hold_tokens in calls:
        if hold_tokens > free_tokens:
            return False
        free_tokens -= likely_tokens
    return True
