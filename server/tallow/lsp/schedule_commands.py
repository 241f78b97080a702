"""The editor's way to schedule, change and remove a daily job, one question at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tallow.config.load import load_settings
from tallow.lsp.context import Result
from tallow.lsp.refusals import refusal
from tallow.runs.project import Project
from tallow.runs.scheduling.installed import Schedule, find_schedules
from tallow.runs.scheduling.jobs import BadTimeError, install_schedule, remove_schedule
from tallow.runs.scheduling.needs import secret_variables
from tallow.runs.scheduling.script import COMMANDS, JOB_KINDS, JobOrder
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system import crontab
from tallow.system.clock import TimeOfDay
from tallow.system.errors import RefusedError
from tallow.system.text import listing
from tallow.views.buttons import Button, ScheduleJob
from tallow.views.editor.dialogs import Input, Option, Pick
from tallow.views.editor.notices import Notice
from tallow.views.editor.schedule_rows import (
    JOB_NAMES,
    NO_DAEMON,
    forget_schedules,
    job_times,
    next_start,
)

_PURPOSES = {
    RunKind.NIGHT: "Learn edits to your skill and memory files",
    RunKind.STORIES: "Work through the backlog",
    RunKind.SWEEP: "Work through deferred work",
}
_UNITS = {RunKind.STORIES: "stories", RunKind.SWEEP: "bundles"}
_USUAL_TIMES = {RunKind.NIGHT: "03:17", RunKind.STORIES: "23:00", RunKind.SWEEP: "05:00"}


def carry_out(store: Store, project: Project, wanted: ScheduleJob) -> Sequence[Result]:
    forget_schedules(project)
    jobs = {job.kind: job for job in find_schedules(store, project)}
    if wanted.job is None:
        options = [
            Option(
                Button(JOB_NAMES[kind], ScheduleJob(command)),
                f"daily, {job_times(jobs[kind])}" if kind in jobs else "",
                _PURPOSES[kind],
            )
            for kind, command in COMMANDS.items()
        ]
        return [Pick("Schedule", "What should start by itself each day?", options)]
    kind = JOB_KINDS[wanted.job]
    if wanted.remove:
        remove_schedule(store, project, kind)
        return [Notice(f"No {wanted.job} is scheduled for this project any more.")]
    job = jobs.get(kind)
    if job and wanted == ScheduleJob(wanted.job):
        until = (script := job.read()) and script.order.until
        again = replace(wanted, at=job.time, until=str(until or ""), afresh=True)
        limit = replace(again, afresh=False, max_stories="")
        limits = [Option(Button(f"Limit the {_UNITS[kind]}", limit))] if kind in _UNITS else []
        options = [
            Option(Button("Change the time", replace(wanted, at=""))),
            *limits,
            Option(Button("Set it again", again), "with this editor's Tallow and PATH"),
            Option(Button("Remove", replace(wanted, remove=True)), "a live run goes on"),
        ]
        return [Pick(f"Schedule: {JOB_NAMES[kind]}", f"Daily, {job_times(job)}", options)]
    return [_schedule(store, project, wanted, kind, job)]


def _schedule(
    store: Store, project: Project, wanted: ScheduleJob, kind: RunKind, job: Schedule | None
) -> Result:
    title, before = f"Schedule: {JOB_NAMES[kind]}", job and job.read()
    prompt = "The local time at which it starts each day, if the computer is awake then."
    usual = job.time if job else _USUAL_TIMES[kind]
    ask_start = Input(title, prompt, replace(wanted, at=None), "at", wanted.at or usual)
    if not wanted.at:
        return ask_start
    try:
        at = TimeOfDay.parse(wanted.at)
    except RefusedError as error:
        return replace(ask_start, problem=str(error))
    if kind is RunKind.NIGHT and (wanted.until or wanted.max_stories is not None):
        member = "until" if wanted.until else "max_stories"
        raise RefusedError(f"`{member}` is for a run or a sweep. A night is bounded by its cap.")
    prompt = "The time by which it stops, keeping its work. Leave it empty for none."
    last = str(before.order.until or "") if before else "07:00"
    ask_end = Input(title, prompt, replace(wanted, until=None), "until", wanted.until or last)
    if kind is not RunKind.NIGHT and wanted.until is None:
        return ask_end
    try:
        until = TimeOfDay.parse(wanted.until) if wanted.until else None
    except RefusedError as error:
        return replace(ask_end, problem=str(error))
    most = before.order.max_stories if before else None
    if (typed := wanted.max_stories) is not None:
        if not re.fullmatch(r"\d{1,6}", typed):
            prompt = f"The most {_UNITS[kind]} that it takes a day, or 0 for no limit."
            problem = typed and "Give a whole number, such as 5, or 0 for no limit."
            asks = replace(wanted, max_stories=None)
            return Input(title, prompt, asks, "max_stories", typed or str(most or 0), problem)
        most = int(typed) or None
    order = JobOrder(project.root, kind, until, most)
    # An editor may lack the PATH of the terminal in which the job was installed.
    like = before if before and before.can_start and not wanted.afresh else None
    try:
        install_schedule(store, project, order, at, like)
    except BadTimeError as error:
        return replace(ask_start, problem=error.in_words)
    except RefusedError as error:
        return refusal(project, error, wanted)
    return _installed(store, project, order)


def _installed(store: Store, project: Project, order: JobOrder) -> Notice:
    job = next(job for job in find_schedules(store, project) if job.kind is order.kind)
    end = f", and stops by {order.until}" if order.until else ""
    done, troubles = f"The {job.command} starts {next_start(job)}{end}.", []
    if order.max_stories:
        done += f" It takes at most {order.max_stories:,}."
    if not job.label and crontab.has_no_daemon():
        troubles.append(NO_DAEMON)
    if variables := secret_variables(load_settings(project.root), order.kind):
        troubles.append(f"Tallow stores no keys, so export {listing(variables)} in ~/.profile.")
    if not troubles:
        return Notice(done)
    # An editor shows only the first line of a notice that has no button.
    change = Button("Change the schedule", ScheduleJob(job.command))
    return Notice(" ".join([done, *troubles]), "warning", [change])
