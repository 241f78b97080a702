"""Stories, which outlive runs, and how far each got in a run."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import TypedDict

from tallow.store.database import Row, Store

_LISTS = ("closes", "conflicts", "carries")
_UNSETTLED = "phase NOT IN ('done', 'deferred')"


@dataclass(frozen=True)
class StoredStory:
    id: int
    project_id: str
    backlog: str
    """Relative to the project, so that a move keeps the story's spend."""
    key: str
    raised_cap: int | None


class Phase(StrEnum):
    TRIAGING = "triaging"
    PLANNING = "planning"
    DEVELOPING = "developing"
    VERIFYING = "verifying"
    REVIEWING = "reviewing"
    COMMITTING = "committing"
    DEFERRING = "deferring"
    CARRIED = "carried"
    """Its checks cannot pass yet, and a later story has its work."""
    DONE = "done"
    DEFERRED = "deferred"
    ESCALATED = "escalated"


@dataclass(frozen=True)
class Progress:
    """One story in one run. The fields are the columns of the `progress` table."""

    run_id: str
    story_id: int
    title: str
    text: str
    written_status: str
    branch: str
    baseline: str
    """The commit that the story's change is measured from."""
    restore_point: str
    """What a deferral goes back to: the latest commit, less the story's own."""
    started_at: float
    phase: Phase = Phase.DEVELOPING
    failed_attempts: int = 0
    failed_reviews: int = 0
    feedback: str = ""
    """What the next develop session has to put right."""
    reason: str = ""
    session_id: str | None = None
    """The session of this phase, until its result has been acted on."""
    verified_tree: str | None = None
    commit_id: str | None = None
    saved_ref: str | None = None
    closes: tuple[str, ...] = ()
    """Entries of deferred work that finishing the story closes."""
    status_when_escalated: str | None = None
    worktree: str | None = None
    """Relative to the run's folder. None for a story that works in the user's own tree."""
    catch_up_ref: str | None = None
    """Holds the work while the worktree is moved on to newer commits."""
    conflicts: tuple[str, ...] = ()
    aside_ref: str | None = None
    """Holds work that is out of the work tree, and has to be brought back before the next step."""
    carries: tuple[str, ...] = ()
    """The keys of the carried stories whose work this one began with."""
    unmarked_commits: str = ""
    """The story's own commits from before store format 3, which the reflog does not mark."""

    @property
    def is_settled(self) -> bool:
        return self.phase in (Phase.DONE, Phase.DEFERRED)

    @property
    def is_deferred(self) -> bool:
        return self.phase is Phase.DEFERRED

    @property
    def is_over(self) -> bool:
        """Return whether the story needs no more sessions of its own, and no work tree."""
        return self.is_settled or self.phase is Phase.CARRIED

    @property
    def is_parked(self) -> bool:
        """Return whether it waits for an answer with its work set aside, so others can go on."""
        return self.phase is Phase.ESCALATED and self.saved_ref is not None


class Changes(TypedDict, total=False):
    """The fields of a Progress that a story's steps may change."""

    text: str
    written_status: str
    baseline: str
    restore_point: str
    phase: Phase
    failed_attempts: int
    failed_reviews: int
    feedback: str
    reason: str
    session_id: str | None
    verified_tree: str | None
    commit_id: str | None
    saved_ref: str | None
    closes: tuple[str, ...]
    status_when_escalated: str | None
    worktree: str | None
    catch_up_ref: str | None
    conflicts: tuple[str, ...]
    aside_ref: str | None
    unmarked_commits: str


def identify(store: Store, project_id: str, backlog: str, key: str) -> StoredStory:
    sql = "INSERT OR IGNORE INTO stories (project_id, backlog, key) VALUES (?, ?, ?)"
    store.change(sql, project_id, backlog, key)
    sql = "SELECT * FROM stories WHERE project_id = ? AND backlog = ? AND key = ?"
    return StoredStory(**store.rows(sql, project_id, backlog, key)[0])


def get(store: Store, story_id: int) -> StoredStory:
    return StoredStory(**store.rows("SELECT * FROM stories WHERE id = ?", story_id)[0])


def last_worked_on(store: Store, project_id: str | None, key: str) -> StoredStory | None:
    """Return the story with this key that was run last. Several backlogs may have the key."""
    sql = """SELECT stories.* FROM stories JOIN progress ON story_id = id
             WHERE project_id = ? AND key = ? ORDER BY progress.rowid DESC LIMIT 1"""
    row = store.row(sql, project_id, key)
    return StoredStory(**row) if row else None


def raise_cap(store: Store, story_id: int, cap_tokens: int) -> None:
    store.update("stories", {"id": story_id}, raised_cap=cap_tokens)


def begin(store: Store, progress: Progress) -> None:
    store.insert("progress", _columns(progress))


