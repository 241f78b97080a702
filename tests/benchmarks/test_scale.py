"""A whole run, a night and the reports, at the usual size and at ten times it."""

import json
import time

from tallow.store.database import Store
from tests.support.costs import measure
from tests.support.night_world import NightWorld
from tests.support.past import Past
from tests.support.project import TALLOW, SampleProject
from tests.support.world_project import NIGHT, learned_both, use_world

STORIES, TASKS, LEDGER_ROWS = 200, 40, 100_000
REQUESTS_A_SESSION = 125
# Each story reads and writes the whole backlog, so that small part of its cost grows too.
MOST_GROWTH = 10 * 1.2
FILL_LEDGER = """
WITH RECURSIVE turns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM turns WHERE n < ?)
INSERT INTO ledger
    (source, request_id, session_id, ts, model, input, output, cache_read, cache_write, estimated)
SELECT 'x', id || '-' || n, id, ? - sessions.rowid * 600 + n, 'model', 50, 50, 1000, 0, 0
FROM sessions CROSS JOIN turns
"""


def test_time_and_memory_grow_no_faster_than_the_job(tmp_path, monkeypatch):
    costs = []
    for times in (1, 10):
        monkeypatch.setenv("TALLOW_DATA_DIR", str(tmp_path / str(times) / "data"))
        costs.append(costs_at(tmp_path / str(times), times))
    usual, large = costs
    for job in usual:
        growth = large[job].wall_seconds / usual[job].wall_seconds
        print(f"\n{job}: {usual[job]}; at ten times {large[job]}; {growth:.1f} times", end="")
    for job in usual:
        assert large[job].wall_seconds <= MOST_GROWTH * usual[job].wall_seconds
        assert large[job].peak_mib <= 10 * usual[job].peak_mib


def costs_at(folder, times):
    backlog = "".join(f"- [ ] T{n:04} Add feature {n}\n" for n in range(STORIES * times))
    project, output, costs = SampleProject(folder, backlog), folder / "output.json", {}
    agent = """cat >/dev/null; echo "$TALLOW_STORY" >work; echo '{"usage": {"input": 100}}'"""
    project.configure(
        agent={"command": ["sh", "-c", agent]},
        stories={"review": False},
        limits={"max_tokens_per_run": 10**9, "max_tokens_per_day": 10**9},
    )
    write_earlier_days(project, LEDGER_ROWS * times)

    def do(*args):
        costs[args[0]] = measure([TALLOW, *args, "--json"], output, project.root)
        return json.loads(output.read_text())

    assert do("run")["reason"] == f"{STORIES * times} done, 0 deferred"
    assert len(do("status")["stories"]) == STORIES * times
    assert do("usage")["requests"] == (LEDGER_ROWS + STORIES) * times
    with NightWorld() as world:
        use_world(project, world, train=TASKS * times * 3 // 5, val=TASKS * times * 2 // 5)
        project.configure(limits={"max_tokens_per_night": 0})
        assert learned_both(do(*NIGHT))
    return costs


def write_earlier_days(project, rows):
    with Store() as store, store.write():
        past = Past(store, project)
        past.run()
        for _ in range(rows // REQUESTS_A_SESSION):
            past.session("develop")
        past.end()
        store.rows(FILL_LEDGER, REQUESTS_A_SESSION, time.time() - 86_400)
