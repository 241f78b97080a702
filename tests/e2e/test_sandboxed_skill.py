"""The steps of BMAD's dev skill in each real sandbox, in a worktree with an editable install."""

import os
import uuid
from pathlib import Path

import pytest

from tests.support.agent_clis import AGENTS, agent_environment
from tests.support.bmad import SPEC, STEPS, install_bmad
from tests.support.environments import install, make_environment
from tests.support.provider import FakeProvider


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_skill_can_read_and_write_what_it_needs(agent, project, tmp_path, scratch_user):
    install_bmad(project, "ignored")
    project.commit({"src/thing/__init__.py": "print(__file__)\n"})
    install(prefix := make_environment(tmp_path / "env"), project.root)
    project.configure(
        agent={**AGENTS[agent], "command": None},
        stories={"isolation": "worktree", "review": False},
    )
    turns = [{"shell": f"{STEPS} && PYTHONDONTWRITEBYTECODE=1 check > imported"}, {"text": "Done."}]
    diff = Path(f"/tmp/claude-{os.getuid()}/{uuid.uuid4().hex}.diff")
    if agent == "claude":
        turns[:0] = [
            {"tool": {"name": "Skill", "input": {"skill": "bmad-build-auto"}}},
            {"shell": f'echo "diff of $((6 * 7)) lines" > "$TMPDIR/{diff.name}"'},
            {"tool": {"name": "Read", "input": {"file_path": str(diff)}}},
        ]
    script = {"rules": [{"match": "Use the bmad-build-auto skill", "turns": turns}]}
    with FakeProvider(script, tmp_path / "billing.jsonl", dump=tmp_path / "sent.jsonl") as provider:
        project.env = agent_environment(agent, scratch_user, provider.url)
        project.env["TALLOW_DATA_DIR"] = os.environ["TALLOW_DATA_DIR"]
        project.env["PATH"] = f"{prefix}/bin:{project.env['PATH']}"
        project.tallow("run")
    diff.unlink(missing_ok=True)

    assert project.read("thing.txt") == "The step.\n"
    assert "status: done" in project.read(SPEC)
    assert "/worktrees/" in project.read("imported")
    if agent == "claude":
        sent = (tmp_path / "sent.jsonl").read_text()
        assert "uv run the renderer" in sent
        assert "diff of 42 lines" in sent
