"""`tallow init` and `doctor`, on a machine that has one of the real agent CLIs."""

import shutil
import tomllib

import pytest
import tomlkit

from tests.support.agent_clis import AGENTS, CLI_DIR, agent_environment, by_hand
from tests.support.provider import FakeProvider


@pytest.mark.parametrize("agent", AGENTS)
def test_init_chooses_the_one_that_is_installed(agent, project, tmp_path, scratch_user):
    (project.root / "tallow.toml").unlink()
    with FakeProvider({}, tmp_path / "bill.jsonl") as provider:
        project.env = agent_environment(agent, scratch_user, provider.url)
        programs = tmp_path / "bin"
        programs.mkdir()
        (programs / agent).symlink_to((CLI_DIR / agent).resolve())
        path = project.env["PATH"] = project.env["PATH"].replace(str(CLI_DIR), str(programs))
        assert [name for name in AGENTS if shutil.which(name, path=path)] == [agent]

        if agent == "copilot":  # Other programs have that name, so it counts once it has run.
            assert "If the copilot on your PATH is" in project.tallow("init").stdout
            (project.root / "tallow.toml").unlink()
            by_hand(agent, "Say hello.", project.root, project.env)
        billed = provider.bills()

        notes = project.json("init")["notes"]
        assert f"Agent: {agent}" in notes
        assert tomllib.loads(project.read("tallow.toml"))["agent"]["name"] == agent
        # Some need a model named or their sandbox waived, and init has said so.
        found = project.json("doctor", "--quick", expect=None)["checks"]
        errors = [each["detail"] for each in found if each["level"] == "error"]
        assert [error for error in errors if error not in " ".join(notes)] == []

        project.write("tallow.toml", tomlkit.dumps({"agent": AGENTS[agent]}))
        checks = {each["name"]: each for each in project.json("doctor", "--quick")["checks"]}
        assert checks["agent"]["detail"] == f"{agent} is installed"
        assert "agent version" not in checks
        assert provider.bills() == billed
