"""Free the space that old runs take. Their ledger, journal and history stay."""

import time
from dataclasses import dataclass

from tallow.backlog.files import read_backlog
from tallow.backlog.locate import find_deferred_work
from tallow.backlog.model import Status
from tallow.config.load import load_settings
from tallow.runs.liveness import latest_runs, project_runs
from tallow.runs.project import Project
from tallow.store import nights, proposals, runs, sessions, stories, trials
from tallow.store.database import Store
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, State
from tallow.system.git import Git
from tallow.trials.files import remove

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Leftovers:
    runs: list[str]
    refs: list[str]


def find_leftovers(store: Store, project: Project, older_than_days: int) -> Leftovers:
    """Return what may go: no run that can be resumed or adopted, nor a ref of open work."""
    known, latest = project_runs(store, project), latest_runs(store, project)
    needed = {
        run.id for run in latest if run.state is not State.FINISHED or was_cut_short(store, run)
    }
    needed |= {row["run_id"] for row in proposals.pending(store, project.id or "")}
    needed |= {run.id for run in known if _has_unmerged_branch(project, run)}
    cutoff = time.time() - older_than_days * _DAY_SECONDS
    old = [run.id for run in known if run.id not in needed and _is_spent(store, run, cutoff)]

    path = find_deferred_work(project.root, load_settings(project.root).stories.backlog)
    still_open = "\n".join(
        e.text for e in read_backlog(path).stories if e.status is not Status.DONE
    )
    saved = Git(project.root).run("for-each-ref", "--format=%(refname)", "refs/tallow/").split()
    return Leftovers(
        [run_id for run_id in old if runs.folder(store, run_id).exists()],
        [ref for ref in saved if ref.split("/")[-2] in old and ref not in still_open],
    )


def remove_leftovers(store: Store, project: Project, leftovers: Leftovers) -> None:
    for ref in leftovers.refs:
        Git(project.root).run("update-ref", "-d", ref)
        stories.forget_saved_ref(store, ref)
    for run_id in leftovers.runs:
        remove(runs.folder(store, run_id))
        nights.forget_replies(store, run_id)


def _is_spent(store: Store, run: Run, cutoff: float) -> bool:
    """Return whether the run is old, and has neither a worktree nor logs still to count."""
    if run.state is State.RUNNING or (run.ended_at or run.started_at) > cutoff:
        return False
    has_worktree = any(runs.folder(store, run.id).glob("worktrees/*/"))
    by_agents = (s for s in sessions.of_run(store, run.id) if s.story_id or s.stage == trials.STAGE)
    uncounted = any(session.ended_at is None for session in by_agents)
    return not (has_worktree or uncounted)


def _has_unmerged_branch(project: Project, run: Run) -> bool:
    """Return whether the run's branch is waiting, with deferred work that may name its refs."""
    git = Git(project.root)
    tip = run.options.branch and git.commit_of(f"refs/heads/{run.options.branch}")
    return bool(tip and not git.succeeds("merge-base", "--is-ancestor", tip, "HEAD"))
