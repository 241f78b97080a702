"""Start a process that outlives whoever started it."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

# An editor kills a stuck server's descendants by parent id, so the launcher in between exits.
_LAUNCHER = """
import os, sys
stderr_as_stdout = [(os.POSIX_SPAWN_DUP2, 2, 1)]
print(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=stderr_as_stdout))
"""


def start_detached(module: str, args: Sequence[str], *, log: Path, locks: Sequence[int]) -> int:
    """Run a Python module in a new session, holding `locks`, and return its process id."""
    python = [sys.executable, "-I"]
    with log.open("ab") as output:
        launcher = subprocess.run(
            [*python, "-S", "-c", _LAUNCHER, *python, "-m", module, *args],
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            pass_fds=locks,
            start_new_session=True,
            check=True,
        )
    return int(launcher.stdout)
