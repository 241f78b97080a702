"""Install and remove a project's daily jobs: a night, a story run and a sweep."""

import shlex
from dataclasses import replace

from tallow.runs.nights import plan_night
from tallow.runs.project import Project
from tallow.runs.scheduling.installed import Schedule, find_schedules, job_of
from tallow.runs.scheduling.script import JobOrder, JobScript, script_for, write_script
from tallow.runs.stories import preview_stories, preview_sweep
from tallow.store.database import Store
from tallow.store.runs import RunKind, Selection
from tallow.system import crontab, launchd, posix
from tallow.system.clock import TimeOfDay
from tallow.system.errors import RefusedError


class BadTimeError(RefusedError):
    """The job cannot start at that time. `in_words` says why without naming a flag."""

    def __init__(self, message: str, in_words: str) -> None:
        super().__init__(message)
        self.in_words = in_words


def install_schedule(
    store: Store, project: Project, order: JobOrder, at: TimeOfDay, like: JobScript | None = None
) -> None:
    """Install the job. It reads the settings when it runs, so changing them needs no new job.

    It gets the Python and the variables of the script `like`, or else those of this process.
    """
    _refuse_a_job_that_cannot_start(store, project, order, at)
    job = job_of(store, project.ensure_id(store), order.kind)
    argv, log = [posix.SHELL, "-l", str(job.script)], job.log
    script = like or script_for(order, store.directory)
    if job.label:
        write_script(job.script, replace(script, order=replace(order, due=order.until and at)))
        launchd.install(job.label, at, argv, log)
        _remove_from_a_macs_crontab(job)
    else:
        write_script(job.script, replace(script, order=order))
        command = f"{shlex.join(argv)} >{shlex.quote(str(log))} 2>&1"
        crontab.set_line(job.tag, f"{at.minute} {at.hour} * * * {command}")
    job.script.touch()  # Editors ask the scheduler again when a script's time changes.


def remove_schedule(store: Store, project: Project, kind: RunKind) -> None:
    if not project.id:
        return
    job = job_of(store, project.id, kind)
    if job.label:
        launchd.remove(job.label)
        _remove_from_a_macs_crontab(job)
    else:
        crontab.set_line(job.tag, None)
    job.script.unlink(missing_ok=True)
    job.last_start_file.unlink(missing_ok=True)


def _refuse_a_job_that_cannot_start(
    store: Store, project: Project, order: JobOrder, at: TimeOfDay
) -> None:
    if order.kind is RunKind.NIGHT:
        plan_night(project, None)
        return
    if order.until == at:
        raise BadTimeError(f"--at and --until are both {at}.", f"It would start and stop at {at}.")
    if order.kind is RunKind.SWEEP:
        preview_sweep(project)
    else:
        preview_stories(project, Selection())
    for other in find_schedules(store, project):
        if other.kind not in (order.kind, RunKind.NIGHT) and other.time == str(at):
            clash = (
                f"A {other.command} starts here at {at}, and a project has one run or sweep at a "
                "time."
            )
            raise BadTimeError(f"{clash} Give --at a time by which it has ended.", clash)


def _remove_from_a_macs_crontab(job: Schedule) -> None:
    """Take out the line that an earlier release wrote, so that the job does not start twice."""
    if crontab.is_installed():
        crontab.set_line(job.tag, None)
