"""The journal: what happened in each run, in order, and which of it a person must see."""

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any

from tallow.store.database import Row, Store
from tallow.system.text import one_line

_UNSHOWN = "urgency = 2 AND shown_at IS NULL"
_LISTED = "(SELECT value FROM json_each(?))"
# A dismissal is a latch, whose subject is the event's id.
_DISMISSED = "SELECT 1 FROM latches WHERE kind = 'dismissed' AND subject = CAST(journal.id AS TEXT)"
_MOST_RUNS_TOLD = 20


class EventKind(StrEnum):
    """The kinds of event. Programs rely on each value, so none is ever changed."""

    RUN_START = "run-start"
    RUN_RESUME = "run-resume"
    RUN_PAUSED = "run-paused"
    RUN_STOPPED = "run-stopped"
    RUN_FINISHED = "run-finished"
    RUN_FAILED = "run-failed"
    RUN_INTERRUPTED = "run-interrupted"
    NOTIFY_FAILED = "notify-failed"
    WARNING = "warning"
    SETTINGS_CHANGED = "settings-changed"
    ANSWER = "answer"
    BRANCH = "branch"
    PULL_REQUEST = "pull-request"
    PULL_REQUEST_FAILED = "pull-request-failed"

    STORY_START = "story-start"
    STORY_DONE = "story-done"
    STORY_DEFERRED = "story-deferred"
    STORY_ESCALATED = "story-escalated"
    STORY_CARRIED = "story-carried"
    STORY_AWAITING_OPERATOR = "story-awaiting-operator"
    STORIES_LEFT = "stories-left"
    STORY_NOT_MARKED = "story-not-marked"
    SESSION_START = "session-start"
    SESSION_END = "session-end"
    WORKTREE_SET_UP = "worktree-set-up"
    VERIFY_PASSED = "verify-passed"
    ATTEMPT_FAILED = "attempt-failed"
    CHECKS_RED = "checks-red"
    REVIEW_APPROVED = "review-approved"
    REVIEW_FAILED = "review-failed"
    TRIAGE = "triage"
    TRIAGE_EDITS = "triage-edits"

    BACKLOG_CHANGED = "backlog-changed"
    BACKLOG_RESTORED = "backlog-restored"
    OTHERS_MARKED_DONE = "others-marked-done"
    MARK_TAKEN_BACK = "mark-taken-back"
    NOTES_SAVED = "notes-saved"
    SPEC_SET_ASIDE = "spec-set-aside"
    FILES_REPLACED = "files-replaced"
    WORK_GONE = "work-gone"
    COMMITS_STAND = "commits-stand"
    COMMITS_DROPPED = "commits-dropped"
    HOOKS_CHANGED = "hooks-changed"
    UNMARKED_WORK = "unmarked-work"
    DEFERRAL_NOT_COMMITTED = "deferral-not-committed"
    CONTROL_FILE_NOT_COMMITTED = "control-file-not-committed"

    STORY_BUDGET_EXCEEDED = "token-budget-exceeded"
    SESSION_BUDGET_EXCEEDED = "session-budget-exceeded"
    NIGHT_BUDGET_REACHED = "night-budget-reached"
    DAY_BUDGET_EXCEEDED = "day-budget-exceeded"
    SPEND_UNCOUNTED = "spend-uncounted"
    USAGE_UNLOGGED = "usage-unlogged"
    BUDGET_RAISED = "budget-raised"
    LIMIT_REACHED = "limit-reached"
    LIMIT_LIFTED = "limit-lifted"
    FALLBACK = "fallback"
    LIMIT_WAIT = "usage-limit"
    WAIT_OVER = "wait-over"
    WINDOW_CAP_REACHED = "window-cap-reached"
    WINDOW_UNREPORTED = "window-unreported"

    NIGHT_STEP = "night-step"
    NIGHT_END = "night-end"
    PROPOSAL_READY = "proposal-ready"
    ADOPTED = "adopted"
    SCHEDULED_NIGHT = "scheduled-night"
    SCHEDULED_RUN = "scheduled-run"

    TRIAL_END = "trial-end"
    TRIAL_VERDICT = "trial-verdict"


class Urgency(IntEnum):
    ROUTINE = 0
    ATTENTION = 1
    """Also a line in the run's ATTENTION file, and an alert in an editor."""
    NOTIFY = 2
    """Also a notification, in one editor, once."""


