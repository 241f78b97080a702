"""The part of a project's history that an editor still shows: the latest runs and open warnings."""

import time

from tallow.meter.caps import WARNING_CAPS, Cap, Per
from tallow.runs.liveness import observe
from tallow.store import journal, latches, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, RunKind
from tallow.store.stories import Phase
from tallow.views.editor.deferrals import WAIT_SECONDS, Deferral, standing_deferrals

_LAUNCHES = (EventKind.RUN_START, EventKind.RUN_RESUME)
_MAY_OPEN_A_WARNING = (EventKind.STORY_START, *(cap.kind for cap in WARNING_CAPS.values()))
_MAY_CHANGE_DEFERRALS = (EventKind.STORY_START, EventKind.STORY_DEFERRED, EventKind.RUN_FINISHED)


class History:
    """Follows the journal's new events, so that a refresh costs the same however long it is."""

    def __init__(self, project_id: str | None) -> None:
        self.project_id = project_id
        self.warned: list[tuple[Cap, str]] = []
        """Each cap that has warned of a story that is not done, with its latch's subject."""
        self._latest: dict[RunKind, str] = {}
        self._deferrals: list[Deferral] | None = None
        self._seen_event = 0

    def catch_up(self, store: Store) -> None:
        newest, kinds = (
            journal.newest_id(store),
            _LAUNCHES + _MAY_OPEN_A_WARNING + _MAY_CHANGE_DEFERRALS,
        )
        events = journal.run_events_between(store, self.project_id, kinds, self._seen_event, newest)
        for event in events:
            if event["kind"] in _LAUNCHES:
                lane = RunKind(event["run_kind"]).lane
                self._latest.pop(lane, None)
                self._latest[lane] = event["run_id"]
        if any(event["kind"] in _MAY_OPEN_A_WARNING for event in events):
            self._read_latches(store)
        if any(event["kind"] in _MAY_CHANGE_DEFERRALS for event in events):
            self._deferrals = None
        self._seen_event = newest

    def deferrals(self, store: Store) -> list[Deferral]:
        """Return the deferrals whose stories no later run has taken up."""
        if self._deferrals is None:
            events = journal.undismissed(store, self.project_id, time.time() - WAIT_SECONDS)
            self._deferrals = standing_deferrals(store, self.project_id, events)
        return self._deferrals

    def latest_runs(self, store: Store) -> list[Run]:
        """Return the last run of each lane to start or resume, newest last."""
        return [observe(store, run_id) for run_id in self._latest.values()]

    def story_run(self, store: Store) -> Run | None:
        """Return the latest run of stories, which may be a sweep."""
        run_id = self._latest.get(RunKind.STORIES)
        return observe(store, run_id) if run_id else None

    def _read_latches(self, store: Store) -> None:
        def is_open(cap: Cap, subject: str) -> bool:
            is_story = cap.scope is Per.STORY
            story_id = int(subject) if is_story else sessions.get(store, subject).story_id
            return story_id is not None and stories.last_phase(store, story_id) is not Phase.DONE

        self.warned = [
            (cap, subject)
            for cap in WARNING_CAPS.values()
            for subject in latches.subjects(store, cap.kind, self.project_id)
            if is_open(cap, subject)
        ]
