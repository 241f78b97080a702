"""Save what an agent says of its subscription's windows, and read a window against its cap."""

import time

from tallow.agents import NAMES, profile
from tallow.budget.caps import WindowStatus
from tallow.budget.windows import Login, window_name
from tallow.meter.budget_status import Spender, cap_in_force
from tallow.meter.caps import Cap, CapSettings
from tallow.meter.windows import Window, saved_windows
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind
from tallow.system.text import local_time, one_line


def read_window(store: Store, cap: Cap, spender: Spender, limits: CapSettings) -> WindowStatus:
    """Return the use of the spender's login or, with none, of the login that paused its run.

    A limit besides the plan's own may be another model's, so it counts only if it was reported
    since the run began.
    """
    amount = cap_in_force(store, cap, spender, limits)
    login = spender.login or pausing_login(store, spender.run_id)
    now = time.time()
    current = [
        each
        for each in saved_windows(store.directory)
        if (Login(each.agent, each.login), each.minutes) == (login, cap.window_minutes)
        and each.percent_at(now) is not None
        and (not each.limit_id or _is_from_the_run(store, spender.run_id, each))
    ]
    if not (fullest := max(current, key=lambda each: each.percent, default=None)):
        return WindowStatus(None, amount)
    words = f"the {window_name(fullest.minutes)} of {plan_name(fullest)}"
    words += f", which resets at {local_time(fullest.resets_at)}"
    return WindowStatus(fullest.percent, amount, fullest.resets_at, words)


def plan_name(window: Window) -> str:
    title = profile(window.agent).title if window.agent in NAMES else window.agent
    notes = [window.limit_id] * bool(window.limit_id) + ["other login"] * bool(window.login)
    return one_line(f"{title} ({', '.join(notes)})" if notes else title, 80)


def pausing_login(store: Store, run_id: str) -> Login | None:
    """Return the login at whose cap the run has paused since it was last resumed."""
    events = since_resume(store, run_id, EventKind.WINDOW_CAP_REACHED)
    return Login(events[0].fields["agent"], events[0].fields["login"]) if events else None


def since_resume(store: Store, run_id: str, kind: EventKind) -> list[Event]:
    events = journal.alerts(store, run_id, kind)
    if not events:
        return []
    resumes = journal.of_kinds(store, run_id, (EventKind.RUN_RESUME,), after_id=events[0].id)
    return [event for event in events if not resumes or event.id > resumes[-1].id]


def _is_from_the_run(store: Store, run_id: str, window: Window) -> bool:
    return bool(run_id) and window.seen_at >= runs.get(store, run_id).started_at
