"""What a command costs, for benchmarks."""

import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float

    def __str__(self):
        return "{:.2f} s, {:.2f} s of CPU, {:.0f} MiB".format(*self)


# A process's peak memory starts at its parent's, so the parent is small. It adopts orphans, and
# so counts a detached worker.
PARENT = """
import ctypes, os, resource, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
status = os.waitpid(pid, 0)[1]
try:
    while True:
        os.wait()
except ChildProcessError:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(status, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
"""


def measure(argv, output, cwd=None):
    """The peak is that of the largest process."""
    with output.open("wb") as file:
        started = time.monotonic()
        command = [sys.executable, "-IS", "-c", PARENT, *argv]
        cwd = cwd or output.parent
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, cwd=cwd)
        wall_seconds = time.monotonic() - started
    status, cpu_seconds, peak_mib = map(float, done.stderr.split()[-3:])
    assert status == 0, done.stderr[-2000:]
    return Cost(wall_seconds, cpu_seconds, peak_mib)
