"""The little of a project's history that an editor still shows."""

from tallow.runs.liveness import observe
from tallow.store import journal, latches, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run, RunKind
from tallow.store.stories import Phase

_LAUNCHES = (EventKind.RUN_START, EventKind.RUN_RESUME)
_OPENINGS = (
    EventKind.STORY_START,
    EventKind.STORY_BUDGET_EXCEEDED,
    EventKind.SESSION_BUDGET_EXCEEDED,
)


class History:
    """Follows the journal, so that a refresh costs the same however much has finished."""

    def __init__(self, project_id: str | None) -> None:
        self.project_id = project_id
        self.warned_stories: list[int] = []
        """Those that are not done."""
        self.warned_sessions: list[str] = []
        self._latest: dict[bool, str] = {}
        self._seen_event = 0

    def catch_up(self, store: Store) -> None:
        newest, kinds = journal.newest_id(store), _LAUNCHES + _OPENINGS
        events = journal.run_events_between(store, self.project_id, kinds, self._seen_event, newest)
        for event in events:
            if event["kind"] in _LAUNCHES:
                is_night = event["run_kind"] == RunKind.NIGHT
                self._latest.pop(is_night, None)
                self._latest[is_night] = event["run_id"]
        if any(event["kind"] in _OPENINGS for event in events):
            self._read_latches(store)
        self._seen_event = newest

    def latest_runs(self, store: Store) -> list[Run]:
        """The night and the other run last started or resumed, as any live one is. Newest last."""
        return [observe(store, run_id) for run_id in self._latest.values()]

    def story_run(self, store: Store) -> Run | None:
        """The latest that is not a night."""
        return observe(store, self._latest[False]) if False in self._latest else None

    def _read_latches(self, store: Store) -> None:
        def is_open(story_id: int | None) -> bool:
            return story_id is not None and stories.last_phase(store, story_id) is not Phase.DONE

        story_ids = map(
            int, latches.subjects(store, EventKind.STORY_BUDGET_EXCEEDED, self.project_id)
        )
        self.warned_stories = [*filter(is_open, story_ids)]
        self.warned_sessions = [
            session_id
            for session_id in latches.subjects(
                store, EventKind.SESSION_BUDGET_EXCEEDED, self.project_id
            )
            if is_open(sessions.get(store, session_id).story_id)
        ]
