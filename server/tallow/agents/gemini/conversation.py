"""Gemini CLI's conversations. Those of subagents lie a folder deeper, and are left there."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from tallow.agents.conversations import Conversation, Scope
from tallow.agents.gemini import PROFILE, gemini_dir
from tallow.agents.gemini.usage import as_lines, origin_of
from tallow.agents.records import decode_lines, instant, records_of

_NOT_TYPED = ("<session_context>", "<state_snapshot>", "<hook_context>", "System: ")


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    chats = sorted(
        gemini_dir(environment).glob("tmp/*/chats/session-*.json*"), key=lambda c: c.name
    )
    # A resume copies an older chat into a .jsonl of the same name, which sorts after it.
    latest = {chat.stem: chat for chat in chats if chat.suffix in (".json", ".jsonl")}
    return scope.changed(latest.values())


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    origin = origin_of(log)
    if origin is None or not scope.holds(origin.cwd):
        return
    conversation = Conversation(PROFILE.name, origin.session_id)
    is_whole = log.suffix == ".json"
    records = (
        decode_lines(as_lines(log) or b"", _RECORDS) if is_whole else records_of(log, _RECORDS)
    )
    # A message is written again whenever it changes.
    for record in {record.id: record for record in records}.values():
        # Where files were pasted into a request, the displayed form is the typed one.
        parts = record.display_content or record.content
        parts = [_Part(parts)] if isinstance(parts, str) else parts
        text = "\n".join(p.text for p in parts if not p.text.lstrip().startswith(_NOT_TYPED))
        if record.type == "user" and not any(part.function_response for part in parts):
            conversation.add_request(instant(record.timestamp), text)
        elif record.type == "gemini":
            conversation.add_reply(text)
            for call in record.tool_calls:
                if call.name == "activate_skill" and call.args:
                    conversation.add_skill(call.args.name)
    yield conversation


class _Named(msgspec.Struct):
    name: object = None


class _Part(msgspec.Struct, rename="camel"):
    text: str = ""
    function_response: _Named | None = None


class _ToolCall(_Named):
    args: _Named | None = None


class _Record(msgspec.Struct, rename="camel"):
    id: str
    type: str
    timestamp: str | None = None
    content: str | list[_Part] = ""
    display_content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] = []


_RECORDS = msgspec.json.Decoder(_Record)
