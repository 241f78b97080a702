"""`tallow stop`"""

from pathlib import Path

from tallow.cli.options import AsJson, RunName
from tallow.cli.output import say


def stop(name: RunName = None, as_json: AsJson = False) -> None:
    """Stop a run or a night. Its work is kept for a resume."""
    from tallow.cli.report import show_run
    from tallow.runs.project import find_project
    from tallow.runs.stop import stop as stop_run
    from tallow.store.database import Store
    from tallow.views.run import view_run

    project = find_project(Path.cwd())
    with Store() as store:
        show_run(store, view_run(store, stop_run(store, project, name).id), as_json=as_json)
        if store.is_stuck():
            say(store.stuck_message, "yellow", stderr=True)
