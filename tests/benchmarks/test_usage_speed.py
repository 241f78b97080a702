"""`tallow usage` beside ccusage, on the same 500 MB of Claude Code logs."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.project import COUNTERS, TALLOW

CCUSAGE = Path(__file__).with_name("ccusage") / "node_modules/.bin/ccusage"
ROUNDS = 3


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float


def test_the_first_scan_and_later_reports_beside_ccusage(tmp_path, scratch_user):
    logs, output = scratch_user / ".claude", tmp_path / "report.json"
    make = [sys.executable, "-m", "tests.support.make_corpus", logs, "--mb=500"]
    truth = json.loads(subprocess.check_output(make))["total"]
    rounds, tallow = [], [TALLOW, "usage", "--all", "--json"]
    for _ in range(ROUNDS):
        shutil.rmtree(os.environ["TALLOW_DATA_DIR"], ignore_errors=True)
        ccusage = [CCUSAGE, "claude", "daily", "--offline", "--json"]
        rounds.append([measure(argv, output) for argv in (ccusage, tallow, tallow)])
    shutil.rmtree(logs)

    peer, first, later = map(min, zip(*rounds, strict=True))
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for name, cost in (("ccusage", peer), ("first scan", first), ("later report", later)):
        print("{}: {:.2f} s, {:.2f} s of CPU, {:.0f} MiB".format(name, *cost))
    usage = json.loads(output.read_text())["usage"]
    assert [usage[name] for name in COUNTERS] == [truth[name] for name in COUNTERS]
    assert first.wall_seconds <= 2 * peer.wall_seconds
    assert later.wall_seconds <= 0.5 * peer.wall_seconds
    assert max(first.peak_mib, later.peak_mib) <= peer.peak_mib


def measure(argv, output):
    """Through a small parent, since a process's peak memory starts at its parent's."""
    parent = (
        "import os, sys; pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ); "
        "_, status, used = os.wait4(pid, 0); "
        "print(status, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)"
    )
    with output.open("wb") as file:
        started = time.monotonic()
        command = [sys.executable, "-IS", "-c", parent, *argv]
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, cwd=output.parent)
        wall_seconds = time.monotonic() - started
    status, cpu_seconds, peak_mib = map(float, done.stderr.split()[-3:])
    assert status == 0, done.stderr
    return Cost(wall_seconds, cpu_seconds, peak_mib)
