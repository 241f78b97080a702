"""What a person can ask of a run. Both clients call these; each may block, so not on a loop."""

import os
import secrets
import signal
import time
from contextlib import suppress

from tallow.config.changes import describe_changes
from tallow.config.load import load_settings
from tallow.meter.halt import STOP_REASON
from tallow.meter.in_force import settings_in_force
from tallow.runs.launch import launching, sole_run
from tallow.runs.liveness import find_run, observe, project_runs
from tallow.runs.project import Project, find_project
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import Urgency
from tallow.store.runs import Run, State
from tallow.stories.plan import Plan, plan_stories, refuse_an_unready_repository
from tallow.stories.selection import Selection, to_options
from tallow.stories.sessions import settle_dead_sessions
from tallow.system.errors import RefusedError

STORIES = "stories"
_STOP_SECONDS = 20


def preview_stories(project: Project, selection: Selection) -> Plan:
    """A dry run."""
    return plan_stories(project.root, load_settings(project.root), selection)


def start_stories(store: Store, project: Project, selection: Selection) -> Run:
    settings = load_settings(project.root)
    with sole_run(store, project, STORIES) as lock:
        # First, since a killed agent may have left files that would make the tree look dirty.
        settle_dead_sessions(store, project.ensure_id(store))
        plan = plan_stories(project.root, settings, selection)
        _refuse_to_abandon_a_story(store, project, plan)
        refuse_an_unready_repository(plan.workspace)
        run = Run(
            id=f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
            project_id=project.ensure_id(store),
            kind=STORIES,
            root=project.root,
            state=State.RUNNING,
            started_at=time.time(),
            display_weight=settings.limits.cache_read_weight,
            settings_json=settings.model_dump_json(),
            options=to_options(plan.workspace.backlog_name, selection),
        )
        with launching(store, run.id, run.project_id, lock):
            runs.add(store, run)
            summary = f"{len(plan.stories):,} to do in {plan.workspace.backlog_name}"
            journal.append(store, run.id, "run-start", f"run {run.id} started", summary)
            for warning in plan.warnings:
                journal.append(store, run.id, "warning", "warning", warning)
    return observe(store, run.id)


def resume(store: Store, project: Project, name: str | None = None) -> Run:
    run = find_run(store, project, name)
    project = _where_it_ran(run, project)
    settings = load_settings(project.root)
    with sole_run(store, project, run.kind) as lock:
        if observe(store, run.id).state is State.FINISHED:
            raise RefusedError(f"Run {run.id} has finished. `tallow run` starts another.")
        _refuse_to_resume_over_later_work(store, project, run)
        changes = describe_changes(settings_in_force(store, run.id), settings)
        with launching(store, run.id, run.project_id, lock):
            runs.reopen(store, run.id, project.root, settings.model_dump_json())
            journal.append(store, run.id, "run-resume", f"run {run.id} resumed")
            if changes:
                words = "settings changed since the run last read them", "; ".join(changes)
                journal.append(
                    store, run.id, "settings-changed", *words, Urgency.ATTENTION, changes=changes
                )
    return observe(store, run.id)


def stop(store: Store, project: Project, name: str | None = None) -> Run:
    """Returns once the worker has gone. A run that is not live is left as it is."""
    run = find_run(store, project, name)
    if run.state is not State.RUNNING:
        return run
    runs.request_stop(store, run.id)
    deadline = time.monotonic() + _STOP_SECONDS
    while (run := observe(store, run.id)).state is State.RUNNING:
        if run.pid and time.monotonic() > deadline:
            # The held lock proves that this id is still the worker's.
            with suppress(ProcessLookupError):
                os.kill(run.pid, signal.SIGKILL)
        time.sleep(0.03)
    if run.state is State.INTERRUPTED:
        runs.end(store, run.id, State.STOPPED, STOP_REASON)
    return observe(store, run.id)


def _where_it_ran(run: Run, project: Project) -> Project:
    """The run's own worktree, unless the project has moved."""
    with suppress(RefusedError):
        if (original := find_project(run.root)).id_file == project.id_file:
            return original
    return project


def _refuse_to_abandon_a_story(store: Store, project: Project, plan: Plan) -> None:
    """Changes that an unfinished run left are paid for, so "stash them" would be bad advice."""
    latest = next((run for run in project_runs(store, project) if run.kind == STORIES), None)
    if latest is None or latest.state is State.FINISHED:
        return
    if all(progress.is_settled for progress in stories.in_run(store, latest.id)):
        return
    try:
        refuse_an_unready_repository(plan.workspace)
    except RefusedError as error:
        hint = f"Or `tallow resume` carries on with run {latest.id}, which is {latest.state}."
        raise RefusedError(f"{error} {hint}") from error


def _refuse_to_resume_over_later_work(store: Store, project: Project, run: Run) -> None:
    """The work tree now belongs to the later run, and its changes are not this run's."""
    for later in project_runs(store, project):
        if later.id == run.id:
            return
        if stories.in_run(store, later.id):
            raise RefusedError(
                f"Run {later.id} has worked on this project since. Resume that, or start another."
            )
