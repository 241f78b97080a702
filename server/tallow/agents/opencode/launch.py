"""OpenCode, run with `opencode run` and metered from its database and its output together."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch, opening_events
from tallow.agents.contract import AgentSettings, Outcome, SessionResult, SessionSpec
from tallow.agents.opencode import PROFILE, usage
from tallow.agents.opencode.activity import EVENTS, Error, Event, OpenCodeCalls, OpenCodeSteps
from tallow.agents.records import Tail, decode_lines, instant
from tallow.agents.troubles import is_usage_limit
from tallow.budget.usage import Request

# Only its log shows a request that it means to retry.
HEADLESS = ("run", "--format", "json", "--print-logs", "--log-level", "ERROR")
# Otherwise the first tool call that needs approval ends the session, as if it were done.
UNATTENDED = {"experimental": {"continue_loop_on_deny": True}}
NO_TOOLS = {"mode": "primary", "permission": {"*": "deny"}}
ONE_SHOT_AGENT = "tallow-completion"
ONE_SHOT_VARIABLES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
}
STORYS_OWN_FAULTS = ("ContextOverflowError", "MessageOutputLengthError")
# Two that start together can collide over the database that they share, or over making it.
COLLISION = re.compile(r"database is locked|Failed query: ")
MAX_FAILURES = 4
# Longer than the wait for a limit by the minute.
MAX_WAIT_SECONDS = 90
_FAILURE = re.compile(
    r'^timestamp=(\S+) .*message="stream error".* error\.error="?(?:AI_\w+: )?(.*?)"?$', re.M
)


class OpenCode(Adapter):
    profile = PROFILE
    calls = OpenCodeCalls
    steps = OpenCodeSteps

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._retries = RetryLog(launch.stderr)
        self._database: usage.SessionReader | None = None
        self._reply: list[str] = []
        self._error: Error | None = None
        self._last_progress = 0.0

    @classmethod
    def why_unavailable(cls, agent: AgentSettings, workdir: Path) -> str | None:
        if os.environ.get("OPENCODE_CONFIG") and os.environ.get("OPENCODE_CONFIG_CONTENT"):
            return "Tallow needs one of OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT. Unset either."
        return super().why_unavailable(agent, workdir)

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        session = _latest_session(spec)
        return session is not None and _database(spec, session).read() is not None

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._spec, None
        # Without a title it would pay for one, and record that request nowhere.
        argv = [*self._program(), *HEADLESS, "--title", f"Tallow {spec.id}"]
        argv += self._model_option()
        if spec.one_shot:
            system_file, workdir = self._launch.prepare_one_shot(spec.one_shot.system)
            agent = {**NO_TOOLS, "prompt": f"{{file:{system_file}}}"}
            config = {"agent": {ONE_SHOT_AGENT: agent}}
            variables = ONE_SHOT_VARIABLES | _adding_config(spec, config)
            argv += ["--pure", "--agent", ONE_SHOT_AGENT]
        else:
            variables = _adding_config(spec, UNATTENDED)
            argv += spec.agent.args
            if spec.resume and (session := _latest_session(spec)):
                argv += ["--session", session]
        with self._launch.open_input(spec.prompt) as prompt:
            yield Invocation(argv, prompt, variables, workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        block = self._stdout.read(finished=finished)
        printed = [seen for event in decode_lines(block, EVENTS) for seen in self._note(event)]
        logged = self._database.read() if self._database else None
        return (logged or []) + printed if block else logged

    def fatal_error(self) -> SessionResult | None:
        progress = max(self._last_progress, self._database.last_change if self._database else 0)
        if said := self._retries.lasting_error(since=progress):
            return self._provider_trouble(said)
        return super().fatal_error()

    def result(self, exit_code: int) -> SessionResult:
        if error := self._error:
            status = f" ({error.data.status_code})" if error.data.status_code else ""
            said = f"{error.data.message or error.name}{status}"
            if error.name in STORYS_OWN_FAULTS:
                return SessionResult(Outcome.FAILED, cause=f"OpenCode stopped: {said}")
            # Of an unknown model, the event says only to look in the log.
            if error.name == "UnknownError":
                said += f"\n{self._describe_exit(exit_code)}"
            trouble = self._provider_trouble(said)
            return replace(trouble, temporary=bool(COLLISION.search(said)))
        if exit_code:
            cause = self._describe_exit(exit_code)
            return replace(self._failed(cause), temporary=bool(COLLISION.search(cause)))
        return SessionResult(Outcome.COMPLETED, "\n".join(self._reply))

    def _note(self, event: Event) -> Iterator[Request]:
        spec, part = self._spec, event.part
        if not (self._database or spec.one_shot):
            self._database = _database(spec, event.session_id)
        if part is None:
            self._error = event.error or self._error
            return
        self.answered, self._last_progress = True, event.timestamp / 1000
        if event.type == "step_start":
            self._reply, self._error = [], None
        elif event.type == "text":
            self._reply.append(part.text)
        elif event.type == "step_finish" and part.tokens:
            provider, _, model = (spec.agent.model or "").partition("/")
            terms = usage.terms_of(provider, part.cost)
            yield Request(PROFILE.name, part.id, part.tokens.counted(), model, terms=terms)


class RetryLog:
    """The failed requests in OpenCode's log. It silently waits as long as a provider asks."""

    def __init__(self, path: Path) -> None:
        self._tail = Tail(path)
        self._failures: list[tuple[float, str]] = []

    def lasting_error(self, since: float) -> str | None:
        """Return the provider's error, if the failures since then are not worth waiting out."""
        for timestamp, said in _FAILURE.findall(self._tail.read().decode(errors="replace")):
            self._failures.append((instant(timestamp) or time.time(), said))
        self._failures = [failure for failure in self._failures if failure[0] >= since]
        if not self._failures:
            return None
        failed_at, said = self._failures[-1]
        gone_on = len(self._failures) >= MAX_FAILURES or time.time() - failed_at > MAX_WAIT_SECONDS
        return said if gone_on or is_usage_limit(said) else None


def _adding_config(spec: SessionSpec, config: Mapping[str, object]) -> dict[str, str]:
    """Return a variable that adds to the user's configuration, choosing one they have not set."""
    text = json.dumps(config, ensure_ascii=False)
    if not spec.whole_environment.get("OPENCODE_CONFIG_CONTENT"):
        return {"OPENCODE_CONFIG_CONTENT": text}
    config_file = spec.folder.absolute() / "added-config.json"
    config_file.write_text(text, encoding="utf-8")
    return {"OPENCODE_CONFIG": str(config_file)}


def _database(spec: SessionSpec, session: str) -> usage.SessionReader:
    return usage.SessionReader(usage.databases(spec.whole_environment, spec.workdir), session)


def _latest_session(spec: SessionSpec) -> str | None:
    """Return the id that OpenCode chose for the session. It prints that with every event."""
    return next((event.session_id for event in opening_events(spec, EVENTS)), None)


ADAPTER = OpenCode
