"""Gemini CLI, run headless and metered from its chats, with its closing totals as a check."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from tallow.agents import gemini_one_shot
from tallow.agents.adapter import Invocation, Launch, provider_error
from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.agents.programs import Program
from tallow.agents.repeats import Repeats
from tallow.agents.tool_calls.gemini import GeminiCalls
from tallow.agents.troubles import (
    is_safety_refusal,
    is_usage_limit,
    provider_trouble,
    safety_refusal,
)
from tallow.budget.usage import Request, Usage
from tallow.config.models import Agent
from tallow.transcripts import gemini as transcripts
from tallow.transcripts.counts import Count
from tallow.transcripts.records import instant
from tallow.transcripts.tail import Tail, decode_lines

PROGRAM = Program("Gemini CLI", "gemini", "@google/gemini-cli")
HEADLESS = ("--output-format", "stream-json", "--skip-trust")
CHECK_THE_KEY = "Check GEMINI_API_KEY, or run `gemini` and log in."
NEEDS_A_MODEL = (
    "Gemini CLI needs a named model: left to choose, it makes requests that it does not log. "
    'Set model = "gemini-3.1-pro-preview", or another, under [agent] in tallow.toml '
    "(for nights, `name` under [night.model])."
)
# Left to itself, it retries a failing provider for over three minutes.
MAX_FAILURES = 3
# These are all that it says, after four tries, of a prompt or a reply that was PROHIBITED_CONTENT.
_NO_REPLY = re.compile(r"without a finish reason|empty response with no text")
_FAILURE = re.compile(r"^Attempt (\d+) failed (with .*?)\. Retrying with backoff\.\.\.(.*)", re.M)


class Gemini:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._stdout, self._stderr = Tail(launch.stdout), Tail(launch.stderr)
        self._chats = transcripts.SessionReader(_gemini_dir(launch.spec), launch.spec.id)
        self._logged: dict[str, Request] = {}
        self._repeats = Repeats(launch.spec, GeminiCalls)
        self._last_error = ""
        self._started_at = 0.0
        self._reply: list[str] = []
        self._result: _Event | None = None
        self._reconciled = False
        self.answered = False

    @staticmethod
    def why_unavailable(agent: Agent, workdir: Path) -> str | None:
        routed = not agent.model or agent.model.casefold().startswith("auto")
        causes = [PROGRAM.why_not_confined(agent), NEEDS_A_MODEL if routed else None]
        return PROGRAM.why_missing(agent, workdir) or " ".join(filter(None, causes)) or None

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        """A session that was killed as it started leaves a chat that cannot be resumed."""
        return any(map(transcripts.has_reply, transcripts.find_chats(_gemini_dir(spec), spec.id)))

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._launch.spec, None
        variables: dict[str, str] = {}
        argv = [*PROGRAM.argv(spec), *HEADLESS, "--model", spec.agent.model or ""]
        argv += ["--resume" if spec.resume else "--session-id", spec.id]
        if spec.one_shot:
            workdir, variables = gemini_one_shot.prepare(self._launch, spec.one_shot.system)
            argv += gemini_one_shot.ARGUMENTS
        else:
            argv += ["--approval-mode", "yolo", *spec.agent.args]
        # A leading "/" would run one of its commands.
        as_text = spec.one_shot and spec.prompt.startswith("/")
        with self._launch.open_input(f" {spec.prompt}" if as_text else spec.prompt) as prompt:
            yield Invocation(argv, prompt, variables, workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        block = self._stdout.read(finished=finished)
        for event in decode_lines(block, _EVENTS):
            self._note(event)
        logged = self._chats.read(finished=finished)
        self._logged |= {request.id: request for request in logged or ()}
        if block or logged is not None:
            return logged or []
        return self._unlogged() if finished else None

    def ask_to_wrap_up(self) -> None:
        """Gemini CLI reads nothing after the prompt."""

    def fatal_error(self) -> SessionResult | None:
        for attempt, how, said in _FAILURE.findall(self._stderr.read().decode(errors="replace")):
            if int(attempt) >= MAX_FAILURES or is_usage_limit(said):
                return provider_trouble(PROGRAM.title, f"it failed {how}:{said}", CHECK_THE_KEY)
        return self._repeats.ending(self._chats.files())

    def tidy(self) -> None:
        """All that Gemini CLI leaves is its work."""

    def result(self, exit_code: int) -> SessionResult:
        if error := self._result and self._result.error:
            if error.message.startswith("[API Error"):
                return provider_trouble(PROGRAM.title, error.message, CHECK_THE_KEY)
            return provider_error(self, f"Gemini CLI stopped: {error.message}")
        if self._result and self._result.status == "error":
            if is_safety_refusal(self._last_error):
                return safety_refusal(PROGRAM.title, self._last_error)
            if _NO_REPLY.search(self._last_error):
                cause = f"Gemini CLI got no reply, as when its model refuses: {self._last_error}"
                return SessionResult(Outcome.REFUSED, cause=cause)
        if exit_code or not self._result or self._result.status != "success":
            return provider_error(self, self._launch.describe_exit(PROGRAM.title, exit_code))
        return SessionResult(Outcome.COMPLETED, "".join(self._reply))

    def _note(self, event: "_Event") -> None:
        if event.type == "init":
            self._started_at = instant(event.timestamp) or 0
        elif event.type == "result":
            self._result = event
        elif event.type == "error":
            self._last_error = event.message
        elif event.type == "tool_use":
            self.answered, self._reply = True, []
        elif event.role == "assistant":
            self.answered = True
            self._reply.append(event.content)

    def _unlogged(self) -> list[Request] | None:
        """What this launch's totals hold and no chat does, such as compaction and loop checks."""
        if self._reconciled or not self._result or not (stats := self._result.stats):
            return None
        self._reconciled = True
        start, end = self._started_at, instant(self._result.timestamp) or 0
        own = [seen for seen in self._logged.values() if start <= (seen.timestamp or 0) <= end]
        logged = sum((request.usage for request in own), Usage())
        fresh, cached = max(0, stats.input - logged.input), max(0, stats.cached - logged.cache_read)
        # Only the grand total includes the thoughts.
        rest = Usage(fresh, max(0, stats.total_tokens - logged.raw - fresh - cached), cached)
        key = f"unlogged:{self._launch.spec.id}:{self._launch.number}"
        return [Request(transcripts.SOURCE, key, rest)] if rest.raw else None


def _gemini_dir(spec: SessionSpec) -> Path:
    if spec.one_shot:
        return gemini_one_shot.private_dir(spec)
    return spec.workdir / transcripts.gemini_dir(spec.whole_environment)


class _Stats(msgspec.Struct):
    total_tokens: Count = 0
    input: Count = 0
    cached: Count = 0


class _Error(msgspec.Struct):
    message: str = ""


class _Event(msgspec.Struct):
    type: str
    timestamp: str | None = None
    role: str = ""
    content: str = ""
    status: str = ""
    message: str = ""
    error: _Error | None = None
    stats: _Stats | None = None


_EVENTS = msgspec.json.Decoder(_Event)
