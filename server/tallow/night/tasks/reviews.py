"""Keep a review's decisions: what a person took out of a harvest is not mined behind their back."""

from dataclasses import replace
from pathlib import Path

from tallow.night.tasks.candidates import task_id_of
from tallow.night.tasks.files import read_tasks
from tallow.night.tasks.harvest import Harvest
from tallow.store import reviews
from tallow.store.database import Store
from tallow.system.errors import InputError


def note_reviews(store: Store, project_id: str, root: Path, *, needs_review: bool) -> None:
    """Record which requests are gone from each file that a harvest wrote, or were reworded there.

    With `needs_review`, refuse a file that is unreviewed or cannot be read.
    """
    for path, offered in reviews.offered(store, project_id).items():
        if not (root / path).is_file():
            continue
        try:
            tasks = read_tasks(root / path, needs_review=needs_review).tasks
        except InputError:
            if needs_review:
                raise
            tasks = []
        kept = {task_id_of(task.intent) for task in tasks}
        reviews.set_withheld(store, project_id, path, offered - kept)


def without_withheld(store: Store, project_id: str | None, found: Harvest) -> Harvest:
    """Return the harvest without each session that holds a request that was taken out."""
    withheld = reviews.withheld(store, project_id)
    kept = tuple(
        digest
        for digest in found.digests
        if not any(task_id_of(each.request) in withheld for each in digest.exchanges)
    )
    if not (count := len(found.digests) - len(kept)):
        return found
    note = f"Sessions were left out ({count:,}), since you removed a request of theirs in review."
    return replace(found, digests=kept, notes=(note, *found.notes))
