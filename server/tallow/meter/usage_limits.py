"""Read a run's provider usage limits and waits from its journal, so that a crash forgets none."""

import time
from dataclasses import dataclass

from tallow.meter.readings import ReachedCap
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.store.runs import Run, State


@dataclass(frozen=True)
class Limit:
    """A usage limit that an agent has reached, and has not been seen to get past."""

    cause: str
    reached_at: float
    retry_at: float
    has_reset: bool
    """Whether `retry_at` comes from the provider. Otherwise it is only when to look again."""
    times: int
    is_from_before_resume: bool
    is_taken_over: bool
    """Whether the user has been told that the fallback agent took over."""
    reached_cap: ReachedCap | None = None
    """The cap on a subscription's window, if the limit is the user's and not the provider's."""


@dataclass(frozen=True)
class Wait:
    """A live run's wait for a usage limit to reset."""

    until: float
    stories: tuple[str, ...]
    """Empty for a night."""
    is_a_trials: bool = False


def limits_reached(store: Store, run_id: str) -> dict[str, Limit]:
    """Return the run's limits, by the id of the agent that reached each."""
    kinds = (
        EventKind.LIMIT_REACHED,
        EventKind.LIMIT_LIFTED,
        EventKind.FALLBACK,
        EventKind.RUN_RESUME,
    )
    by_agent: dict[str, list[Event]] = {}
    last_resume_id = 0
    for event in journal.of_kinds(store, run_id, kinds):
        if event.kind == EventKind.RUN_RESUME:
            last_resume_id = event.id
        elif event.kind == EventKind.LIMIT_LIFTED:
            by_agent.pop(event.fields["agent_id"], None)
        else:
            by_agent.setdefault(event.fields["agent_id"], []).append(event)
    limits = {}
    for agent_id, events in by_agent.items():
        if reached := [event for event in events if event.kind == EventKind.LIMIT_REACHED]:
            limits[agent_id] = Limit(
                cause=reached[-1].fields["cause"],
                reached_at=reached[-1].ts,
                retry_at=reached[-1].fields["retry_at"],
                has_reset=reached[-1].fields["resets_at"] is not None,
                times=len(reached),
                is_from_before_resume=reached[-1].id < last_resume_id,
                is_taken_over=len(reached) < len(events),
            )
    return limits


def current_wait(store: Store, run: Run) -> Wait | None:
    """Return the wait that the run's worker is in now. `run` must have its true state."""
    if run.state is not State.RUNNING:
        return None
    waits = [
        event
        for event in journal.alerts(store, run.id, EventKind.LIMIT_WAIT)
        if event.fields["resets_at"] > time.time() and not _is_over(store, run, event)
    ]
    if not waits:
        return None
    until = min(event.fields["resets_at"] for event in waits)
    keys = filter(None, dict.fromkeys(each.fields["story"] for each in waits))
    return Wait(until, tuple(keys), run.is_trial)


def _is_over(store: Store, run: Run, wait: Event) -> bool:
    """Return whether the story or night has gone on since, or the run has been resumed."""
    kinds = EventKind.RUN_RESUME, EventKind.SESSION_START, EventKind.WAIT_OVER
    later = journal.of_kinds(store, run.id, kinds, after_id=wait.id)
    return any(event.fields.get("story") in (None, wait.fields["story"]) for event in later)
