"""From the transcripts that the real agent CLIs write to a staged proposal."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.support.agent_clis import AGENTS, agent_environment
from tests.support.provider import FakeProvider

HEADLESS = {
    "claude": ["-p"],
    "codex": ["exec", "-"],
    "opencode": ["run", "--title", "Notes", "-m", AGENTS["opencode"]["model"]],
    "gemini": ["--skip-trust", "-m", AGENTS["gemini"]["model"]],
}


def test_a_night_mines_each_agents_session_once(project, scratch_user, tmp_path):
    def mined(agent):
        checks = [{"op": "contains", "arg": "Signed"}]
        tasks = [{"intent": f"Write {agent} note {n}.", "checks": checks} for n in range(3)]
        turn = {"text": {"tasks": tasks}, "usage": {"input": 9}}
        return {"system": "You mine", "match": f"typed to {agent}", "turns": [turn]}

    edits = {"edits": [{"op": "add", "content": 'End with "Signed".'}]}
    rules = [*map(mined, AGENTS), {"match": "fell short", "turns": [{"text": edits}]}]
    with FakeProvider({"rules": rules}, tmp_path / "billing.jsonl") as provider:
        environments = {
            name: agent_environment(name, scratch_user, provider.url) for name in AGENTS
        }

        def talk(agent):
            command, request = [agent, *HEADLESS[agent]], f"This was typed to {agent}.".encode()
            where = {"cwd": project.root, "env": environments[agent]}
            subprocess.run(command, input=request, check=True, timeout=240, **where)

        with ThreadPoolExecutor() as pool:
            list(pool.map(talk, AGENTS))
        project.env = {name: value for env in environments.values() for name, value in env.items()}
        project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
        optimizer = {"backend": "openai", "name": "miner", "base_url": f"{provider.url}/v1"}
        project.configure(night={"model": {"backend": "mock"}, "optimizer": optimizer})
        project.env["TZ"] = "PST8"
        report = project.json("night")
        assert (report["n_sessions"], report["n_tasks"]) == (4, 12), json.dumps(report)
        assert report["staged"]
        for zone in ("JST-9", "PST8"):
            project.env["TZ"] = zone
            report = project.json("night")
            assert (report["n_sessions"], report["tokens_used"]) == (0, 0)
