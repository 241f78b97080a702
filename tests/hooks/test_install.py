import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tallow.agents import profile
from tallow.agents.hooking import hooks_of
from tallow.hooks.install import install, remove
from tallow.system.json_file import JsonFile

THEIRS = {"hooks": [{"type": "command", "command": "./mine.sh"}]}
FULL = {
    "env": {"KEY": "sk-secret // not a comment"},
    "hooks": {"UserPromptSubmit": [THEIRS], "BeforeAgent": [THEIRS], "Stop": [], "Other": []},
    "statusLine": {"type": "command", "command": "echo 'é' \"$PWD\" | tr / :", "padding": 0},
}
AS_SAVED = {
    "blank": "\n",
    "empty": "{}",
    "empty on two lines": "{\n}\n",
    "no events": '{"hooks": { }}',
    "one line": json.dumps(FULL, separators=(",", ":")),
    "tabs": json.dumps(FULL, indent="\t", ensure_ascii=False),
    "from Windows": "\ufeff" + json.dumps(FULL, indent=4).replace("\n", "\r\n") + "\r\n",
}
COMMENTED = """// Mine.
{
  "hooks": { /* "a": { */
    "BeforeModel": [
      // None yet.
    ]
  },
  "url": "http://localhost" // The last, with a comma.
}
"""


def file_of(agent):
    return hooks_of(agent).file(os.environ)


def save(agent, text):
    file_of(agent).parent.mkdir(parents=True, exist_ok=True)
    file_of(agent).write_bytes(text.encode())
    return file_of(agent)


def commands(agent, event):
    groups = JsonFile(file_of(agent), allows_comments=True).get("hooks", event)
    return [hook["command"] for group in groups for hook in group["hooks"]]


def check_round_trip(agent, text):
    path, agents = save(agent, text), [profile(agent)]
    install(agents, status_line=agent == "claude")
    once = path.read_bytes()
    assert "tallow.hooks" in commands(agent, hooks_of(agent).prompt_event)[-1]
    assert "\r\n" not in text or once.count(b"\n") == once.count(b"\r\n")
    install(agents, status_line=agent == "claude")
    assert path.read_bytes() == once
    remove(agents)
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
@pytest.mark.parametrize("form", AS_SAVED)
def test_twice_is_once_and_remove_restores_every_byte(agent, form):
    check_round_trip(agent, AS_SAVED[form])


@pytest.mark.parametrize("text", [COMMENTED, "{ // Mine.\n}", '{"a": 1 /* b */}'])
def test_comments_stay_where_the_agent_allows_them(text):
    check_round_trip("gemini", text)


@settings(max_examples=30, deadline=None, suppress_health_check=[*HealthCheck])
@given(st.lists(st.sampled_from(["", " ", "\n", "\n\t", "/* , ] */", "// }\n"]), min_size=20))
def test_any_layout_is_restored(gaps):
    tokens = '{ "hooks" : { "BeforeAgent" : [ {"hooks":[]} ] , "AfterAgent" : [ ] } }'
    check_round_trip("gemini", "".join(map("".join, zip(gaps, tokens.split(), strict=False))))


def test_all_four_go_where_the_variables_say_and_leave_nothing(project, tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "settings" / variable))
    (tmp_path / "settings").mkdir()
    names = [f"--agent={name}" for name in ("Claude", "codex", "gemini", "opencode")]
    listed = project.json("hooks", "install", *names)["agents"]
    assert [str(Path(each["path"]).relative_to(tmp_path / "settings")) for each in listed] == [
        "CLAUDE_CONFIG_DIR/settings.json",
        "CODEX_HOME/hooks.json",
        "GEMINI_CLI_HOME/.gemini/settings.json",
        "XDG_CONFIG_HOME/opencode/plugins/tallow.js",
    ]
    assert all(each["installed"] and each["changed"] for each in listed)
    assert not any(each["changed"] for each in project.json("hooks", "install")["agents"])
    assert not any(each["installed"] for each in project.json("hooks", "remove")["agents"])
    assert not [*(tmp_path / "settings").iterdir()]


