"""`tallow backlog`"""

from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, print_table, say


def backlog(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Default: the project's backlog.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """List a backlog's stories as Tallow reads them, and any mistakes in it."""
    from tallow.backlog.files import read_backlog
    from tallow.backlog.locate import find_backlog
    from tallow.config.load import load_settings
    from tallow.runs.project import find_project
    from tallow.views.documents import backlog_document

    if file is None:
        root = find_project(Path.cwd()).root
        file = find_backlog(root, load_settings(root).stories.backlog)
    found = read_backlog(file)
    if as_json:
        print_document(backlog_document(found))
    else:
        if found.stories:
            rows = [[str(s.line), s.key, s.status.value, s.title] for s in found.stories]
            print_table(["Line", "Story", "Status", "Title"], rows, figures=["Line"])
        for problem in found.problems:
            say(str(problem), "red" if problem.severity == "error" else "yellow")
    return 0 if found.stories else 2