def save(store: Store, progress: Progress) -> None:
    where = {"run_id": progress.run_id, "story_id": progress.story_id}
    store.update("progress", where, **_columns(progress))


def in_run(store: Store, run_id: str, *, only_unsettled: bool = False) -> list[Progress]:
    """Return the progress of the run's stories, in the order begun."""
    wanted = _UNSETTLED if only_unsettled else "true"
    rows = store.rows(
        f"SELECT * FROM progress WHERE run_id = ? AND {wanted} ORDER BY rowid", run_id
    )
    return [_progress(row) for row in rows]


def carried_in_run(store: Store, run_id: str) -> dict[str, Progress]:
    """Return the run's carried stories by key, in the order begun."""
    unsettled = in_run(store, run_id, only_unsettled=True)
    return {get(store, p.story_id).key: p for p in unsettled if p.phase is Phase.CARRIED}


def done_on_branches(
    store: Store, project_id: str | None, backlog: str
) -> list[tuple[str, Progress]]:
    """Return the backlog's stories that runs have finished on branches of their own, with keys."""
    sql = """SELECT progress.* FROM progress CROSS JOIN stories ON stories.id = story_id
             CROSS JOIN runs ON runs.id = run_id WHERE stories.project_id = ? AND backlog = ?
             AND phase = 'done' AND json_extract(options, '$.branch') NOT NULL"""
    found = map(_progress, store.rows(sql, project_id, backlog))
    return [(get(store, each.story_id).key, each) for each in found]


def committed(store: Store, project_id: str | None) -> list[tuple[str, Progress]]:
    """Return the project's stories that were finished with a commit, with their keys."""
    sql = """SELECT progress.* FROM stories JOIN progress ON story_id = id
             WHERE project_id = ? AND phase = 'done' AND commit_id IS NOT NULL"""
    found = map(_progress, store.rows(sql, project_id))
    return [(get(store, each.story_id).key, each) for each in found]


def unsettled_phases(store: Store, run_id: str) -> dict[str, Phase]:
    """Return the phase of each story that is neither done nor deferred, by key."""
    sql = f"""SELECT key, phase FROM progress CROSS JOIN stories ON id = story_id
              WHERE run_id = ? AND {_UNSETTLED}"""
    return {key: Phase(phase) for key, phase in store.rows(sql, run_id)}


def progress_of(store: Store, run_id: str, story_id: int | None) -> Progress:
    sql = "SELECT * FROM progress WHERE run_id = ? AND story_id = ?"
    return _progress(store.rows(sql, run_id, story_id)[0])


def latest_tries(
    store: Store, project_id: str | None, backlog: str, key: str, most: int
) -> list[Progress]:
    """Return the story's progress in its latest runs, the newest first."""
    sql = """SELECT progress.* FROM stories JOIN progress ON story_id = id
             WHERE project_id = ? AND backlog = ? AND key = ?
             ORDER BY progress.rowid DESC LIMIT ?"""
    return [_progress(row) for row in store.rows(sql, project_id, backlog, key, most)]


def settled_tries(
    store: Store, project_id: str | None, key: str, backlog: str | None = None
) -> list[Progress]:
    """Return each time that a story with this key was done or deferred, the latest first."""
    sql = f"""SELECT progress.* FROM stories JOIN progress ON story_id = id
              WHERE project_id = ? AND key = ? AND backlog = coalesce(?, backlog)
              AND NOT {_UNSETTLED} ORDER BY progress.rowid DESC"""
    return [*map(_progress, store.rows(sql, project_id, key, backlog))]


def keys_with_saved_work(store: Store, project_id: str | None) -> list[str]:
    """Return the keys of the stories that a run deferred with work, the latest first."""
    sql = """SELECT key FROM stories JOIN progress ON story_id = id
             WHERE project_id = ? AND phase = 'deferred' AND saved_ref IS NOT NULL
             GROUP BY key ORDER BY max(progress.rowid) DESC"""
    return [row["key"] for row in store.rows(sql, project_id)]


def last_phase(store: Store, story_id: int) -> Phase | None:
    sql = "SELECT phase FROM progress WHERE story_id = ? ORDER BY rowid DESC LIMIT 1"
    phase = store.value(sql, story_id)
    return Phase(phase) if phase else None


def _progress(row: Row) -> Progress:
    lists = {column: tuple(json.loads(row[column])) for column in _LISTS}
    return Progress(**{**row, **lists, "phase": Phase(row["phase"])})


def _columns(progress: Progress) -> dict[str, object]:
    return asdict(progress) | {column: json.dumps(getattr(progress, column)) for column in _LISTS}


def forget_saved_ref(store: Store, ref: str) -> None:
    store.rows("UPDATE progress SET saved_ref = NULL WHERE saved_ref = ?", ref)
