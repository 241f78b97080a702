"""Tell a run that had finished its stories when its pull request failed. This loads quickly."""

from tallow.store import journal
from tallow.store.database import Store
from tallow.store.journal import EventKind


def summary_before_delivery(store: Store, run_id: str) -> str | None:
    """Return how the run's stories ended if only its delivery is left, or else None."""
    failures = journal.of_kinds(store, run_id, (EventKind.PULL_REQUEST_FAILED,))
    return failures[-1].fields.get("summary") if failures else None


def has_only_delivery_left(store: Store, run_id: str) -> bool:
    return summary_before_delivery(store, run_id) is not None
