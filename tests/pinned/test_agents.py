import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.pinned.scripts import prepare_night
from tests.support.logs import append
from tests.support.own_logs import claude_log
from tests.support.project import TWO_STORIES, read_jsonl

STAND_IN = str(Path(__file__).with_name("stand_in_agent.py"))


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_launch(pin, project, scratch_user, agent):
    for name in ("bwrap", "socat"):
        (scratch_user / "bin" / name).write_text("#!/bin/sh\n")
        (scratch_user / "bin" / name).chmod(0o755)
    log = project.agent_folder / "started.jsonl"
    command = [sys.executable, "-I", "-S", STAND_IN, agent, str(log)]
    project.commit({"tasks.md": TWO_STORIES})
    project.configure(agent={"name": agent, "command": command}, stories={"review": False})
    pin.tallow("run --max-stories 1")
    project.configure(agent={"sandbox": False, "model": "pinned", "args": ["--extra"]})
    project.configure(stories={"review": True})
    pin.tallow("run --max-stories 1")
    prepare_night(project, evolve_memory=False)
    pin.tallow("night", "usage --by model --csv")
    stages = set()
    for launch in read_jsonl(log):
        variables = launch.pop("variables")
        if (stage := (variables.get("TALLOW_STORY"), variables["TALLOW_STAGE"])) not in stages:
            stages.add(stage)
            launch["set"] = dict(sorted(variables.items() - pin.env.items()))
            launch["unset"] = sorted(pin.env.keys() - variables.keys())
            pin.note(f"started to {stage[1]}", launch)
    pin.store("ledger", "sessions")
    pin.compare()


def test_own_sessions(pin, project, scratch_user):
    pin.env["TZ"] = "UTC"
    for write in (write_claude, write_codex, write_gemini, write_opencode):
        write(scratch_user, str(project.root))
    for grouping in ("day", "model", "session", "story"):
        pin.both(f"usage --by {grouping}")
    pin.tallow("usage --all --by project --csv", "usage --since 2020-03-03 --csv")
    pin.tallow("usage --by nope", "usage --since nope --json", "usage --json --csv")
    pin.tallow("usage --by", "usage extra", "usage --by=MODEL --json", "usage --all", "usage -h")
    pin.both("harvest --lookback-hours 0 --output mined.json")
    pin.tallow("harvest --lookback-hours 0 --output again.json --json")
    pin.files(project.root, "mined.json")
    pin.store("ledger", "sessions", "tallies", "totals")
    pin.compare()


def talk(subject):
    """Return a request, its reply and the user's correction."""
    return (
        f"Write the release note for the {subject} change.",
        f"The {subject} has changed.",
        "No, that's wrong. Always end with SHIPPED.",
    )


def write_claude(home, cwd):
    ask, reply, correction = talk("parser")
    usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 1000}
    common = {"cwd": cwd, "timestamp": "2020-03-01T09:00:00Z"}
    answer = {"id": "m1", "model": "pinned", "usage": usage, "content": reply}
    append(
        claude_log(cwd, "claude-own"),
        {"type": "user", "message": {"content": ask}, **common},
        {"type": "assistant", "message": answer, **common},
        {"type": "user", "message": {"content": correction}, **common},
    )


def write_codex(home, cwd):
    def said(kind, text):
        item = {"type": kind, "content": [{"text": text}]}
        return "event_msg", {"type": "item_completed", "item": item}

    usage = {"input_tokens": 2200, "cached_input_tokens": 2000, "output_tokens": 20}
    records = [
        ("session_meta", {"id": "codex-own", "cwd": cwd}),
        *map(said, ("UserMessage", "AgentMessage", "UserMessage"), talk("database index")),
        ("token_usage_record", {"response_id": "r1", "model": "pinned", "usage": usage}),
    ]
    append(
        home / ".codex/sessions/2020/03/02/rollout-codex-own.jsonl",
        *({"type": k, "payload": v, "timestamp": "2020-03-02T09:00:00Z"} for k, v in records),
    )


def write_gemini(home, cwd):
    ask, reply, correction = talk("login page")
    tokens = {"input": 3300, "cached": 3000, "output": 25, "thoughts": 5}
    at = {"timestamp": "2020-03-03T09:00:00Z"}
    append(
        home / ".gemini/tmp/own/chats/session-2020-gemini-o.jsonl",
        {"sessionId": "gemini-own"},
        {"id": "g1", "type": "user", "content": ask, **at},
        {"id": "g2", "type": "gemini", "content": reply, "model": "pinned", "tokens": tokens, **at},
        {"id": "g3", "type": "user", "content": correction, **at},
    )
    (home / ".gemini/tmp/own/.project_root").write_text(cwd)


def write_opencode(home, cwd):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    at = 1_583_312_400_000
    tokens = {"input": 400, "output": 30, "reasoning": 10, "cache": {"read": 4000, "write": 4}}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE session (id, parent_id, directory, time_created);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, session_id, time_created, time_updated, data);"
        )
        database.execute("INSERT INTO session VALUES ('own', NULL, ?, ?)", (cwd, at))
        parts = [(n, {"type": "text", "text": text}) for n, text in enumerate(talk("retry"))]
        for number, role in enumerate(("user", "assistant", "user")):
            row = (f"m{number}", at, json.dumps({"role": role, "modelID": "unpriced"}))
            database.execute("INSERT INTO message VALUES (?, 'own', ?, ?)", row)
        parts.append((1, {"type": "step-finish", "tokens": tokens}))
        for number, (message, data) in enumerate(parts):
            row = (f"p{number}", f"m{message}", at, at, json.dumps(data))
            database.execute("INSERT INTO part VALUES (?, ?, 'own', ?, ?, ?)", row)
