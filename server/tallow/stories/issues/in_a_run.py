"""Keep the copy of the issues true while a run goes on, as a label may come off in the night."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tallow.backlog.files import read_backlog_text
from tallow.config.stories import ISSUES_COPY
from tallow.meter.halt import halt_if_due, pause
from tallow.meter.in_force import settings_in_force
from tallow.store import journal, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import Run, RunKind
from tallow.store.stories import Phase
from tallow.stories.issues.copy import fetch, finished_by_runs, update_copy
from tallow.stories.issues.github import Gh
from tallow.stories.job import HOME_LOCK, Job
from tallow.stories.workspace import Workspace
from tallow.system.errors import InputError, RefusedError
from tallow.system.files import write_atomically

RETRY_AFTER_SECONDS: Sequence[float] = (2, 30, 120, 300)


def fetch_again(store: Store, run: Run, home: Workspace, held_locks: tuple[int, ...]) -> bool:
    """Update the run's copies, and return whether it has any. Pauses if GitHub cannot be asked."""
    if not _works_on_issues(run):
        return False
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
    return True


def fetch_at_a_resume(
    store: Store, run: Run, held_locks: tuple[int, ...], *, only_if_lost: bool
) -> None:
    """Update the checkout's copy, which a new run's starter has just done."""
    is_due = not (only_if_lost and (run.root / ISSUES_COPY).exists())
    if is_due and journal.of_kinds(store, run.id, (EventKind.RUN_RESUME,)):
        fetch_again(store, run, Workspace.of(run.root, run.options), held_locks)


def restore_issues(job: Job, name: str, before: str) -> bool:
    """Undo a session's change to the file if it is the issues' copy, and return whether it is."""
    if name != ISSUES_COPY:
        return False
    if (path := job.workspace.root / name).is_symlink():
        path.unlink()
    with suppress(InputError):
        if read_backlog_text(path) == before:
            return True
    write_atomically(path, before)
    message = f"{name} changed during the session. Only GitHub decides what it holds."
    job.note(EventKind.BACKLOG_RESTORED, "backlog restored", message)
    return True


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
