"""`tallow trial --list`: the tasks that history gives, and why each other commit gives none."""

from collections.abc import Iterator
from contextlib import contextmanager

from tallow.cli.interface import print_document
from tallow.cli.output import print_table, say
from tallow.cli.progress import progress_line
from tallow.config.load import load_settings
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system.text import one_line
from tallow.trials.finding import Found, Progress, find_tasks


def list_tasks(project: Project, *, afresh: bool, as_json: bool) -> None:
    settings = load_settings(project.root)
    with Store() as store, search_progress() as progress:
        found = find_tasks(
            store, project.id, project.root, settings, afresh=afresh, progress=progress
        )
    if as_json:
        dropped = [
            {"commit": d.commit, "subject": d.subject, "reason": d.reason, "output": d.output}
            for d in found.dropped
        ]
        print_document({"tasks": [task.to_json() for task in found.tasks], "dropped": dropped})
    else:
        _print(found, settings.trials.max_tasks)


@contextmanager
def search_progress() -> Iterator[Progress]:
    with progress_line() as show:

        def progress(seen: int, commits: int, tasks: int) -> None:
            show(f"Trying commit {seen + 1:,} of {commits:,}. Tasks so far: {tasks:,}")

        yield progress


def _print(found: Found, max_tasks: int) -> None:
    if found.dropped:
        rows = [[d.commit[:12], one_line(d.subject, 40), d.reason] for d in found.dropped]
        print_table(["Dropped", "Subject", "Why"], rows)
        say()
    if found.tasks:
        rows = [
            [t.id, f"{len(t.fail_to_pass):,}", f"{len(t.pass_to_pass):,}", one_line(t.title, 70)]
            for t in found.tasks
        ]
        print_table(["Task", "To fix", "To keep", "Request"], rows, figures=["To fix", "To keep"])
        say()
    commits = len(found.tasks) + len(found.dropped)
    say(f"Tasks: {len(found.tasks):,}. Commits looked at: {commits:,}. No model was called.")
    if len(found.tasks) >= max_tasks:
        say("The search ended at trials.max_tasks.")
    faults = [each for each in found.dropped if each.output]
    if faults and not found.tasks:
        say(f"Check trials.test and trials.setup. For {faults[0].commit[:12]}:", "yellow")
        say(faults[0].output)
    elif faults:
        say("Where a command failed, --json has its output, and --afresh tries it again.")
