"""`tallow schedule`, which installs, shows or removes a project's cron job."""

from pathlib import Path
from typing import Annotated

from click import UsageError

from tallow.cli.interface import AsJson, Option, print_document
from tallow.cli.output import say
from tallow.runs.project import find_project
from tallow.runs.schedule import find_schedule, install_schedule, remove_schedule
from tallow.store.database import Store


def schedule(
    at: Annotated[str, Option("--at", "The local time to start.", "HH:MM")] = "03:17",
    show: Annotated[bool, Option("--show", "Only say what is scheduled.")] = False,
    remove: Annotated[bool, Option("--remove", "Remove this project's job.")] = False,
    as_json: AsJson = False,
) -> None:
    if show and remove:
        raise UsageError("Invalid value: give --show or --remove, not both.")
    project = find_project(Path.cwd())
    with Store() as store:
        if remove:
            remove_schedule(store, project)
        job = (
            find_schedule(store, project)
            if show or remove
            else install_schedule(store, project, at)
        )
    if as_json:
        print_document({"time": job and job.time, "script": job and str(job.script)})
    elif job is None:
        say("No night is scheduled for this project.")
    else:
        say(f"A night starts here at {job.time} each day that this computer is awake then.")
        say(
            "Its result is shown when you next open the editor. `tallow schedule --remove` ends it."
        )
        for variable in job.variables:
            say(
                f"Tallow does not store it, so export {variable} in ~/.profile for the job.",
                "yellow",
            )
