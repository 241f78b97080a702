"""Carry on with a run, under the settings as they are now."""

from collections.abc import Sequence
from contextlib import suppress

from tallow.budget.caps import is_higher
from tallow.budget.units import TOKENS, Quantity
from tallow.config.limits import Limits
from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.config.schema import describe_changes
from tallow.meter.budget_status import Spender, measure, night_budget, set_cap_for_now
from tallow.meter.caps import HARD_CAPS, NIGHT_CAP, WINDOW_CAPS, Cap, Per
from tallow.meter.in_force import settings_in_force
from tallow.meter.readings import CapError, ReachedCap, reached_hard_caps
from tallow.meter.uncounted import warn_of_resuming
from tallow.runs.amounts import SHELL_HINT, journal_raise
from tallow.runs.delivery.undelivered import has_only_delivery_left
from tallow.runs.launch import launching, sole_run
from tallow.runs.liveness import find_run, latest_runs, observe, project_runs
from tallow.runs.pricing import refuse_unpriced_models
from tallow.runs.project import Project, find_project
from tallow.runs.windows import may_resume_past_its_window, refuse_a_cap_on_nothing
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.nights import was_cut_short
from tallow.store.runs import Run, State
from tallow.stories.branch.holding import refuse_a_branch_in_use
from tallow.system.errors import RefusedError
from tallow.system.text import local_time


def resume(
    store: Store,
    project: Project,
    name: str | None = None,
    *,
    budgets: Sequence[Quantity] = (),
    until: float | None = None,
) -> Run:
    """Resume a run. A budget replaces the caps of its unit that stopped it, for this run or day."""
    run = _choose(store, project, name)
    if until and not run.has_stories:
        raise RefusedError(f"--until is for story runs and sweeps, and {run.id} is a {run.kind}.")
    project = _where_it_ran(run, project)
    settings = load_settings(project.root)
    with sole_run(store, project, run.kind) as lock:
        run = observe(store, run.id)
        if run.state is State.FINISHED and not was_cut_short(store, run):
            command = "tallow run" if run.has_stories else f"tallow {run.kind}"
            raise RefusedError(f"Run {run.id} has finished. `{command}` starts another.")
        if not runs.folder(store, run.id).exists():
            raise RefusedError(f"The folder of run {run.id} is gone, so it cannot be resumed.")
        if run.is_night:
            from tallow.runs.nights import refuse_to_resume

            refuse_to_resume(store, project, run, settings)
        elif run.has_stories:
            _refuse_to_resume_over_later_work(store, project, run)
            refuse_a_branch_in_use(store, run.project_id, project.root, run.options.branch)
        changes = describe_changes(settings_in_force(store, run.id), settings)
        with launching(store, run, lock):
            replaced = _make_room(store, run, settings, budgets)
            runs.reopen(store, run.id, project.root, settings.model_dump_json())
            runs.set_until(store, run.id, until)
            end = f"until {local_time(until)}" if until else ""
            journal.append(store, run.id, EventKind.RUN_RESUME, f"run {run.id} resumed", end)
            for cap, amount in replaced.items():
                journal_raise(store, run.id, cap, amount)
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


def _make_room(
    store: Store, run: Run, settings: Settings, budgets: Sequence[Quantity]
) -> dict[Cap, Quantity]:
    """Set and return the new caps, or refuse. On a refusal the resume's transaction undoes them."""
    stopped_at = night_budget(store, run.id).cap if run.is_night else 0
    reached = [*reached_hard_caps(store, run.id, settings)]
    replaced = {
        cap: each
        for each in budgets
        for cap in _caps_to_replace(run, each, reached, settings.limits)
    }
    for cap, amount in replaced.items():
        set_cap_for_now(store, cap, run.id, settings.limits, amount.value)
    if has_only_delivery_left(store, run.id):  # That spends nothing.
        return replaced
    refuse_unpriced_models(store, run.kind, run.id, settings)
    refuse_a_cap_on_nothing(store, run.kind, run.id, settings)
    passable = WINDOW_CAPS if may_resume_past_its_window(store, run, settings) else ()
    if still := [
        each for each in reached_hard_caps(store, run.id, settings) if each.cap not in passable
    ]:
        # A budget of the wrong unit may have made a cap of its own, which is not the one to name.
        in_the_way = min(still, key=lambda each: each.cap not in {old.cap for old in reached})
        raise CapError(run.id, in_the_way, _advice(in_the_way, reached, budgets))
    if run.state is State.FINISHED:
        now = measure(store, NIGHT_CAP, Spender(run.id), settings.limits)
        if not is_higher(now.cap, max(stopped_at, now.weighted)):
            raise RefusedError(
                f"The night stopped at {NIGHT_CAP.setting}, having spent {now.weighted:,} of "
                f"{stopped_at:,} weighted tokens. "
                "`tallow resume --budget TOKENS` goes on with a higher cap."
            )
    return replaced


def _caps_to_replace(
    run: Run, budget: Quantity, reached: Sequence[ReachedCap], limits: Limits
) -> list[Cap]:
    """Return the caps of the budget's unit that are reached, or else the run's own."""
    caps = [each.cap for each in reached if each.cap.unit is budget.unit]
    if caps and run.state is not State.FINISHED:
        return caps
    own = [NIGHT_CAP] * run.is_night + [cap for cap in HARD_CAPS if cap.scope is Per.RUN]
    own += sorted(WINDOW_CAPS, key=lambda cap: not cap.amount(limits))
    return caps + [cap for cap in own if cap.unit is budget.unit][:1]


def _advice(
    in_the_way: ReachedCap, reached: Sequence[ReachedCap], budgets: Sequence[Quantity]
) -> str:
    """Return a command that would pass every cap, after why these budgets do not."""
    by_spend = sorted([*reached, in_the_way], key=lambda each: each.budget.counted)
    options = {each.cap.unit: each.budget_option for each in by_spend}
    command = f"`tallow resume {' '.join(options.values())}` goes on with a higher cap."
    unit, given = in_the_way.cap.unit, {each.unit for each in budgets}
    if not given or unit in given:
        return command
    hint = f" {SHELL_HINT}" if given == {TOKENS} else ""
    mismatch = f"It counts {unit.heading.lower()}, which a budget of {budgets[-1]} does not raise."
    return f"{mismatch}{hint} {command}"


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
