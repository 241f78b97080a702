"""Check that a run could land on its own branch, push it and open a pull request."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tallow.checkouts.commands import Runner
from tallow.checkouts.remotes import NO_PROMPTS, find_remote, require_program
from tallow.config.models import Settings
from tallow.config.stories import ISSUES_COPY
from tallow.onboarding.check import Check, with_output
from tallow.runs.planning import plan_run
from tallow.runs.project import find_project
from tallow.store.database import Store
from tallow.store.runs import RunKind, RunOptions, Selection
from tallow.stories.branch.holding import refuse_a_branch_in_use
from tallow.system.errors import TallowError
from tallow.system.git import Git

PULL_REQUEST = "pull request"
_SECONDS = 30


def delivery_checks(root: Path, settings: Settings, try_commands: bool) -> Iterator[Check]:
    lacks_its_issues = settings.stories.github_label and not (root / ISSUES_COPY).exists()
    if not settings.stories.branch or lacks_its_issues:  # The backlog's check says why.
        return
    try:
        project = find_project(root)
        with Store() as store:
            _, options = plan_run(store, project, RunKind.STORIES, settings, Selection())
            refuse_a_branch_in_use(store, project.id or "", root, options.branch)
    except TallowError as error:
        yield Check("branch", "error", str(error))
        return
    yield Check("branch", "ok", f"Work lands on {options.branch}, from {options.base or 'HEAD'}.")
    if settings.stories.pull_request != "off":
        yield _pull_request(root, options, try_commands)


def _pull_request(root: Path, options: RunOptions, try_commands: bool) -> Check:
    try:
        remote = find_remote(Git(root), options.branch, options.base)
        require_program(remote)
    except TallowError as error:
        return Check(PULL_REQUEST, "error", str(error))
    detail = f"Pushed to {remote.name}, and opened through {remote.program}."
    if not try_commands:
        return Check(PULL_REQUEST, "ok", f"{detail} (not tried)")
    trial = "HEAD:refs/heads/tallow-doctor"
    push = ["git", "push", "--dry-run", "--no-verify", "--", remote.name, trial]
    with tempfile.TemporaryDirectory() as logs:
        runner = Runner(root, Path(logs, "doctor"), _SECONDS, os.environ | NO_PROMPTS)
        for argv in (push, [remote.program, "auth", "status"]):
            if not (ran := runner.run(argv)).passed:
                said = with_output(f"`{' '.join(argv[:3])}` {ran.ending}.", ran.output)
                return Check(PULL_REQUEST, "warning", said)
    return Check(PULL_REQUEST, "ok", detail)
