"""Codex, run with `codex exec` and metered from its rollouts."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch, opening_events
from tallow.agents.codex import PROFILE, usage
from tallow.agents.codex.activity import EVENTS, CodexCalls, CodexSteps, Event, RolloutSteps
from tallow.agents.contract import AgentSettings, Outcome, SessionResult, SessionSpec
from tallow.agents.records import decode_lines
from tallow.agents.steps import Steps
from tallow.agents.troubles import is_safety_refusal, safety_refusal
from tallow.budget.usage import Request, Usage
from tallow.budget.windows import WindowUse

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
OFFLINE = ("-c", "sandbox_workspace_write.network_access=false", "-c", 'web_search="disabled"')
UNCONFINING = ("--yolo", "--dangerously-bypass-approvals-and-sandbox", "--sandbox", "-s")
# Codex retries other failures itself, and gives up on this one at once.
RATE_LIMITED = "last status: 429"
_RETRY = re.compile(r"Reconnecting\.\.\. \d+/\d+ \((.*)\)")
STORYS_OWN_FAULT = re.compile(r"context window|budget reached", re.I)


class Codex(Adapter):
    profile = PROFILE
    calls = CodexCalls
    steps = CodexSteps

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._rollouts: usage.SessionReader | None = None
        self._refusal: str | None = None
        self._reply = ""
        self._failure: str | None = None
        self._logged_steps: dict[Path, Steps] = {}
        self._seen_calls: set[str] = set()
        self._logged: dict[str, Usage] = {}
        self._thread, self._thread_total = "", Usage()
        # Codex reports a subscription's windows only there.
        self._has_rollout = not self._spec.one_shot or self._spec.one_shot.needs_windows

    @classmethod
    def why_unavailable(cls, agent: AgentSettings, workdir: Path) -> str | None:
        for argument in (*agent.command, *agent.args) if agent.sandbox else ():
            if argument.partition("=")[0] in UNCONFINING:
                return (
                    f"{argument} would override Codex's sandbox. Remove it, or set "
                    "sandbox = false under [agent] in tallow.toml to run its shell unconfined."
                )
        return super().why_unavailable(agent, workdir)

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        thread = _latest_thread(spec)
        return thread is not None and bool(_rollouts(spec, thread).files())

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._spec, None
        argv = [*self._program(), *HEADLESS, *self._model_option()]
        if spec.one_shot:
            system_file, workdir = self._launch.prepare_one_shot(spec.one_shot.system)
            system = f"model_instructions_file={json.dumps(str(system_file), ensure_ascii=False)}"
            argv += ["--ephemeral"] * (not self._has_rollout) + ["--sandbox", "read-only"]
            argv += [word for setting in (system, *ONE_SHOT_SETTINGS) for word in ("-c", setting)]
        else:
            argv += ["--sandbox", "workspace-write" if spec.agent.sandbox else "danger-full-access"]
            # A login shell may reset PATH, and so lose the worktree's own environment.
            argv += ["-c", "allow_login_shell=false"] if "PATH" in spec.environment else []
            argv += spec.agent.args
            argv += OFFLINE if spec.seclusion else ()
            if spec.resume and (thread := _latest_thread(spec)):
                argv += ["resume", thread]
        with self._launch.open_input(spec.prompt) as prompt:
            yield Invocation([*argv, "-"], prompt, workdir=workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        block = self._stdout.read(finished=finished)
        printed = [seen for event in decode_lines(block, EVENTS) for seen in self._note(event)]
        logged = self._rollouts.read(finished=finished) if self._rollouts else None
        self._logged |= {request.id: request.usage for request in logged or ()}
        return printed + (logged or []) if block else logged

    def new_steps(self) -> list[str]:
        """Return the rollouts' steps, which include subagents', or failing those stdout's."""
        for path in sorted(self._rollouts.known_files()) if self._rollouts else ():
            if path not in self._logged_steps:
                since = self._launch.prompt.stat().st_mtime
                reader = RolloutSteps(path.name, since, self._seen_calls)
                self._logged_steps[path] = Steps(path, reader)
        rollouts = self._logged_steps.values()
        steps = [step for each in rollouts for step in each.new()]
        return steps if any(each.has_any for each in rollouts) else super().new_steps()

    def new_windows(self) -> list[WindowUse]:
        """Return the readings of this launch. A resumed rollout also has those of earlier ones."""
        if not (self._rollouts and self._rollouts.windows):
            return []
        windows, self._rollouts.windows = self._rollouts.windows, []
        since = self._launch.prompt.stat().st_mtime
        return [each for each in windows if each.seen_at >= since]

    def unlogged(self) -> Request | None:
        """Return what only the thread's total holds. It spans resumes, and so does the key."""
        rest = self._thread_total.beyond(sum(self._logged.values(), Usage()))
        return Request(PROFILE.name, f"unlogged:{self._thread}", rest) if rest.raw else None

    def fatal_error(self) -> SessionResult | None:
        # Codex gives up on a failing provider by itself, within half a minute.
        if self._refusal:
            return replace(safety_refusal(PROFILE.title, self._refusal), cut_off=True)
        return self._repeats.ending(self._rollouts.known_files() if self._rollouts else ())

    def result(self, exit_code: int) -> SessionResult:
        if (said := self._failure) is not None:
            if STORYS_OWN_FAULT.search(said):
                return SessionResult(Outcome.FAILED, cause=f"Codex stopped: {said}")
            trouble = self._provider_trouble(said)
            resets_at = _reset_time(said)
            at_limit = trouble.at_limit or resets_at is not None
            return replace(
                trouble, resets_at=resets_at, at_limit=at_limit, temporary=RATE_LIMITED in said
            )
        if exit_code:
            return self._failed(self._describe_exit(exit_code))
        return SessionResult(Outcome.COMPLETED, self._reply)

    def _note(self, event: Event) -> Iterator[Request]:
        spec = self._spec
        if event.thread_id and self._has_rollout:
            self._thread = self._thread or event.thread_id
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
        elif event.usage and not self._has_rollout:
            # Elsewhere this total would include earlier launches.
            key = f"{spec.id}:{self._launch.number}"
            yield Request(PROFILE.name, key, event.usage.counted(), spec.agent.model or "")
        elif event.usage and self._thread:
            self._thread_total = event.usage.counted()


def _rollouts(spec: SessionSpec, thread: str) -> usage.SessionReader:
    sessions = spec.workdir / usage.sessions_dir(spec.whole_environment)
    return usage.SessionReader(sessions, thread, Launch(spec, 1).prompt.stat().st_mtime)


def _latest_thread(spec: SessionSpec) -> str | None:
    """Return the id that Codex chose for the conversation. It prints that first."""
    events = opening_events(spec, EVENTS)
    return next((event.thread_id for event in events if event.thread_id), None)


def _reset_time(said: str) -> float | None:
    """Return when the limit lifts. Codex gives a local minute, with a date unless it is today."""
    if found := re.search(r"again at (?:(\w+ \d+)\w\w(, \d+) )?(\d+:\d+ [AP]M)", said):
        day = f"{found[1]}{found[2]}" if found[1] else f"{datetime.now().astimezone():%b %d, %Y}"
        with suppress(ValueError):
            minute = datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").astimezone()
            return (minute + timedelta(minutes=1)).timestamp()
    return None


ADAPTER = Codex
