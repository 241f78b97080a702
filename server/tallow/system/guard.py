"""The guard: runs a program, and leaves nothing of it behind.

    python -I guard.py LIFELINE PROGRAM [ARGUMENT ...]

LIFELINE is the reading end of a pipe that only the guard's owner can write to. It closes when the
owner says so or dies, however it dies. The guard exits as a shell would: with the program's code,
128 plus the signal that ended it, 127 if it is missing, or 126 if it cannot be run.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
import time

import psutil

CLEAN_UP_SECONDS = 1.0
KILL_SECONDS = 10.0
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int, argv: list[str]) -> int:
    signals = _signal_pipe()
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        program = subprocess.Popen(
            argv, process_group=0, preexec_fn=lambda: _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        )
    except OSError as error:
        sys.stderr.write(f"Cannot run {argv[0]}: {error.strerror}.\n")
        return 127 if isinstance(error, FileNotFoundError) else 126

    while program.poll() is None:
        ready, _, _ = select.select([lifeline, signals], [], [])
        if lifeline in ready or set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            break
        _reap_orphans(program.pid)

    family = _family(os.getpid())
    if program.poll() is None:
        # git removes its lock files on SIGTERM, and a sandbox its mount points.
        _send(family, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            program.wait(CLEAN_UP_SECONDS)
    # Without a subreaper, some of these can no longer be traced to us.
    _send(family, signal.SIGKILL)
    kill_family(os.getpid())
    code = program.wait()
    _reap_orphans(program.pid)
    return code if code >= 0 else 128 - code


def kill_family(guard_pid: int) -> None:
    """Kill all that a guard, living or dead, has started, including what forks meanwhile."""
    deadline = time.monotonic() + KILL_SECONDS
    while (family := _family(guard_pid)) and time.monotonic() < deadline:
        _send(family, signal.SIGKILL)
        time.sleep(0.002)


def _family(guard_pid: int) -> set[psutil.Process]:
    """The living members of the guard's session, and their descendants, without the guard."""
    children: dict[int, list[psutil.Process]] = {}
    found = []
    for pid in set(psutil.pids()) - {0, guard_pid}:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            if os.getsid(pid) == guard_pid:
                found.append(process)
            else:
                children.setdefault(process.ppid(), []).append(process)
    found += children.pop(guard_pid, [])
    for process in found:
        found += children.pop(process.pid, [])
    return set(found)


def _send(processes: set[psutil.Process], signal_number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(signal_number)


def _reap_orphans(program_pid: int) -> None:
    """A daemon that has exited must not look alive to the script that waits for it."""
    if sys.platform == "linux":
        peek = os.WEXITED | os.WNOHANG | os.WNOWAIT
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitid(os.P_ALL, 0, peek)) and child.si_pid != program_pid:
                os.waitpid(child.si_pid, 0)


def _signal_pipe() -> int:
    """A descriptor that gets a byte, the signal's number, for each signal that concerns us."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return reader


def _prctl(option: int, value: int) -> None:
    """Only Linux has these. Elsewhere, a daemon that leaves both session and parent escapes."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
