"""The link between a session and the meter: it stores usage, and says when to stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from tallow.agents.contract import Order, Outcome, SessionResult, SessionSpec
from tallow.agents.uncounted import Uncounted
from tallow.agents.versions import installed_version
from tallow.budget.usage import Request, Usage
from tallow.budget.windows import WindowUse
from tallow.config.limits import Limits
from tallow.meter.budget_status import (
    Spender,
    cap_in_force,
    measure,
    spender_of,
)
from tallow.meter.caps import HARD_CAPS, SESSION_CAP, STORY_CAP, WARNING_CAPS, Cap, Per
from tallow.meter.halt import due_halt
from tallow.meter.in_force import settings_in_force
from tallow.meter.prices import load_price_table
from tallow.meter.readings import has_a_dollar_cap
from tallow.meter.record import Recorder, record_usage
from tallow.meter.uncounted import hard_caps_in_force, report_uncounted, report_unlogged
from tallow.sessions.naming import Naming
from tallow.sessions.run import run_session
from tallow.sessions.windows import WindowWatch
from tallow.store.database import Store
from tallow.store.sessions import Session

# While the store is locked, what other runs spend is unseen, and the day's caps count that too.
_MOST_SECONDS_BEHIND = 5
_STORY_OVER = "The story passed max_tokens_per_story, and its session was ended."


@dataclass
class SessionMeter:
    store: Store
    session: Session
    naming: Naming
    own_cap_tokens: int = 0
    """The weighted tokens past which this session is ended, whatever the settings say."""

    def run(self, spec: SessionSpec) -> SessionResult:
        """Run the session under the caps. A store that fails ends the agent, and then raises."""
        if has_a_dollar_cap(self.store, self.session.run_id, self._limits):
            load_price_table()
        unlogged: list[Usage] = []
        windows = WindowWatch(self.store, self.session.run_id, spec.agent)
        with Recorder(self.store, self.session) as recorder:

            def record(requests: Sequence[Request]) -> None:
                recorder.record(self.naming.named(requests))
                windows.note_reply()

            supervisor = _Supervisor(
                record=record,
                order=lambda: self._order(recorder.seconds_behind(), windows),
                note_windows=windows.note_windows,
                check_windows=windows.check_reported,
                needs_usage=lambda: bool(hard_caps_in_force(self.store, self.session.run_id)),
                note_uncounted=partial(self._report_uncounted, spec),
                note_unlogged=unlogged.append,
            )
            result = run_session(spec, supervisor)
        for usage in unlogged:
            report_unlogged(self.store, self.session.id, usage)
        if result.outcome is Outcome.OVER_BUDGET and self._must_end(STORY_CAP, self._limits):
            return replace(result, cause=_STORY_OVER)
        return result

    def record(self, requests: Sequence[Request]) -> None:
        """Store the requests of an agent that is no longer running."""
        record_usage(self.store, self.session.id, self.naming.named(requests))

    def _report_uncounted(self, spec: SessionSpec, *, was_ended: bool) -> None:
        uncounted = Uncounted(spec.agent.name, installed_version(spec.agent, spec.workdir))
        report_uncounted(self.store, self.session.run_id, uncounted, was_ended=was_ended)

    @property
    def _limits(self) -> Limits:
        return settings_in_force(self.store, self.session.run_id).limits

    def _order(self, seconds_behind: float, windows: WindowWatch) -> Order:
        if due_halt(self.store, self.session.run_id, spending=True) or windows.must_stop():
            return Order.STOP
        limits = self._limits
        if seconds_behind > _MOST_SECONDS_BEHIND and self._has_a_day_cap(limits):
            return Order.STOP
        must_end = any(self._must_end(cap, limits) for cap in WARNING_CAPS.values())
        return Order.WRAP_UP if must_end or self._is_past_own_cap(limits) else Order.CONTINUE

    def _is_past_own_cap(self, limits: Limits) -> bool:
        if not self.own_cap_tokens:
            return False
        spender = Spender(session_id=self.session.id)
        spent = measure(self.store, SESSION_CAP, spender, limits, with_unrecorded=True)
        return spent.weighted > self.own_cap_tokens

    def _has_a_day_cap(self, limits: Limits) -> bool:
        day_caps = (cap for cap in HARD_CAPS if cap.scope is Per.DAY)
        return any(cap_in_force(self.store, cap, Spender(), limits) for cap in day_caps)

    def _must_end(self, cap: Cap, limits: Limits) -> bool:
        if cap.mode(limits) != "enforce":
            return False
        spender = spender_of(self.store, self.session)
        return cap.is_passed(measure(self.store, cap, spender, limits, with_unrecorded=True))


@dataclass
class _Supervisor:
    record: Callable[[Sequence[Request]], None]
    order: Callable[[], Order]
    needs_usage: Callable[[], bool]
    note_uncounted: Callable[..., None]
    note_windows: Callable[[Sequence[WindowUse]], None]
    check_windows: Callable[[], None]
    note_unlogged: Callable[[Usage], None]
