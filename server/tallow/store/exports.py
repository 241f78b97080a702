"""What has been counted for the export, and what the collector has been told of it."""

import json
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

from tallow.budget.usage import COUNTERS, ModelUsage, OwnCost, Terms, Usage
from tallow.store.database import Store

_TOKENS = " + ".join(COUNTERS)
_ADD = """INSERT INTO export_series VALUES {} ON CONFLICT DO UPDATE SET
    counted = counted + excluded.counted"""


class Exporter(NamedTuple):
    """The one row that says who exports, and how that last went."""

    instance_id: str
    resource: str = ""
    """The resource attributes in use, as JSON."""
    collector: str = ""
    """A digest of the address."""
    counted_at: float | None = None
    succeeded_at: float | None = None
    failed_at: float | None = None
    failure: str = ""


class Series(NamedTuple):
    """One counter, with one set of attributes."""

    metric: str
    attributes: str
    """They are JSON, with sorted keys."""
    started_at: float
    counted: int
    """What the ledger has for it. This may fall."""
    published: int
    """The most that a collector may have been told. This never falls."""
    rose_at: float = 0
    is_sent: bool = False


class ChangedSession(NamedTuple):
    id: str
    run_id: str | None
    agent: str
    folder: str
    """The run's root, or the repository of a session of the user's."""
    story_id: int | None
    story_key: str | None
    tokens: int


def exporter(store: Store) -> Exporter | None:
    row = store.row(f"SELECT {', '.join(Exporter._fields)} FROM exporter")
    return Exporter(*row) if row else None


def ensure_exporter(store: Store) -> Exporter:
    with store.write():
        if not (found := exporter(store)):
            store.insert("exporter", (found := Exporter(str(uuid.uuid4())))._asdict())
    return found


def note(store: Store, **values: object) -> None:
    with store.write():
        store.update("exporter", {"instance_id": ensure_exporter(store).instance_id}, **values)


def changed_sessions(store: Store, active_since: float) -> list[ChangedSession]:
    """Return those whose tokens are not as last counted, and those that were active lately."""
    sql = f"""SELECT s.id, run_id, agent, coalesce(runs.root, folder), story_id, key, {_TOKENS}
        FROM sessions AS s LEFT JOIN exported_sessions AS e ON e.id = s.id
        LEFT JOIN runs ON runs.id = run_id LEFT JOIN stories ON stories.id = story_id
        WHERE {_TOKENS} != coalesce(e.tokens, 0) OR coalesce(s.ended_at, ?1) >= ?1"""
    return [ChangedSession(*row) for row in store.rows(sql, active_since)]


def counted_usage(store: Store, session_id: str) -> list[ModelUsage]:
    """Return the session's usage as it was when last counted."""
    rows = store.value("SELECT usage FROM exported_sessions WHERE id = ?", session_id)
    return [*map(_model_usage, json.loads(rows or "[]"))]


def count(
    store: Store,
    sessions: Iterable[tuple[ChangedSession, list[ModelUsage]]],
    changes: dict[tuple[str, str], int],
) -> None:
    """Note the sessions' usage, and add what it changes to each metric and its attributes."""
    noted = [(each.id, each.tokens, json.dumps([*map(_row, usage)])) for each, usage in sessions]
    now = time.time()
    added = [Series(*key, now, change, 0) for key, change in changes.items() if change]
    with store.write():
        store.insert_many("INSERT OR REPLACE INTO exported_sessions VALUES {}", noted)
        store.insert_many(_ADD, added)


def publish_as_history(store: Store) -> None:
    """Let each series begin at its count, so that the past is not taken for a moment's spend."""
    store.change("UPDATE export_series SET published = max(published, counted)")


def open_series(store: Store, rose_since: float) -> list[Series]:
    """Return those that are unsent, differ from their count, or rose lately."""
    sql = """SELECT * FROM export_series
             WHERE NOT is_sent OR counted != published OR rose_at > ?"""
    return [Series(*row) for row in store.rows(sql, rose_since)]


def save(store: Store, series: Sequence[Series]) -> None:
    store.insert_many("INSERT OR REPLACE INTO export_series VALUES {}", series)


def mark_all_unsent(store: Store) -> None:
    store.change("UPDATE export_series SET is_sent = FALSE")


def _model_usage(row: list[Any]) -> ModelUsage:
    model, counters, extras, usd, *rest = row
    terms = Terms(*extras)._replace(own_cost=OwnCost(usd) if usd else None)
    return ModelUsage(model, Usage(*counters), terms, *rest)


def _row(used: ModelUsage) -> list[object]:
    terms = used.terms
    extras = terms.provider, terms.fast, terms.us_only, terms.cache_write_1h, terms.web_searches
    usd = terms.own_cost.usd if terms.own_cost else 0
    rest = used.utc_day, used.prompt_tokens, used.quoted_rate
    return [used.model, astuple(used.usage), extras, usd, *rest]
