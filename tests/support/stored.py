"""Runs and sessions put straight into a real store, for tests of the floors below the worker."""

import uuid
from pathlib import Path

from tallow.config.models import Settings
from tallow.store import runs, sessions, stories
from tallow.store.runs import Run, State
from tallow.store.sessions import Session

PROJECT_ID = "project"


def settings_json(**limits):
    return Settings.model_validate({"limits": limits}).model_dump_json()


def add_run(store, kind="stories", **limits):
    run_id = uuid.uuid4().hex
    weight = limits.get("cache_read_weight", 0.1)
    run = Run(
        run_id, PROJECT_ID, kind, Path(), State.RUNNING, 0, weight, settings_json(**limits), {}
    )
    runs.add(store, run)
    return run_id


def add_session(store, run_id, key="T001", backlog="tasks.md"):
    story = stories.identify(store, PROJECT_ID, backlog, key)
    session = Session(uuid.uuid4().hex, PROJECT_ID, run_id, story.id, "develop", "x", "{}", "", 0)
    sessions.add(store, session)
    return session.id
