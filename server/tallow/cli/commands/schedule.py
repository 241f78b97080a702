"""`tallow schedule`, which installs, shows or removes a project's daily jobs."""

from pathlib import Path
from typing import Annotated

from click import Choice, UsageError

from tallow.cli.interface import AsJson, Count, Option, Until, print_document
from tallow.cli.output import say
from tallow.config.load import load_settings
from tallow.runs.project import find_project
from tallow.runs.scheduled import run_job
from tallow.runs.scheduling.installed import Schedule, find_schedules
from tallow.runs.scheduling.jobs import install_schedule, remove_schedule
from tallow.runs.scheduling.needs import secret_variables
from tallow.runs.scheduling.script import JOB_KINDS, JobOrder
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system.clock import TimeOfDay
from tallow.views.documents import Document


def schedule(
    what: Annotated[
        str, Option("JOB", "night, run or sweep. Default: night.", type=Choice([*JOB_KINDS]))
    ] = "night",
    at: Annotated[str, Option("--at", "The local time to start.", "HH:MM")] = "03:17",
    until: Until = None,
    max_stories: Annotated[
        int | None, Option("--max-stories", "At most this many stories a day.", "N", Count(1))
    ] = None,
    show: Annotated[bool, Option("--show", "Only say what is scheduled.")] = False,
    remove: Annotated[bool, Option("--remove", "Remove this job of the project's.")] = False,
    now: Annotated[
        bool, Option("--now", "Do the job's work once and install nothing, as in CI.")
    ] = False,
    as_json: AsJson = False,
) -> int:
    kind, installs = JOB_KINDS[what], not (show or remove)
    if show and remove:
        raise UsageError("Invalid value: give --show or --remove, not both.")
    if now and (as_json or not installs):
        raise UsageError("Invalid value: --now does not go with --show, --remove or --json.")
    if (until is not None or max_stories) and (kind is RunKind.NIGHT or not installs):
        raise UsageError("Invalid value: --until and --max-stories are to schedule a run or sweep.")
    project = find_project(Path.cwd())
    order = JobOrder(
        project.root, kind, None if until is None else TimeOfDay.parse(until), max_stories
    )
    if now:
        return run_job(order)
    with Store() as store:
        if remove:
            remove_schedule(store, project, kind)
        elif installs:
            install_schedule(store, project, order, TimeOfDay.parse(at))
        jobs = find_schedules(store, project)
    named = next((job for job in jobs if job.kind is kind), None)
    variables = secret_variables(load_settings(project.root), kind) if installs else []
    if as_json:
        listed = {"jobs": [*map(_document, jobs)], "variables": variables}
        print_document(
            {"time": named and named.time, "script": named and str(named.script)} | listed
        )
        return 0
    if named is None:
        say(f"No {what} is scheduled for this project.")
    for job in jobs:
        _describe(job)
    for variable in variables:
        say(f"Tallow does not store it, so export {variable} in ~/.profile for the job.", "yellow")
    if installs:
        say("`tallow doctor` checks that the job has what it needs.")
    return 0


def _describe(job: Schedule) -> None:
    order = (script := job.read()) and script.order
    when = "each day" if job.label else "each day that this computer is awake then"
    limits = [f"stops by {order.until}"] if order and order.until else []
    limits += [f"takes at most {order.max_stories:,}"] if order and order.max_stories else []
    it = f" It {' and '.join(limits)}." if limits else ""
    say(f"A {job.command} starts here at {job.time} {when}.{it}")
    name = "" if job.kind is RunKind.NIGHT else f" {job.command}"
    say(
        "Its result is shown when you next open the editor. "
        f"`tallow schedule{name} --remove` ends it."
    )


def _document(job: Schedule) -> Document:
    order = (script := job.read()) and script.order
    return {
        "job": job.command,
        "time": job.time,
        "until": str(order.until) if order and order.until else None,
        "max_stories": order and order.max_stories,
        "script": str(job.script),
        "scheduler": "launchd" if job.label else "cron",
    }
