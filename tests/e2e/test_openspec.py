"""OpenSpec's own CLI agrees with Tallow on what is next and what is done."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.backlogs import OPENSPEC
from tests.support.project import SampleProject

CLI = Path(__file__).with_name("openspec") / "node_modules/@fission-ai/openspec/bin/openspec.js"
CHANGE = "late-returns"


def openspec(project, *args):
    assert CLI.exists(), "Run `npm ci` in tests/e2e/openspec, or use `make e2e`."
    node = shutil.which(os.environ.get("AGENT_NODE") or "node")
    env = {"HOME": str(project.root.parent), "OPENSPEC_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
    command = [node, CLI, *args, "--json"]
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, timeout=300)
    assert done.returncode == 0, done
    return json.loads(done.stdout)


def test_openspec_and_tallow_agree_at_every_step(tmp_path):
    project = SampleProject(tmp_path, "- [x] Start\n")
    project.commit(OPENSPEC.files)
    for key in OPENSPEC.to_do:
        theirs = openspec(project, "instructions", "apply", "--change", CHANGE)
        next_task = next(task for task in theirs["tasks"] if not task["done"])
        ours = project.json("run", "--dry-run")["stories"][0]
        assert next_task["description"] == f"{key} {ours['title']}"
        project.tallow("run", "--max-stories", "1")
        prompt = project.launches()[-2]["prompt"]
        for artifact in ("proposal", "design", "specs"):
            assert all(f"Read {path} first." in prompt for path in theirs["contextFiles"][artifact])

    assert project.json("run", "--dry-run")["stories"] == []
    assert openspec(project, "instructions", "apply", "--change", CHANGE)["state"] == "all_done"
    changes = {each["name"]: each["status"] for each in openspec(project, "list")["changes"]}
    assert changes == {"add-search": "complete", CHANGE: "complete"}
