"""`tallow prune`"""

from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, say


def prune(
    older_than: Annotated[
        int, typer.Option(metavar="DAYS", min=0, help="Only runs that ended this long ago.")
    ] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove this project's old run folders and saved refs. The ledger stays."""
    from tallow.runs.project import find_project
    from tallow.runs.prune import find_leftovers, remove_leftovers
    from tallow.store.database import Store

    project = find_project(Path.cwd())
    with Store() as store:
        leftovers = find_leftovers(store, project, older_than)
        if not dry_run:
            remove_leftovers(store, project, leftovers)
    if as_json:
        print_document({"runs": leftovers.runs, "refs": leftovers.refs, "dry_run": dry_run})
        return
    names = [*(f"the folder of run {run_id}" for run_id in leftovers.runs), *leftovers.refs]
    for name in names:
        say(f"{'Would remove' if dry_run else 'Removed'} {name}")
    if not names:
        say(f"Nothing from more than {older_than:,} days ago can be removed.")
