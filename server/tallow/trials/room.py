"""Decide whether the next pair of trials fits under the caps, and wait for a usage limit."""

import time
from collections.abc import Sequence

from tallow.budget.units import DOLLARS, TOKENS, Quantity, roomier
from tallow.config.agents import Agent
from tallow.meter.budget_status import Spender, cap_in_force
from tallow.meter.caps import HARD_CAPS, Per
from tallow.meter.halt import halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import read_cap
from tallow.meter.resets import POLL_SECONDS, WAIT_TITLE, instead_of_waiting, wait_message
from tallow.meter.window_caps import login_of, note_pause, reached_window_cap
from tallow.store import journal
from tallow.store.journal import EventKind, Urgency
from tallow.trials.evidence import Cost, Evidence, Slot
from tallow.trials.trial import Bench


def why_over_budget(
    evidence: Evidence, slots: Sequence[Slot], left_tokens: int | None, *, at_worst: bool
) -> str | None:
    """Return why these pairs do not fit in the tokens that are left, if they do not."""
    cost, needs = _need(evidence, slots)
    if at_worst:
        count = sum(len(evidence.missing(slot)) for slot in slots)
        cost = Cost(count * evidence.comparison.max_tokens_per_trial, None)
        needs = f"The next pair may cost {cost}"
    if left_tokens is not None and cost.tokens > left_tokens:
        return f"{needs}, and {max(left_tokens, 0):,} are left in the budget."
    return None


def why_no_room(bench: Bench, evidence: Evidence, slots: Sequence[Slot]) -> str | None:
    """Return which hard cap these pairs would pass. With no history, any room at all will do."""
    store, spender = bench.store, Spender(bench.run.id)
    settings = settings_in_force(store, bench.run.id)
    cost, needs = _need(evidence, slots)
    amounts = {TOKENS: cost.tokens, DOLLARS: cost.usd or 0}
    for cap in HARD_CAPS:
        if cap.unit in amounts and cap_in_force(store, cap, spender, settings.limits):
            reading = read_cap(store, cap, spender, settings)
            total = reading.counted + amounts[cap.unit]
            if reading.is_reached or total > reading.cap:
                higher = Quantity(roomier(total, cap.unit), cap.unit)
                # A bare `resume` may choose another run that is waiting.
                resume = f"tallow resume {bench.run.id}"
                way_on = f"`{resume} --budget {higher.typed}` goes on."
                if cap.scope is Per.DAY:
                    way_on = f"Raise it or wait for tomorrow, and `{resume}` goes on."
                return (
                    f"{needs}, which does not fit in {cap.setting}: {reading} are spent. {way_on}"
                )
    return None


def has_a_full_window(bench: Bench, *, may_wait: bool) -> bool:
    """Return whether an arm's subscription is at its cap. It may first wait for the reset."""
    store, run_id = bench.store, bench.run.id
    settings = settings_in_force(store, run_id)
    for arm in (bench.comparison.old, bench.comparison.new):
        login = login_of(settings, Agent.model_validate(arm.agent))
        if reached := reached_window_cap(store, run_id, login, settings.limits):
            if may_wait:
                until = reached.budget.resets_at or 0
                if halt := instead_of_waiting(store, run_id, str(reached), until):
                    note_pause(store, run_id, login, reached)
                    raise halt.adding(reached.way_on)
                wait_until(bench, str(reached), until)
            return True
    return False


def wait_until(bench: Bench, cause: str, until: float) -> None:
    store, run_id = bench.store, bench.run.id
    until = max(until, time.time() + 1)
    words, kind = (WAIT_TITLE, wait_message(cause, until)), EventKind.LIMIT_WAIT
    fields = {"resets_at": until, "story": None}
    journal.append(store, run_id, kind, *words, Urgency.NOTIFY, **fields)
    while time.time() < until:
        halt_if_due(store, run_id)
        time.sleep(POLL_SECONDS)
    journal.append(store, run_id, EventKind.WAIT_OVER, "going on")


def _need(evidence: Evidence, slots: Sequence[Slot]) -> tuple[Cost, str]:
    if not evidence.has_history:
        return Cost(1, None), "A pair is due"
    cost = evidence.likely_cost(slots)
    return cost, f"The next pair should cost {cost}"
