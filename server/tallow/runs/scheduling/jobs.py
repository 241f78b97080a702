"""Install, find and remove a project's daily jobs: a night, a story run and a sweep."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.runs.nights import plan_night
from tallow.runs.project import Project
from tallow.runs.scheduling.script import COMMANDS, JobOrder, JobScript, read_script, write_script
from tallow.runs.stories import preview_stories, preview_sweep
from tallow.store.database import Store
from tallow.store.runs import RunKind, Selection
from tallow.system import crontab, launchd, posix
from tallow.system.clock import TimeOfDay
from tallow.system.errors import RefusedError


@dataclass(frozen=True)
class Schedule:
    kind: RunKind
    time: str
    script: Path
    label: str | None
    """Its name in launchd. None for a job in the crontab."""
    tag: str

    @property
    def command(self) -> str:
        return COMMANDS[self.kind]

    def read(self) -> JobScript | None:
        return read_script(self.script)


def install_schedule(store: Store, project: Project, order: JobOrder, at: TimeOfDay) -> None:
    """Install the job. It reads the settings when it runs, so changing them needs no new job."""
    _refuse_a_job_that_cannot_start(store, project, order, at)
    job = _job(store, project.ensure_id(store), order.kind)
    argv, log = [posix.SHELL, "-l", str(job.script)], Path(f"{job.script}.log")
    if job.label:
        write_script(job.script, replace(order, due=order.until and at), store.directory)
        launchd.install(job.label, at, argv, log)
        _remove_from_a_macs_crontab(job)
    else:
        write_script(job.script, order, store.directory)
        command = f"{shlex.join(argv)} >{shlex.quote(str(log))} 2>&1"
        crontab.set_line(job.tag, f"{at.minute} {at.hour} * * * {command}")


def find_schedules(store: Store, project: Project) -> list[Schedule]:
    found = []
    for job in (_job(store, project.id, kind) for kind in COMMANDS if project.id):
        if job.label and (at := launchd.find(job.label)):
            found.append(replace(job, time=str(at)))
        elif (not job.label or crontab.is_installed()) and (line := crontab.find_line(job.tag)):
            minute, hour, *_ = line.split()
            found.append(replace(job, time=f"{hour:0>2}:{minute:0>2}", label=None))
    return found


def has_scripts(store: Store, project: Project) -> bool:
    """Return whether a job may be scheduled, without asking the scheduler."""
    return any(_job(store, project.id, kind).script.exists() for kind in COMMANDS if project.id)


def remove_schedule(store: Store, project: Project, kind: RunKind) -> None:
    if not project.id:
        return
    job = _job(store, project.id, kind)
    if job.label:
        launchd.remove(job.label)
        _remove_from_a_macs_crontab(job)
    else:
        crontab.set_line(job.tag, None)
    job.script.unlink(missing_ok=True)


def _refuse_a_job_that_cannot_start(
    store: Store, project: Project, order: JobOrder, at: TimeOfDay
) -> None:
    if order.kind is RunKind.NIGHT:
        plan_night(project, None)
        return
    if order.until == at:
        raise RefusedError(f"--at and --until are both {at}.")
    if order.kind is RunKind.SWEEP:
        preview_sweep(project)
    else:
        preview_stories(project, Selection())
    for other in find_schedules(store, project):
        if other.kind not in (order.kind, RunKind.NIGHT) and other.time == str(at):
            raise RefusedError(
                f"A {other.command} starts here at {at}, and a project has one run or sweep at a "
                "time. Give --at a time by which it has ended."
            )


def _remove_from_a_macs_crontab(job: Schedule) -> None:
    """Take out the line that an earlier release wrote, so that the job does not start twice."""
    if crontab.is_installed():
        crontab.set_line(job.tag, None)


def _job(store: Store, project_id: str, kind: RunKind) -> Schedule:
    """Return where this job is or would be, with no time."""
    command = COMMANDS[kind]
    name = project_id if kind is RunKind.NIGHT else f"{project_id}-{command}"
    return Schedule(
        kind=kind,
        time="",
        script=store.directory / "schedules" / f"{name}.sh",
        label=f"tallow.{command}.{project_id}" if launchd.is_the_scheduler() else None,
        tag=f"tallow-{command} {project_id}",
    )
