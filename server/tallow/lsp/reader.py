"""The server's one connection to a project. All of it blocks, so `Watch` calls it in a thread."""

import time
from dataclasses import replace
from pathlib import Path

from tallow.backlog.trackers import source_paths
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.views.editor.changed_settings import claim_offers
from tallow.views.editor.day import DayWatch
from tallow.views.editor.history import History
from tallow.views.editor.hook_watch import claim_skip_notices
from tallow.views.editor.night_notices import end_notices, small_cap_notices
from tallow.views.editor.notices import Notice
from tallow.views.editor.own_sessions import OwnSessions
from tallow.views.editor.project_files import ProjectFiles
from tallow.views.editor.project_view import EditorView, view_project
from tallow.views.editor.run_notices import claim_notices, finish_notices, resume_offers
from tallow.views.editor.status_bar import with_windows
from tallow.views.editor.story_marks import Marks, story_marks
from tallow.views.windows import known_windows

# A saved file, a dead worker and a new day change nothing in the store, so each has a timer.
_CHECK_SECONDS = 1
_REFRESH_SECONDS = 60


class Reader:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = Store()
        self.files = ProjectFiles(project.root)
        self.history = History(project.id)
        self.own = OwnSessions(self.files)
        self.day = DayWatch(self.files)
        self._seen: object = None
        self._seen_files: object = None
        self._is_live = self._has_offered_resume = False
        self._offered_report: Run | None = None
        self._check_at = self._refresh_at = 0.0
        self._marks: dict[Path, tuple[object, Marks]] = {}
        self._backlogs_of: dict[Path, Path] = {}
        """The backlog of each open file that is a part of one."""

    def view_if_due(self) -> EditorView | None:
        """Return what the editor should show, or None if nothing can have changed."""
        now, state = time.monotonic(), (self.store.data_version(), self.files.buffers)
        if state == self._seen and now < self._check_at:
            return None
        self._check_at = now + _CHECK_SECONDS
        windows = known_windows(self.store)
        files = self.files.stamps(), [each.seen_at for each in windows], self.own.coverage
        is_still = (state, files) == (self._seen, self._seen_files) and not self._is_live
        if is_still and now < self._refresh_at:
            return None
        self._catch_up()
        view = view_project(self.store, self.history, self.files)
        self.own.check(
            self.store, self.history.project_id, everywhere=self.day.counts_every_project
        )
        self._seen, self._seen_files = state, files
        self._is_live = view.status.state is State.RUNNING or bool(self.own.live)
        self._refresh_at = now + _REFRESH_SECONDS
        view = replace(view, status=self.own.added_to(view.status))
        view = self.day.added_to(view, self.store, self.history.project_id)
        return replace(view, status=with_windows(view.status, windows))

    def make_view_due(self) -> None:
        self._seen = None

    def claim_notices(self, *, has_view: bool = True) -> list[Notice]:
        notices = claim_notices(self.store, self.project, has_view=has_view)
        notices += self.own.claim_notices(self.store) + self.day.claim_notices(self.store)
        if self.files.day_caps().caps:  # Without one, hooks would do nothing.
            notices += claim_skip_notices(self.own.live)
        latest = self.history.latest_runs(self.store)
        notices += claim_offers(self.store, latest, self.files)
        notices += small_cap_notices(self.store, latest) + end_notices(self.store, latest)
        if not self._has_offered_resume:
            self._has_offered_resume = True
            offered = [notice.buttons for notice in notices]
            notices += [each for each in resume_offers(latest) if each.buttons not in offered]
        return notices

    def claim_finish_notices(self) -> list[Notice]:
        run = self.history.story_run(self.store)
        if run == self._offered_report:
            return []
        notices, self._offered_report = finish_notices(self.store, run), run
        return notices

    def close(self) -> None:
        self.own.stop()
        self.store.close()

    def marks(self, document: Path) -> Marks:
        """Return a document's hints and lenses, which are made again only if an input changed."""
        version = self.store.data_version()
        self._catch_up()
        run, files = self.history.story_run(self.store), self.files
        path = self._backlogs_of.get(document, document)
        inputs = version, run, files.backlog(path), files.backlog_path(), files.settings()
        if document not in self._marks or self._marks[document][0] != inputs:
            marks = story_marks(self.store, self.history, files, path, document)
            self._marks[document] = inputs, marks
        return self._marks[document][1]

    def open_backlogs(self) -> dict[Path, Path]:
        """Return the open files that have stories: the project's path by the real path."""
        if not self.files.buffers:
            return {}
        self._catch_up()
        run = self.history.story_run(self.store)
        if run is None and not self.files.are_meant_for_tallow():
            return {}
        paths = [self.files.backlog_path(), self.files.deferred_work_path()]
        paths += [self.files.root / run.options.backlog] if run else []
        names = {real.name for real in self.files.buffers}
        self._backlogs_of = {
            source: path
            for path in filter(None, paths)
            for source in source_paths(path)
            if source.name in names
        }
        paths += self._backlogs_of
        return {real: p for p in paths if p and (real := p.resolve()) in self.files.buffers}

    def _catch_up(self) -> None:
        if (project_id := self.project.id) != self.history.project_id:
            self.history = History(project_id)
        self.history.catch_up(self.store)
