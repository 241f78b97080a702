"""Carry on with a run, under the settings as they are now."""

from contextlib import suppress

from tallow.budget.caps import is_higher
from tallow.config.load import load_settings
from tallow.config.models import Limits
from tallow.config.schema import describe_changes
from tallow.meter.budget_status import Spender, measure, night_budget, set_cap_for_now
from tallow.meter.caps import NIGHT_CAP, RUN_CAP
from tallow.meter.halt import reached_hard_caps
from tallow.meter.in_force import settings_in_force
from tallow.meter.uncounted import warn_of_resuming
from tallow.runs.launch import launching, refuse_at_a_hard_cap, sole_run
from tallow.runs.liveness import find_run, latest_runs, observe, project_runs
from tallow.runs.pricing import refuse_past_a_dollar_cap
from tallow.runs.project import Project, find_project
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, State
from tallow.system.errors import RefusedError
from tallow.system.text import local_time


def resume(
    store: Store,
    project: Project,
    name: str | None = None,
    *,
    budget: int | None = None,
    until: float | None = None,
) -> Run:
    """Resume a run. `budget` replaces the cap that stopped it, for this run or day only."""
    run = _choose(store, project, name)
    if until and run.is_night:
        raise RefusedError(f"--until is for story runs and sweeps, and {run.id} is a night.")
    project = _where_it_ran(run, project)
    settings = load_settings(project.root)
    with sole_run(store, project, run.kind) as lock:
        run = observe(store, run.id)
        if run.state is State.FINISHED and not was_cut_short(store, run):
            command = "tallow night" if run.is_night else "tallow run"
            raise RefusedError(f"Run {run.id} has finished. `{command}` starts another.")
        if not runs.folder(store, run.id).exists():
            raise RefusedError(f"The folder of run {run.id} is gone, so it cannot be resumed.")
        if run.is_night:
            from tallow.runs.nights import refuse_unusable_models

            refuse_unusable_models(project, settings)
        else:
            _refuse_to_resume_over_later_work(store, project, run)
        refuse_past_a_dollar_cap(store, run.kind, run.id, settings)
        changes = describe_changes(settings_in_force(store, run.id), settings)
        with launching(store, run, lock):
            _make_room(store, run, settings.limits, budget)
            runs.reopen(store, run.id, project.root, settings.model_dump_json())
            runs.set_until(store, run.id, until)
            end = f"until {local_time(until)}" if until else ""
            journal.append(store, run.id, EventKind.RUN_RESUME, f"run {run.id} resumed", end)
            warn_of_resuming(store, run.id)
            if changes:
                words = "settings changed since the run last read them", "; ".join(changes)
                journal.append(
                    store,
                    run.id,
                    EventKind.SETTINGS_CHANGED,
                    *words,
                    Urgency.ATTENTION,
                    changes=changes,
                )
    return observe(store, run.id)


def _choose(store: Store, project: Project, name: str | None) -> Run:
    """Return the run to resume: by default one that is waiting, even if another is newer."""
    latest = latest_runs(store, project) if name is None else []
    waiting = [run for run in latest if run.state not in (State.RUNNING, State.FINISHED)]
    waiting += [run for run in latest if was_cut_short(store, run)]
    return waiting[0] if waiting else find_run(store, project, name)


def _make_room(store: Store, run: Run, limits: Limits, budget: int | None) -> None:
    """Set the new cap, or refuse. The resume's transaction takes the cap back on a refusal."""
    stopped_at = night_budget(store, run.id).cap if run.is_night else 0
    if budget is not None:
        in_the_way = [reached.cap for reached in reached_hard_caps(store, run.id, limits)]
        if not in_the_way or run.state is State.FINISHED:
            in_the_way.append(NIGHT_CAP if run.is_night else RUN_CAP)
        for cap in in_the_way:
            set_cap_for_now(store, cap, run.id, limits, budget)
    refuse_at_a_hard_cap(
        store, run.id, limits, "`tallow resume --budget TOKENS` sets a higher one."
    )
    if run.state is State.FINISHED:
        now = measure(store, NIGHT_CAP, Spender(run.id), limits)
        if not is_higher(now.cap, max(stopped_at, now.weighted)):
            raise RefusedError(
                f"The night stopped at {NIGHT_CAP.setting}, having spent {now.weighted:,} of "
                f"{stopped_at:,} weighted tokens. "
                "`tallow resume --budget TOKENS` goes on with a higher cap."
            )


def _where_it_ran(run: Run, project: Project) -> Project:
    """Return the project at the run's own work tree, unless the project has moved."""
    with suppress(RefusedError):
        if (original := find_project(run.root)).id_file == project.id_file:
            return original
    return project


def _refuse_to_resume_over_later_work(store: Store, project: Project, run: Run) -> None:
    """Refuse if a later run has begun a story, since the work tree's changes are then its own."""
    for later in project_runs(store, project):
        if later.id == run.id:
            return
        if stories.in_run(store, later.id):
            raise RefusedError(
                f"Run {later.id} has worked on this project since. Resume that, or start another."
            )
