"""`tallow backlog`, which lists the stories of a backlog file."""

from pathlib import Path
from typing import Annotated

from tallow.backlog.files import read_backlog
from tallow.backlog.locate import find_backlog
from tallow.backlog.model import Backlog
from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import print_table, say
from tallow.config.load import load_settings
from tallow.runs.project import find_project
from tallow.views.documents import Document


def backlog(
    file: Annotated[
        Path | None, Option("FILE", "Default: the project's backlog.", type=Path)
    ] = None,
    as_json: AsJson = False,
) -> int:
    if file is None:
        root = find_project(Path.cwd()).root
        file = find_backlog(root, load_settings(root).stories.backlog)
    found = read_backlog(file)
    if as_json:
        print_document(_backlog_document(found))
    else:
        if found.stories:
            rows = [[str(s.line), s.key, s.status.value, s.title] for s in found.stories]
            print_table(["Line", "Story", "Status", "Title"], rows, figures=["Line"])
        for problem in found.problems:
            say(str(problem), "red" if problem.severity == "error" else "yellow")
    return 0 if found.stories else 2


def _backlog_document(backlog: Backlog) -> Document:
    return {
        "stories": [
            {"key": story.key, "line": story.line, "status": story.status}
            for story in backlog.stories
        ],
        "problems": [
            {"line": problem.line, "message": problem.message, "severity": problem.severity}
            for problem in backlog.problems
        ],
    }
