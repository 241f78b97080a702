"""`tallow demo`"""

import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import say

_OPENING = """\
The agent in this demo is scripted: no model is called, no key is needed, and
its token counts are made up. The meter, tests and commits are real.
Sample repository: {root}
"""
_CLOSING = """
T001 passed its tests and a review, and was committed.
T002 went over its cap while the agent worked, and Tallow warned once. Its tests
never passed, so it was deferred, with its work saved to a git ref.

Look around:
  cd {root}
  git log --stat; cat deferred-work.md
  {tallow} journal
In VS Code with the Tallow extension, T002's line of tasks.md has the warning.

Then, in a project of your own:
  {tallow} init
  {tallow} doctor
  {tallow} run"""


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="FOLDER", help="A new or empty folder. Default: a temporary one."),
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Watch a run in a sample repository, with a scripted agent. Needs no key."""
    from tallow.cli.follow import launch
    from tallow.onboarding.demo import create_demo
    from tallow.runs.project import find_project
    from tallow.runs.stories import start_stories
    from tallow.store.database import Store
    from tallow.store.stories import Phase
    from tallow.stories.selection import Selection

    project = find_project(create_demo(folder))
    say(_OPENING.format(root=project.root), stderr=as_json)
    with Store() as store:
        start = partial(start_stories, store, project, Selection())
        view = launch(store, project, start, as_json=as_json)

    outcomes = [(story.progress.phase, story.warned) for story in view.stories]
    if outcomes != [(Phase.DONE, False), (Phase.DEFERRED, True)]:
        say(f"The demo did not reach its scripted end. It is in {project.root}", stderr=True)
        return 1
    program = "tallow" if shutil.which("tallow") else str(Path(sys.executable).with_name("tallow"))
    closing = _CLOSING.format(root=shlex.quote(str(project.root)), tallow=shlex.quote(program))
    say(closing, stderr=as_json)
    return 0
