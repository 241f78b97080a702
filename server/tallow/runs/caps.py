"""Raise a cap. It reaches a live run through the store, never through tallow.toml."""

import time

from tallow.budget.caps import is_higher
from tallow.budget.units import Quantity
from tallow.config.edit import write_setting
from tallow.config.limits import Limits
from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.meter.budget_status import (
    Spender,
    cap_in_force,
    night_budget,
    set_cap_for_now,
    story_budget,
)
from tallow.meter.caps import NIGHT_CAP, STORY_CAP, Effect, Per
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import rearm
from tallow.runs.amounts import find_cap, journal_raise, read_amount
from tallow.runs.launch import refuse_at_a_hard_cap
from tallow.runs.live_settings import set_limit
from tallow.runs.liveness import find_run, live_runs, observe
from tallow.runs.project import Project
from tallow.runs.resume import resume
from tallow.store import latches, sessions, stories
from tallow.store.database import Store
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, State
from tallow.system.errors import RefusedError

_WINDING_UP_SECONDS = 10


def raise_cap(
    store: Store,
    project: Project,
    limit: str,
    given: object,
    story_key: str | None = None,
    *,
    may_lower: bool = True,
) -> Quantity:
    """Set the cap for live runs and in tallow.toml or, with `story_key`, for that story alone.

    Without `may_lower`, the file and each run keep a higher cap that they have.
    """
    cap = find_cap(limit)
    amount = read_amount(cap, given)
    if story_key is not None and cap.scope is not Per.STORY:
        raise RefusedError(f"Only {STORY_CAP.setting} can be raised for one story.")
    live = live_runs(store, project)

    def takes_it(settings: Settings) -> bool:
        return may_lower or not is_higher(cap.amount(settings.limits), amount.value)

    if story_key is None:
        # Under one lock, so that no editor takes the change for one that the run lacks.
        with store.write():
            if may_lower or takes_it(load_settings(project.root)):
                write_setting(project.root, f"limits.{cap.setting}", amount.value)
            for run in live:
                if takes_it(settings_in_force(store, run.id)):
                    set_limit(store, run.id, cap.setting, amount.value)
    limits = (settings_in_force(store, live[0].id) if live else load_settings(project.root)).limits
    with store.write():
        if story_key is not None:
            _raise_one_story(store, project, story_key, int(amount.value), limits)
        for story_id in latches.subjects(store, STORY_CAP.kind, project.id):
            rearm(store, STORY_CAP, Spender(story=stories.get(store, int(story_id))), limits)
        for run in live:
            journal_raise(store, run.id, cap, amount, story_key)
    return amount


def go_on_with_cap(store: Store, project: Project, name: str, limit: str, given: object) -> None:
    """Raise a cap for this run or this day alone, and resume the run unless it is live.

    With no amount given, a night gets about twice what it has spent by now.
    """
    cap, run = find_cap(limit), find_run(store, project, name)
    if not (cap.effect is Effect.PAUSE or (cap is NIGHT_CAP and run.is_night)):
        raise RefusedError(f"{cap.setting} cannot be raised for run {run.id} alone.")
    if cap is NIGHT_CAP:
        run = _once_wound_up(store, run)
        if run.state is State.FINISHED and not was_cut_short(store, run):
            raise RefusedError("The night has finished every step, so it needs no higher cap.")
        given = _room_for_a_night(store, project, run) if given is None else given
    amount = read_amount(cap, given)
    if run.state is State.RUNNING:
        with store.write():
            limits = settings_in_force(store, run.id).limits
            set_cap_for_now(store, cap, run.id, limits, amount.value)
            journal_raise(store, run.id, cap, amount)
        return
    settings = load_settings(project.root)
    if cap is NIGHT_CAP:
        # Otherwise the budget would go to the hard cap.
        refuse_at_a_hard_cap(store, run.id, settings, "Raise that first.")
        resume(store, project, run.id, budgets=[amount])
    else:
        # Kept even if another hard cap then refuses the resume, so each can be raised in turn.
        set_cap_for_now(store, cap, run.id, settings.limits, amount.value)
        resume(store, project, run.id)


def _room_for_a_night(store: Store, project: Project, run: Run) -> float:
    """Return about twice its spend, unless it has been given room since it met its cap."""
    budget = night_budget(store, run.id)
    if run.state is State.RUNNING:
        met, cap_now = latches.tripped_cap(store, NIGHT_CAP.kind, run.id) or 0, float(budget.cap)
    else:
        limits = load_settings(project.root).limits
        met, cap_now = budget.cap, cap_in_force(store, NIGHT_CAP, Spender(run.id), limits)
    has_room = is_higher(cap_now, met) and is_higher(cap_now, budget.weighted)
    return cap_now if has_room else budget.cap and budget.roomier.value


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
