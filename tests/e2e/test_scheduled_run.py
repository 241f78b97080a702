"""A story run that the real cron daemon starts, through the real Claude Code.

It needs cron, libfaketime and real root. For anyone else `make e2e` uses `unshare -r`, where cron
may not set a job's groups and so starts none: use sudo, or leave it out with `-k 'not cron'`.
"""

import os
import shlex
import time
from pathlib import Path

from tests.support.agent_clis import claude_environment
from tests.support.cron import real_cron
from tests.support.project import COUNTERS, SampleProject, phases, wait_for
from tests.support.provider import FakeProvider

KEYS = ["T001", "T002"]
USAGE = {"input": 10, "output": 11, "cache_read": 12, "cache_write": 13}


def script():
    approve = {"text": {"verdict": "approve"}, "usage": USAGE, "repeat": True}
    rules = [{"match": "Review the change", "turns": [approve]}]
    for key in KEYS:
        work = {"shell": f"echo hi > {key}.txt", "usage": USAGE}
        turns = [work, {"text": "Done.", "usage": USAGE}]
        rules.append({"match": f"Implement story {key}", "turns": turns})
    return {"rules": rules}


def job_check(project):
    checks = project.json("doctor", expect=None)["checks"]
    return next(check for check in checks if check["name"] == "scheduled run")


def test_cron_starts_a_run_whose_ledger_equals_the_bill(tmp_path, scratch_user):
    project = SampleProject(tmp_path, "".join(f"- [ ] {key} Add {key}.txt\n" for key in KEYS))
    project.configure(agent={"name": "claude", "command": None}, stories={"verify": ["ls T*.txt"]})
    with (
        FakeProvider(script(), tmp_path / "billing.jsonl") as provider,
        real_cron(tmp_path / "cron", scratch_user) as cron,
    ):
        project.env = claude_environment(scratch_user, provider.url)
        for_the_profile = {k: v for k, v in project.env.items() if k not in ("HOME", "PATH")}
        project.env["PATH"] = f"{cron.programs}:{project.env['PATH']}"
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

    status = project.json("status")
    assert (status["state"], phases(status)) == ("finished", dict.fromkeys(KEYS, "done"))
    assert time.strftime("%H:%M", time.localtime(status["until"])) == until
    assert len(project.subjects()) == 1 + len(KEYS)
    assert {counter: status["usage"][counter] for counter in COUNTERS} == provider.total()
