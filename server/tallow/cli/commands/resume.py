"""`tallow resume`"""

from functools import partial
from pathlib import Path

from tallow.cli.options import AsJson, Detach, RunName


def resume(name: RunName = None, detach: Detach = False, as_json: AsJson = False) -> int:
    """Carry on with an unfinished run, with the settings as they are now."""
    from tallow.cli.follow import launch
    from tallow.runs.project import find_project
    from tallow.runs.resume import resume as resume_run
    from tallow.store.database import Store

    project = find_project(Path.cwd())
    with Store() as store:
        start = partial(resume_run, store, project, name)
        return launch(store, project, start, detach=detach, as_json=as_json).exit_code
