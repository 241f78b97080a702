"""`tallow run` and `tallow sweep`, which start stories or say which they would start."""

from functools import partial
from pathlib import Path
from typing import Annotated

from tallow.cli.follow import launch
from tallow.cli.interface import AsJson, Detach, Option, UsageError, print_document
from tallow.cli.output import print_table, say
from tallow.config.load import load_settings
from tallow.runs.project import find_project
from tallow.runs.stories import preview_stories, preview_sweep, start_stories, start_sweep
from tallow.store.database import Store
from tallow.store.runs import Selection
from tallow.stories.plan import Plan
from tallow.views.documents import dry_run_document
from tallow.views.forecast import forecast_backlog


def run(
    story: Annotated[str | None, Option("--story", "Only this story.", "KEY")] = None,
    epic: Annotated[str | None, Option("--epic", "Only this epic's stories.", "N")] = None,
    max_stories: Annotated[
        int | None, Option("--max-stories", "Finish after this many stories.", "N", int, minimum=1)
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", "List what would run, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    if story is not None and epic is not None:
        raise UsageError("Invalid value: give --story or --epic, not both.")
    project, selection = find_project(Path.cwd()), Selection(story, epic, max_stories)
    if not dry_run:
        with Store() as store:
            start = partial(start_stories, store, project, selection)
            return launch(store, project, start, detach=detach, as_json=as_json).exit_code

    _show_plan(preview_stories(project, selection), "stories", as_json=as_json)
    return 0


def sweep(
    max_bundles: Annotated[
        int | None, Option("--max-bundles", "Finish after this many bundles.", "N", int, minimum=1)
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", "List the open entries, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    project = find_project(Path.cwd())
    if dry_run:
        _show_plan(preview_sweep(project), "sweep", as_json=as_json)
        return 0
    with Store() as store:
        start = partial(start_sweep, store, project, max_bundles)
        return launch(store, project, start, detach=detach, as_json=as_json).exit_code


def _show_plan(plan: Plan, kind: str, *, as_json: bool) -> None:
    project = find_project(plan.workspace.root)
    limits = load_settings(project.root).limits
    with Store() as store:
        forecast = forecast_backlog(store, project.id, len(plan.stories), limits)
    if as_json:
        more = {"kind": kind, "forecast": forecast.as_json()}
        print_document(dry_run_document(plan, limits) | more)
        return
    say(f"Dry run: {len(plan.stories):,} to do in {plan.workspace.backlog_name}.")
    if plan.stories:
        print_table(["Story", "Title"], [[each.key, each.title] for each in plan.stories])
        say("\n".join(forecast.lines()))
    for warning in plan.warnings:
        say(f"warning: {warning}", "yellow")
