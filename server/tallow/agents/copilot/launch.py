"""Copilot CLI, run headless and metered from its events file, since it prints no counts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch
from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.agents.copilot import PROFILE, copilot_dir, usage
from tallow.agents.copilot.activity import EVENTS, CopilotCalls, CopilotSteps, Data
from tallow.agents.records import Tail, decode_lines, records_of
from tallow.agents.troubles import safety_refusal
from tallow.budget.usage import Request, Usage
from tallow.system.deadline import Deadline

HEADLESS = ("--output-format", "json", "--no-auto-update", "--no-ask-user")
# Unlike --allow-all, this also trusts the project, and so loads its skills.
TRUSTING = {"COPILOT_ALLOW_ALL": "true"}
# An empty list of tools would mean all of them.
ONE_SHOT = ("--available-tools=none", "--no-custom-instructions", "--disable-builtin-mcps")
LOGIN_FILES = ("config.json", "settings.json")
# It writes its events file about once a second, and not at all when it is ended.
LOG_DELAY_SECONDS = 2


class Copilot(Adapter):
    profile = PROFILE
    calls = CopilotCalls
    steps = CopilotSteps

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._events = Tail(_events_file(launch.spec))
        self._reply = ""
        self._error: Data | None = None
        self._was_filtered = False
        self._logged: dict[str, Usage] = {}
        self._total = Usage()
        self._held_steps: list[str] = []
        self._log_due, self._log_bytes = Deadline(0), 0

    @staticmethod
    def can_resume(spec: SessionSpec) -> bool:
        # A session remembers its folder, so one from before the project moved is not resumed.
        origin = usage.origin_of(events := _events_file(spec))
        is_here = origin is not None and Path(origin.cwd).resolve() == spec.workdir.resolve()
        return is_here and any(each.type == "user.message" for each in records_of(events, EVENTS))

    @contextmanager
    def invocation(self) -> Iterator[Invocation]:
        spec, workdir = self._spec, None
        # An id that it knows resumes that session.
        argv = [*self._program(), *HEADLESS, *self._model_option(), "--session-id", spec.id]
        if spec.one_shot:
            # It gets a home of its own, because no switch turns off the events file.
            _, workdir = self._launch.prepare_one_shot("")
            self._launch.link_login(copilot_dir(spec.whole_environment), _home(spec), LOGIN_FILES)
            variables = {"COPILOT_HOME": str(_home(spec))}
            argv += ONE_SHOT
        else:
            variables = TRUSTING
            argv += ["--allow-all", *spec.agent.args]
        with self._launch.open_input(spec.whole_prompt) as prompt:
            yield Invocation(argv, prompt, variables, workdir)

    def look(self, *, finished: bool) -> list[Request] | None:
        printed = self._stdout.read(finished=finished)
        for event in decode_lines(printed, EVENTS):
            if event.type == "assistant.message" and not event.agent_id:
                self.answered, self._reply, self._error = True, event.data.content, None
            elif event.type == "session.error" and not event.agent_id:
                self._error = event.data
        logged = self._events.read(finished=finished)
        records = list(decode_lines(logged, usage.RECORDS))
        for record in records:
            if record.data.usage and not record.agent_id:
                self._was_filtered = record.data.usage.content_filter_triggered
            if metrics := record.data.model_metrics:
                self._total = sum((each.usage.counted() for each in metrics.values()), Usage())
        requests = list(usage.requests_of(records))
        self._logged |= {request.id: request.usage for request in requests}
        return requests if printed or logged else None

    def new_steps(self) -> list[str]:
        """Return steps once the events file has been written after them, or should have been."""
        if not self._held_steps:
            self._log_due = Deadline(LOG_DELAY_SECONDS)
        self._held_steps += super().new_steps()
        before = self._log_bytes
        with suppress(OSError):
            self._log_bytes = self._events.path.stat().st_size
        if self._log_bytes == before and not self._log_due.passed():
            return []
        steps, self._held_steps = self._held_steps, []
        return steps

    def unlogged(self) -> Request | None:
        """Return what only the totals at shutdown hold. They span resumes, and so does the key."""
        rest = self._total.beyond(sum(self._logged.values(), Usage()))
        return Request(PROFILE.name, f"unlogged:{self._spec.id}", rest) if rest.raw else None

    def fatal_error(self) -> SessionResult | None:
        # Stdout is ahead of the file, so ending on what it shows could lose a request's usage.
        return self._repeats.ending([self._events.path])

    def result(self, exit_code: int) -> SessionResult:
        if exit_code and (error := self._error):
            if error.error_type == "context_limit":
                return SessionResult(Outcome.FAILED, cause=f"Copilot CLI stopped: {error.message}")
            trouble = self._provider_trouble(error.message)
            return replace(trouble, at_limit=trouble.at_limit or error.error_type == "quota")
        if exit_code or not self.answered:
            return self._failed(self._describe_exit(exit_code))
        if self._was_filtered:
            return safety_refusal(PROFILE.title, self._reply)
        return SessionResult(Outcome.COMPLETED, self._reply)


ADAPTER = Copilot


def _home(spec: SessionSpec) -> Path:
    if spec.one_shot:
        return spec.folder.absolute() / "home"
    return spec.workdir / copilot_dir(spec.whole_environment)


def _events_file(spec: SessionSpec) -> Path:
    return _home(spec) / usage.SESSIONS_FOLDER / spec.id / usage.EVENTS_FILE
