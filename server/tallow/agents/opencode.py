"""OpenCode, run with `opencode run` and metered from its database and its output together."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from tallow.agents.adapter import Invocation, Launch, opening_events, provider_error
from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.agents.opencode_log import RetryLog
from tallow.agents.programs import Program
from tallow.agents.repeats import Repeats
from tallow.agents.tool_calls.opencode import OpenCodeCalls
from tallow.agents.troubles import provider_trouble
from tallow.budget.usage import Request
from tallow.config.models import Agent
from tallow.transcripts import opencode as transcripts
from tallow.transcripts.tail import Tail, decode_lines

PROGRAM = Program("OpenCode", "opencode", "opencode-ai")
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
CHECK_THE_KEY = "Check the provider's key, or run `opencode auth login`."
STORYS_OWN_FAULTS = ("ContextOverflowError", "MessageOutputLengthError")
# Two that start together can collide over the database that they share, or over making it.
COLLISION = re.compile(r"database is locked|Failed query: ")


class OpenCode:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._stdout = Tail(launch.stdout)
        self._retries = RetryLog(launch.stderr)
        self._repeats = Repeats(launch.spec, OpenCodeCalls)
        self._database: transcripts.SessionReader | None = None
        self._reply: list[str] = []
        self._error: _Error | None = None
        self._last_progress = 0.0
        self.answered = False

    @staticmethod
    def why_unavailable(agent: Agent, workdir: Path) -> str | None:
        if os.environ.get("OPENCODE_CONFIG") and os.environ.get("OPENCODE_CONFIG_CONTENT"):
            return "Tallow needs one of OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT. Unset either."
        return PROGRAM.why_missing(agent, workdir) or PROGRAM.why_not_confined(agent)

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        session = _latest_session(spec)
        return session is not None and _database(spec, session).read() is not None

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._launch.spec, None
        # Without a title it would pay for one, and record that request nowhere.
        argv = [*PROGRAM.argv(spec), *HEADLESS, "--title", f"Tallow {spec.id}"]
        argv += ["--model", spec.agent.model] if spec.agent.model else []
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
        printed = [seen for event in decode_lines(block, _EVENTS) for seen in self._note(event)]
        logged = self._database.read() if self._database else None
        return (logged or []) + printed if block else logged

    def ask_to_wrap_up(self) -> None:
        """`opencode run` reads nothing after the prompt."""

    def fatal_error(self) -> SessionResult | None:
        progress = max(self._last_progress, self._database.last_change if self._database else 0)
        if said := self._retries.lasting_error(since=progress):
            return provider_trouble(PROGRAM.title, said, CHECK_THE_KEY)
        return self._repeats.ending([self._launch.stdout])

    def tidy(self) -> None:
        """All that OpenCode leaves is its work."""

    def result(self, exit_code: int) -> SessionResult:
        if error := self._error:
            status = f" ({error.data.status_code})" if error.data.status_code else ""
            said = f"{error.data.message or error.name}{status}"
            if error.name in STORYS_OWN_FAULTS:
                return SessionResult(Outcome.FAILED, cause=f"OpenCode stopped: {said}")
            # Of an unknown model, the event says only to look in the log.
            if error.name == "UnknownError":
                said += f"\n{self._launch.describe_exit(PROGRAM.title, exit_code)}"
            trouble = provider_trouble(PROGRAM.title, said, CHECK_THE_KEY)
            return replace(trouble, passing=bool(COLLISION.search(said)))
        if exit_code:
            cause = self._launch.describe_exit(PROGRAM.title, exit_code)
            return replace(provider_error(self, cause), passing=bool(COLLISION.search(cause)))
        return SessionResult(Outcome.COMPLETED, "\n".join(self._reply))

    def _note(self, event: "_Event") -> Iterator[Request]:
        spec, part = self._launch.spec, event.part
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
            model = (spec.agent.model or "").partition("/")[2]
            yield Request(transcripts.SOURCE, part.id, part.tokens.counted(), model)


def _adding_config(spec: SessionSpec, config: Mapping[str, object]) -> dict[str, str]:
    """The variable that adds this to the user's own configuration: the one they left free."""
    text = json.dumps(config, ensure_ascii=False)
    if not spec.whole_environment.get("OPENCODE_CONFIG_CONTENT"):
        return {"OPENCODE_CONFIG_CONTENT": text}
    config_file = spec.folder.absolute() / "added-config.json"
    config_file.write_text(text, encoding="utf-8")
    return {"OPENCODE_CONFIG": str(config_file)}


def _database(spec: SessionSpec, session: str) -> transcripts.SessionReader:
    path = spec.workdir / transcripts.database_path(spec.whole_environment)
    return transcripts.SessionReader(path, session)


def _latest_session(spec: SessionSpec) -> str | None:
    """OpenCode chooses the id, and prints it with every event."""
    return next((event.session_id for event in opening_events(spec, _EVENTS)), None)


class _Part(msgspec.Struct):
    id: str
    text: str = ""
    tokens: transcripts.Tokens | None = None


class _Detail(msgspec.Struct, frozen=True, rename="camel"):
    message: str = ""
    status_code: int | None = None


class _Error(msgspec.Struct):
    name: str = ""
    data: _Detail = _Detail()


class _Event(msgspec.Struct):
    type: str
    session_id: str = msgspec.field(name="sessionID")
    timestamp: float = 0
    part: _Part | None = None
    error: _Error | None = None


_EVENTS = msgspec.json.Decoder(_Event)
