"""`tallow trial`, which tries an agent on the project's past work."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from click import Choice

from tallow.agents import NAMES
from tallow.cli.interface import AsJson, Detach, Option
from tallow.cli.trial_tasks import list_tasks
from tallow.cli.trials import compare
from tallow.runs.project import find_project
from tallow.runs.trials import Wanted
from tallow.system.errors import RefusedError


def trial(
    files: Annotated[
        Sequence[str],
        Option(
            "--file",
            "Try the file at PATH as the project's NAME. With no PATH, try it without NAME.",
            "NAME=PATH",
            repeats=True,
        ),
    ] = (),
    model: Annotated[str | None, Option("--model", "Try another model.", "MODEL")] = None,
    agent: Annotated[
        str | None, Option("--agent", "Try another agent.", "AGENT", Choice(NAMES))
    ] = None,
    proposal: Annotated[
        str | None,
        Option(
            "--proposal", "Try what a night proposed. Default: the latest.", "RUN", may_be_bare=True
        ),
    ] = None,
    estimate: Annotated[
        bool, Option("--estimate", "Say what a verdict may cost, and spend nothing.")
    ] = False,
    only_list: Annotated[
        bool, Option("--list", "Find and validate the tasks. Calls no model.")
    ] = False,
    afresh: Annotated[
        bool, Option("--afresh", "With --list, validate every commit again.")
    ] = False,
    detach: Detach = False,
    as_json: AsJson = False,
) -> int:
    wanted = Wanted(tuple(files), model, agent, proposal)
    if only_list == (wanted != Wanted()):
        raise RefusedError("Give --list, or a change: --file, --model, --agent or --proposal.")
    if afresh and not only_list:
        raise RefusedError("--afresh goes with --list.")
    project = find_project(Path.cwd())
    if only_list:
        list_tasks(project, afresh=afresh, as_json=as_json)
        return 0
    return compare(project, wanted, estimate=estimate, detach=detach, as_json=as_json)
