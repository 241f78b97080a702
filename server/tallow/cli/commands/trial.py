"""`tallow trial`, which tries an agent on the project's past work."""

from pathlib import Path
from typing import Annotated

from tallow.cli.interface import AsJson, Option
from tallow.cli.trial_tasks import list_tasks
from tallow.runs.project import find_project
from tallow.system.errors import RefusedError


def trial(
    only_list: Annotated[
        bool, Option("--list", "Find and validate the tasks. Calls no model.")
    ] = False,
    afresh: Annotated[
        bool, Option("--afresh", "With --list, validate every commit again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    if not only_list:
        raise RefusedError("Say what to do: --list.")
    list_tasks(find_project(Path.cwd()), afresh=afresh, as_json=as_json)
