"""`tallow usage` on generated Claude Code logs: beside ccusage, and at ten times the size."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.costs import measure
from tests.support.project import COUNTERS, TALLOW

CCUSAGE = Path(__file__).with_name("ccusage") / "node_modules/.bin/ccusage"
REPORT = [TALLOW, "usage", "--all", "--json"]
ROUNDS = 3
# Neither a disk's cache nor a clock is exact.
LINEAR, FLAT = 10 * 1.2, 1.5


def best_costs(commands, home, megabytes):
    """Each round starts with no index. The last command is a report, which has to be exact."""
    logs, output = home / ".claude", home / "report.json"
    make = [sys.executable, "-m", "tests.support.make_corpus", logs, f"--mb={megabytes}"]
    truth = json.loads(subprocess.check_output(make))["total"]
    rounds = []
    for _ in range(ROUNDS):
        shutil.rmtree(os.environ["TALLOW_DATA_DIR"], ignore_errors=True)
        rounds.append([measure(argv, output) for argv in commands])
    shutil.rmtree(logs)
    usage = json.loads(output.read_text())["usage"]
    assert [usage[name] for name in COUNTERS] == [truth[name] for name in COUNTERS]
    return map(min, zip(*rounds, strict=True))


def test_the_first_scan_and_later_reports_beside_ccusage(scratch_user):
    ccusage = [CCUSAGE, "claude", "daily", "--offline", "--json"]
    peer, first, later = best_costs([ccusage, REPORT, REPORT], scratch_user, 500)
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print(f"ccusage: {peer}\nfirst scan: {first}\nlater report: {later}")
    met = {
        "first scan": first.wall_seconds <= 1.25 * peer.wall_seconds,
        "later report": later.wall_seconds <= 0.15 * peer.wall_seconds,
        "memory": max(first.peak_mib, later.peak_mib) <= peer.peak_mib,
    }
    assert met == dict.fromkeys(met, True)


def test_at_five_gigabytes_time_is_linear_and_memory_flat(scratch_user):
    small, large = ([*best_costs([REPORT, REPORT], scratch_user, size)] for size in (500, 5_000))
    for name, before, after in zip(("first scan", "later report"), small, large, strict=True):
        print(f"\n{name}: at 500 MB {before}; at 5 GB {after}", end="")
    for before, after in zip(small, large, strict=True):
        assert after.wall_seconds <= LINEAR * before.wall_seconds
        assert after.peak_mib <= FLAT * before.peak_mib
