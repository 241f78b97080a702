"""Gemini CLI, run headless and metered from its chats, with its closing totals as a check."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch
from tallow.agents.contract import AgentSettings, Outcome, SessionResult, SessionSpec
from tallow.agents.gemini import PROFILE, gemini_dir, usage
from tallow.agents.gemini.activity import EVENTS, Event, GeminiCalls, GeminiSteps, SubagentSteps
from tallow.agents.records import Tail, decode_lines, instant
from tallow.agents.steps import Steps
from tallow.agents.troubles import (
    is_safety_refusal,
    is_usage_limit,
    safety_refusal,
)
from tallow.budget.usage import Request, Usage

HEADLESS = ("--output-format", "stream-json", "--skip-trust")
ONE_SHOT_ARGUMENTS = ("--extensions", "none", "--allowed-mcp-server-names", "none")
ONE_SHOT_SETTINGS = {
    "tools": {"core": []},
    "skills": {"enabled": False},
    "hooksConfig": {"enabled": False},
    "context": {"includeDirectoryTree": False},
    "experimental": {"enableAgents": False},
}
LOGIN_FILES = (
    "settings.json",
    ".env",
    "oauth_creds.json",
    "gemini-credentials.json",
    "google_accounts.json",
    "installation_id",
)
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


class Gemini(Adapter):
    profile = PROFILE
    calls = GeminiCalls
    steps = GeminiSteps

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._stderr = Tail(launch.stderr)
        self._chats = usage.SessionReader(_gemini_dir(launch.spec), launch.spec.id)
        self._logged: dict[str, Request] = {}
        self._last_error = ""
        self._started_at = 0.0
        self._reply: list[str] = []
        self._result: Event | None = None
        self._subagents: dict[Path, Steps] = {}

    @classmethod
    def _unusable_settings(cls, agent: AgentSettings) -> Iterator[str]:
        yield from super()._unusable_settings(agent)
        if not agent.model or agent.model.casefold().startswith("auto"):
            yield NEEDS_A_MODEL

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        # A session that was killed as it started leaves a chat that cannot be resumed.
        return any(map(usage.has_reply, usage.find_chats(_gemini_dir(spec), spec.id)))

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._spec, None
        variables: dict[str, str] = {}
        argv = [*self._program(), *HEADLESS, "--model", spec.agent.model or ""]
        argv += ["--resume" if spec.resume else "--session-id", spec.id]
        if spec.one_shot:
            workdir, variables = _prepare_one_shot(self._launch, spec.one_shot.system)
            argv += ONE_SHOT_ARGUMENTS
        else:
            argv += ["--approval-mode", "yolo", *spec.agent.args]
        # A leading "/" would run one of its commands.
        as_text = spec.one_shot and spec.prompt.startswith("/")
        with self._launch.open_input(f" {spec.prompt}" if as_text else spec.prompt) as prompt:
            yield Invocation(argv, prompt, variables, workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        block = self._stdout.read(finished=finished)
        for event in decode_lines(block, EVENTS):
            self._note(event)
        logged = self._chats.read(finished=finished)
        self._logged |= {request.id: request for request in logged or ()}
        return logged or [] if block else logged

    def new_steps(self) -> list[str]:
        for path in self._chats.files():
            is_new = path.parent.name != "chats" and path not in self._subagents
            if is_new and path.stat().st_mtime >= self._launch.prompt.stat().st_mtime:
                self._subagents[path] = Steps(path, SubagentSteps(path.name))
        theirs = [step for each in self._subagents.values() for step in each.new()]
        return super().new_steps() + theirs

    def fatal_error(self) -> SessionResult | None:
        for attempt, how, said in _FAILURE.findall(self._stderr.read().decode(errors="replace")):
            if int(attempt) >= MAX_FAILURES or is_usage_limit(said):
                return self._provider_trouble(f"it failed {how}:{said}")
        return self._repeats.ending(self._chats.files())

    def result(self, exit_code: int) -> SessionResult:
        if error := self._result and self._result.error:
            if error.message.startswith("[API Error"):
                return self._provider_trouble(error.message)
            return self._failed(f"Gemini CLI stopped: {error.message}")
        if self._result and self._result.status == "error":
            if is_safety_refusal(self._last_error):
                return safety_refusal(PROFILE.title, self._last_error)
            if _NO_REPLY.search(self._last_error):
                cause = f"Gemini CLI got no reply, as when its model refuses: {self._last_error}"
                return SessionResult(Outcome.REFUSED, cause=cause)
        if exit_code or not self._result or self._result.status != "success":
            return self._failed(self._describe_exit(exit_code))
        return SessionResult(Outcome.COMPLETED, "".join(self._reply))

    def _note(self, event: Event) -> None:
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

    def unlogged(self) -> Request | None:
        """Return what only this launch's totals hold, such as compaction and loop checks."""
        if not self._result or not (stats := self._result.stats):
            return None
        start, end = self._started_at, instant(self._result.timestamp) or 0
        own = [seen for seen in self._logged.values() if start <= (seen.timestamp or 0) <= end]
        logged = sum((request.usage for request in own), Usage())
        fresh, cached = max(0, stats.input - logged.input), max(0, stats.cached - logged.cache_read)
        # Only the grand total includes the thoughts.
        rest = Usage(fresh, max(0, stats.total_tokens - logged.raw - fresh - cached), cached)
        key = f"unlogged:{self._spec.id}:{self._launch.number}"
        return Request(PROFILE.name, key, rest) if rest.raw else None


def _prepare_one_shot(launch: Launch, system: str) -> tuple[Path, dict[str, str]]:
    """Return the folder and the variables to run a completion with.

    It gets a home of its own, because no switch turns off the chat log or the memory files.
    """
    system_file, workdir = launch.prepare_one_shot(system)
    (workdir / ".gemini").mkdir(exist_ok=True)
    (workdir / ".gemini/settings.json").write_text(json.dumps(ONE_SHOT_SETTINGS))
    private = _gemini_dir(launch.spec)
    launch.link_login(gemini_dir(launch.spec.whole_environment), private, LOGIN_FILES)
    return workdir, {
        "GEMINI_CLI_HOME": str(private.parent),
        "GEMINI_SYSTEM_MD": str(system_file),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def _gemini_dir(spec: SessionSpec) -> Path:
    if spec.one_shot:
        return spec.folder.absolute() / "home" / ".gemini"
    return spec.workdir / gemini_dir(spec.whole_environment)


ADAPTER = Gemini
