"""Codex's conversations. Its events hold what was typed; its model's input holds far more."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from tallow.agents.codex import PROFILE
from tallow.agents.codex.usage import blocks_of, origin_of, sessions_dir
from tallow.agents.conversations import Conversation, Scope
from tallow.agents.records import decode_lines, instant

_SKILL = re.compile(r"<skill>\s*<name>([^<]*)</name>")


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    # A resumed session goes on in the folder of the day that it began.
    sessions = sessions_dir(environment)
    archive = sessions.with_name("archived_sessions")
    found = [*sessions.glob("*/*/*/rollout-*.jsonl*"), *archive.rglob("rollout-*.jsonl*")]
    plain = [log for log in found if log.suffix == ".jsonl"]
    compressed = (log for log in found if log.name.endswith(".jsonl.zst"))
    return scope.changed(plain + [log for log in compressed if not log.with_suffix("").exists()])


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    origin = origin_of(log)
    # A subagent's file is named for its own thread, and not for the session.
    if (
        origin is None
        or f"{origin.session_id}.jsonl" not in log.name
        or not scope.holds(origin.cwd)
    ):
        return
    conversation = Conversation(PROFILE.name, origin.session_id)
    # Older versions have events of other names, and some write both.
    older = Conversation(PROFILE.name, origin.session_id, skills=conversation.skills)
    for record in (each for block in blocks_of(log) for each in decode_lines(block, _RECORDS)):
        payload = record.payload
        if payload.type == "item_completed" and (item := payload.item):
            if item.type == "UserMessage":
                conversation.add_request(instant(record.timestamp), item.text)
            elif item.type == "AgentMessage":
                conversation.add_reply(item.text)
        elif payload.type == "user_message":
            older.add_request(instant(record.timestamp), payload.message)
        elif payload.type == "agent_message":
            older.add_reply(payload.message)
        elif payload.role == "user" and (skill := _SKILL.match(payload.text)):
            conversation.add_skill(skill[1])
    began = conversation.turns[0].at if conversation.turns else float("inf")
    conversation.turns[:0] = (turn for turn in older.turns if turn.at < began - 1)
    yield conversation


class _Part(msgspec.Struct):
    text: str = ""


class _Item(msgspec.Struct):
    type: str = ""
    content: list[_Part] = []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content)


class _Payload(_Item):
    role: str = ""
    message: str = ""
    item: _Item | None = None


class _Record(msgspec.Struct):
    payload: _Payload
    timestamp: str | None = None


_RECORDS = msgspec.json.Decoder(_Record)
