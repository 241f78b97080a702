"""`tallow run` and `tallow sweep`, which start stories or say which they would start."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from click import UsageError

from tallow.budget.caps import BudgetStatus
from tallow.budget.usage import Usage
from tallow.cli.follow import launch
from tallow.cli.interface import AsJson, Count, Detach, Option, Until, print_document
from tallow.cli.output import print_table, say
from tallow.config.limits import Limits
from tallow.config.load import load_settings
from tallow.runs.project import Project, find_project
from tallow.runs.stories import preview_stories, preview_sweep, start_stories, start_sweep
from tallow.store.database import Store
from tallow.store.runs import RunKind, Selection
from tallow.stories.plan import Plan
from tallow.stories.timing import warn_of_too_little_time
from tallow.system.clock import next_moment
from tallow.views.documents import Document, budget_members
from tallow.views.forecast import forecast_backlog


def run(
    story: Annotated[str | None, Option("--story", "Only this story.", "KEY")] = None,
    epic: Annotated[str | None, Option("--epic", "Only this epic's stories.", "N")] = None,
    max_stories: Annotated[
        int | None, Option("--max-stories", "Finish after this many stories.", "N", Count(1))
    ] = None,
    until: Until = None,
    dry_run: Annotated[
        bool, Option("--dry-run", "List what would run, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    if story is not None and epic is not None:
        raise UsageError("Invalid value: give --story or --epic, not both.")
    selection, end = Selection(story, epic, max_stories), next_moment(until)
    if dry_run:
        return _show_plan(
            partial(preview_stories, selection=selection), RunKind.STORIES, end, as_json
        )
    return launch(
        partial(start_stories, selection=selection, until=end), detach=detach, as_json=as_json
    )


def sweep(
    max_bundles: Annotated[
        int | None, Option("--max-bundles", "Finish after this many bundles.", "N", Count(1))
    ] = None,
    until: Until = None,
    dry_run: Annotated[
        bool, Option("--dry-run", "List the open entries, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    end = next_moment(until)
    if dry_run:
        return _show_plan(preview_sweep, RunKind.SWEEP, end, as_json)
    return launch(
        partial(start_sweep, max_bundles=max_bundles, until=end), detach=detach, as_json=as_json
    )


def _show_plan(
    preview: Callable[[Project], Plan], kind: RunKind, until: float | None, as_json: bool
) -> int:
    project = find_project(Path.cwd())
    plan = preview(project)
    settings = load_settings(project.root)
    limits, to_do, parallel = settings.limits, len(plan.stories), settings.stories.parallel
    with Store() as store:
        if until:
            plan.warnings.extend(warn_of_too_little_time(store, project.id, until, to_do, parallel))
        forecast = forecast_backlog(store, project.id, len(plan.stories), limits)
    if as_json:
        print_document(_dry_run_document(plan, kind, limits) | {"forecast": forecast.as_json()})
        return 0
    say(f"Dry run: {len(plan.stories):,} to do in {plan.workspace.backlog_name}.")
    if plan.stories:
        print_table(["Story", "Title"], [[each.key, each.title] for each in plan.stories])
        say("\n".join(forecast.lines()))
    for warning in plan.warnings:
        say(f"warning: {warning}", "yellow")
    return 0


def _dry_run_document(plan: Plan, kind: RunKind, limits: Limits) -> Document:
    """Return a document in the shape of a status, for a run that was not started."""
    nothing = BudgetStatus(Usage(), limits.cache_read_weight, limits.max_tokens_per_story, False)
    return {
        "run": None,
        "kind": kind,
        "state": "finished",
        "reason": "dry run",
        "pid": None,
        "run_dir": None,
        "usage": nothing.as_json(),
        "warnings": plan.warnings,
        "stories": [
            {"key": story.key, "title": story.title, "phase": "pending"}
            | budget_members(nothing, warned=False)
            for story in plan.stories
        ],
    }
