"""`tallow run`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson, Detach
from tallow.cli.output import print_document, print_table, say


def run(
    story: Annotated[str | None, typer.Option(metavar="KEY", help="Only this story.")] = None,
    epic: Annotated[str | None, typer.Option(metavar="N", help="Only this epic's stories.")] = None,
    max_stories: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Finish after this many stories.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would run, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Work through the backlog: develop, verify, review and commit each story."""
    from tallow.cli.follow import launch
    from tallow.config.load import load_settings
    from tallow.runs.project import find_project
    from tallow.runs.stories import preview_stories, start_stories
    from tallow.store.database import Store
    from tallow.stories.selection import Selection
    from tallow.views.documents import dry_run_document

    if story is not None and epic is not None:
        raise typer.BadParameter("give --story or --epic, not both.")
    project, selection = find_project(Path.cwd()), Selection(story, epic, max_stories)
    if not dry_run:
        with Store() as store:
            start = partial(start_stories, store, project, selection)
            return launch(store, project, start, detach=detach, as_json=as_json).exit_code

    plan = preview_stories(project, selection)
    if as_json:
        print_document(dry_run_document(plan, load_settings(project.root).limits))
        return 0
    say(f"Dry run: {len(plan.stories):,} to do in {plan.workspace.backlog_name}.")
    if plan.stories:
        print_table(["Story", "Title"], [[each.key, each.title] for each in plan.stories])
    for warning in plan.warnings:
        say(f"warning: {warning}", "yellow")
    return 0
