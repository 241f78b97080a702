"""`tallow resume` and `tallow answer`, which carry on with an unfinished run."""

from functools import partial
from pathlib import Path
from typing import Annotated

from tallow.cli.follow import launch
from tallow.cli.interface import AsJson, Detach, Option, RunName, Until
from tallow.cli.output import say
from tallow.cli.report import show_run
from tallow.meter.caps import RUN_CAP
from tallow.runs import answers
from tallow.runs.caps import checked_cap
from tallow.runs.project import find_project
from tallow.runs.resume import resume as resume_run
from tallow.store.database import Store
from tallow.system.clock import next_moment
from tallow.views.run import view_run


def resume(
    name: RunName = None,
    budget: Annotated[
        str | None,
        Option(
            "--budget",
            "Replace the cap that stopped it, for this run or day only. 0 is no limit.",
            "TOKENS",
        ),
    ] = None,
    until: Until = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    tokens = None if budget is None else checked_cap(RUN_CAP.setting, budget)
    return launch(
        partial(resume_run, name=name, budget=tokens, until=next_moment(until)),
        detach=detach,
        as_json=as_json,
    )


def answer(
    text: Annotated[str, Option("text", "Your answer. `tallow status` shows the questions.")],
    story: Annotated[str | None, Option("--story", "Which story, if several ask.", "KEY")] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    project = find_project(Path.cwd())
    with Store() as store:
        run_id = answers.answer(store, project, text, story).run_id
        if not answers.is_ready_to_resume(store, run_id):
            say("Your answer is kept for the story's next session.", stderr=as_json)
            show_run(store, view_run(store, run_id), as_json=as_json)
            return 0
    return launch(partial(resume_run, name=run_id), detach=detach, as_json=as_json)
