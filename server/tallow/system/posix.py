"""Small calls that Windows lacks. The linter keeps all such calls inside this package."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tallow.system.environment import for_a_program

SHELL = "/bin/sh"
# An editor kills a stuck server's descendants by parent id, so the launcher in between exits.
_LAUNCHER = """
import os, sys
stderr_as_stdout = [(os.POSIX_SPAWN_DUP2, 2, 1)]
print(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=stderr_as_stdout))
"""


def user_id() -> int:
    return os.getuid()


def kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Make SIGTERM and a closed terminal unwind the stack as Ctrl-C does, so that clean-up runs."""
    before = {
        number: signal.signal(number, lambda number, _: sys.exit(128 + number))
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.SIG_DFL
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def start_detached(
    module: str, args: Sequence[str], *, log: Path, locks: Sequence[int], given: bytes = b""
) -> int:
    """Run a Python module in a new session, holding `locks`, and return its process id.

    It reads `given` on its standard input.
    """
    python = [sys.executable, "-I"]
    with log.open("ab") as output:
        launcher = subprocess.run(
            [*python, "-S", "-c", _LAUNCHER, *python, "-m", module, *args],
            cwd=log.parent,
            env=for_a_program(),
            input=given,
            stdout=subprocess.PIPE,
            stderr=output,
            pass_fds=locks,
            start_new_session=True,
            check=True,
        )
    return int(launcher.stdout)
