"""Runs and sessions put straight into a real store, for tests of the floors below the worker."""

import uuid
from pathlib import Path

from tallow.budget.usage import Request, Usage
from tallow.config.models import Settings
from tallow.store import ledger, runs, sessions, stories
from tallow.store.runs import Run, RunKind, RunOptions, State
from tallow.store.sessions import Session

PROJECT_ID = "project"
PRICED_MODEL = "claude-sonnet-4-5"
ALL_HARD_CAPS = {
    f"max_{unit}_per_{scope}": 10**12 for unit in ("tokens", "usd") for scope in ("run", "day")
}


def settings_json(**limits):
    return Settings.model_validate({"limits": limits}).model_dump_json()


def add_run(store, kind="stories", **limits):
    run_id = uuid.uuid4().hex
    weight = limits.get("cache_read_weight", 0.1)
    settings, options = settings_json(**limits), RunOptions()
    run = Run(
        run_id, PROJECT_ID, RunKind(kind), Path(), State.RUNNING, 0, weight, settings, options
    )
    runs.add(store, run)
    return run_id


def add_session(store, run_id, key="T001", backlog="tasks.md"):
    story = stories.identify(store, PROJECT_ID, backlog, key)
    session = Session(uuid.uuid4().hex, PROJECT_ID, run_id, story.id, "develop", "x", "{}", "", 0)
    sessions.add(store, session)
    return session.id


def add_requests(store, session_id, count):
    """Requests made today, with prompts of many sizes."""
    with store.write():
        for number in range(count):
            usage = Usage(input=50, output=50, cache_read=number * 997 % 200_000)
            ledger.record(store, session_id, Request("test", uuid.uuid4().hex, usage, PRICED_MODEL))
