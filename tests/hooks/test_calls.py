"""The installed commands, run as an agent runs them, and what `hooks status` makes of it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tallow.agents.hooking import hooks_of
from tests.support.own_logs import spend


def call(project, agent, event, *, session="mine", given=None, **variables):
    [group] = json.loads(hooks_of(agent).file(os.environ).read_text())["hooks"][event]
    command = group["hooks"][0]["command"]
    facts = {"hook_event_name": event, "session_id": session, "cwd": str(project.root)}
    env = {"HOME": os.environ["HOME"], **variables}
    printed = subprocess.check_output(
        command, shell=True, input=given or json.dumps(facts), env=env, cwd=project.root, text=True
    )
    return json.loads(printed or "{}")


def problems(project, agent):
    [status] = project.json("hooks", "status", "--agent", agent)["agents"]
    return " ".join(status["problems"])


def write(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


@pytest.fixture
def hooked(project):
    project.configure(usage={"max_tokens_per_day": 1000, "mode": "stop"})
    project.tallow("hooks", "install", "--agent=claude", "--agent=codex", "--agent=gemini")
    return project


def test_past_the_cap_each_event_gets_its_own_answer_but_a_run_gets_none(hooked):
    hooked.write("json.py", "raise SystemExit('A module of the project was imported.')")
    assert call(hooked, "claude", "UserPromptSubmit") == {}
    spend(hooked.root, "a", 1200)
    assert "1,200 of 1,000" in call(hooked, "claude", "UserPromptSubmit")["stopReason"]
    assert call(hooked, "claude", "PreCompact")["decision"] == "block"
    assert [*call(hooked, "claude", "Stop")] == ["systemMessage"]
    assert "cannot end this turn" in call(hooked, "codex", "PostToolUse")["systemMessage"]
    assert call(hooked, "gemini", "BeforeModel", TALLOW_STAGE="dev") == {}
    assert hooked.json("hooks", "--agent=gemini")["agents"][0]["last_call_at"] is None


def test_a_call_that_fails_lets_the_agent_go_on_and_is_reported(hooked):
    assert [*call(hooked, "claude", "UserPromptSubmit", given="[")] == ["systemMessage"]
    assert "The last call failed" in problems(hooked, "claude")
    call(hooked, "claude", "Stop")
    assert problems(hooked, "claude") == ""


def test_a_session_that_spends_and_calls_no_hook_is_reported(hooked):
    call(hooked, "claude", "UserPromptSubmit", session="hooked")
    spend(hooked.root, "a", session="hooked")
    assert problems(hooked, "claude") == ""
    spend(hooked.root, "b", session="bare")
    assert "A session spent without calling the hooks" in problems(hooked, "claude")
    checks = hooked.json("doctor", "--quick", expect=None)["checks"]
    [found] = [each for each in checks if each["detail"].startswith("Claude Code: A session")]
    assert (found["name"], found["level"]) == ("agent hooks", "warning")


def test_settings_that_silence_claude_code(hooked):
    write(hooked.root / ".claude/settings.json", {"disableAllHooks": True})
    assert "a project/.claude/settings.json sets disableAllHooks" in problems(hooked, "claude")
    write(hooked.root / ".claude/settings.local.json", {"disableAllHooks": False})
    assert problems(hooked, "claude") == ""


def test_settings_that_silence_gemini_cli(hooked):
    trusted = Path.home() / ".gemini/trustedFolders.json"
    assert "until you trust that folder" in problems(hooked, "gemini")
    write(trusted, {str(hooked.root.parent / "b"): "TRUST_PARENT"})
    assert problems(hooked, "gemini") == ""
    write(hooked.root / ".gemini/settings.json", {"hooksConfig": {"disabled": ["tallow"]}})
    assert "hooksConfig.disabled" in problems(hooked, "gemini")
    write(trusted, {"/": "TRUST_FOLDER", str(hooked.root): "DO_NOT_TRUST"})
    assert "until you trust that folder" in problems(hooked, "gemini")


def test_settings_that_silence_codex(hooked):
    assert "until you trust them" in problems(hooked, "codex")
    (Path.home() / ".codex/config.toml").write_text("features.hooks = false")
    assert "sets features.hooks to false" in problems(hooked, "codex")


def test_hooks_with_no_cap_and_a_cap_with_no_hooks(project, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    (Path.home() / ".config/opencode").mkdir(parents=True)
    assert project.json("hooks")["advice"] is None
    assert "no cap to apply" in project.json("hooks", "install")["advice"]
    project.configure(usage={"max_usd_per_day": 5, "mode": "stop"})
    assert project.json("hooks")["advice"] is None
    assert "nothing stops OpenCode" in project.json("hooks", "remove")["advice"]
