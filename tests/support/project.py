"""A real git project, driven through the `tallow` command line. Its workers are real processes."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import tomlkit

from tallow.cli.app import run_cli
from tallow.cli.output import console
from tallow.runs.liveness import find_run
from tallow.runs.project import find_project
from tallow.store import journal
from tallow.store.database import Store
from tallow.views.documents import journal_document, status_document
from tallow.views.run import view_run
from tests.support.forked_workers import forked_workers

TALLOW = str(Path(sys.executable).with_name("tallow"))
ONE_STORY = "# Tasks\n\n- [ ] T001 Add the first thing\n"
TWO_STORIES = ONE_STORY + "- [ ] T002 Add the second thing\n"
COUNTERS = ("input", "output", "cache_read", "cache_write")
COMMAND_SECONDS = 300


def wait_for(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return result


def phases(status):
    return {story["key"]: story["phase"] for story in status["stories"]}


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def call_cli(args, cwd):
    """What the executable would do, without the cost of starting it."""

    def give_up(*_):
        raise AssertionError(f"tallow {args} never ended.")

    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    on_alarm = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(COMMAND_SECONDS)
    console.cache_clear()
    argv = ["tallow", *args]
    try:
        with chdir(cwd), redirect_stdout(out), redirect_stderr(err), patch("sys.argv", argv):
            run_cli()
    except SystemExit as ending:
        return subprocess.CompletedProcess(argv, ending.code or 0, out.getvalue(), err.getvalue())
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, on_alarm)
        for number, handler in handlers.items():
            signal.signal(number, handler)


class SampleProject:
    """Has tasks.md, and the agent of scripted_agent.py. tallow.toml is left uncommitted.

    Commands run in this process and fork their workers, unless `env` is set: then the real
    executable runs with it.
    """

    def __init__(self, folder, backlog=ONE_STORY):
        self.root, self.agent_folder = folder / "a project", folder / "agent"
        self.env = None
        self.root.mkdir(parents=True)
        self.agent_folder.mkdir()
        for name in ("launches.jsonl", "bill.jsonl"):
            (self.agent_folder / name).touch()
        agent = [sys.executable, "-I", "-S", str(Path(__file__).with_name("scripted_agent.py"))]
        self.settings = {
            "stories": {"verify": ["true"]},
            "agent": {"name": "command", "command": [*agent, str(self.agent_folder)]},
        }
        self.git("init", "-q", "--template=")
        for name in ("hooks", "info"):
            (self.root / ".git" / name).mkdir()
        self.commit({"tasks.md": backlog})
        self.configure()
        self.script()

    def configure(self, **tables):
        """Merge into tallow.toml. None removes a key."""
        for name, values in tables.items():
            merged = self.settings.get(name, {}) | values
            self.settings[name] = {k: v for k, v in merged.items() if v is not None}
        self.write("tallow.toml", tomlkit.dumps(self.settings))

    def script(self, script=None, **stages):
        (self.agent_folder / "script.json").write_text(json.dumps((script or {}) | stages))

    def release(self, name):
        """Let an agent go on from {"wait_for": name}."""
        (self.agent_folder / name).touch()

    def launches(self):
        return read_jsonl(self.agent_folder / "launches.jsonl")

    def billed(self):
        rows = read_jsonl(self.agent_folder / "bill.jsonl")
        return {counter: sum(row[counter] for row in rows) for counter in COUNTERS}

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
        (self.root / ".git/hooks" / name).chmod(0o755)

    def stages(self):
        return [f"{launch['story']}:{launch['stage']}" for launch in self.launches()]

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="Start"):
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "--", *files)
        self.git("-c", "maintenance.auto=false", "commit", "-qm", message, "--", *files)

    def subjects(self):
        """Of the commits, oldest first."""
        return self.git("log", "--reverse", "--format=%s").splitlines()

    def tallow(self, *args, expect=0, **death):
        if self.env is None:
            with forked_workers(**death):
                done = call_cli(args, self.root)
        else:
            done = subprocess.run(
                [TALLOW, *args],
                cwd=self.root,
                env=self.env,
                capture_output=True,
                text=True,
                timeout=COMMAND_SECONDS,
            )
        assert expect in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *args, expect=0):
        return json.loads(self.tallow(*args, "--json", expect=expect).stdout)

    def status(self):
        return self._document(lambda store, run: status_document(view_run(store, run)))

    def events(self, kind=None):
        found = self._document(lambda store, run: journal_document(journal.of_run(store, run)))
        return [event for event in found["events"] if kind in (None, event["kind"])]

    def wait_for_state(self, state):
        return wait_for(lambda: (status := self.status())["state"] == state and status)

    def wait_for_spend(self, raw_tokens):
        return wait_for(lambda: (status := self.status())["usage"]["raw"] >= raw_tokens and status)

    def kill_worker(self):
        os.kill(self.status()["pid"], signal.SIGKILL)
        return self.wait_for_state("interrupted")

    def _document(self, describe):
        """Of the latest run, as --json would print it."""
        with Store() as store:
            run = find_run(store, find_project(self.root))
            return json.loads(json.dumps(describe(store, run.id)))
