"""Codex's conversations. Its events hold what was typed; its model's input holds far more."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from tallow.agents.codex import PROFILE
from tallow.agents.codex.usage import origin_of, sessions_dir
from tallow.agents.conversations import Conversation, Scope
from tallow.agents.records import instant, records_of

_SKILL = re.compile(r"<skill>\s*<name>([^<]*)</name>")


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    # A resumed session goes on in the folder of the day that it began.
    return scope.changed(sessions_dir(environment).glob("*/*/*/rollout-*.jsonl"))


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    origin = origin_of(log)
    # A subagent's file is named for its own thread, and not for the session.
    if origin is None or not log.stem.endswith(origin.session_id) or not scope.holds(origin.cwd):
        return
    conversation = Conversation(PROFILE.name, origin.session_id)
    for record in records_of(log, _RECORDS):
        payload = record.payload
        if payload.type == "item_completed" and (item := payload.item):
            if item.type == "UserMessage":
                conversation.add_request(instant(record.timestamp), item.text)
            elif item.type == "AgentMessage":
                conversation.add_reply(item.text)
        elif payload.role == "user" and (skill := _SKILL.match(payload.text)):
            conversation.add_skill(skill[1])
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
    item: _Item | None = None


class _Record(msgspec.Struct):
    payload: _Payload
    timestamp: str | None = None


_RECORDS = msgspec.json.Decoder(_Record)
