"""The environment in which a story's agent, checks and hooks run."""

import os
from functools import partial

from tallow.checkouts.commands import Runner
from tallow.checkouts.hooks import hook_variables
from tallow.checkouts.trees import Worktree
from tallow.checkouts.variables import corrections
from tallow.meter.halt import halt_if_due, time_is_up
from tallow.store.stories import Phase
from tallow.stories.job import Job
from tallow.stories.owner import own_git_variables
from tallow.system.text import safe_name


def runner(job: Job, purpose: str, *, at_home: bool = False) -> Runner:
    """Return a runner for the story's work tree, or for the user's. `purpose` names its logs."""
    variables = dict(os.environ)
    if job.is_isolated and not at_home:
        worktree = worktree_of(job)
        variables |= corrections(worktree, os.environ)
        if purpose == "hooks":
            variables |= hook_variables(worktree, os.environ)
    return Runner(
        root=job.checkout.root if at_home else job.workspace.root,
        log_prefix=job.run_folder / purpose / safe_name(job.story.key),
        timeout_seconds=job.settings.stories.verify_timeout_min * 60,
        environment=variables,
        held_locks=job.held_locks,
        raise_if_stopped=partial(_raise_if_stopped, job),
    )


def _raise_if_stopped(job: Job) -> None:
    """End a program at a stop, or at the run's time unless it is part of a commit."""
    halt_if_due(job.store, job.run_id)
    is_committing = job.progress.phase in (Phase.COMMITTING, Phase.DEFERRING)
    if not is_committing and (late := time_is_up(job.store, job.run_id)):
        raise late


def agents_variables(job: Job, stage: str) -> dict[str, str]:
    """Return the variables that the story's agent gets on top of the worker's own."""
    corrected = corrections(worktree_of(job), os.environ) if job.is_isolated else {}
    return (
        corrected | own_git_variables(job) | {"TALLOW_STAGE": stage, "TALLOW_STORY": job.story.key}
    )


def worktree_of(job: Job) -> Worktree:
    """Return the worktree of a story that has one."""
    return Worktree.of(job.checkout.root, job.workspace.root)
