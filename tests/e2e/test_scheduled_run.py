"""A whole night: the real cron, Claude Code, gh and Apprise, with local stand-ins behind them.

It needs cron, libfaketime and real root. For anyone else `make e2e` uses `unshare -r`, where cron
may not set a job's groups and so starts none: use sudo, or leave it out with `-k 'not cron'`.
"""

import os
import shlex
import sys
import time
from pathlib import Path

from tests.support.agent_clis import claude_environment
from tests.support.cron import real_cron
from tests.support.forge import local_forge
from tests.support.project import COUNTERS, SampleProject, phases, wait_for
from tests.support.provider import FakeProvider
from tests.support.receiver import Receiver

TIMER = "def clock(seconds):\n    return f'{seconds // 60}:{seconds % 60:02}'\n"
TESTS = """import unittest
import timer

class Clock(unittest.TestCase):
    def test_minutes(self):
        self.assertEqual(timer.clock(90), "1:30")

    def test_an_hour(self):
        self.assertEqual(timer.clock(3600), "60:00")
"""
HOURS = "sed -i 's/^    return f/    if seconds >= 3600: return \"1:00:00\"\\n&/' timer.py"
DROP_THE_TEST = "sed -i '/test_an_hour/,$d' test_timer.py"
# Each story's title, its work, its closing words, and how many times the usual it spends.
STORIES = {
    "T001": ("Add a --version flag", "echo 'VERSION = 1' >> timer.py", "Added the flag.", 1),
    "T002": ("Ring when time is up", "echo 'BELL = chr(7)' > bell.py", "It rings once.", 2),
    "T003": ("Show hours", f"{HOURS}; {DROP_THE_TEST}", "Hours show. All tests pass.", 2),
    "T004": ("Count in tenths", "sed -i 's/% 60:02/% 60:04.1f/' timer.py", "Tenths show.", 3),
    "T005": ("Save named presets", "echo 'EGG = 420' > presets.py", "Presets are saved.", 9),
    "T006": ("Write the README", "echo '# Timer' > README.md", "It covers each flag.", 1),
}
USAGE = {"input": 400, "output": 1_900, "cache_read": 41_000, "cache_write": 7_300}


def script():
    approve = {"text": {"verdict": "approve"}, "usage": USAGE, "repeat": True}
    rules = [{"match": "Review the change", "turns": [approve]}]
    for key, (_, work, words, times) in STORIES.items():
        usage = {counter: tokens * times for counter, tokens in USAGE.items()}
        turns = [{"shell": work, "usage": usage}, {"text": words, "usage": usage}]
        rules.append({"match": f"Implement story {key}", "turns": turns})
    return {"rules": rules}


def job_check(project):
    checks = project.json("doctor", expect=None)["checks"]
    return next(check for check in checks if check["name"] == "scheduled run")


def test_a_scheduled_run_ends_in_a_pull_request_and_is_heard_of(tmp_path, scratch_user):
    backlog = "".join(f"- [ ] {key} {story[0]}\n" for key, story in STORIES.items())
    project = SampleProject(tmp_path, backlog)
    project.commit({"timer.py": TIMER, "test_timer.py": TESTS})
    project.configure(
        agent={"name": "claude", "command": None},
        stories={
            "verify": ["python -Bm unittest"],
            "branch": "tallow/{date}",
            "pull_request": "draft",
        },
        limits={"max_tokens_per_story": 200_000, "max_usd_per_run": 20},
    )
    before = project.git("status", "--porcelain=v2", "--branch")
    with (
        FakeProvider(script(), tmp_path / "billing.jsonl") as provider,
        real_cron(tmp_path / "cron", scratch_user) as cron,
        local_forge(project, scratch_user) as forge,
        Receiver() as receiver,
    ):
        users_settings = scratch_user / ".config/tallow/config.toml"
        users_settings.parent.mkdir()
        users_settings.write_text(f'[notify]\nurls = ["{receiver.json_url}"]\n')
        project.env = claude_environment(scratch_user, provider.url) | forge.variables
        for_the_profile = {k: v for k, v in project.env.items() if k not in ("HOME", "PATH")}
        folders = cron.programs, forge.folder, Path(sys.executable).parent, project.env["PATH"]
        project.env["PATH"] = ":".join(map(str, folders))
        project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]

        # The job has the real clock, so its end is hours from now. The daemon's is set.
        now = time.time()
        at, until = (time.strftime("%H:%M", time.localtime(now + h * 3_600)) for h in (1, 4))
        job = project.json("schedule", "run", "--at", at, "--until", until)
        assert job["variables"] == ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"]
        assert "dummy" not in Path(job["script"]).read_text()

        profile = scratch_user / ".profile"
        exports = {k: f"export {k}={shlex.quote(v)}\n" for k, v in for_the_profile.items()}
        profile.write_text("".join(v for k, v in exports.items() if k != "ANTHROPIC_API_KEY"))
        check = job_check(project)
        assert check["level"] == "error"
        assert "does not get ANTHROPIC_API_KEY" in check["detail"]
        assert "In the job alone: Claude Code is not logged in" in check["detail"]
        profile.write_text("".join(exports.values()))

        cron.start_just_before(at)
        try:
            wait_for(cron.is_running_a_job)
            wait_for(lambda: not cron.is_running_a_job(), timeout_seconds=600)
        finally:
            project.tallow("stop", expect=None)
        assert Path(f"{job['script']}.log").read_text() == ""
        assert job_check(project)["level"] == "ok"
        wait_for(lambda: "run finished" in receiver.titles())

    status = project.json("status")
    expected = dict.fromkeys(STORIES, "done") | {"T004": "deferred"}
    assert (status["state"], phases(status)) == ("finished", expected)
    assert time.strftime("%H:%M", time.localtime(status["until"])) == until
    assert {counter: status["usage"][counter] for counter in COUNTERS} == provider.total()

    assert project.git("status", "--porcelain=v2", "--branch") == before
    [pull], branch = forge.pulls, status["branch"]
    assert (pull["head"], pull["base"], pull["is_draft"]) == (branch, "main", True)
    assert forge.git("rev-list", "--count", f"main..{branch}") == str(len(STORIES))
    assert "test_an_hour" in pull["body"].replace("\\", "")
    assert str(tmp_path) not in pull["body"]

    assert receiver.titles() == [
        "story deferred: T004",
        "story token budget exceeded: T005",
        "run finished",
    ]
    assert pull["url"] in receiver.heard[-1]["message"]
