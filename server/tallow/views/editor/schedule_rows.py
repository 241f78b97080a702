"""The rows of a project's daily jobs: when each next starts, and how it last went."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tallow.runs.liveness import observe
from tallow.runs.project import Project
from tallow.runs.scheduling.installed import Schedule, find_schedules, possible_jobs
from tallow.store.database import Store
from tallow.store.runs import RunKind, State
from tallow.system import crontab
from tallow.system.clock import TimeOfDay
from tallow.system.errors import TallowError
from tallow.system.text import local_time
from tallow.views.advice import editors_words
from tallow.views.buttons import Button, ScheduleJob
from tallow.views.editor.rows import Row

JOB_NAMES = {RunKind.NIGHT: "Night", RunKind.STORIES: "Stories", RunKind.SWEEP: "Sweep"}
NO_DAEMON = "No cron daemon is running, and no job starts until one does."
_STARTING_SECONDS = 300
_MOMENT = "%b %d, %H:%M"


class _Asked(NamedTuple):
    """What the scheduler said when a project's scripts had these times."""

    stamps: list[tuple[Path, float]]
    jobs: list[Schedule]
    trouble: tuple[str, str] | None = None
    """In brief and in full."""


_known: dict[Path, _Asked] = {}


def schedule_rows(store: Store, project: Project) -> list[Row]:
    """Return the rows. The scheduler is asked once, and again only when a script has changed."""
    stamps = [(job.script, _changed_at(job.script)) for job in possible_jobs(store, project)]
    asked = _known.get(project.root)
    if asked is None or asked.stamps != stamps:
        asked = _known[project.root] = _ask(store, project, stamps)
    rows = [_row(store, job) for job in asked.jobs]
    if asked.trouble:
        (label, cause), again = asked.trouble, Button("Schedule", ScheduleJob())
        tooltip = f"{cause}\nClick to look again."
        rows.append(Row("schedule trouble", label, "", tooltip, "over", click=again))
    return rows


def _ask(store: Store, project: Project, stamps: list[tuple[Path, float]]) -> _Asked:
    try:
        jobs = find_schedules(store, project)
    except TallowError as error:
        return _Asked(stamps, [], ("The crontab cannot be read", str(error)))
    if any(not job.label for job in jobs) and crontab.has_no_daemon():
        return _Asked(stamps, jobs, ("cron is not running", NO_DAEMON))
    return _Asked(stamps, jobs)


def forget_schedules(project: Project) -> None:
    _known.pop(project.root, None)


def job_times(job: Schedule) -> str:
    until = (script := job.read()) and script.order.until
    return (f"{job.time} to {until}" if until else job.time) + _at_most(job)


def _at_most(job: Schedule) -> str:
    most = (script := job.read()) and script.order.max_stories
    return f", at most {most:,}" if most else ""


def next_start(job: Schedule) -> str:
    """Return when the job next starts, or nothing if its line was rewritten by hand."""
    with suppress(TallowError):
        now = time.time()
        moment = TimeOfDay.parse(job.time).next_after(now)
        is_today = local_time(moment, "%F") == local_time(now, "%F")
        return f"{'today' if is_today else 'tomorrow'} at {job.time}"
    return ""


def _row(store: Store, job: Schedule) -> Row:
    name, change = JOB_NAMES[job.kind], Button("Change", ScheduleJob(job.command))
    coming = next_start(job) or "at a time of your own"
    until = (script := job.read()) and script.order.until
    coming += (f", until {until}" if until else "") + _at_most(job)
    brief, story, is_bad = _last_time(store, job)
    tooltip = [f"Starts {coming}, and each day after.", story, "Click to change or remove it."]
    last = Row(f"schedule {job.command} last", "Last", brief, story, "over" if is_bad else "last")
    return Row(
        f"schedule {job.command}",
        name,
        coming,
        "\n".join(filter(None, tooltip)),
        "schedule",
        click=change,
        children=[last] if brief else [],
        expanded=True,
    )


def _last_time(store: Store, job: Schedule) -> tuple[str, str, bool]:
    """Return how the job last went, in brief and in full, and whether that is a trouble."""
    script, last = job.read(), job.last_start()
    if script is None or not script.can_start:
        return "cannot start", "Its script or its Python is gone. Set it again.", True
    if due := _missed_start(job, last.at if last else 0):
        when = local_time(due, _MOMENT)
        if _changed_at(job.log) >= due:
            return f"could not start, {when}", f"It failed at once. See {job.log}", True
        why = "The computer was off or asleep, or no scheduler was running."
        return f"missed, {when}", f"It did not start on {when}. {why}", True
    if last is None:
        return "", "", False
    when = local_time(last.at, _MOMENT)
    if last.refusal:
        return f"did not start, {when}", f"On {when} it did not start. {last.refusal}", True
    if last.is_deciding:
        return f"started, {when}", f"It started on {when}, and has begun no run.", False
    if last.run is None:
        return f"nothing to do, {when}", f"On {when} it had nothing to do.", False
    run = observe(store, last.run)
    is_bad = run.state in (State.FAILED, State.PAUSED, State.INTERRUPTED)
    story = f"Its run of {when} is {run.state}. {editors_words(run.reason or '')}".strip()
    return f"{run.state}, {when}", story, is_bad


def _missed_start(job: Schedule, started_at: float) -> float | None:
    """Return when the job was last due, if it was installed by then and left no trace."""
    with suppress(TallowError):
        due = TimeOfDay.parse(job.time).last_by(time.time() - _STARTING_SECONDS)
        # A job of an earlier release leaves only its log.
        started_at = started_at or _changed_at(job.log)
        if max(started_at, _changed_at(job.script)) < due:
            return due
    return None


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
