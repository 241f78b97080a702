"""What an editor shows of the sessions that the user runs by hand."""

import time
from dataclasses import replace

from tallow.config.models import Settings
from tallow.meter.caps import SESSION_CAP
from tallow.meter.own_sessions import LiveSession, inbox, live_sessions, warn_of_overruns
from tallow.meter.watcher import Coverage
from tallow.meter.watching import Watching
from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import Event
from tallow.system.repositories import main_root
from tallow.system.text import one_line
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.quick_fixes import raise_button
from tallow.views.editor.status_bar import StatusBar
from tallow.views.numbers import short_budget

_MOST_LISTED = 5


class OwnSessions:
    """Watches the user's own sessions for one window, and warns only of spend since it opened."""

    def __init__(self, files: ProjectFiles) -> None:
        self.live: list[LiveSession] = []
        """Those that are over their cap come first, and otherwise the latest."""
        self._files, self._root = files, main_root(files.root)
        self._opened_at = time.time()
        self._last_valid: Settings | None = None
        self._watching: Watching | None = None

    @property
    def coverage(self) -> Coverage | None:
        """How much of the logs has been counted, or None if watching is turned off."""
        if self._watching:
            return self._watching.coverage
        return Coverage() if self._settings().usage.watch else None

    def check(self, store: Store, project_id: str | None, *, everywhere: bool) -> None:
        """Start or stop watching as the settings say, and give any warning that is due."""
        settings = self._settings()
        if not settings.usage.watch:
            self.stop()
            return
        if not self._watching or self._watching.is_everywhere != everywhere:
            self.stop()
            self._watching = Watching(self._root, everywhere=everywhere)
        live = live_sessions(store, project_id, self._root, settings.limits)
        self.live = sorted(live, key=lambda each: not each.budget.is_over)
        warn_of_overruns(store, self._root, live, settings.limits, self._opened_at)

    def stop(self) -> None:
        if self._watching:
            self._watching.stop()
        self._watching, self.live = None, []

    def added_to(self, status: StatusBar) -> StatusBar:
        """Return the bar with the live sessions, and with whatever weakens the watch on them."""
        if self.live:
            first, others = self.live[0], f" (+{len(self.live) - 1})" if self.live[1:] else ""
            part = f"your {first.session.agent} {short_budget(first.budget)}{others}"
            listed = self.live[:_MOST_LISTED]
            lines = [f"{each.budget} in your {one_line(each.name, 80)}" for each in listed]
            status = status.plus(part, lines, warns=first.budget.is_over)
        if (coverage := self.coverage) and coverage.failure and status.text:
            line = f"Your own sessions are not being counted: {one_line(coverage.failure)}"
            status = status.plus("not watching", [line], warns=True)
        if self._files.settings() is None:
            status = status.plus("mistake in settings", self._about_the_mistake(), warns=True)
        return status

    def claim_notices(self, store: Store) -> list[Notice]:
        return [*map(self._notice, journal.claim_notifications(store, inbox(self._root)))]

    def _settings(self) -> Settings:
        """Return the settings to watch by. A mistake in them must not end the watch."""
        self._last_valid = self._files.settings() or self._last_valid
        return self._last_valid or self._files.day_caps().settings

    def _notice(self, event: Event) -> Notice:
        notice = Notice(event.text, "warning")
        for each in self.live:
            if each.budget.is_over and f"your {each.name}:" in event.text:
                return replace(notice, buttons=[raise_button(SESSION_CAP, "", each.budget)])
        return notice

    def _about_the_mistake(self) -> list[str]:
        lines = ["The settings have a mistake, which Problems lists. No run can start."]
        if self._watching:
            caps = "last valid settings" if self._last_valid else "caps that can still be read"
            lines.append(f"Your own sessions are watched under the {caps}.")
        return lines
