"""The guard: runs a program, and leaves nothing of it behind.

    python -I -S guard.py [--spare] LIFELINE PROGRAM [ARGUMENT ...]

LIFELINE is the reading end of a pipe that only the guard's owner can write to. It closes when the
owner says so or dies, however it dies. The guard exits as a shell would: with the program's code,
128 plus the signal that ended it, 127 if it is missing, or 126 if it cannot be run.
With --spare, a program that exits by itself may leave processes behind.
"""

import contextlib
import ctypes
import functools
import os
import select
import signal
import site
import subprocess
import sys
from types import ModuleType

CLEAN_UP_SECONDS = 1.0
BRIEF_SECONDS = 0.5
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int, argv: list[str], *, spares: bool) -> int:
    signals = _signal_pipe()
    adopts_orphans = _prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        program = subprocess.Popen(
            argv, process_group=0, preexec_fn=lambda: _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        )
    except OSError as error:
        sys.stderr.write(f"Cannot run {argv[0]}: {error.strerror}.\n")
        sys.stderr.flush()
        return 127 if isinstance(error, FileNotFoundError) else 126

    # A brief program that leaves nothing behind never needs this. For a longer one it is loaded
    # ahead, so that the end comes at once.
    if not select.select([lifeline, signals], [], [], BRIEF_SECONDS)[0]:
        _load_family()
    while program.poll() is None:
        ready, _, _ = select.select([lifeline, signals], [], [])
        if lifeline in ready or set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            break
        _reap_orphans(program.pid)

    if program.poll() is None or not (spares or (adopts_orphans and _is_childless())):
        _end_family(program)
    code = program.wait()
    _reap_orphans(program.pid)
    return code if code >= 0 else 128 - code


@functools.cache
def _load_family() -> ModuleType:
    """Return the module that finds processes. Its psutil and site-packages are slow to load."""
    site.main()
    from tallow.system import family

    return family


def _end_family(program: subprocess.Popen[bytes]) -> None:
    family = _load_family()
    members = family.members(os.getpid())
    if program.poll() is None:
        # git removes its lock files on SIGTERM, and a sandbox its mount points.
        family.send(members, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            program.wait(CLEAN_UP_SECONDS)
    # Without a subreaper, some of these can no longer be traced to us.
    family.send(members, signal.SIGKILL)
    family.kill(os.getpid())


def _is_childless() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return True
    return False


def _reap_orphans(program_pid: int) -> None:
    """A daemon that has exited must not look alive to the script that waits for it."""
    if sys.platform == "linux":
        peek = os.WEXITED | os.WNOHANG | os.WNOWAIT
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitid(os.P_ALL, 0, peek)) and child.si_pid != program_pid:
                os.waitpid(child.si_pid, 0)


def _signal_pipe() -> int:
    """Return a descriptor that gets a byte, the signal's number, for each signal handled."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return reader


def _prctl(option: int, value: int) -> bool:
    """Set a process option, and return whether that worked. Only Linux has these.

    Elsewhere, a daemon that leaves both its session and its parent escapes the guard.
    """
    arguments = map(ctypes.c_ulong, (value, 0, 0, 0))
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(option, *arguments)


if __name__ == "__main__":
    spares = sys.argv[1] == "--spare"
    lifeline, *argv = sys.argv[1 + spares :]
    # Nothing is left to flush, and Python's own clean-up would add to every program's time.
    os._exit(main(int(lifeline), argv, spares=spares))
