"""Record usage and check the caps."""

from collections.abc import Sequence

from tallow.budget import caps
from tallow.budget.usage import Request
from tallow.config.models import Limits
from tallow.meter.attention import write_attention
from tallow.meter.in_force import settings_in_force
from tallow.meter.night import announce_night_cap, night_standing
from tallow.meter.standing import (
    SESSION_EXCEEDED,
    STORY_EXCEEDED,
    Standing,
    session_standing,
    story_standing,
)
from tallow.store import journal, latches, ledger, runs, sessions, stories
from tallow.store.database import Store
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
            rearm_latch(store, SESSION_EXCEEDED, session.id, session_standing(session, limits))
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
    rearm_latch(store, STORY_EXCEEDED, story.id, story_standing(store, story, limits))


def rearm_latch(store: Store, kind: str, subject: object, standing: Standing) -> None:
    """Only a higher cap re-arms a latch: a lower weight that shrinks the spend does not."""
    tripped_cap = latches.tripped_cap(store, kind, subject)
    if tripped_cap and caps.is_higher(standing.cap, tripped_cap) and not standing.is_over:
        latches.rearm(store, kind, subject)


def _check_night(store: Store, run_id: str) -> None:
    if night_standing(store, run_id).is_reached:
        announce_night_cap(store, run_id)


def _check_story(store: Store, session: Session, story: StoredStory, limits: Limits) -> bool:
    standing = story_standing(store, story, limits)
    if not standing.is_over:
        return False
    if not latches.trip(store, STORY_EXCEEDED, story.id, story.project_id, standing.cap):
        return False
    title = f"story token budget exceeded: {story.key}"
    message = story_warning(standing, limits.story_budget_mode)
    _announce(store, session, story, STORY_EXCEEDED, title, message, standing)
    return True


def _check_session(store: Store, session: Session, story: StoredStory, limits: Limits) -> bool:
    standing = session_standing(session, limits)
    if not standing.is_over:
        return False
    if not latches.trip(store, SESSION_EXCEEDED, session.id, story.project_id, standing.cap):
        return False
    enforced = limits.session_budget_mode == "enforce"
    consequence = "the session is being ended" if enforced else "the session continues"
    title = f"session token budget exceeded: {story.key}"
    message = f"{standing} in one {session.stage} session; {consequence}"
    _announce(store, session, story, SESSION_EXCEEDED, title, message, standing)
    return True


def story_warning(standing: Standing, story_budget_mode: str = "warn") -> str:
    if story_budget_mode == "enforce":
        return (
            f'{standing}; story_budget_mode is "enforce": the agent has session_budget_grace_s to '
            "wrap up, and an unfinished story is deferred. To go on, raise max_tokens_per_story."
        )
    return f"{standing}; advisory: story continues. For a hard stop, set max_tokens_per_run."


def _announce(
    store: Store,
    session: Session,
    story: StoredStory,
    kind: str,
    title: str,
    message: str,
    standing: Standing,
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
        weighted=standing.weighted,
        total=standing.usage.raw,
        budget=standing.cap,
        estimated=standing.estimated,
    )
