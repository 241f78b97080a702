"""Claude Code's conversations. It files much that no person typed under the user's name."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from tallow.agents.claude import PROFILE
from tallow.agents.claude.replies import SYNTHETIC_MODEL
from tallow.agents.claude.usage import project_folders, projects_dir
from tallow.agents.conversations import Conversation, Scope
from tallow.agents.records import instant, records_of

_NOT_TYPED = re.compile(
    r"\s*(?:\[Request interrupted by user|<(?:command-name|local-command-\w+|bash-\w+"
    r"|task-notification|teammate-message|user-prompt-submit-hook)\b)"
)
_INJECTED = re.compile(r"<(system-reminder|ide_\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
# A built-in command, which asks the model nothing, has its name first instead.
_SKILL_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>/?([^<]*)</command-name>"
    r"(?:\s*<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


def logs(environment: Mapping[str, str], scope: Scope) -> list[Path]:
    folders = project_folders(projects_dir(environment), scope.folders)
    return scope.changed(log for folder in folders for log in Path(folder).glob("*.jsonl"))


def read(log: Path, scope: Scope) -> Iterator[Conversation]:
    conversation = Conversation(PROFILE.name, log.stem)
    for record in records_of(log, _RECORDS):
        if record.message is None or record.is_sidechain:
            continue
        if record.type == "user":
            if not conversation.turns and not scope.holds(record.cwd):
                return
            if record.is_from_a_person:
                _add_request(conversation, instant(record.timestamp), record.message.blocks)
        elif record.type == "assistant" and record.message.model != SYNTHETIC_MODEL:
            for block in record.message.blocks:
                conversation.add_reply(block.text)
                if block.name == "Skill" and block.input:
                    conversation.add_skill(block.input.skill)
    yield conversation


def _add_request(conversation: Conversation, at: float | None, blocks: list["_Block"]) -> None:
    if any(block.type == "tool_result" for block in blocks):
        return
    texts = (_INJECTED.sub("", block.text).strip() for block in blocks)
    text = "\n".join(text for text in texts if text and not _NOT_TYPED.match(text))
    if command := _SKILL_COMMAND.match(text):
        conversation.add_skill(command[1])
        text = command[2] or f"/{command[1]}"
    conversation.add_request(at, text)


class _Input(msgspec.Struct):
    skill: object = None


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    name: str = ""
    input: _Input | None = None


class _Message(msgspec.Struct):
    content: str | list[_Block] = ""
    model: str = ""

    @property
    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content


class _Record(msgspec.Struct, rename="camel"):
    type: str
    cwd: str = ""
    timestamp: str | None = None
    message: _Message | None = None
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    prompt_source: str | None = None

    @property
    def is_from_a_person(self) -> bool:
        return not (self.is_meta or self.is_compact_summary or self.prompt_source == "system")


_RECORDS = msgspec.json.Decoder(_Record)
