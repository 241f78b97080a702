"""A real git project, driven through the real `tallow` executable."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import tomlkit

TALLOW = str(Path(sys.executable).with_name("tallow"))
ONE_STORY = "# Tasks\n\n- [ ] T001 Add the first thing\n"
TWO_STORIES = ONE_STORY + "- [ ] T002 Add the second thing\n"
COUNTERS = ("input", "output", "cache_read", "cache_write")


def wait_for(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return result


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class SampleProject:
    """Has tasks.md, and the agent of scripted_agent.py. tallow.toml is left uncommitted."""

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
        self.git("init", "-q")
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
        self.git("commit", "-qm", message, "--", *files)

    def subjects(self):
        """Of the commits, oldest first."""
        return self.git("log", "--reverse", "--format=%s").splitlines()

    def tallow(self, *args, expect=0):
        done = subprocess.run(
            [TALLOW, *args],
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert expect in (None, done.returncode), f"{done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def json(self, *args, expect=0):
        return json.loads(self.tallow(*args, "--json", expect=expect).stdout)

    def status(self):
        return self.json("status")

    def events(self, kind=None):
        return [event for event in self.json("journal")["events"] if kind in (None, event["kind"])]

    def wait_for_state(self, state):
        return wait_for(lambda: (status := self.status())["state"] == state and status)

    def wait_for_spend(self, raw_tokens):
        return wait_for(lambda: (status := self.status())["usage"]["raw"] >= raw_tokens and status)

    def kill_worker(self):
        os.kill(self.status()["pid"], signal.SIGKILL)
        return self.wait_for_state("interrupted")
