"""The user's own program, run with the prompt as its input and metered from its output."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import msgspec

from tallow.agents.adapter import Adapter, Invocation, Launch, is_runnable
from tallow.agents.command import PROFILE
from tallow.agents.command.activity import REPORTING_MEMBER, CommandCalls, Line, parse_line
from tallow.agents.contract import AgentSettings, Outcome, SessionResult
from tallow.agents.records import Count
from tallow.agents.steps import StepReader
from tallow.agents.troubles import safety_refusal
from tallow.budget.usage import Request, Usage

MAX_REPLY_BYTES = 1 << 20
MAX_OUTPUT_BYTES = 256 << 20
CANNOT_RUN = (126, 127)


class CommandAgent(Adapter):
    profile = PROFILE
    calls = CommandCalls
    steps = StepReader

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._reply = bytearray()
        self._reported: SessionResult | None = None
        self._usage_lines = 0

    @classmethod
    def why_unavailable(cls, agent: AgentSettings, workdir: Path) -> str | None:
        if is_runnable(agent.command[0], workdir):
            return None
        return (
            f"The agent's program, {agent.command[0]}, was not found or is not executable. "
            "Install it, or correct `command` under [agent] in tallow.toml."
        )

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        agent = self._spec.agent
        with self._launch.prompt.open("rb") as prompt:
            yield Invocation([*agent.command, *agent.args], stdin=prompt)

    def look(self, *, finished: bool) -> list[Request] | None:
        block = self._stdout.read(finished=finished).removeprefix(codecs.BOM_UTF8)
        if not block:
            return None
        requests = []
        if REPORTING_MEMBER.search(block):
            for line in block.splitlines(keepends=True):
                if request := self._read_line(line):
                    requests.append(request)
        else:
            self._reply += block
        del self._reply[:-MAX_REPLY_BYTES]
        return requests

    def new_steps(self) -> list[str]:
        """Return none, since only its usage lines say where a reply begins."""
        return []

    def fatal_error(self) -> SessionResult | None:
        if self._launch.printed_bytes() <= MAX_OUTPUT_BYTES:
            return super().fatal_error()
        cause = f"The agent printed more than {MAX_OUTPUT_BYTES >> 20} MiB and was ended."
        return SessionResult(Outcome.FAILED, cause=cause)

    def result(self, exit_code: int) -> SessionResult:
        reply = self._reply.decode(errors="replace").strip()
        if self._reported:
            return replace(self._reported, reply=reply)
        if exit_code == 0:
            return SessionResult(Outcome.COMPLETED, reply)
        outcome = Outcome.UNAVAILABLE if exit_code in CANNOT_RUN else Outcome.FAILED
        return SessionResult(outcome, reply, self._describe_exit(exit_code))

    def _read_line(self, line: bytes) -> Request | None:
        if (parsed := parse_line(line)) is None:
            self._reply += line
            return None
        if isinstance(parsed.text, str):
            self._reply += parsed.text.encode() + b"\n"
        self._reported = _reported_ending(parsed) or self._reported
        if not isinstance(parsed.usage, dict):
            return None
        self._usage_lines += 1
        self.answered = True
        counters = _readable_counters(parsed.usage)
        if not counters:
            return None
        return Request(
            source=f"command:{self._spec.id}:{self._launch.number}",
            id=f"#{self._usage_lines}" if parsed.id in (None, "") else str(parsed.id),
            usage=Usage(**counters),
            model=parsed.model if isinstance(parsed.model, str) else "",
        )


def _reported_ending(line: Line) -> SessionResult | None:
    if isinstance(line.safety_refusal, str):
        return safety_refusal(PROFILE.title, line.safety_refusal)
    if isinstance(line.usage_limit, dict):
        cause = "The agent is at its provider's usage limit."
        return SessionResult(Outcome.UNAVAILABLE, "", cause, line.resets_at, at_limit=True)
    return None


def _readable_counters(reported: dict[str, Any]) -> dict[str, int]:
    counters = {}
    for counter in fields(Usage):
        try:
            counters[counter.name] = msgspec.convert(reported[counter.name], Count, strict=False)
        except (KeyError, msgspec.ValidationError):
            continue
    return counters


ADAPTER = CommandAgent
