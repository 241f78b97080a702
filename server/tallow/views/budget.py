"""Each cap, beside the spend that it counts."""

from dataclasses import dataclass

from tallow.config.load import load_settings
from tallow.config.models import Limits
from tallow.meter.budget_status import BudgetStatus, budget_status_of, session_budget, story_budget
from tallow.meter.hard_caps import DAY_CAP, RUN_CAP, cap_in_force, day_budget, run_budget
from tallow.meter.in_force import settings_in_force
from tallow.meter.record import NIGHT_CAP
from tallow.runs.caps import STORY_CAP, TOKEN_CAPS
from tallow.runs.liveness import find_run, project_runs
from tallow.runs.project import Project
from tallow.store import sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, State


@dataclass(frozen=True)
class CapView:
    limit: str
    cap: int
    subject: str | None = None
    budget: BudgetStatus | None = None
    """None for a cap that counts nothing in this run."""


@dataclass(frozen=True)
class BudgetView:
    run: Run | None
    caps: list[CapView]


def view_budget(store: Store, project: Project) -> BudgetView:
    """A live run has the caps that it obeys. Any other has those that a resume would."""
    run = find_run(store, project) if project_runs(store, project) else None
    if run and run.state is State.RUNNING:
        limits = settings_in_force(store, run.id).limits
    else:
        limits = load_settings(project.root).limits
    counted = _counted_in(store, run, limits) if run else []
    counted.append((DAY_CAP, "today", day_budget(store, limits)))
    caps = []
    for limit in TOKEN_CAPS:
        own = [CapView(limit, s.cap, subject, s) for name, subject, s in counted if name == limit]
        caps += own or [CapView(limit, getattr(limits, limit))]
    return BudgetView(run, caps)


def _counted_in(store: Store, run: Run, limits: Limits) -> list[tuple[str, str, BudgetStatus]]:
    spenders = sessions.of_run(store, run.id)
    counted = [(RUN_CAP, run.id, run_budget(store, run.id, limits))]
    if run.is_night:
        cap = cap_in_force(store, run.id, NIGHT_CAP, limits)
        return [
            *counted,
            (NIGHT_CAP, run.id, budget_status_of(spenders, limits.cache_read_weight, cap)),
        ]
    for progress in stories.in_run(store, run.id):
        story = stories.get(store, progress.story_id)
        counted.append((STORY_CAP, story.key, story_budget(store, story, limits)))
    if spenders:
        latest = session_budget(spenders[-1], limits)
        counted.append(("max_tokens_per_session", "latest session", latest))
    return counted
