"""Claude Code, run headless and metered from its transcripts and its output together."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch
from tallow.agents.claude import PROFILE, sandbox, seclusion, usage
from tallow.agents.claude.activity import ClaudeCalls, ClaudeSteps
from tallow.agents.claude.stream import Stream
from tallow.agents.contract import AgentSettings, Outcome, SessionResult, SessionSpec
from tallow.agents.troubles import is_safety_refusal, is_usage_limit, safety_refusal
from tallow.budget.usage import STANDARD, Request, Terms, Usage
from tallow.budget.windows import WindowUse
from tallow.system.guarded import Inbox

HEADLESS = (
    *("--print", "--verbose", "--include-partial-messages"),
    *("--input-format", "stream-json", "--output-format", "stream-json"),
)
# Even in the sandbox, a command that Claude Code cannot analyse is denied without this.
WITH_TOOLS = ("--allowedTools", "Bash", "--permission-mode", "acceptEdits")
# --bare would send less, but it never reads a subscriber's login.
ONE_SHOT = ("--safe-mode", "--tools", "", "--no-session-persistence", "--disable-slash-commands")
DEFAULT_VARIABLES = {
    # Left to itself, Claude Code retries a failing provider for three minutes,
    "CLAUDE_CODE_MAX_RETRIES": "4",
    # and after its last answer it waits for any server that it started in the background.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
}
# The first refusals may be of a login that it is about to refresh.
MAX_REFUSALS = 3
MAX_RETRY_WAIT_SECONDS = 120
REFUSED = (401, 403)
WRAP_UP = (
    "This session has used up its token budget and will be ended soon. Start nothing new. "
    "Leave the files in a consistent state, and give your final answer now."
)


class ClaudeCode(Adapter):
    profile = PROFILE
    calls = ClaudeCalls
    steps = ClaudeSteps
    leftovers = staticmethod(sandbox.mount_points)

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        spec = launch.spec
        self._transcripts = usage.SessionReader(_projects_dir(spec), spec.id)
        reply_ids = None if spec.one_shot else self._transcripts.reply_ids
        self._streams = [
            Stream(Launch(spec, n).stdout, reply_ids) for n in range(1, launch.number + 1)
        ]
        self._stream = self._streams[-1]
        self._inbox: Inbox | None = None
        self._seen: dict[str, Usage] = {}
        self._terms: dict[str, Terms] = {}

    @classmethod
    def _unusable_settings(cls, agent: AgentSettings) -> Iterator[str]:
        if agent.sandbox and (cause := sandbox.why_unavailable(agent.args)):
            yield cause

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        transcript = usage.find_transcript(_projects_dir(spec), spec.id)
        return transcript is not None and usage.has_conversation(transcript)

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec = self._spec
        mode: tuple[str, ...] = WITH_TOOLS
        workdir = None
        if spec.one_shot:
            system_file, workdir = self._launch.prepare_one_shot(spec.one_shot.system)
            mode = (*ONE_SHOT, "--system-prompt-file", str(system_file))
        argv = [
            *self._program(),
            *HEADLESS,
            *mode,
            *("--resume" if spec.resume else "--session-id", spec.id),
            *self._confinement(),
            *self._model_option(),
            # They are meant for stories, and could bring tools back.
            *(() if spec.one_shot else spec.agent.args),
        ]
        variables = {name: os.environ.get(name, value) for name, value in DEFAULT_VARIABLES.items()}
        variables |= seclusion.variables(spec) if spec.seclusion else {}
        with closing(Inbox()) as self._inbox:
            self._say(spec.prompt)
            yield Invocation(argv, self._inbox.reader, variables, workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        news = [] if self._spec.one_shot else [self._transcripts.read(finished=finished)]
        # A stream asks the transcripts for its replies' ids, so it finishes after them.
        finished = finished and all(requests is None for requests in news)
        news += [stream.read(finished=finished) for stream in self._streams]
        self.answered = self._stream.answered
        if self._inbox:
            self._inbox.flush()
            if self._stream.result:
                self._inbox.hang_up()
        if all(requests is None for requests in news):
            return None
        return [
            request
            for requests in news
            for request in requests or ()
            if self._counts_higher(request)
        ]

    def new_windows(self) -> list[WindowUse]:
        windows, self._stream.windows = self._stream.windows, []
        return windows

    def ask_to_wrap_up(self) -> None:
        """Send a message, which the model reads with the result of the tool that is running."""
        self._say(WRAP_UP)

    def fatal_error(self) -> SessionResult | None:
        retry = self._stream.retry
        if retry is None:
            return super().fatal_error()
        status = retry.error_status
        if status in REFUSED and retry.attempt >= MAX_REFUSALS:
            cause = f"The provider refused Claude Code's credentials ({status})."
            return SessionResult(Outcome.UNAVAILABLE, cause=f"{cause} {PROFILE.key_advice}")
        if (wait_seconds := retry.retry_delay_ms / 1000) > MAX_RETRY_WAIT_SECONDS:
            cause = f"The provider told Claude Code to wait {wait_seconds / 60:.0f} min ({status})."
            resets_at = time.time() + wait_seconds
            return SessionResult(
                Outcome.UNAVAILABLE, cause=cause, resets_at=resets_at, at_limit=True
            )
        return None

    def result(self, exit_code: int) -> SessionResult:
        result = self._stream.result
        if result is None or (exit_code and not result.is_error):
            return self._failed(self._describe_exit(exit_code))
        said = result.result or "; ".join(result.errors) or result.subtype
        if result.stop_reason == "refusal" or (result.is_error and is_safety_refusal(said)):
            return safety_refusal(PROFILE.title, said)
        if not result.is_error:
            return SessionResult(Outcome.COMPLETED, reply=result.result or "")
        if result.terminal_reason != "api_error":
            return self._failed(f"Claude Code stopped: {said}")
        cause = f"Claude Code cannot use its provider: {said}"
        if result.api_error_status in REFUSED:
            cause += f"\n{PROFILE.key_advice}"
        at_limit, resets_at = self._stream.at_limit or is_usage_limit(said), self._stream.resets_at
        return SessionResult(
            Outcome.UNAVAILABLE, cause=cause, resets_at=resets_at, at_limit=at_limit
        )

    def _confinement(self) -> tuple[str, ...]:
        spec = self._spec
        if spec.seclusion:
            return seclusion.arguments(spec, spec.seclusion)
        return sandbox.arguments(spec.whole_environment) if spec.agent.sandbox else ()

    def _say(self, text: str) -> None:
        if self._inbox:
            message = {
                "type": "user",
                "message": {"role": "user", "content": text},
                # Otherwise a leading "/" runs a command, and "@path" attaches that file.
                "client_composed": True,
            }
            self._inbox.send(json.dumps(message).encode() + b"\n")

    def _counts_higher(self, request: Request) -> bool:
        """Return whether this adds to what is known. A request is seen four times or more."""
        before = self._seen.get(request.id, Usage())
        self._seen[request.id] = before.at_least(request.usage)
        has_new_terms = request.terms not in (STANDARD, self._terms.get(request.id))
        self._terms[request.id] = request.terms
        return self._seen[request.id] != before or has_new_terms

    def unlogged(self) -> Request | None:
        """Return what only the closing totals hold, such as a subagent's broken stream."""
        reported = sum((stream.total for stream in self._streams), Usage())
        seen = sum(self._seen.values(), Usage())
        rest = reported.beyond(seen)
        return Request(PROFILE.name, f"unlogged:{self._spec.id}", rest) if rest.raw else None


def _projects_dir(spec: SessionSpec) -> Path:
    return spec.workdir / usage.projects_dir(spec.whole_environment)


ADAPTER = ClaudeCode
