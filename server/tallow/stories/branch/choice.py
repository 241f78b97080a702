"""Choose a run's branch, and the earlier one that it has to carry on from."""

import time
from dataclasses import dataclass

from tallow.config.load import SETTINGS_FILE, setting_line
from tallow.store import runs
from tallow.store.database import Store
from tallow.stories.branch.marks import marks_ahead
from tallow.stories.workspace import Workspace
from tallow.system.errors import InputError, Problem

_MOST_EARLIER_BRANCHES = 10


@dataclass(frozen=True)
class Branch:
    name: str
    base: str
    """The user's branch that it follows. Empty if their HEAD was detached."""


def choose_branch(
    store: Store, project_id: str | None, checkout: Workspace, template: str
) -> Branch:
    """Return the branch for a new run. One that carries on from another keeps that one's base."""
    git, name = checkout.git, template.replace("{date}", time.strftime("%Y-%m-%d"))
    if not git.succeeds("check-ref-format", "--branch", name) or name == "tallow":
        line = setting_line(checkout.root, "stories.branch")
        message = f'git cannot have a branch {name} here. Try branch = "tallow/{{date}}".'
        raise InputError([Problem(checkout.root / SETTINGS_FILE, line, message)])
    earlier = _earlier_branches(store, project_id)
    if git.tip_of(name):
        followed = next((each for each in earlier if each.name == name), None)
    else:
        followed = unmerged_branch(store, project_id, checkout)
    base = followed.base if followed and git.tip_of(followed.base) else git.branch()
    return Branch(name, base)


def _earlier_branches(store: Store, project_id: str | None) -> list[Branch]:
    """Return the branches of the project's latest runs, the newest first."""
    used = (run.options for run in runs.of_project(store, project_id) if run.options.branch)
    branches = dict.fromkeys(Branch(each.branch, each.base) for each in used)
    return [*branches][:_MOST_EARLIER_BRANCHES]


def unmerged_branch(store: Store, project_id: str | None, checkout: Workspace) -> Branch | None:
    """Return the latest run's branch that has finished stories which the user's checkout lacks."""
    git = checkout.git
    for each in _earlier_branches(store, project_id):
        tip = git.tip_of(each.name)
        if tip and not git.succeeds("merge-base", "--is-ancestor", tip, "HEAD"):
            here, there = (marks_ahead(store, project_id, checkout, at) for at in ("HEAD", tip))
            if there != here or _has_deferred_work_to_sweep(checkout, tip):
                return each
    return None


def _has_deferred_work_to_sweep(checkout: Workspace, tip: str) -> bool:
    if checkout.backlog != checkout.deferred_work:
        return False
    theirs, ours = (checkout.git.text_at(at, checkout.backlog_name) or "" for at in (tip, "HEAD"))
    origins = (line for line in theirs.splitlines() if line.startswith("origin: Tallow"))
    return any(line not in ours for line in origins)
