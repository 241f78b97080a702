"""`tallow demo`, which runs stories and a night in a sample repository."""

import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from tallow.cli.follow import Start, follow
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.nights import show_diff
from tallow.cli.output import say
from tallow.cli.report import describe_run
from tallow.night.edits.staging import pending
from tallow.onboarding.demo import create_demo
from tallow.runs.nights import start_night
from tallow.runs.project import find_project
from tallow.runs.proposals import diff_of
from tallow.runs.stories import start_stories
from tallow.store.database import Store
from tallow.store.runs import Selection
from tallow.store.stories import Phase
from tallow.views.documents import night_document, status_document
from tallow.views.night_report import night_report
from tallow.views.run import RunView

_OPENING = """\
The agent in this demo is scripted: no model is called, no key is needed, and
its token counts are made up. The meter, tests and commits are real.
Sample repository: {root}
"""
_BETWEEN = """
T001 passed its tests and a review, and was committed.
T002 went over its cap while the agent worked, and Tallow warned once. Its tests
never passed, so it was deferred, with its work saved to a git ref.

Now a night. It replays ten tasks, writes a rule from the failures, and keeps it
only if tasks that it did not learn from improve.
"""
_CLOSING = """\
Look around:
  cd {root}
  git log --stat; cat deferred-work.md
  {tallow} journal {run}
  {tallow} adopt
In VS Code with the Tallow extension, T002's line of tasks.md has the warning.

Then, in a project of your own:
  {tallow} init
  {tallow} doctor
  {tallow} run"""


def demo(
    folder: Annotated[
        Path | None, Option("FOLDER", "A new or empty folder. Default: a temporary one.", type=Path)
    ] = None,
    prepare: Annotated[
        bool, Option("--prepare", "Only make the repository, to run slowly in an editor.")
    ] = False,
    as_json: AsJson = False,
) -> int:
    project = find_project(create_demo(folder, unhurried=prepare))
    if prepare:
        if as_json:
            print_document({"root": str(project.root)})
        else:
            say(f"Open {project.root} in your editor, and run its stories.")
        return 0
    say(_OPENING.format(root=project.root), stderr=as_json)
    with Store() as store:

        def watch(start: Start) -> RunView:
            view = follow(store, project, start, stderr=as_json)
            if not as_json:
                describe_run(store, view)
            return view

        stories = watch(partial(start_stories, selection=Selection()))
        document, proposals = status_document(stories), []
        outcomes = [(story.progress.phase, story.warned) for story in stories.stories]
        if outcomes == [(Phase.DONE, False), (Phase.DEFERRED, True)]:
            say(_BETWEEN, stderr=as_json)
            night = watch(start_night)
            document["night"] = night_document(night, night_report(store, night))
            proposals = pending(store, night.run.project_id)

    if as_json:
        print_document(document)
    if not proposals:
        say(f"The demo did not reach its scripted end. It is in {project.root}", stderr=True)
        return 1
    say(stderr=as_json)
    for proposal in proposals:
        show_diff(proposal, diff_of(project.root, proposal), stderr=as_json)
    program = "tallow" if shutil.which("tallow") else str(Path(sys.executable).with_name("tallow"))
    root, tallow = shlex.quote(str(project.root)), shlex.quote(program)
    say(_CLOSING.format(root=root, tallow=tallow, run=stories.run.id), stderr=as_json)
    return 0
