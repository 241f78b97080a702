"""Start a story run."""

from tallow.config.load import load_settings
from tallow.runs.launch import new_run, sole_run, start_run
from tallow.runs.liveness import project_runs
from tallow.runs.project import Project
from tallow.store import stories
from tallow.store.database import Store
from tallow.store.runs import STORIES, Run, State
from tallow.stories.plan import Plan, plan_stories, refuse_an_unready_repository
from tallow.stories.selection import Selection, to_options
from tallow.stories.sessions import settle_dead_sessions
from tallow.system.errors import RefusedError


def start_stories(store: Store, project: Project, selection: Selection) -> Run:
    settings = load_settings(project.root)
    with sole_run(store, project, STORIES) as lock:
        # First, since a killed agent may have left files that would make the tree look dirty.
        settle_dead_sessions(store, project.ensure_id(store))
        plan = plan_stories(project.root, settings, selection)
        _refuse_to_abandon_a_story(store, project, plan)
        refuse_an_unready_repository(plan.workspace)
        options = to_options(plan.workspace.backlog_name, selection)
        run = new_run(store, project, STORIES, settings, options)
        summary = f"{len(plan.stories):,} to do in {plan.workspace.backlog_name}"
        return start_run(store, run, lock, summary, plan.warnings)


def preview_stories(project: Project, selection: Selection) -> Plan:
    """A dry run."""
    return plan_stories(project.root, load_settings(project.root), selection)


def _refuse_to_abandon_a_story(store: Store, project: Project, plan: Plan) -> None:
    """Changes that an unfinished run left are paid for, so "stash them" would be bad advice."""
    latest = next((run for run in project_runs(store, project) if not run.is_night), None)
    if latest is None or latest.state is State.FINISHED:
        return
    if all(progress.is_settled for progress in stories.in_run(store, latest.id)):
        return
    try:
        refuse_an_unready_repository(plan.workspace)
    except RefusedError as error:
        hint = f"Or `tallow resume` carries on with run {latest.id}, which is {latest.state}."
        raise RefusedError(f"{error} {hint}") from error
