"""Raise a cap. It reaches a live run through the store, never through tallow.toml."""

import time

from pydantic import ValidationError

from tallow.budget.caps import is_higher, roomier_cap
from tallow.config.edit import write_setting
from tallow.config.load import load_settings
from tallow.config.models import Limits
from tallow.meter.budget_status import Spender, night_budget, set_cap_for_now, story_budget
from tallow.meter.caps import NIGHT_CAP, STORY_CAP, TOKEN_CAPS, Effect, Per
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import rearm
from tallow.runs.launch import refuse_at_a_hard_cap
from tallow.runs.liveness import find_run, live_runs, observe
from tallow.runs.project import Project
from tallow.runs.resume import resume
from tallow.store import journal, latches, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, State
from tallow.system.errors import RefusedError

_WINDING_UP_SECONDS = 10


def raise_cap(
    store: Store, project: Project, limit: str, tokens: object, story_key: str | None = None
) -> None:
    """Set the cap for live runs and in tallow.toml or, with `story_key`, for that story alone."""
    limit = limit.removeprefix("limits.")
    cap_tokens = checked_cap(limit, tokens)
    if story_key is not None and TOKEN_CAPS[limit].scope is not Per.STORY:
        raise RefusedError(f"Only {STORY_CAP.setting} can be raised for one story.")
    live = live_runs(store, project)
    if story_key is None:
        write_setting(project.root, f"limits.{limit}", cap_tokens)
        for run in live:
            _set_limit(store, run.id, limit, cap_tokens)
    limits = (settings_in_force(store, live[0].id) if live else load_settings(project.root)).limits
    with store.write():
        if story_key is not None:
            _raise_one_story(store, project, story_key, cap_tokens, limits)
        for story_id in latches.subjects(store, STORY_CAP.kind, project.id):
            rearm(store, STORY_CAP, Spender(story=stories.get(store, int(story_id))), limits)
        for run in live:
            _journal_raise(store, run, limit, cap_tokens, story_key)


def go_on_with_cap(store: Store, project: Project, name: str, limit: str, tokens: object) -> None:
    """Raise a cap for this run or this day alone, and resume the run unless it is live.

    With no `tokens`, a night gets about twice what it has spent by now.
    """
    limit, run = limit.removeprefix("limits."), find_run(store, project, name)
    cap = TOKEN_CAPS.get(limit)
    if not cap or not (cap.effect is Effect.PAUSE or (cap is NIGHT_CAP and run.is_night)):
        raise RefusedError(f"{limit} cannot be raised for run {run.id} alone.")
    if cap is NIGHT_CAP:
        run, budget = _once_wound_up(store, run), night_budget(store, run.id)
        tokens = roomier_cap(budget) if tokens is None else tokens
    cap_tokens = checked_cap(limit, tokens)
    if run.state is State.RUNNING:
        with store.write():
            limits = settings_in_force(store, run.id).limits
            set_cap_for_now(store, cap, run.id, limits, cap_tokens)
            _journal_raise(store, run, limit, cap_tokens, None)
        return
    limits = load_settings(project.root).limits
    if cap is NIGHT_CAP:
        # Otherwise the budget would go to the hard cap.
        refuse_at_a_hard_cap(store, run.id, limits, "Raise that first.")
        resume(store, project, run.id, budget=cap_tokens)
    else:
        # Kept even if the other hard cap then refuses the resume, so each can be raised in turn.
        set_cap_for_now(store, cap, run.id, limits, cap_tokens)
        resume(store, project, run.id)


def _once_wound_up(store: Store, run: Run) -> Run:
    """Wait for a night that is skipping its last steps to end, since only a resume redoes them."""
    deadline = time.monotonic() + _WINDING_UP_SECONDS
    while (
        (run := observe(store, run.id)).state is State.RUNNING
        and night_budget(store, run.id).is_reached
        and all(step.ended_at for step in sessions.of_run(store, run.id))
        and time.monotonic() < deadline
    ):
        time.sleep(0.05)
    return run


def _journal_raise(
    store: Store, run: Run, limit: str, cap_tokens: int, story_key: str | None
) -> None:
    cap = f"a cap of {cap_tokens:,} weighted tokens" if cap_tokens else "no cap"
    words = f"{story_key or limit} now has {cap}"
    fields = {"limit": limit, "tokens": cap_tokens, "story": story_key}
    journal.append(store, run.id, EventKind.BUDGET_RAISED, "cap raised", words, **fields)


def checked_cap(limit: str, tokens: object) -> int:
    """Return `tokens` as a value for this token cap, or refuse it."""
    if limit not in TOKEN_CAPS:
        raise RefusedError(f"{limit} is not a token cap. They are {', '.join(TOKEN_CAPS)}.")
    try:
        if tokens is not None:
            return int(getattr(Limits.model_validate({limit: tokens}), limit))
    except ValidationError:
        pass
    raise RefusedError(
        f"A cap is a whole number of tokens, 0 or more, such as 500000, not {tokens!r}."
    )


def _set_limit(store: Store, run_id: str, limit: str, cap_tokens: int) -> None:
    with store.write():
        settings = settings_in_force(store, run_id)
        limits = settings.limits.model_copy(update={limit: cap_tokens})
        raised = settings.model_copy(update={"limits": limits})
        runs.set_settings(store, run_id, raised.model_dump_json())


def _raise_one_story(
    store: Store, project: Project, key: str, cap_tokens: int, limits: Limits
) -> None:
    story = stories.last_worked_on(store, project.id, key)
    if story is None:
        raise RefusedError(f"No run has worked on a story {key}.")
    cap_now = story_budget(store, story, limits).cap
    if is_higher(cap_now, cap_tokens):
        raise RefusedError(f"{key} already has a higher cap than {cap_tokens:,} weighted tokens.")
    stories.raise_cap(store, story.id, cap_tokens)
