"""A night's dealings with the store, which its threads take in turns."""

import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean, median

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Request, Usage, estimate_usage
from tallow.config.models import Limits
from tallow.meter.budget_status import night_budget
from tallow.meter.halt import halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import announce_night_cap, record_usage
from tallow.models.contract import Prompt
from tallow.store import journal, nights, sessions
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run
from tallow.store.sessions import Session


class DoesNotFit(Exception):
    """The night's cap leaves no room for a call, even with nothing else in flight."""


class Account:
    """Each step is a session, so the ledger gives the tokens of each."""

    def __init__(self, store: Store, run: Run, backend: str) -> None:
        self._store, self._run, self._backend = store, run, backend
        self._turn = threading.Condition()
        self._live_holds: set[str] = set()

    @property
    def limits(self) -> Limits:
        with self._turn:
            return settings_in_force(self._store, self._run.id).limits

    def budget(self) -> BudgetStatus:
        with self._turn:
            return night_budget(self._store, self._run.id)

    def free_tokens(self) -> int | None:
        """None with no cap."""
        with self._turn:
            headroom = self.budget().headroom
            held = nights.held_tokens(self._store, self._run.id)
            return None if headroom is None else headroom - held

    def has_begun(self, step: str) -> bool:
        with self._turn:
            return any(known.stage == step for known in sessions.of_run(self._store, self._run.id))

    def has_ended(self, step: str) -> bool:
        with self._turn:
            outcome = sessions.get(self._store, self._session_id(step)).outcome
            return outcome in ("completed", "over_budget")

    def begin(self, step: str) -> None:
        run, session_id = self._run, self._session_id(step)
        with self._turn, self._store.write():
            if self.has_begun(step):
                sessions.reopen(self._store, session_id)
                return
            owners = run.project_id, run.id, None
            session = Session(session_id, *owners, step, self._backend, "{}", "", time.time())
            sessions.add(self._store, session)
            journal.append(self._store, run.id, EventKind.NIGHT_STEP, f"step: {step}", step=step)

    def end(self, step: str, outcome: str, *, incomplete: bool = False) -> None:
        with self._turn:
            session_id = self._session_id(step)
            sessions.end(
                self._store, session_id, outcome, reply="", cause="", incomplete=incomplete
            )

    def halt_if_due(self, *, spending: bool = False) -> None:
        with self._turn:
            halt_if_due(self._store, self._run.id, spending=spending)

    def announce_cap(self) -> None:
        with self._turn:
            announce_night_cap(self._store, self._run.id)

    def reply(self, call_key: str) -> str | None:
        with self._turn:
            return nights.reply(self._store, self._run.id, call_key)

    def reserve(self, tokens: int) -> str:
        """Waits for other holds to settle, since each is far more than its call will cost."""
        with self._turn:
            while (free := self.free_tokens()) is not None and tokens > free:
                if not self._live_holds:
                    raise DoesNotFit
                self._turn.wait()
            hold_id = uuid.uuid4().hex
            nights.hold(self._store, self._run.id, hold_id, tokens)
            self._live_holds.add(hold_id)
            return hold_id

    def settle(self, step: str, requests: Sequence[Request], hold_id: str | None) -> None:
        """Charge a try that gave no reply to keep."""
        with self._turn, self._store.write():
            record_usage(self._store, self._session_id(step), requests)
            if hold_id:
                nights.release(self._store, hold_id)

    def keep(
        self,
        call_key: str,
        text: str,
        requests: Sequence[Request],
        hold_id: str | None,
        *,
        step: str,
        task_id: str,
        sample: int,
    ) -> None:
        """The reply and its usage commit together, so neither is ever had without the other."""
        with self._turn, self._store.write():
            where = self._store, self._run.id, call_key
            nights.save_reply(*where, step=step, task_id=task_id, sample=sample, text=text)
            self.settle(step, requests, hold_id)

    def landed(self, hold_id: str | None) -> None:
        """The call is over. If it was not settled, its hold stands for good."""
        with self._turn:
            self._live_holds.discard(hold_id or "")
            self._turn.notify_all()

    def close(self) -> None:
        """Keep the turn for good: an abandoned call must not touch a store that has moved on."""
        self._turn.acquire()

    def _session_id(self, step: str) -> str:
        return f"{self._run.id}/{step}"


# Providers cache no prefix shorter than about 1,024 tokens.
CACHEABLE_CHARS = 4_096
TYPICAL_REPLY_TOKENS = 250
_FRAMING_TOKENS = 64


def cacheable_prefix(prompt: Prompt) -> str:
    """The system blocks up to the last large one. What follows is cheap to send again."""
    large = [n for n, block in enumerate(prompt.system) if len(block) >= CACHEABLE_CHARS]
    return "".join(prompt.system[: large[-1] + 1]) if large else ""


def upper_bound_tokens(prompt: Prompt, max_output_tokens: int) -> int:
    """No tokenizer makes more than one token of a byte."""
    return len(prompt.text.encode(errors="replace")) + _FRAMING_TOKENS + max_output_tokens


@dataclass
class Forecaster:
    """Learns from the calls seen so far. Until then it expects the cache to work."""

    cached_shares: list[float] = field(default_factory=list)
    reply_tokens: list[int] = field(default_factory=list)

    def observe(self, prompt: Prompt, usage: Usage, *, cold: bool) -> None:
        self.reply_tokens.append(usage.output)
        if not cold and cacheable_prefix(prompt):
            self.cached_shares.append(usage.cache_read / max(usage.raw - usage.output, 1))

    def expect(self, prompts: Sequence[Prompt], warm: set[str]) -> Usage:
        """Adds the prefixes that these prompts would warm to `warm`."""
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
