"""Copilot CLI's conversations. A message that no person typed names its source."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallow.agents.conversations import Conversation, Scope
from tallow.agents.copilot import PROFILE, copilot_dir
from tallow.agents.copilot.activity import EVENTS
from tallow.agents.copilot.usage import EVENTS_FILE, SESSIONS_FOLDER, origin_of
from tallow.agents.records import instant, records_of


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    return scope.changed(copilot_dir(environment).glob(f"{SESSIONS_FOLDER}/*/{EVENTS_FILE}"))


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    origin = origin_of(log)
    if origin is None or not scope.holds(origin.cwd):
        return
    conversation = Conversation(PROFILE.name, origin.session_id)
    for event in records_of(log, EVENTS):
        data = event.data
        if event.agent_id:
            continue
        if event.type == "user.message":
            if data.source in (None, "user") and not data.is_autopilot_continuation:
                conversation.add_request(instant(event.timestamp), data.content)
        elif event.type == "assistant.message":
            conversation.add_reply(data.content)
        elif event.type.startswith("skill.invoked"):
            conversation.add_skill(data.name)
    yield conversation
