"""`tallow resume`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson, Detach, RunName


def resume(
    name: RunName = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TOKENS",
            help="Replace the cap that stopped it, for this run or day only. 0 is no limit.",
        ),
    ] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Carry on with an unfinished run, with the settings as they are now."""
    from tallow.cli.follow import launch
    from tallow.meter.caps import RUN_CAP
    from tallow.runs.caps import checked_cap
    from tallow.runs.project import find_project
    from tallow.runs.resume import resume as resume_run
    from tallow.store.database import Store

    tokens = None if budget is None else checked_cap(RUN_CAP.setting, budget)
    project = find_project(Path.cwd())
    with Store() as store:
        start = partial(resume_run, store, project, name, budget=tokens)
        return launch(store, project, start, detach=detach, as_json=as_json).exit_code
