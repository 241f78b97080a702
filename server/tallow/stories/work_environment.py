"""The environment in which a story's agent, checks and hooks run."""

import os
from functools import partial

from tallow.checkouts.commands import Runner
from tallow.meter.halt import halt_if_due
from tallow.stories.job import Job
from tallow.system.text import safe_name


def runner(job: Job, purpose: str, *, at_home: bool = False) -> Runner:
    """Return a runner for the story's work tree, or for the user's. `purpose` names its logs."""
    return Runner(
        root=job.home.root if at_home else job.workspace.root,
        log_prefix=job.run_folder / purpose / safe_name(job.story.key),
        timeout_seconds=job.settings.stories.verify_timeout_min * 60,
        environment=os.environ,
        held_locks=job.held_locks,
        raise_if_stopped=partial(halt_if_due, job.store, job.run_id),
    )


def agents_variables(job: Job, stage: str) -> dict[str, str]:
    """Return the variables that the story's agent gets on top of the worker's own."""
    return {"TALLOW_STAGE": stage, "TALLOW_STORY": job.story.key}
