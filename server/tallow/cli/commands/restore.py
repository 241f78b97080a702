"""`tallow restore`, which brings back a deferred story's work."""

from pathlib import Path
from typing import Annotated

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import say
from tallow.runs.project import find_project
from tallow.runs.restore import restore as restore_work
from tallow.store.database import Store
from tallow.system.text import one_line


def restore(
    key: Annotated[str, Option("KEY", "The story's key, or its entry in deferred work.")],
    run: Annotated[
        str | None, Option("--run", "Which run's work. Default: the latest.", "RUN")
    ] = None,
    with_conflicts: Annotated[
        bool, Option("--with-conflicts", "Mark conflicts with newer commits, instead of refusing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    project = find_project(Path.cwd())
    with Store() as store:
        restored = restore_work(store, project, key, run, with_conflicts=with_conflicts)
    if as_json:
        names = ("key", "ref", "reason", "files", "conflicts", "notes")
        print_document({"run": restored.run.id} | {name: getattr(restored, name) for name in names})
        return
    say(restored.summary, "green")
    say(f"It was deferred: {one_line(restored.reason)}")
    for note in restored.notes:
        say(note, "yellow")
    say(restored.next_step)
