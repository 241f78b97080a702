"""Which receivers hear a run or a project, and how far each has heard.

A receiver is known by a digest. A scope is a run's id, or a project's for the events of no run.
"""

import json
from collections.abc import Collection

from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import Event, EventKind

_UNHEARD = """FROM subscriptions AS s CROSS JOIN journal INDEXED BY journal_by_run
    ON journal.run_id IS nullif(scope, s.project_id) AND journal.id > heard_id
    WHERE s.project_id = ? AND receiver = ? AND journal.project_id = s.project_id AND ts > ?
    AND (urgency = 2 OR kind IN (SELECT value FROM json_each(?)))"""


def add(
    store: Store, project_id: str, scope: str, receivers: Collection[str], after_id: int
) -> None:
    """Let the receivers hear the events after this one. One that hears already keeps its place."""
    sql = "INSERT OR IGNORE INTO subscriptions VALUES (?, ?, ?, ?, 0)"
    for receiver in receivers:
        store.change(sql, project_id, receiver, scope, after_id)


def keep_only(store: Store, project_id: str, scope: str, receivers: Collection[str]) -> None:
    sql = """DELETE FROM subscriptions WHERE project_id = ? AND scope = ?
             AND receiver NOT IN (SELECT value FROM json_each(?))"""
    store.change(sql, project_id, scope, json.dumps([*receivers]))


def receivers(store: Store, project_id: str, scope: str) -> set[str]:
    sql = "SELECT receiver FROM subscriptions WHERE project_id = ? AND scope = ?"
    return {row["receiver"] for row in store.rows(sql, project_id, scope)}


def next_unheard(
    store: Store, project_id: str, receiver: str, kinds: Collection[EventKind], since: float
) -> Event | None:
    """Return the oldest unheard event that is a notification, or of one of these kinds."""
    sql = f"SELECT min(journal.id) {_UNHEARD}"
    event_id = store.value(sql, project_id, receiver, since, json.dumps([*kinds]))
    return journal.get(store, event_id) if event_id else None


def mark_heard(store: Store, project_id: str, receiver: str, event: Event) -> None:
    store.update("subscriptions", _key(project_id, receiver, event), heard_id=event.id)


def mark_failing(store: Store, project_id: str, receiver: str, event: Event, failing: bool) -> bool:
    """Note whether the receiver fails in the event's scope. Return whether that is news."""
    where = "project_id = ? AND receiver = ? AND scope = ? AND failing != ?"
    sql = f"UPDATE subscriptions SET failing = ? WHERE {where} RETURNING 1"
    return bool(store.change(sql, failing, *_key(project_id, receiver, event).values(), failing))


def _key(project_id: str, receiver: str, event: Event) -> dict[str, str]:
    return {"project_id": project_id, "receiver": receiver, "scope": event.run_id or project_id}
