"""Fix who hears a run, as it starts or resumes. Later edits of the settings change nothing."""

import os
from dataclasses import asdict
from pathlib import Path

from tallow.notify.pending import Order
from tallow.notify.receivers import find_receivers
from tallow.store import journal, runs, subscriptions
from tallow.store.database import Store
from tallow.system.environment import ADDRESSES_VARIABLE


def subscribe_to_run(store: Store, run_id: str) -> Order | None:
    """Let the receivers hear the run from now on. Return the order for its sender, if any hears."""
    run, now = runs.get(store, run_id), journal.newest_id(store)
    receivers = find_receivers(run.root, os.environ.get(ADDRESSES_VARIABLE, ""))
    ids = [receiver.id for receiver in receivers]
    for scope in (run.id, run.project_id):
        subscriptions.keep_only(store, run.project_id, scope, ids)
        subscriptions.add(store, run.project_id, scope, ids, now)
    order = Order(run.project_id, str(run.root), run.id, [*map(asdict, receivers)])
    return order if receivers else None


def subscribe_to_project(store: Store, project_id: str, root: Path) -> None:
    """Let the receivers hear the project's events of no run. Call it only when a person asks."""
    ids = [each.id for each in find_receivers(root, os.environ.get(ADDRESSES_VARIABLE, ""))]
    subscriptions.add(store, project_id, project_id, ids, journal.newest_id(store))
