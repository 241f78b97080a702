"""`tallow run`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson, Detach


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
    from tallow.cli.plans import show_plan
    from tallow.runs.project import find_project
    from tallow.runs.stories import preview_stories, start_stories
    from tallow.store.database import Store
    from tallow.store.runs import Selection

    if story is not None and epic is not None:
        raise typer.BadParameter("give --story or --epic, not both.")
    project, selection = find_project(Path.cwd()), Selection(story, epic, max_stories)
    if not dry_run:
        with Store() as store:
            start = partial(start_stories, store, project, selection)
            return launch(store, project, start, detach=detach, as_json=as_json).exit_code

    show_plan(preview_stories(project, selection), "stories", as_json=as_json)
    return 0
