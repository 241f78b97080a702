"""`tallow answer`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson, Detach
from tallow.cli.output import say


def answer(
    text: Annotated[str, typer.Argument(help="Your answer. `tallow status` shows the questions.")],
    story: Annotated[
        str | None, typer.Option(metavar="KEY", help="Which story, if several ask.")
    ] = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    """Answer what a run asks. Once nothing else is asked, the run resumes."""
    from tallow.cli.follow import launch
    from tallow.cli.report import show_run
    from tallow.runs import answers
    from tallow.runs.project import find_project
    from tallow.runs.resume import resume
    from tallow.store.database import Store
    from tallow.views.run import view_run

    project = find_project(Path.cwd())
    with Store() as store:
        run_id = answers.answer(store, project, text, story).run_id
        if answers.is_ready_to_resume(store, run_id):
            start = partial(resume, store, project, run_id)
            return launch(store, project, start, detach=detach, as_json=as_json).exit_code
        say("Your answer is kept for the story's next session.", stderr=as_json)
        show_run(store, view_run(store, run_id), as_json=as_json)
        return 0
