"""The shell script that a scheduler starts: the variables that a job needs, and its command."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from tallow.agents import cli_profiles
from tallow.store.runs import RunKind
from tallow.system.clock import TimeOfDay
from tallow.system.errors import TallowError
from tallow.system.files import write_atomically

JobName = Literal["night", "run", "sweep"]
COMMANDS: dict[RunKind, JobName] = {
    RunKind.NIGHT: "night",
    RunKind.STORIES: "run",
    RunKind.SWEEP: "sweep",
}
"""The command that starts each kind of run by hand, which is also the name of its job."""
JOB_KINDS: dict[str, RunKind] = {command: kind for kind, command in COMMANDS.items()}

_ENTRY = ("-I", "-m", "tallow.runs.scheduled")
# A scheduler gives a job almost no environment. These say where things are, and none is a secret.
_PLACES = (
    *("PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("GIT_CONFIG_GLOBAL", "GNUPGHOME", "GH_CONFIG_DIR", "GH_HOST", "GLAB_CONFIG_DIR"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)
# These reach the ssh agent and the keyring. A new login may move them, so the profile's own win.
_OF_THE_LOGIN = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "LANG")


@dataclass(frozen=True)
class JobOrder:
    """What a job is to do. Users' scripts hold it as arguments, so none is ever renamed."""

    root: Path
    kind: RunKind = RunKind.NIGHT
    until: TimeOfDay | None = None
    max_stories: int | None = None
    due: TimeOfDay | None = None
    """When it should start. Only a scheduler that makes up for a missed start gives this."""

    def as_arguments(self) -> list[str]:
        kind = None if self.kind is RunKind.NIGHT else self.kind
        options = {"kind": kind, "until": self.until, "max-stories": self.max_stories}
        given = (options | {"due": self.due}).items()
        return [str(self.root), *(f"--{name}={value}" for name, value in given if value)]

    @classmethod
    def parse(cls, arguments: Sequence[str]) -> Self:
        """Return the order. Raises ValueError if the arguments are not one."""
        parser = argparse.ArgumentParser(exit_on_error=False, add_help=False)
        parser.add_argument("--kind", type=RunKind, default=RunKind.NIGHT)
        parser.add_argument("--until", type=TimeOfDay.parse)
        parser.add_argument("--max-stories", type=int)
        parser.add_argument("--due", type=TimeOfDay.parse)
        root, *rest = arguments
        try:
            options, unknown = parser.parse_known_args(rest)
        except (argparse.ArgumentError, TallowError) as error:
            raise ValueError(str(error)) from error
        if unknown:
            raise ValueError(f"{unknown[0]} is not an option of a job.")
        return cls(Path(root), **vars(options))


@dataclass(frozen=True)
class JobScript:
    preamble: str
    """All that comes before the command."""
    python: str
    order: JobOrder

    @property
    def can_start(self) -> bool:
        return Path(self.python).exists()


def script_for(order: JobOrder, data_directory: Path) -> JobScript:
    """Return a script that gives the job this process's Python, and its variables for places."""
    agents_places = sorted(name for agent in cli_profiles() for name in agent.location_variables)
    places = {name: os.environ[name] for name in (*_PLACES, *agents_places) if name in os.environ}
    places["TALLOW_DATA_DIR"] = str(data_directory)
    lines = [
        *(f"export {name}={shlex.quote(value)}" for name, value in places.items()),
        *(
            f'[ -n "${{{name}-}}" ] || export {name}={shlex.quote(os.environ[name])}'
            for name in _OF_THE_LOGIN
            if name in os.environ
        ),
    ]
    return JobScript("\n".join(lines), sys.executable, order)


def write_script(path: Path, script: JobScript) -> None:
    command = shlex.join(["exec", script.python, *_ENTRY, *script.order.as_arguments()])
    write_atomically(path, os.fsencode(f"{script.preamble}\n{command}\n"))


def read_script(path: Path) -> JobScript | None:
    """Return the script's parts, or None if it is gone or no longer ends in a job's command."""
    try:
        preamble, _, command = os.fsdecode(path.read_bytes()).rpartition("\nexec ")
        python, *arguments = shlex.split(command)
        if tuple(arguments[: len(_ENTRY)]) != _ENTRY:
            return None
        return JobScript(preamble, python, JobOrder.parse(arguments[len(_ENTRY) :]))
    except (OSError, ValueError):
        return None
