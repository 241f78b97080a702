"""Check that each scheduled job will start, and will then have what it needs."""

import getpass
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tallow.checkouts.commands import Runner
from tallow.config.models import Settings
from tallow.onboarding.check import Check, Level, with_output
from tallow.onboarding.job_probe import Findings, probe, programs_found
from tallow.runs.project import find_project
from tallow.runs.scheduling.installed import Schedule, find_schedules, has_scripts
from tallow.runs.scheduling.needs import secret_variables
from tallow.runs.scheduling.script import JobScript
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.system import crontab, launchd, posix
from tallow.system.errors import TallowError
from tallow.system.text import listing

_TIMEOUT_SECONDS = 120
_Fault = tuple[Level, str]


def scheduled_jobs(root: Path, settings: Settings, *, try_them: bool) -> Iterator[Check]:
    """Yield a check for each job. A night's faults are warnings, since stories run without it."""
    try:
        project = find_project(root)
        with Store() as store:
            jobs = find_schedules(store, project) if has_scripts(store, project) else []
    except TallowError as error:
        yield Check("schedule", "warning", str(error))
        return
    for job in jobs:
        name, faults = f"scheduled {job.command}", [*_faults(settings, job, try_them)]
        is_error = job.kind is not RunKind.NIGHT and any(level == "error" for level, _ in faults)
        if faults:
            detail = "\n".join(text for _, text in faults)
            yield Check(name, "error" if is_error else "warning", detail)
        else:
            tried = ", and has what it needs" if try_them else " (not tried)"
            yield Check(name, "ok", f"Starts at {job.time}{tried}")


def _faults(settings: Settings, job: Schedule, try_it: bool) -> Iterator[_Fault]:
    script = job.read()
    again = f"Run `{_command_to_schedule(job, script)}` again."
    if job.label and not launchd.is_loaded(job.label):
        yield "error", f"launchd has not loaded {job.label}. {again}"
    elif not job.label and launchd.is_the_scheduler():
        yield "warning", f"It is in your crontab, and cron cannot reach the Keychain. {again}"
    elif not job.label and crontab.has_no_daemon():
        advice = "Start it: sudo systemctl enable --now cron (or crond, or: service cron start)"
        yield "error", f"No cron daemon is running, so nothing will start it. {advice}"
    if script is None:
        yield "error", f"{job.script} is gone, or is no longer a job's script. {again}"
    elif not os.access(script.python, os.X_OK):
        yield "error", f"Its Python, {script.python}, is gone. {again}"
    elif not script.order.root.is_dir():
        yield "error", f"It works in {script.order.root}, which is gone. {again}"
    elif try_it:
        yield from _what_it_lacks(settings, job, script, again)


def _what_it_lacks(
    settings: Settings, job: Schedule, script: JobScript, again: str
) -> Iterator[_Fault]:
    found = _probe_as_the_job(job, script)
    if isinstance(found, str):
        yield "error", with_output(f"It cannot start. Check ~/.profile. {again}", found)
        return
    # Tallow passes its own variables to no program, so the probe misses any in the crontab.
    given = {*found.variables, *_bare_environment(job)}
    if unset := [name for name in secret_variables(settings, job.kind) if name not in given]:
        advice = "Tallow writes no secret down, so export each in ~/.profile."
        yield "warning", f"It does not get {listing(unset)}. {advice}"
    if lost := [name for name in programs_found(settings, job.kind) if name not in found.programs]:
        yield "error", f"Its PATH does not have {listing(lost)}. {again}"
    # What fails here too may be a set-up that the probe misjudges, so it is only a warning.
    here = probe(script.order.root, job.kind).faults if found.faults else {}
    for subject, fault in found.faults.items():
        yield ("warning", fault) if subject in here else ("error", f"In the job alone: {fault}")


def _probe_as_the_job(job: Schedule, script: JobScript) -> Findings | str:
    """Run the job's script with the probe for its command. Return the findings, or its output."""
    with tempfile.TemporaryDirectory() as folder:
        copy, report = Path(folder, "job.sh"), Path(folder, "findings.json")
        entry = ["exec", script.python, "-I", "-m", "tallow.onboarding.job_probe"]
        command = shlex.join([*entry, str(script.order.root), job.kind, str(report)])
        copy.write_bytes(os.fsencode(f"{script.preamble}\n{command}\n"))
        runner = Runner(Path.home(), Path(folder, "job"), _TIMEOUT_SECONDS, _bare_environment(job))
        ran = runner.run([posix.SHELL, "-l", str(copy)])
        try:
            return msgspec.json.decode(report.read_bytes(), type=Findings)
        except (OSError, msgspec.DecodeError):
            return f"{ran.output}\nIt {'gave no findings' if ran.passed else ran.ending}."


def _bare_environment(job: Schedule) -> dict[str, str]:
    """Return the variables that the scheduler itself gives a job."""
    given = {"HOME": str(Path.home()), "LOGNAME": getpass.getuser(), "SHELL": posix.SHELL}
    if not job.label:
        return given | {"PATH": "/usr/bin:/bin"} | crontab.variables_for(job.tag)
    kept = {name: os.environ[name] for name in ("USER", "TMPDIR") if name in os.environ}
    return given | kept | {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}


def _command_to_schedule(job: Schedule, script: JobScript | None) -> str:
    words = f"tallow schedule {job.command} --at {job.time}"
    if script and script.order.until:
        words += f" --until {script.order.until}"
    if script and script.order.max_stories:
        words += f" --max-stories {script.order.max_stories}"
    return words
