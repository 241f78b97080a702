"""`tallow status`"""

from pathlib import Path

from tallow.cli.options import AsJson, RunName
from tallow.cli.output import print_document, say


def status(name: RunName = None, as_json: AsJson = False) -> None:
    """Show a run's state, and each story's or the night's spend against its cap."""
    from tallow.cli.report import describe_run
    from tallow.runs.liveness import find_run
    from tallow.runs.project import find_project
    from tallow.store.database import Store
    from tallow.views.documents import status_document
    from tallow.views.run import view_run

    project = find_project(Path.cwd())
    with Store() as store:
        view = view_run(store, find_run(store, project, name).id)
        if as_json:
            print_document(status_document(view))
        else:
            describe_run(store, view)
        if store.is_stuck():
            say(store.stuck_message, "yellow", stderr=True)
