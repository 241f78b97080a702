"""Plan a comparison, or find the one that was planned when the same thing was asked before."""

import hashlib
import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from tallow.config.models import Settings
from tallow.store import trials
from tallow.store.database import Store
from tallow.system.errors import RefusedError
from tallow.trials.comparison import Arm, Comparison, load_comparison
from tallow.trials.gate import FEWEST_TASKS, fewest_tasks_to_accept, plan_for
from tallow.trials.instructions import instruction_files
from tallow.trials.task import TrialTask

LIST_ADVICE = "`tallow trial --list` says why other commits were dropped."


class TooFewTasksError(RefusedError):
    """No result on these tasks could be accepted, so nothing is spent on them."""


def todays_arm(root: Path, settings: Settings) -> Arm:
    """Return the project's developing agent, with the instruction files as they are on disk."""
    return Arm(settings.agent_for("develop").model_dump(mode="json"), instruction_files(root))


def plan_comparison(
    store: Store,
    project_id: str | None,
    settings: Settings,
    old: Arm,
    new: Arm,
    tasks: Callable[[], Sequence[TrialTask]],
    excluded: Collection[str] = (),
) -> Comparison:
    """Return the stored comparison of these arms, or else a new one, which is not yet stored.

    `excluded` has the ids of tasks that must not judge the change. `tasks` is called only for a new
    comparison. They are no part of its identity, or each commit would give a change another chance.
    """
    if old == new:
        raise RefusedError("That is today's set-up already, so there is nothing to compare.")
    table, weight = settings.trials, settings.limits.cache_read_weight
    arms = [(arm.agent, arm.files) for arm in (old, new)]
    limits = table.max_tasks, table.max_trials, table.max_tokens_per_trial
    digest = _digest(arms, limits, weight, sorted(excluded))
    if known := trials.comparison_id(store, project_id, digest):
        return load_comparison(store, known)

    usable = [task for task in tasks() if task.id not in excluded]
    plan = plan_for(len(usable), table.max_trials)
    if len(usable) < FEWEST_TASKS:
        raise TooFewTasksError(
            f"A verdict needs at least {FEWEST_TASKS} tasks, and this project has {len(usable)}"
            f"{' that may judge this change' * bool(excluded)}. Nothing was spent. "
            f"{LIST_ADVICE}"
        )
    if not fewest_tasks_to_accept(plan):
        raise TooFewTasksError(
            f"With trials.max_trials = {table.max_trials}, not even a change that wins every pair "
            f"on {plan.tasks} tasks could be shown to be better. Nothing was spent. Raise it."
        )
    usable.sort(key=lambda task: _digest(digest, task.id))
    chosen = tuple(usable[: plan.tasks])
    return Comparison(0, digest, old, new, chosen, plan.pairs, table.max_tokens_per_trial, weight)


def store_comparison(store: Store, project_id: str, comparison: Comparison) -> Comparison:
    """Return the comparison as it is stored, with its id. Storing it again changes nothing."""
    trials.add_comparison(store, project_id, comparison.digest, comparison.to_json())
    return load_comparison(store, trials.comparison_id(store, project_id, comparison.digest) or 0)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
