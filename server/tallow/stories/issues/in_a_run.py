"""Look at the issues again while a run goes on, since a label may come off in the night."""

from collections.abc import Sequence
from functools import partial

from tallow.config.models import ISSUES_COPY
from tallow.meter.halt import halt_if_due, pause
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import Run, RunKind
from tallow.store.stories import Phase
from tallow.stories.issues.copy import fetch, finished_by_runs, update_copy
from tallow.stories.issues.github import Gh
from tallow.stories.workspace import Workspace
from tallow.stories.worktrees import HOME_LOCK
from tallow.system.errors import RefusedError

RETRY_AFTER_SECONDS: Sequence[float] = (2, 30, 120, 300)


def fetch_before_a_story(
    store: Store, run: Run, home: Workspace, held_locks: tuple[int, ...]
) -> bool:
    """Fetch the issues if the run works on them, and return whether it does."""
    if works_on_issues := _works_on_issues(run):
        _fetch_again(store, run, home, held_locks)
    return works_on_issues


def fetch_at_a_resume(
    store: Store, run: Run, held_locks: tuple[int, ...], *, only_if_lost: bool
) -> None:
    """Update the checkout's copy, which a new run's starter has just done."""
    is_due = not (only_if_lost and (run.root / ISSUES_COPY).exists())
    if (
        _works_on_issues(run)
        and is_due
        and journal.of_kinds(store, run.id, (EventKind.RUN_RESUME,))
    ):
        _fetch_again(store, run, Workspace.of(run.root, run.options), held_locks)


def with_what_closes_them(store: Store, run: Run, summary: str) -> str:
    """Return a finished run's summary, with what is left to do where no pull request follows."""
    if not _works_on_issues(run) or settings_in_force(store, run.id).stories.pull_request != "off":
        return summary
    begun = stories.in_run(store, run.id)[run.kind is RunKind.SWEEP :]  # The first is its triage.
    if not any(progress.phase is Phase.DONE for progress in begun):
        return summary
    return f"{summary}; a done issue closes when its commit reaches GitHub's default branch"


def _works_on_issues(run: Run) -> bool:
    return ISSUES_COPY in (run.options.backlog, run.options.stories)


def _fetch_again(store: Store, run: Run, home: Workspace, held_locks: tuple[int, ...]) -> None:
    """Update the copies in `home` and in the checkout, or pause if GitHub cannot be asked."""
    if not (label := settings_in_force(store, run.id).stories.github_label):
        raise pause("This run works on GitHub's issues. Set stories.github_label again to go on.")
    gh = Gh(run.root, RETRY_AFTER_SECONDS, held_locks, partial(halt_if_due, store, run.id))
    try:
        fetched = fetch(gh, label)
    except RefusedError as error:
        raise pause(f"{error} No story starts until its label has been checked.") from error
    with HOME_LOCK:  # Another story may be marking its row.
        finished = finished_by_runs(store, run.project_id, home.root)
        if home.root != run.root:
            update_copy(run.root, fetched, finished)
        changes = update_copy(home.root, fetched, finished)
    for message in changes:
        journal.append(store, run.id, EventKind.WARNING, "warning", message, Urgency.ATTENTION)
