"""The user's own sessions, as an editor shows them."""

import time
from dataclasses import replace

from tallow.config.models import Settings
from tallow.meter.own_sessions import LiveSession, inbox, live_sessions, warn_of_overruns
from tallow.runs.project import Project
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.tallies import Scope
from tallow.system.repositories import main_root
from tallow.system.text import one_line
from tallow.views.notices import Notice
from tallow.views.numbers import short_budget
from tallow.views.status_bar import StatusBar

_MOST_LISTED = 5


class OwnSessions:
    """One a window, since only what is spent after it opened can warn."""

    def __init__(self, project: Project) -> None:
        self.root = main_root(project.root)
        self._opened_at = time.time()

    def check(self, store: Store, project_id: str | None, settings: Settings) -> list[LiveSession]:
        live = live_sessions(store, Scope(project_id, self.root), settings.limits)
        warn_of_overruns(store, self.root, live, self._opened_at)
        return live

    def claim_notices(self, store: Store) -> list[Notice]:
        events = journal.claim_notifications(store, inbox(self.root))
        return [Notice(event.text, "warning", []) for event in events]


def with_own_sessions(status: StatusBar, live: list[LiveSession]) -> StatusBar:
    if not live:
        return status
    latest, others = live[0], f" (+{len(live) - 1})" if live[1:] else ""
    part = f"your {latest.session.agent} {short_budget(latest.budget)}{others}"
    lines = [f"Your {one_line(each.name, 80)}: {each.budget}" for each in live[:_MOST_LISTED]]
    is_over = any(each.budget.is_over for each in live)
    return replace(
        status,
        text=f"{status.text} · {part}" if status.state else f"Tallow: {part}",
        tooltip="\n\n".join(filter(None, [status.tooltip, "\n".join(lines)])),
        severity="warning" if is_over and status.severity == "info" else status.severity,
    )