@dataclass(frozen=True)
class Event:
    id: int
    run_id: str | None
    ts: float
    kind: str
    """An EventKind, unless a later release that shares the store wrote it."""
    title: str
    message: str
    fields: dict[str, Any]
    urgency: Urgency

    @property
    def text(self) -> str:
        return f"{self.title}: {self.message}" if self.message else self.title

    def as_json(self) -> dict[str, Any]:
        return {"ts": self.ts, "kind": self.kind, "message": self.text, **self.fields}


def append(
    store: Store,
    run_id: str,
    kind: EventKind,
    title: str,
    message: str = "",
    urgency: Urgency = Urgency.ROUTINE,
    /,
    **fields: object,
) -> None:
    """Add an event. `title` and `message` are for people, and `fields` is for programs."""
    sql = """INSERT INTO journal (project_id, run_id, ts, kind, title, message, fields, urgency)
             SELECT project_id, id, ?, ?, ?, ?, ?, ? FROM runs WHERE id = ?"""
    words = one_line(title), one_line(message, 1_000)
    store.change(sql, time.time(), kind, *words, json.dumps(fields), urgency, run_id)


def notify_project(
    store: Store, project_id: str, kind: EventKind, title: str, message: str, **fields: object
) -> None:
    """Add a notification that belongs to no run."""
    words = {"title": one_line(title), "message": one_line(message, 1_000)}
    about = {"project_id": project_id, "ts": time.time(), "kind": kind}
    store.insert(
        "journal", about | words | {"fields": json.dumps(fields), "urgency": Urgency.NOTIFY}
    )


def get(store: Store, event_id: int) -> Event:
    return _select(store, "WHERE id = ?", event_id)[0]


def of_no_run(store: Store, project_id: str, *, since: float) -> list[Event]:
    return _select(store, "WHERE run_id IS NULL AND project_id = ? AND ts > ?", project_id, since)


def of_run(store: Store, run_id: str, *, after_id: int = 0) -> list[Event]:
    return _select(store, "WHERE run_id = ? AND id > ?", run_id, after_id)


def of_kinds(
    store: Store, run_id: str, kinds: tuple[EventKind, ...], *, after_id: int = 0
) -> list[Event]:
    where = f"WHERE run_id = ? AND id > ? AND kind IN {_LISTED}"
    return _select(store, where, run_id, after_id, json.dumps(kinds))


def alerts(store: Store, run_id: str, kind: EventKind | None = None) -> list[Event]:
    """Return the run's events that are more than routine, of one kind or of all."""
    where = "INDEXED BY alerts WHERE run_id = ? AND urgency > 0 AND kind = coalesce(?, kind)"
    return _select(store, where, run_id, kind)


def newest_id(store: Store) -> int:
    return int(store.value("SELECT max(id) FROM journal") or 0)


def run_events_between(
    store: Store, project_id: str | None, kinds: tuple[EventKind, ...], after_id: int, last_id: int
) -> list[Row]:
    """Return the `kind`, `run_id` and `run_kind` of each such event, oldest first."""
    sql = """SELECT journal.kind, run_id, runs.kind AS run_kind
             FROM journal CROSS JOIN runs ON runs.id = run_id
             WHERE journal.id > ? AND journal.id <= ? AND journal.project_id = ?
             AND journal.kind IN (SELECT value FROM json_each(?)) ORDER BY journal.id"""
    return store.rows(sql, after_id, last_id, project_id, json.dumps(kinds))


def claim_notifications(store: Store, project_id: str | None) -> list[Event]:
    """Return the notifications not yet shown. Each goes to one caller, however many ask."""
    return _claim(store, "project_id = ? AND kind != ?", project_id, EventKind.DAY_BUDGET_EXCEEDED)


def claim_alerts(store: Store, project_id: str | None) -> list[Event]:
    """Return the latest runs' events for attention that are not yet shown, each to one caller."""
    where = """INDEXED BY alerts WHERE urgency > 0 AND urgency = 1 AND shown_at IS NULL
        AND run_id IN (SELECT id FROM runs WHERE project_id = ? ORDER BY rowid DESC LIMIT ?)"""
    if not (found := _select(store, where, project_id, _MOST_RUNS_TOLD)):
        return []
    sql = f"UPDATE journal SET shown_at = ? WHERE shown_at IS NULL AND id IN {_LISTED} RETURNING *"
    claimed = store.change(sql, time.time(), json.dumps([event.id for event in found]))
    return sorted(map(_event, claimed), key=lambda event: event.id)


