"""Install, find and remove a project's nightly job."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from tallow.agents import cli_profiles
from tallow.models.choose import ROLES, model_settings
from tallow.models.endpoint import PROVIDERS, Endpoint
from tallow.runs.nights import plan_night
from tallow.runs.project import Project
from tallow.store.database import Store
from tallow.system import crontab, posix
from tallow.system.errors import RefusedError
from tallow.system.files import write_atomically

# cron gives a job almost no environment. These say where things are, and none is a secret.
_PLACES = ("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


@dataclass(frozen=True)
class Schedule:
    time: str
    script: Path
    variables: tuple[str, ...] = ()
    """Keys, and addresses that may hold one, are never written down. The user's profile has to."""


def install_schedule(store: Store, project: Project, at: str) -> Schedule:
    """Install the job. It reads the settings when it runs, so changing them needs no new job."""
    time = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", at.strip())
    if not time:
        raise RefusedError(f"{at} is not a time on the 24-hour clock, such as 03:17.")
    hour, minute = map(int, time.groups())
    settings = plan_night(project, None).settings
    project_id = project.ensure_id(store)
    script = _script(store, project_id)
    agents_places = sorted(name for agent in cli_profiles() for name in agent.location_variables)
    variables = {
        name: os.environ[name] for name in (*_PLACES, *agents_places) if name in os.environ
    }
    variables["TALLOW_DATA_DIR"] = str(store.directory)
    lines = [
        *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
        shlex.join(
            ["exec", sys.executable, "-I", "-m", "tallow.runs.scheduled", str(project.root)]
        ),
    ]
    write_atomically(script, "".join(f"{line}\n" for line in lines))
    log = shlex.quote(f"{script}.log")
    command = f"{posix.SHELL} -l {shlex.quote(str(script))} >{log} 2>&1"
    crontab.set_line(_tag(project_id), f"{minute} {hour} * * * {command}")
    models = [model_settings(settings, role) for role in ROLES]
    endpoints = [Endpoint(model) for model in models if model.backend in PROVIDERS]
    needed = {each.key_variable for each in endpoints if each.key or not each.is_local}
    needed |= {each.url_variable for each in endpoints if each.url_variable}
    return Schedule(f"{hour:02}:{minute:02}", script, tuple(sorted(needed)))


def find_schedule(store: Store, project: Project) -> Schedule | None:
    if not (project_id := project.id) or not (line := crontab.find_line(_tag(project_id))):
        return None
    minute, hour, *_ = line.split()
    return Schedule(f"{hour:0>2}:{minute:0>2}", _script(store, project_id))


def remove_schedule(store: Store, project: Project) -> None:
    if project_id := project.id:
        crontab.set_line(_tag(project_id), None)
        _script(store, project_id).unlink(missing_ok=True)


def _tag(project_id: str) -> str:
    return f"tallow-night {project_id}"


def _script(store: Store, project_id: str) -> Path:
    return store.directory / "schedules" / f"{project_id}.sh"
