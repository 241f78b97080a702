"""`tallow sweep`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson, Detach


def sweep(
    max_bundles: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Finish after this many bundles.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the open entries, and spend nothing.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Have an agent triage deferred work, and run what it bundles as stories."""
    from tallow.cli.follow import launch
    from tallow.cli.plans import show_plan
    from tallow.runs.project import find_project
    from tallow.runs.stories import preview_sweep, start_sweep
    from tallow.store.database import Store

    project = find_project(Path.cwd())
    if dry_run:
        show_plan(preview_sweep(project), "sweep", as_json=as_json)
        return 0
    with Store() as store:
        start = partial(start_sweep, store, project, max_bundles)
        return launch(store, project, start, detach=detach, as_json=as_json).exit_code
