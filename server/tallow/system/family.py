"""Find and signal all that a guard has started."""

import contextlib
import os
import signal
import time

import psutil

KILL_SECONDS = 10.0


def kill(guard_pid: int) -> None:
    """Kill all that a guard, living or dead, has started, including what forks meanwhile."""
    deadline = time.monotonic() + KILL_SECONDS
    while (family := members(guard_pid)) and time.monotonic() < deadline:
        send(family, signal.SIGKILL)
        time.sleep(0.002)


def members(guard_pid: int) -> set[psutil.Process]:
    """Return the living members of the guard's session and their descendants, less the guard."""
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


def send(processes: set[psutil.Process], signal_number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(signal_number)
