"""The link between a running session and the meter: it stores usage, and says when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallow.agents.contract import Order
from tallow.budget.usage import Request
from tallow.meter.halt import due_halt
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import record_usage
from tallow.meter.standing import session_standing
from tallow.store import sessions
from tallow.store.database import Store
from tallow.store.sessions import Session


@dataclass
class SessionMeter:
    store: Store
    session: Session
    model: str

    def record(self, requests: Sequence[Request]) -> None:
        record_usage(self.store, self.session.id, [*map(self._named, requests)])

    def _named(self, request: Request) -> Request:
        """Some records, such as Claude Code's of a compaction, name no model to price them by."""
        self.model = request.model or self.model
        return replace(request, model=self.model)

    def order(self) -> Order:
        if due_halt(self.store, self.session.run_id, spending=True):
            return Order.STOP
        limits = settings_in_force(self.store, self.session.run_id).limits
        if limits.session_budget_mode != "enforce":
            return Order.CONTINUE
        is_over = session_standing(sessions.get(self.store, self.session.id), limits).is_over
        return Order.WRAP_UP if is_over else Order.CONTINUE