def undismissed(
    store: Store, project_id: str | None, since: float, *, but_for: Collection[str] = ()
) -> list[Event]:
    """Return the events of the project's runs that are more than routine, and not dismissed."""
    where = f"""INDEXED BY alerts WHERE urgency > 0 AND ts > ? AND kind NOT IN {_LISTED}
        AND run_id IN (SELECT id FROM runs WHERE project_id = ?) AND NOT EXISTS ({_DISMISSED})"""
    return _select(store, where, since, json.dumps([*but_for]), project_id)


def dismiss(store: Store, project_id: str | None, event_ids: Sequence[int]) -> None:
    sql = f"""INSERT OR IGNORE INTO latches SELECT 'dismissed', id, project_id, 0 FROM journal
              WHERE project_id = ? AND id IN {_LISTED}"""
    store.change(sql, project_id, json.dumps(event_ids))


def dismissed_among(store: Store, event_ids: Sequence[int]) -> set[int]:
    sql = f"SELECT id FROM journal WHERE id IN {_LISTED} AND EXISTS ({_DISMISSED})"
    return {row["id"] for row in store.rows(sql, json.dumps(event_ids))}


def claim_day_warnings(store: Store, limit: str, folder: str, budget: float) -> list[Event]:
    """Claim the warnings of one day's cap, whichever project gave them."""
    condition = """kind = ? AND json_extract(fields, '$.limit') = ?
        AND json_extract(fields, '$.folder') = ?
        AND abs(json_extract(fields, '$.budget') - ?) < 1e-9"""
    return _claim(store, condition, EventKind.DAY_BUDGET_EXCEEDED, limit, folder, budget)


def _claim(store: Store, condition: str, *parameters: object) -> list[Event]:
    unshown = f"{_UNSHOWN} AND {condition}"
    if not store.row(f"SELECT 1 FROM journal WHERE {unshown}", *parameters):
        return []
    sql = f"UPDATE journal SET shown_at = ? WHERE {unshown} RETURNING *"
    return sorted(map(_event, store.change(sql, time.time(), *parameters)), key=lambda e: e.id)


def claim_routine(store: Store, run_id: str, kind: EventKind) -> list[Event]:
    """Return the run's routine events of a kind that an editor shows, each to one caller."""
    where = "WHERE run_id = ? AND kind = ? AND urgency = 0 AND shown_at IS NULL"
    if not _select(store, where, run_id, kind):
        return []
    sql = f"UPDATE journal SET shown_at = ? {where} RETURNING *"
    return [*map(_event, store.change(sql, time.time(), run_id, kind))]


def unshown(store: Store, run_id: str) -> list[Event]:
    """Return the run's notifications that no editor has claimed."""
    return _select(store, f"WHERE run_id = ? AND {_UNSHOWN}", run_id)


def withdraw_notifications(
    store: Store,
    project_id: str,
    kinds: list[EventKind],
    job: str | None = None,
    *,
    of_held_back_work: bool = False,
) -> None:
    """Mark them as shown. With `job`, those that name another daily job stay.

    A job tells of held-back work only once, so that notice stays unless it is the one meant.
    """
    sql = f"""UPDATE journal SET shown_at = ?
              WHERE project_id = ? AND {_UNSHOWN} AND kind IN {_LISTED}
              AND coalesce(json_extract(fields, '$.job') = ?, 1)
              AND coalesce(json_extract(fields, '$.held_back'), 0) = ?"""
    store.change(sql, time.time(), project_id, json.dumps(kinds), job, of_held_back_work)


def _select(store: Store, where: str, *parameters: object) -> list[Event]:
    return [*map(_event, store.rows(f"SELECT * FROM journal {where} ORDER BY id", *parameters))]


def _event(row: Row) -> Event:
    as_stored = {name: row[name] for name in ("id", "run_id", "ts", "kind", "title", "message")}
    return Event(**as_stored, fields=json.loads(row["fields"]), urgency=Urgency(row["urgency"]))
