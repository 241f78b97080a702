"""Pi's conversations. Its branches are read in the order that they were written."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallow.agents.conversations import Conversation, Scope
from tallow.agents.pi import PROFILE
from tallow.agents.pi.activity import EVENTS
from tallow.agents.pi.usage import origin_of, sessions_dir
from tallow.agents.records import instant, records_of

# Pi puts the whole skill in the place of a typed /skill:name.
_SKILL_COMMAND = re.compile(r'<skill name="([^"]*)".*?\n</skill>\s*(.*)', re.DOTALL)


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    return scope.changed(sessions_dir(environment).rglob("*.jsonl"))


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    origin = origin_of(log)
    if origin is None or not scope.holds(origin.cwd):
        return
    conversation = Conversation(PROFILE.name, origin.session_id)
    for record in records_of(log, EVENTS):
        message, text = record.message, record.message.text
        if message.role == "user":
            if command := _SKILL_COMMAND.match(text):
                conversation.add_skill(command[1])
                text = command[2] or f"/skill:{command[1]}"
            conversation.add_request(instant(record.timestamp), text)
        elif message.role == "assistant":
            conversation.add_reply(text)
            for call in message.calls:
                # The model uses a skill by reading its file.
                path = Path(str(call.arguments.get("path")))
                if call.name == "read" and path.name == "SKILL.md":
                    conversation.add_skill(path.parent.name)
    yield conversation
