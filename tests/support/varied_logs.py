"""Codex's rollouts and OpenCode's steps, written by hand."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

AT = "2026-11-10T09:00:00Z"
SONNET, OPUS = "claude-sonnet-4-6", "claude-opus-4-8"
# The ids of threads and turns begin with their times.
PARENT, TURN, CHILD, LATER_TURN = (f"019f656e-000{n}-7000-8000-000000000000" for n in range(4))


def rollout(thread=PARENT, ending=""):
    return Path.home() / f".codex/sessions/2026/11/10/rollout-{thread}.jsonl{ending}"


def line(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def header(thread=PARENT, version="0.144.0", provider="openai", **more):
    facts = {"cwd": "/p", "cli_version": version, "model_provider": provider}
    return line("session_meta", id=thread, **facts, **more)


def turn(turn_id=TURN):
    return line("turn_context", turn_id=turn_id, model="gpt-5.5")


def used(requests):
    """Return the counters of that many requests, of which each costs $0.0062."""
    each = {"input_tokens": 1000, "cached_input_tokens": 400, "output_tokens": 100}
    return {name: count * requests for name, count in each.items()}


def count(nth):
    info = {"total_token_usage": used(nth), "last_token_usage": used(1)}
    return line("event_msg", type="token_count", info=info)


def record(nth):
    return line("token_usage_record", response_id="r", usage=used(1), thread_token_usage=used(nth))


TABLES = {
    "session": "id PRIMARY KEY, parent_id, directory, time_created",
    "message": "id PRIMARY KEY, time_created, data",
    "part": "id PRIMARY KEY, message_id, session_id, time_created, time_updated, data",
    "session_v2": "id PRIMARY KEY, parent_id, directory, time_created",
    "session_message": "id PRIMARY KEY, session_id, time_created, time_updated, data",
}


def step(name, version=1, file="opencode.db", model=f"anthropic/{SONNET}", at=AT, **data):
    provider, model = model.split("/")
    ms = datetime.fromisoformat(at).timestamp() * 1000
    data = {"type": "step-finish", "tokens": {"input": 1000, "output": 100}} | data
    session = "s", None, "/p", 0
    rows = {
        "session": session,
        "message": (name, ms, json.dumps({"modelID": model, "providerID": provider})),
        "part": (f"part {name}", name, "s", ms, ms, json.dumps(data)),
    }
    if version == 2:
        data["model"] = {"id": model, "providerID": provider}
        rows = {"session_v2": session, "session_message": (name, "s", ms, ms, json.dumps(data))}
    database = Path.home() / ".local/share/opencode" / file
    database.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database)) as db, db:
        for table, row in rows.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({TABLES[table]})")
            values = f"VALUES ({', '.join('?' * len(row))})"
            rewrite = "UPDATE SET data = excluded.data" if "data" in TABLES[table] else "NOTHING"
            db.execute(f"INSERT INTO {table} {values} ON CONFLICT DO {rewrite}", row)
