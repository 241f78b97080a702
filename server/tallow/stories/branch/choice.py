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
    """Return the latest run's branch with finished or deferred work that the user's checkout lacks.

    That work may be of any backlog, since a sweep and a story run have to build on each other.
    """
    git, trees = checkout.git, _with_each_backlog(store, project_id, checkout)
    for each in _earlier_branches(store, project_id):
        tip = git.tip_of(each.name)
        if not tip or git.succeeds("merge-base", "--is-ancestor", tip, "HEAD"):
            continue
        for tree in trees:
            here, there = (marks_ahead(store, project_id, tree, at) for at in ("HEAD", tip))
            if there != here or _has_new_deferrals(tree, tip):
                return each
    return None


def _with_each_backlog(
    store: Store, project_id: str | None, checkout: Workspace
) -> list[Workspace]:
    """Return the checkout with its own backlog, and with each other that a branch has worked on."""
    used = (run.options for run in runs.of_project(store, project_id) if run.options.branch)
    others = (Workspace(checkout.root, each.backlog) for each in used)
    return [*dict.fromkeys([checkout, *(each for each in others if each.backlog.is_file())])]


def _has_new_deferrals(checkout: Workspace, tip: str) -> bool:
    """Return whether the branch has an entry of Tallow's that the user's never had."""
    git, name = checkout.git, checkout.deferred_work_name
    theirs, ours = (git.text_at(at, name) or "" for at in (tip, "HEAD"))
    origins = (line for line in theirs.splitlines() if line.startswith("origin: Tallow"))
    return any(
        not git.run("--literal-pathspecs", "log", "-1", "--format=%H", f"-S{line}", "--", name)
        for line in origins
        if line not in ours
    )
