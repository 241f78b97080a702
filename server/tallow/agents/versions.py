"""Which version of an agent is installed."""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tallow.agents import profile
from tallow.agents.adapter import program_of
from tallow.agents.contract import AgentSettings
from tallow.system.environment import for_a_program
from tallow.system.guarded import Guarded

TIMEOUT_SECONDS = 5
_VERSION = re.compile(rb"\d+\.\d+\.\d+(?:-[0-9A-Za-z]+(?:\.[0-9A-Za-z]+)*)?")


def installed_version(agent: AgentSettings, workdir: Path) -> str | None:
    """Return the version that the agent gives in time. The user's own program is never asked."""
    if profile(agent.name).is_users_program:
        return None
    program = program_of(agent, workdir)
    return _packaged(program[0], profile(agent.name).npm_package) or _ask(tuple(program), workdir)


def _packaged(program: str, package: str) -> str | None:
    """Return the version in the program's npm package, since some take seconds to start."""
    for folder in Path(shutil.which(program) or "/").resolve().parents[:3]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest = json.loads((folder / "package.json").read_bytes())
            if manifest["name"] == package:
                return str(manifest["version"])
    return None


@cache
def _ask(program: tuple[str, ...], workdir: Path) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        said = Path(folder, "stdout")
        with Guarded(
            [*program, "--version"],
            cwd=workdir,
            env=for_a_program(),
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=Path(folder, "stderr"),
        ) as process:
            exit_code = process.wait(TIMEOUT_SECONDS)
        with said.open("rb") as file:
            found = _VERSION.search(file.read(1_000))
    return found[0].decode() if found and exit_code == 0 else None
