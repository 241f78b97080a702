"""Report what a session did to the repository that no diff shows: its history and its hooks."""

import json
from pathlib import Path

from tallow.checkouts.hooks import installed_hooks
from tallow.store import journal
from tallow.store.journal import EventKind
from tallow.stories.job import Job
from tallow.stories.owner import dropped_commits
from tallow.system.files import write_atomically
from tallow.system.text import listing

_HOOKS_BEFORE = "hooks.json"


def note_hooks(job: Job, folder: Path) -> None:
    write_atomically(folder / _HOOKS_BEFORE, json.dumps(installed_hooks(job.checkout.git)))


def report_repository_changes(job: Job, folder: Path) -> None:
    if (noted := folder / _HOOKS_BEFORE).exists():  # An earlier release's session has none.
        _report_changed_hooks(job, json.loads(noted.read_bytes()))
    if not job.is_isolated:  # A worktree's work is put on top of the user's commits as it lands.
        _save_dropped_commits(job)


def _report_changed_hooks(job: Job, before: dict[str, str]) -> None:
    now = installed_hooks(job.checkout.git)
    if changed := sorted(name for name in before if before[name] != now.get(name)):
        message = (
            f"Git no longer runs {listing(changed)} as it did, so commits may skip your checks. "
            "If you did not do that, look at core.hooksPath and the hooks' folder."
        )
        job.alert(EventKind.HOOKS_CHANGED, "git hooks changed during", message, hooks=changed)


def _save_dropped_commits(job: Job) -> None:
    told = journal.alerts(job.store, job.run_id, EventKind.COMMITS_DROPPED)
    for commits in dropped_commits(job.home.git, job.progress):
        ref = f"refs/tallow/dropped/{job.run_id}/{job.name}-{commits[0][:8]}"
        if any(event.fields["ref"] == ref for event in told):
            continue
        job.home.git.run("update-ref", ref, commits[0])
        message = (
            f"Its agent took {listing([each[:8] for each in commits])} off your branch, by an "
            f"amend, a reset or a rebase. The branch as it was is saved in {ref}"
        )
        job.alert(EventKind.COMMITS_DROPPED, "your commits were rewritten during", message, ref=ref)
