"""What a hook and the status line cost, through a day that ends at its budget.

Each call follows a new request in the transcript, and a bare interpreter starts after each.
"""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from statistics import mean, median

import pytest

from tallow.hooks.summary import summaries_folder
from tallow.store.database import Store
from tests.support.logs import append
from tests.support.own_logs import claude_log, claude_reply, spend, users_config

MOST_RATIO = 2.5
ROWS, SESSIONS, PROJECTS, LOGS_OF_TODAY = 1_000_000, 5_000, 50, 20
REQUESTS = 200
USAGE = {
    "input_tokens": 10,
    "output_tokens": 990,
    "cache_creation_input_tokens": 3_000,
    "cache_read_input_tokens": 80_000,
}
WEIGHTED, USD = 12_000, 0.05013
BARE = [sys.executable, "-c", "import sqlite3, json"]
COMMANDS = {
    "hook": [sys.executable, "-EP", "-m", "tallow.hooks", "claude"],
    "status line": [sys.executable, "-EP", "-m", "tallow", "statusline"],
}
# Twenty-five sessions a day, of 200 requests each, until two days ago.
SESSIONS_SQL = f"""
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {SESSIONS})
INSERT INTO sessions (id, agent, folder, started_at, ended_at, stage, agent_settings)
SELECT 'claude:s' || i, 'claude', '/p' || (i % {PROJECTS}), ?1 - i * 3456 - 3000, ?1 - i * 3456,
    'own', '{{}}' FROM n"""
LEDGER_SQL = f"""
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {ROWS // SESSIONS})
INSERT INTO ledger (source, request_id, session_id, ts, model, input, output, cache_read,
    cache_write, estimated, own)
SELECT 'claude', id || ':' || i, id, started_at + i * 15, 'claude-sonnet-4-6', 10, 990, 80000,
    3000, 0, 1 FROM sessions CROSS JOIN n"""


def add_history():
    earlier = time.time() - 2 * 86_400
    with Store() as store, store.tuned_for_bulk():
        store.change(SESSIONS_SQL, earlier)
        store.change(LEDGER_SQL)
        assert store.value("SELECT count(*) FROM ledger") == ROWS
    for number in range(SESSIONS):
        at = earlier - number * 3456
        when = datetime.fromtimestamp(at, UTC).isoformat()
        log = spend(f"/p{number % PROJECTS}", f"old{number}", session=f"s{number}", at=when)
        os.utime(log, (at, at))
    for number in range(LOGS_OF_TODAY):
        spend(f"/p{number}", f"new{number}", 1, session=f"today{number}")


def add_request(cwd, number):
    """A reply is logged once for each of its blocks, and a tool's output follows."""
    reply = claude_reply(f"r{number}", cwd)
    reply["message"] |= {"usage": USAGE, "content": [{"type": "text", "text": "word " * 200}]}
    output = {"type": "user", "message": {"content": "a line of output\n" * 600}}
    append(claude_log(cwd), reply, reply, output)


def run(argv, given=b""):
    """The processor time, with that of any count that it waited for, and the output."""
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with process.stdin, process.stdout:
        process.stdin.write(given)
        process.stdin.close()
        output = process.stdout.read().decode()
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return used.ru_utime + used.ru_stime, output


def summaries():
    return [path.read_bytes() for path in summaries_folder().glob("*/*.json")]


@pytest.mark.parametrize(
    "cap",
    [f"max_tokens_per_day = {WEIGHTED * REQUESTS}", f"max_usd_per_day = {USD * REQUESTS:.3f}"],
    ids=["tokens", "dollars"],
)
def test_a_call_costs_little_more_than_the_interpreter(tmp_path, cap):
    add_history()
    users_config(f'[usage]\nmode = "stop"\n{cap}\n')
    session = {"session_id": "mine", "cwd": str(tmp_path), "hook_event_name": "PostToolBatch"}
    given = json.dumps(session | {"transcript_path": str(claude_log(tmp_path))}).encode()
    bare, calls, counts = [], {name: [] for name in COMMANDS}, {name: [] for name in COMMANDS}
    for number in range(1, REQUESTS + 1):
        add_request(tmp_path, number)
        for name, command in COMMANDS.items():
            before = summaries()
            seconds, output = run(command, given)
            calls[name].append(seconds)
            counts[name] += [seconds] * (summaries() != before)
            bare.append(run(BARE)[0])
            if name == "hook":
                assert ("day budget reached" in output) == (number == REQUESTS), output
    assert "(reached)" in output

    usual = median(bare)
    print(f"\n{cap}: the bare interpreter takes {usual * 1e3:.1f} ms")
    for name, seconds in calls.items():
        print(
            f"{name}: best {min(seconds) / min(bare):.2f}, median {median(seconds) / usual:.2f}, "
            f"mean {mean(seconds) / mean(bare):.2f}; {len(counts[name])} of {REQUESTS} calls "
            f"counted, and the one at the cap took {seconds[-1] / usual:.1f} "
            f"({seconds[-1] * 1e3:.0f} ms)"
        )
    assert all(median(seconds) <= MOST_RATIO * usual for seconds in calls.values())
