"""`tallow init`"""

from pathlib import Path
from typing import Annotated

import typer

from tallow.cli.options import AsJson
from tallow.cli.output import print_document, say

NoImport = Annotated[
    bool,
    typer.Option("--no-import", help="Leave out the settings of bmad-loop and SkillOpt-Sleep."),
]


def init(no_import: NoImport = False, as_json: AsJson = False) -> None:
    """Write a tallow.toml for this project. An existing one is left alone."""
    from tallow.onboarding.init import init_project
    from tallow.runs.project import find_project

    result = init_project(find_project(Path.cwd()).root, import_settings=not no_import)
    if as_json:
        print_document({"path": str(result.path), "created": result.created, "notes": result.notes})
        return
    say(f"Wrote {result.path}" if result.created else f"{result.path} exists, and was left alone.")
    for note in result.notes:
        say(note)
    if result.created:
        say("Next: `tallow doctor` checks the set-up, and `tallow run` starts on the backlog.")
