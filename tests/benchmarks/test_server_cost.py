"""`tallow lsp`, with its log watcher, beside bare pygls, on 2,000 stories with a long history."""

import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from tallow.budget.usage import Request, Usage
from tallow.runs.project import find_project
from tallow.store import journal, ledger, runs, sessions, stories
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, RunOptions, State
from tallow.store.sessions import Session
from tallow.store.stories import Phase, Progress
from tests.support.project import TALLOW
from tests.support.stored import settings_json

BARE = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"
SERVERS = {"bare": [sys.executable, "-c", BARE], "tallow": [TALLOW, "lsp"]}
STORIES, SESSIONS_A_STORY, REQUESTS_A_SESSION = 2_000, 4, 125
ROUNDS, IDLE_SECONDS = 9, 30
FILL_LEDGER = """
WITH RECURSIVE turns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM turns WHERE n < ?)
INSERT INTO ledger
    (source, request_id, session_id, ts, model, input, output, cache_read, cache_write, estimated)
SELECT 'x', id || '-' || n, id, 1, 'model', 50, 50, 1000, 0, 0 FROM sessions CROSS JOIN turns
"""


def test_the_server_costs_little_more_than_a_bare_one(project):
    text = "".join(f"- [ ] T{n:04} Add the feature numbered {n}\n" for n in range(STORIES))
    project.commit({"tasks.md": text})
    session_id = write_history(project)
    uri = (project.root / "tasks.md").as_uri()

    starts = {name: [] for name in SERVERS}
    for _ in range(ROUNDS):
        for name in SERVERS:
            with started(name, project.root) as server:
                starts[name].append(server.start_up)
    bare_start, start = (medians(starts[name]) for name in SERVERS)
    with started("bare", project.root) as server:
        bare_mib = server.process.memory_info().rss / 2**20

    with started("tallow", project.root) as server, Store() as store:
        server.notify("initialized", {})
        document = {"uri": uri, "languageId": "markdown", "version": 0, "text": text}
        server.notify("textDocument/didOpen", {"textDocument": document})
        first = server.time_hints(uri)
        server.request("textDocument/codeLens", {"textDocument": {"uri": uri}})
        after_spend, after_edit = [], []
        for number in range(ROUNDS):
            time.sleep(0.5)
            ledger.record(store, session_id, Request("more", str(number), Usage(input=10_000)))
            after_spend.append(server.time_hints(uri))
            assert server.hints[-1]["label"].startswith(f"{110 + 10 * number}k")
        for number in range(1, 4):
            time.sleep(0.5)
            change = {"contentChanges": [{"text": "\n" * number + text}]}
            edited = {"textDocument": {"uri": uri, "version": number}}
            server.notify("textDocument/didChange", edited | change)
            after_edit.append(server.time_hints(uri))
        time.sleep(3)
        family = [server.process, *server.process.children(recursive=True)]
        idle = idle_percent(family)
        mib = sum(each.memory_info().rss for each in family) / 2**20

    hints = medians(after_spend)
    print(f"\nLoad average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for name, seconds in {
        "bare server, initialize": bare_start,
        "initialize": start,
        "hints, after new spend": hints,
        "hints, after an edit": medians(after_edit),
        "hints, the first time": first,
    }.items():
        wall, cpu = (
            f"{1000 * mine:5.0f} ms ({mine / bare:.2f} times)"
            for mine, bare in zip(seconds, bare_start, strict=True)
        )
        print(f"{name:26} wall {wall}   processor {cpu}")
    print(f"memory {mib:.1f} MiB ({mib / bare_mib:.2f} times {bare_mib:.1f}), idle {idle:.2f}%")
    met = {
        "initialize": start[0] <= 1.5 * bare_start[0],
        "memory": mib <= 2 * bare_mib,
        "idle": idle < 0.5,
        "hints": hints[0] < 0.1 * bare_start[0],
    }
    assert met == dict.fromkeys(met, True)


def medians(pairs):
    return [*map(statistics.median, zip(*pairs, strict=True))]


def write_history(project):
    """Every story has had sessions, and is still in the backlog. Returns the last session."""
    with Store() as store, store.write():
        project_id, options = find_project(project.root).ensure_id(store), RunOptions("tasks.md")
        run = Run(
            "run",
            project_id,
            RunKind.STORIES,
            project.root,
            State.FINISHED,
            0,
            0.1,
            settings_json(),
            options,
        )
        runs.add(store, run)
        journal.append(store, run.id, "run-start", "started")
        for number in range(STORIES):
            story = stories.identify(store, project_id, "tasks.md", f"T{number:04}")
            stories.begin(store, Progress(run.id, story.id, *[""] * 6, 0, Phase.DEFERRED))
            for attempt in range(SESSIONS_A_STORY):
                name = f"{number}-{attempt}"
                session = Session(name, project_id, run.id, story.id, "develop", "x", "{}", "", 0)
                sessions.add(store, session)
        store.rows(FILL_LEDGER, REQUESTS_A_SESSION)
        assert store.value("SELECT count(*) FROM ledger") == 1_000_000
    return name


@contextmanager
def started(name, root):
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen(SERVERS[name], cwd=root, **pipes) as process:
        server = Server(process)
        server.request("initialize", {"capabilities": {}, "rootUri": root.as_uri()})
        server.start_up = server.answered_at - began, cpu_seconds(process)
        yield server
        server.request("shutdown", None)


def cpu_seconds(process):
    """From the scheduler, since the usual counters tick only every 10 ms."""
    total = 0
    for thread in process.threads():
        with open(f"/proc/{process.pid}/task/{thread.id}/schedstat") as file:  # noqa: PTH123
            total += int(file.read().split()[0])
    return total / 1e9


def idle_percent(processes):
    before = sum(map(cpu_seconds, processes))
    time.sleep(IDLE_SECONDS)
    return 100 * (sum(map(cpu_seconds, processes)) - before) / IDLE_SECONDS


class Server:
    """Plain JSON, so that the client's own cost stays out of the figures."""

    def __init__(self, process):
        self.process = process

    def notify(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method, params):
        self.notify(method, params, id=method)
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            body = self.process.stdout.read(int(header.split()[1]))
            self.answered_at = time.perf_counter()
            if (message := json.loads(body)).get("id") == method:
                return message["result"]
        pytest.fail("The server ended.")

    def time_hints(self, uri):
        """For the whole file, though an editor asks for little more than what is on screen."""
        span = {"start": {"line": 0, "character": 0}, "end": {"line": 9_999, "character": 0}}
        began, cpu = time.perf_counter(), cpu_seconds(self.process)
        self.hints = self.request(
            "textDocument/inlayHint", {"textDocument": {"uri": uri}, "range": span}
        )
        assert len(self.hints) == STORIES
        return self.answered_at - began, cpu_seconds(self.process) - cpu
