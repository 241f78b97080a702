"""`tallow journal`"""

from pathlib import Path

from tallow.cli.options import AsJson, RunName
from tallow.cli.output import print_document


def journal(name: RunName = None, as_json: AsJson = False) -> None:
    """Show what happened in a run, in order."""
    from tallow.cli.report import show_event
    from tallow.runs.liveness import find_run
    from tallow.runs.project import find_project
    from tallow.store.database import Store
    from tallow.store.journal import of_run
    from tallow.views.documents import journal_document

    project = find_project(Path.cwd())
    with Store() as store:
        events = of_run(store, find_run(store, project, name).id)
    if as_json:
        print_document(journal_document(events))
    else:
        for event in events:
            show_event(event, "%Y-%m-%d %H:%M:%S")
