"""Where a project's daily jobs are, and how each last went. This loads no engine."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tallow.runs.project import Project
from tallow.runs.scheduling.script import COMMANDS, JobName, JobScript, read_script
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system import crontab, launchd
from tallow.system.files import write_atomically


class LastStart(msgspec.Struct):
    """What came of a job's latest start. With no run and no refusal, it had nothing to do."""

    at: float
    run: str | None = None
    refusal: str | None = None
    is_deciding: bool = False


@dataclass(frozen=True)
class Schedule:
    kind: RunKind
    time: str
    script: Path
    label: str | None
    """Its name in launchd. None for a job in the crontab."""
    tag: str

    @property
    def command(self) -> JobName:
        return COMMANDS[self.kind]

    @property
    def log(self) -> Path:
        return Path(f"{self.script}.log")

    @property
    def last_start_file(self) -> Path:
        return Path(f"{self.script}.last")

    def read(self) -> JobScript | None:
        return read_script(self.script)

    def last_start(self) -> LastStart | None:
        try:
            return msgspec.json.decode(self.last_start_file.read_bytes(), type=LastStart)
        except (OSError, msgspec.DecodeError):
            return None

    def note_start(
        self, run: str | None = None, refusal: str | None = None, *, is_deciding: bool = False
    ) -> None:
        """Record it, if the job is installed. A full disk must not cost the day's work."""
        if self.script.exists():
            with suppress(OSError):
                last = LastStart(time.time(), run, refusal, is_deciding)
                write_atomically(self.last_start_file, msgspec.json.encode(last))


def find_schedules(store: Store, project: Project) -> list[Schedule]:
    found = []
    for job in possible_jobs(store, project):
        if job.label and (at := launchd.find(job.label)):
            found.append(replace(job, time=str(at)))
        elif (not job.label or crontab.is_installed()) and (line := crontab.find_line(job.tag)):
            minute, hour, *_ = line.split()
            found.append(replace(job, time=f"{hour:0>2}:{minute:0>2}", label=None))
    return found


def has_scripts(store: Store, project: Project) -> bool:
    """Return whether a job may be scheduled, without asking the scheduler."""
    return any(job.script.exists() for job in possible_jobs(store, project))


def possible_jobs(store: Store, project: Project) -> list[Schedule]:
    return [job_of(store, project.id, kind) for kind in COMMANDS if project.id]


def job_of(store: Store, project_id: str, kind: RunKind) -> Schedule:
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
