"""`tallow resume` and `tallow answer`, which carry on with an unfinished run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from tallow.budget.units import TOKENS, Quantity
from tallow.cli.follow import launch
from tallow.cli.interface import AsJson, Detach, Option, RunName, Until
from tallow.cli.output import say
from tallow.cli.report import show_run
from tallow.runs import answers
from tallow.runs.amounts import SHELL_HINT, read_budget
from tallow.runs.project import Project, find_project
from tallow.runs.resume import resume as resume_run
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.system.clock import next_moment
from tallow.views.run import view_run


def resume(
    name: RunName = None,
    budget: Annotated[
        Sequence[str],
        Option(
            "--budget",
            "Replace the cap that stopped it, for this run or day only: tokens, as in 500000, "
            "dollars, as in 20usd or '$20', or a subscription's window, as in 80%. Give one for "
            "each unit. 0 is no limit.",
            "AMOUNT",
            repeats=True,
            may_be_bare=True,
        ),
    ] = (),
    until: Until = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    budgets, end = [*map(read_budget, budget)], next_moment(until)

    def start(store: Store, project: Project) -> Run:
        run = resume_run(store, project, name, budgets=budgets, until=end)
        if Quantity(0, TOKENS) in budgets:
            say(f"--budget 0 is no limit on tokens. {SHELL_HINT}", "yellow", stderr=True)
        return run

    return launch(start, detach=detach, as_json=as_json)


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
