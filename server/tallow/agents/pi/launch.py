"""Pi, run headless and metered from its session file and its output together."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch
from tallow.agents.contract import AgentSettings, Outcome, SessionResult, SessionSpec
from tallow.agents.pi import PROFILE, usage
from tallow.agents.pi.activity import Message, PiCalls, PiSteps, messages_in
from tallow.agents.records import Tail, decode_lines
from tallow.agents.troubles import safety_refusal
from tallow.budget.usage import Request

HEADLESS = ("--print", "--mode", "json")
ONE_SHOT = (
    *("--no-session", "--no-tools", "--no-mcp", "--no-extensions", "--no-skills"),
    *("--no-prompt-templates", "--no-context-files", "--no-approve"),
)
HIDING_THE_SESSION = ("--no-session", "--session-dir")
STORYS_OWN_FAULT = re.compile(r"context.(window|length)|prompt is too long", re.I)


class Pi(Adapter):
    profile = PROFILE
    calls = PiCalls
    steps = PiSteps

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._session: Tail | None = None
        self._last_reply: Message | None = None

    @classmethod
    def _unusable_settings(cls, agent: AgentSettings) -> Iterator[str]:
        yield from super()._unusable_settings(agent)
        for argument in (*agent.command, *agent.args):
            if argument.partition("=")[0] in HIDING_THE_SESSION:
                yield f"{argument} would hide some of Pi's usage from Tallow. Remove it."

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        # It looks only among the sessions of the folder that it starts in.
        path = _session_file(spec)
        return path is not None and path.parent == _project_dir(spec)

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._spec, None
        argv = [*self._program(), *HEADLESS, *self._model_option()]
        if spec.one_shot:
            system_file, workdir = self._launch.prepare_one_shot(spec.one_shot.system)
            argv += [*ONE_SHOT, "--system-prompt", str(system_file)]
        else:
            # Naming the usual folder overrules a `sessionDir` setting, which Tallow does not read.
            argv += ["--approve", "--session-dir", str(_project_dir(spec)), "--session-id", spec.id]
            argv += spec.agent.args
        with self._launch.open_input(spec.prompt) as prompt:
            yield Invocation(argv, prompt, workdir=workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        printed = self._stdout.read(finished=finished)
        for message in messages_in(printed):
            if message.role == "assistant":
                self._last_reply = message
                self.answered |= message.stop_reason != "error"
        # Only the file gives a compaction an id. Pi makes the file with the first reply.
        is_expected = not self._spec.one_shot and (self._last_reply or finished)
        if is_expected and not self._session and (path := _session_file(self._spec)):
            self._session = Tail(path)
        logged = self._session.read(finished=finished) if self._session else b""
        records = (it for block in (logged, printed) for it in decode_lines(block, usage.RECORDS))
        return list(usage.requests_of(records)) if printed or logged else None

    def result(self, exit_code: int) -> SessionResult:
        reply = self._last_reply
        # It exits with 0 even when its provider has failed.
        if reply and reply.stop_reason == "error":
            if reply.raw_stop_reason == "refusal":
                return safety_refusal(PROFILE.title, reply.error_message)
            if STORYS_OWN_FAULT.search(reply.error_message):
                return SessionResult(Outcome.FAILED, cause=f"Pi stopped: {reply.error_message}")
            return self._provider_trouble(reply.error_message)
        if exit_code or not reply or reply.stop_reason == "aborted":
            return self._failed(self._describe_exit(exit_code))
        return SessionResult(Outcome.COMPLETED, reply.text)


ADAPTER = Pi


def _project_dir(spec: SessionSpec) -> Path:
    workdir = spec.workdir.resolve()
    return workdir / usage.sessions_dir(spec.whole_environment) / usage.folder_name(workdir)


def _session_file(spec: SessionSpec) -> Path | None:
    """Return the file by the session's id alone, since the project may have moved."""
    return next(_project_dir(spec).parent.glob(f"*/*_{spec.id}.jsonl"), None)
