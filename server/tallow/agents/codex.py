"""Codex, run with `codex exec` and metered from its rollouts."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from tallow.agents.adapter import Invocation, Launch, opening_events, provider_error
from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.agents.programs import Program
from tallow.agents.repeats import Repeats
from tallow.agents.tool_calls.codex import CodexCalls
from tallow.agents.troubles import is_safety_refusal, provider_trouble, safety_refusal
from tallow.budget.usage import Request
from tallow.config.models import Agent
from tallow.transcripts import codex as transcripts
from tallow.transcripts.tail import Tail, decode_lines

PROGRAM = Program("Codex", "codex", "@openai/codex")
HEADLESS = ("exec", "--json", "--skip-git-repo-check", "-c", 'approval_policy="never"')
ONE_SHOT_SETTINGS = (
    "project_doc_max_bytes=0",
    'web_search="disabled"',
    "include_permissions_instructions=false",
    "include_apps_instructions=false",
    "include_collaboration_mode_instructions=false",
    "include_environment_context=false",
    "skills.include_instructions=false",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    *(
        f"features.{feature}=false"
        for feature in (
            *("shell_tool", "unified_exec", "view_image", "multi_agent", "goals", "sleep_tool"),
            *("apps", "plugins", "tool_suggest", "image_generation"),
        )
    ),
)
UNCONFINING = ("--yolo", "--dangerously-bypass-approvals-and-sandbox", "--sandbox", "-s")
CHECK_THE_KEY = "Check CODEX_API_KEY, or run `codex login`."
# Codex retries other failures itself, and gives up on this one at once.
RATE_LIMITED = "last status: 429"
_RETRY = re.compile(r"Reconnecting\.\.\. \d+/\d+ \((.*)\)")
STORYS_OWN_FAULT = re.compile(r"context window|budget reached", re.I)


class Codex:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._stdout = Tail(launch.stdout)
        self._rollouts: transcripts.SessionReader | None = None
        self._repeats = Repeats(launch.spec, CodexCalls)
        self._refusal: str | None = None
        self._reply = ""
        self._failure: str | None = None
        self.answered = False

    @staticmethod
    def why_unavailable(agent: Agent, workdir: Path) -> str | None:
        for argument in (*agent.command, *agent.args) if agent.sandbox else ():
            if argument.partition("=")[0] in UNCONFINING:
                return (
                    f"{argument} would override Codex's sandbox. Remove it, or set "
                    "sandbox = false under [agent] in tallow.toml to run its shell unconfined."
                )
        return PROGRAM.why_missing(agent, workdir)

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        thread = _latest_thread(spec)
        return thread is not None and bool(_rollouts(spec, thread).files())

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._launch.spec, None
        argv = [*PROGRAM.argv(spec), *HEADLESS]
        argv += ["--model", spec.agent.model] if spec.agent.model else []
        if spec.one_shot:
            system_file, workdir = self._launch.prepare_one_shot(spec.one_shot.system)
            system = f"model_instructions_file={json.dumps(str(system_file), ensure_ascii=False)}"
            argv += ["--ephemeral", "--sandbox", "read-only"]
            argv += [word for setting in (system, *ONE_SHOT_SETTINGS) for word in ("-c", setting)]
        else:
            argv += ["--sandbox", "workspace-write" if spec.agent.sandbox else "danger-full-access"]
            # A login shell may reset PATH, and so lose the worktree's own environment.
            argv += ["-c", "allow_login_shell=false"] if "PATH" in spec.environment else []
            argv += spec.agent.args
            if spec.resume and (thread := _latest_thread(spec)):
                argv += ["resume", thread]
        with self._launch.open_input(spec.prompt) as prompt:
            yield Invocation([*argv, "-"], prompt, workdir=workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        block = self._stdout.read(finished=finished)
        printed = [seen for event in decode_lines(block, _EVENTS) for seen in self._note(event)]
        logged = self._rollouts.read(finished=finished) if self._rollouts else None
        return printed + (logged or []) if block else logged

    def ask_to_wrap_up(self) -> None:
        """`codex exec` reads nothing after the prompt."""

    def fatal_error(self) -> SessionResult | None:
        """Codex gives up on a failing provider by itself, within half a minute."""
        if self._refusal:
            return replace(safety_refusal(PROGRAM.title, self._refusal), cut_off=True)
        return self._repeats.ending(self._rollouts.known_files() if self._rollouts else ())

    def tidy(self) -> None:
        """All that Codex leaves is its work."""

    def result(self, exit_code: int) -> SessionResult:
        if (said := self._failure) is not None:
            if STORYS_OWN_FAULT.search(said):
                return SessionResult(Outcome.FAILED, cause=f"Codex stopped: {said}")
            trouble = provider_trouble(PROGRAM.title, said, CHECK_THE_KEY)
            resets_at = _reset_time(said)
            at_limit = trouble.at_limit or resets_at is not None
            return replace(
                trouble, resets_at=resets_at, at_limit=at_limit, passing=RATE_LIMITED in said
            )
        if exit_code:
            return provider_error(self, self._launch.describe_exit(PROGRAM.title, exit_code))
        return SessionResult(Outcome.COMPLETED, self._reply)

    def _note(self, event: "_Event") -> Iterator[Request]:
        spec = self._launch.spec
        if event.thread_id and not spec.one_shot:
            self._rollouts = self._rollouts or _rollouts(spec, event.thread_id)
        elif event.item and event.item.type != "error":
            self.answered = True
            if event.item.type == "agent_message":
                self._reply = event.item.text
        elif event.type == "turn.failed" and event.error:
            self._failure = event.error.message
        elif event.type == "error" and (retry := _RETRY.fullmatch(event.message)):
            # It would ask five more times for a reply that was filtered, and count none of them.
            self._refusal = retry[1] if is_safety_refusal(retry[1]) else None
        elif event.usage and spec.one_shot:
            # Elsewhere this total would include earlier launches. A one-shot has no rollout.
            key = f"{spec.id}:{self._launch.number}"
            yield Request(transcripts.SOURCE, key, event.usage.counted(), spec.agent.model or "")


def _rollouts(spec: SessionSpec, thread: str) -> transcripts.SessionReader:
    sessions = spec.workdir / transcripts.sessions_dir(spec.whole_environment)
    return transcripts.SessionReader(sessions, thread, Launch(spec, 1).prompt.stat().st_mtime)


def _latest_thread(spec: SessionSpec) -> str | None:
    """Codex chooses the id, and prints it first."""
    events = opening_events(spec, _EVENTS)
    return next((event.thread_id for event in events if event.thread_id), None)


def _reset_time(said: str) -> float | None:
    """Codex gives it to the minute, in local time, with a date unless that is today's."""
    if found := re.search(r"again at (?:(\w+ \d+)\w\w(, \d+) )?(\d+:\d+ [AP]M)", said):
        day = f"{found[1]}{found[2]}" if found[1] else f"{datetime.now().astimezone():%b %d, %Y}"
        with suppress(ValueError):
            minute = datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").astimezone()
            return (minute + timedelta(minutes=1)).timestamp()
    return None


class _Item(msgspec.Struct):
    type: str
    text: str = ""


class _Error(msgspec.Struct):
    message: str = ""


class _Event(msgspec.Struct):
    type: str
    thread_id: str | None = None
    message: str = ""
    item: _Item | None = None
    error: _Error | None = None
    usage: transcripts.TokenUsage | None = None


_EVENTS = msgspec.json.Decoder(_Event)
