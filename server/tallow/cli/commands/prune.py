"""`tallow prune`, which removes what old runs left behind."""

from pathlib import Path
from typing import Annotated

from tallow.cli.interface import AsJson, Count, Option, print_document
from tallow.cli.output import say
from tallow.runs.project import find_project
from tallow.runs.prune import find_leftovers, remove_leftovers
from tallow.store.database import Store


def prune(
    older_than: Annotated[
        int, Option("--older-than", "Only runs that ended this long ago.", "DAYS", Count(0))
    ] = 30,
    dry_run: Annotated[bool, Option("--dry-run", "Only list them.")] = False,
    as_json: AsJson = False,
) -> None:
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
