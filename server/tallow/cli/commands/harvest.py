"""`tallow harvest`"""

from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, print_table, say


def harvest(
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: the project's tasks.json.")
    ] = None,
    lookback_hours: Annotated[
        float | None,
        typer.Option(metavar="N", help="0 reads all. Default: what the next night would read."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a tasks file to review, from this project's agent sessions. Spends nothing."""
    from tallow.night.tasks.files import DEFAULT_NAME, task_to_json
    from tallow.runs.nights import harvest_to_file
    from tallow.runs.project import find_project
    from tallow.system.text import one_line

    project = find_project(Path.cwd())
    path = (output or project.root / DEFAULT_NAME).absolute()
    found, mined = harvest_to_file(project, path, lookback_hours)
    notes, tasks = [*found.notes, *mined.notes], mined.tasks
    if as_json:
        counts = {"n_sessions": len(found.digests), "n_tasks": len(tasks)}
        listed = {"tasks": [*map(task_to_json, tasks)], "notes": notes}
        print_document({"output": str(path) if tasks else None, **counts, **listed})
        return
    if tasks:
        rows = [[t.id, ", ".join(t.tags), t.grading, one_line(t.intent, 60)] for t in tasks]
        print_table(["Task", "From", "Graded by", "Request"], rows)
        say(f"\nWrote {path} (tasks: {len(tasks):,}; sessions: {len(found.digests):,}).")
        say('Read it, remove what is private, and set "reviewed": true.')
        say("Then `tallow night --tasks FILE` replays it.")
    for note in notes:
        say(note, "yellow")
