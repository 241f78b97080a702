"""`tallow status`"""

from pathlib import Path

from tallow.cli.options import AsJson, RunName


def status(name: RunName = None, as_json: AsJson = False) -> None:
    """Show a run's state, and each story's spend against its cap."""
    from tallow.cli.report import show_run
    from tallow.runs.liveness import find_run
    from tallow.runs.project import find_project
    from tallow.store.database import Store
    from tallow.views.run import view_run

    project = find_project(Path.cwd())
    with Store() as store:
        show_run(view_run(store, find_run(store, project, name).id), as_json=as_json)
