"""Logs of sessions that a user started by hand."""

import re
from datetime import UTC, datetime
from pathlib import Path

from tests.support.logs import append


def claude_reply(reply_id, cwd, tokens=100, *, at=None, model="claude-sonnet-4-6"):
    message = {"id": reply_id, "model": model, "usage": {"input_tokens": tokens}}
    at = at or datetime.now(UTC).isoformat()
    return {"type": "assistant", "cwd": str(cwd), "timestamp": at, "message": message}


def claude_log(cwd, session="mine"):
    folder = re.sub("[^A-Za-z0-9]", "-", str(cwd))
    return Path.home() / ".claude/projects" / folder / f"{session}.jsonl"


def spend(cwd, reply_id, tokens=100, *, session="mine", **more):
    append(claude_log(cwd, session), claude_reply(reply_id, cwd, tokens, **more))
    return claude_log(cwd, session)


def users_config(text):
    path = Path.home() / ".config/tallow/config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
