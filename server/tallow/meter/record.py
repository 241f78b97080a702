"""Record usage and check the caps."""

from collections.abc import Sequence

from tallow.budget import caps
from tallow.budget.usage import Request
from tallow.config.models import Limits
from tallow.meter.attention import write_attention
from tallow.meter.budget_status import BudgetStatus, session_budget, story_budget
from tallow.meter.in_force import settings_in_force
from tallow.meter.night import announce_night_cap, night_budget
from tallow.store import journal, latches, ledger, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.event_kinds import EventKind
from tallow.store.sessions import Session
from tallow.store.stories import StoredStory


def record_usage(store: Store, session_id: str, requests: Sequence[Request]) -> None:
    """The usage, the latches that it trips and their journal entries commit together."""
    with store.write():
        session = sessions.get(store, session_id)
        limits = settings_in_force(store, session.run_id).limits
        story = stories.get(store, session.story_id) if session.story_id else None
        if story:
            rearm_story(store, story, limits)
            rearm_latch(
                store,
                EventKind.SESSION_BUDGET_EXCEEDED,
                session.id,
                session_budget(session, limits),
            )
        for request in requests:
            ledger.record(store, session_id, request)
        if story is None:
            if runs.get(store, session.run_id).is_night:
                _check_night(store, session.run_id)
            return
        session = sessions.get(store, session_id)
        warned = [check(store, session, story, limits) for check in (_check_story, _check_session)]
    if any(warned):
        write_attention(store, session.run_id)


def rearm_story(store: Store, story: StoredStory, limits: Limits) -> None:
    rearm_latch(
        store, EventKind.STORY_BUDGET_EXCEEDED, story.id, story_budget(store, story, limits)
    )


def rearm_latch(store: Store, kind: str, subject: object, budget: BudgetStatus) -> None:
    """Only a higher cap re-arms a latch: a lower weight that shrinks the spend does not."""
    tripped_cap = latches.tripped_cap(store, kind, subject)
    if tripped_cap and caps.is_higher(budget.cap, tripped_cap) and not budget.is_over:
        latches.rearm(store, kind, subject)


def _check_night(store: Store, run_id: str) -> None:
    if night_budget(store, run_id).is_reached:
        announce_night_cap(store, run_id)


def _check_story(store: Store, session: Session, story: StoredStory, limits: Limits) -> bool:
    budget = story_budget(store, story, limits)
    if not budget.is_over:
        return False
    if not latches.trip(
        store, EventKind.STORY_BUDGET_EXCEEDED, story.id, story.project_id, budget.cap
    ):
        return False
    title = f"story token budget exceeded: {story.key}"
    message = story_warning(budget, limits.story_budget_mode)
    _announce(store, session, story, EventKind.STORY_BUDGET_EXCEEDED, title, message, budget)
    return True


def _check_session(store: Store, session: Session, story: StoredStory, limits: Limits) -> bool:
    budget = session_budget(session, limits)
    if not budget.is_over:
        return False
    if not latches.trip(
        store, EventKind.SESSION_BUDGET_EXCEEDED, session.id, story.project_id, budget.cap
    ):
        return False
    enforced = limits.session_budget_mode == "enforce"
    consequence = "the session is being ended" if enforced else "the session continues"
    title = f"session token budget exceeded: {story.key}"
    message = f"{budget} in one {session.stage} session; {consequence}"
    _announce(store, session, story, EventKind.SESSION_BUDGET_EXCEEDED, title, message, budget)
    return True


def story_warning(budget: BudgetStatus, story_budget_mode: str = "warn") -> str:
    if story_budget_mode == "enforce":
        return (
            f'{budget}; story_budget_mode is "enforce": the agent has session_budget_grace_s to '
            "wrap up, and an unfinished story is deferred. To go on, raise max_tokens_per_story."
        )
    return f"{budget}; advisory: story continues. For a hard stop, set max_tokens_per_run."


def _announce(
    store: Store,
    session: Session,
    story: StoredStory,
    kind: EventKind,
    title: str,
    message: str,
    budget: BudgetStatus,
) -> None:
    journal.append(
        store,
        session.run_id,
        kind,
        title,
        message,
        journal.Urgency.NOTIFY,
        story=story.key,
        session=session.id,
        weighted=budget.weighted,
        total=budget.usage.raw,
        budget=budget.cap,
        estimated=budget.estimated,
    )