def test_after_other_changes_remove_takes_only_ours(project, scratch_user):
    path = save("claude", json.dumps(FULL))
    project.tallow("hooks", "install", "--agent", "claude", "--statusline")
    assert not any(
        b"sk-secret" in each.read_bytes() for each in scratch_user.glob("data/hooks/*.json")
    )
    edited = json.loads(path.read_text()) | {"model": "opus"}
    edited["hooks"]["UserPromptSubmit"].append(THEIRS)
    edited["hooks"]["PreCompact"][0]["hooks"] += THEIRS["hooks"]
    path.write_text(json.dumps(edited, indent=2))
    project.tallow("hooks", "remove")
    hooks = FULL["hooks"] | {"UserPromptSubmit": [THEIRS] * 2, "PreCompact": [THEIRS]}
    assert json.loads(path.read_text()) == FULL | {"model": "opus", "hooks": hooks}


def test_a_linked_private_file_stays_both(project, tmp_path):
    dotfile = tmp_path / "dotfile.json"
    dotfile.write_text("{}")
    dotfile.chmod(0o600)
    file_of("claude").parent.mkdir()
    file_of("claude").symlink_to(dotfile)
    project.tallow("hooks", "install", "--agent", "claude")
    assert "tallow.hooks" in dotfile.read_text()
    project.tallow("hooks", "remove")
    assert file_of("claude").is_symlink()
    assert (dotfile.read_text(), dotfile.stat().st_mode & 0o777) == ("{}", 0o600)


@pytest.mark.parametrize(
    ("agent", "text", "cause"),
    [
        ("claude", '{\n"a": 1\n"b": 2}', "settings.json:3: This is not valid JSON"),
        ("claude", "{\n// Mine.\n}", "settings.json:2: This is not valid JSON"),
        ("gemini", '{\n"hooks": []}', "settings.json:2: hooks must be an object"),
        ("gemini", '{"hooks": {\n"AfterAgent": null}}', ":2: hooks.AfterAgent must be a list"),
        ("gemini", "[]", "settings.json:1: The file must hold a JSON object"),
        ("opencode", "export const Mine = 1", "tallow.js is not Tallow's"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_nothing_changes(project, agent, text, cause):
    path = save(agent, text)
    assert (
        cause
        in project.tallow("hooks", "install", "--agent=codex", f"--agent={agent}", expect=2).stderr
    )
    project.tallow("hooks", "remove")
    assert path.read_text() == text
    assert not file_of("codex").exists()


def test_a_read_only_file_and_an_agent_without_hooks_are_refused(project):
    save("claude", "{}").chmod(0o444)
    assert "read-only" in project.tallow("hooks", "install", "--agent=claude", expect=2).stderr
    assert "not for 'pi'" in project.tallow("hooks", "install", "--agent=pi", expect=2).stderr


@pytest.mark.parametrize("python", [None, "echo usage >&2; exit 2"])
def test_a_missing_or_broken_tallow_blocks_nothing_and_is_mended(
    project, tmp_path, monkeypatch, python
):
    gone = tmp_path / "it's gone"
    if python:
        gone.write_text(f"#!/bin/sh\n{python}\n")
        gone.chmod(0o755)
    path = save(
        "claude", json.dumps({"statusLine": {"type": "command", "command": "echo 'mi ne'"}})
    )
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(gone))
        project.tallow("hooks", "install", "--agent=claude", "--statusline")

    def printed(command):
        return subprocess.check_output(command, shell=True, input="{}", text=True)

    [notice] = json.loads(printed(*commands("claude", "UserPromptSubmit"))).items()
    assert notice[0] == "systemMessage"
    assert "no budget applies" in notice[1]
    assert printed(*commands("claude", "PostToolBatch")) == ""
    assert printed(JsonFile(path).get("statusLine", "command")) == "mi ne\n"

    assert "name another Tallow" in project.tallow("hooks", "status").stdout
    project.tallow("hooks", "install", "--agent=claude")
    assert str(tmp_path) not in path.read_text()
    assert len(commands("claude", "Stop")) == 1
    words = shlex.split(JsonFile(path).get("statusLine", "command"))
    assert words[4:8] == ["tallow", "statusline", "--wrap", "echo 'mi ne'"]
