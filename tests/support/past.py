"""A project's past, put straight into the real store: runs, stories, sessions and nights."""

import json
import time
import uuid
from dataclasses import replace

from tallow.budget.usage import Request, Usage
from tallow.config.load import load_settings
from tallow.runs.liveness import run_lock
from tallow.runs.project import find_project
from tallow.store import journal, ledger, nights, runs, sessions, stories
from tallow.store.nights import PastNight
from tallow.store.runs import Run, RunKind, RunOptions, State
from tallow.store.sessions import Session
from tallow.store.stories import Phase, Progress
from tallow.system import locks
from tests.support.stored import settings_json

MODEL = "claude-sonnet-4-6"
REQUEST_SECONDS = 20


class Past:
    """Each call goes on from the one before it, as does the clock."""

    def __init__(self, store, sample):
        self.store, self.project = store, find_project(sample.root)
        self.project_id = self.project.ensure_id(store)
        self.head = sample.git("rev-parse", "HEAD")

    def run(self, kind="stories", *, hours_ago=1, branch="", **limits):
        self.now = time.time() - hours_ago * 3600
        self.run_id, self.story_id = uuid.uuid4().hex[:12], None
        run = Run(
            *(
                self.run_id,
                self.project_id,
                RunKind(kind),
                self.project.root,
                State.RUNNING,
                self.now,
            ),
            *(0.1, settings_json(**limits), RunOptions("tasks.md", branch=branch)),
        )
        runs.add(self.store, run)
        journal.append(self.store, run.id, "run-start", "run started")
        self.folder = runs.folder(self.store, run.id)
        self.folder.mkdir(parents=True)
        return run.id

    def alive(self):
        """A context in which the run is live, under the settings that are saved now."""
        saved = load_settings(self.project.root)
        runs.set_settings(self.store, self.run_id, saved.model_dump_json())
        return locks.hold(run_lock(self.store, self.run_id))

    def story(self, key, title="", phase=Phase.DONE, **fields):
        self.story_id = stories.identify(self.store, self.project_id, "tasks.md", key).id
        begun = Progress(
            self.run_id, self.story_id, title, "", " ", "main", *[self.head] * 2, self.now
        )
        stories.begin(self.store, replace(begun, phase=phase, **fields))

    def session(self, stage, *requests, outcome="completed", model=MODEL, printed=""):
        """A request is a usage, or a number of input tokens."""
        name = uuid.uuid4().hex
        owners = self.project_id, self.run_id, self.story_id
        with self.store.write():
            sessions.add(self.store, Session(name, *owners, stage, "claude", "{}", name, self.now))
            for number, usage in enumerate(requests):
                self.now += REQUEST_SECONDS
                usage = usage if isinstance(usage, Usage) else Usage(usage)
                request = Request(name, str(number), usage, model, timestamp=self.now)
                ledger.record(self.store, name, request)
            if outcome:
                sessions.end(self.store, name, outcome, reply="", cause="", incomplete=False)
        (self.folder / name).mkdir()
        (self.folder / name / "stdout-1.log").write_text(printed)
        return name

    def score(self, before, after, **report):
        number = nights.number_for(self.store, self.project_id, self.run_id)
        gate = "accept" if after and after > before else "reject"
        nights.record(
            self.store, PastNight(self.run_id, self.project_id, number, gate, before, after)
        )
        names = dict.fromkeys(("run", "run_dir", "project", "started_at", "ended_at"), "")
        if test := report.get("held_out_test"):
            report["held_out_test"] = {"n_test": 1, "soft": test["hard"]} | test
        report.setdefault("accepted", gate == "accept")
        (self.folder / "report.json").write_text(json.dumps(names | {"night": number} | report))
        (self.folder / "report.md").write_text(f"# Night {number}\n")

    def end(self, state=State.FINISHED, reason=None):
        ending = {"state": state, "reason": reason, "ended_at": self.now}
        self.store.update("runs", {"id": self.run_id}, **ending)


def claude_says(*blocks):
    """Claude Code's output, with a message for each block."""
    events = (
        {"type": "user" if "tool_use_id" in block else "assistant", "message": {"content": [block]}}
        for block in blocks
    )
    return "".join(f"{json.dumps(event)}\n" for event in events)
