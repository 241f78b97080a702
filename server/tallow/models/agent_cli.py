"""An agent CLI, asked one question with no tools."""

import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.agents.contract import OneShot, Order, Outcome, SessionSpec
from tallow.agents.uncounted import Uncounted
from tallow.agents.versions import installed_version
from tallow.budget.usage import STANDARD, Request, Usage
from tallow.budget.windows import WindowUse
from tallow.config.agents import Agent
from tallow.models.contract import REFUSAL, Completion, ModelError, Prompt
from tallow.models.reasoning import without_reasoning
from tallow.sessions.naming import Naming
from tallow.sessions.run import run_session
from tallow.system.redact import redact


@dataclass(frozen=True)
class AgentModel:
    agent: Agent
    root: Path
    run_folder: Path
    timeout_seconds: float
    held_locks: tuple[int, ...]
    needs_windows: bool = False
    max_output_tokens = None

    @property
    def label(self) -> str:
        return "/".join(filter(None, [self.agent.name, self.agent.model]))

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        session_id, sightings = str(uuid.uuid4()), _Sightings()
        spec = SessionSpec(
            id=session_id,
            agent=self.agent,
            workdir=self.root,
            folder=self.run_folder / "calls" / f"{call_key}-{session_id[:8]}",
            prompt=prompt.user,
            timeout_seconds=self.timeout_seconds,
            held_locks=self.held_locks,
            environment={"TALLOW_STAGE": prompt.purpose},
            one_shot=OneShot("".join(prompt.system), self.needs_windows),
        )
        result = run_session(spec, sightings)
        requests = tuple(Naming(self.agent).named([*sightings.highest.values()]))
        if result.outcome in (Outcome.COMPLETED, Outcome.REFUSED):
            # The caller keeps the reply, and these files hold the prompt unredacted.
            shutil.rmtree(spec.folder, ignore_errors=True)
            is_refused = result.outcome is Outcome.REFUSED
            uncounted = None
            if sightings.is_uncounted:
                uncounted = Uncounted(self.agent.name, installed_version(self.agent, self.root))
            reply = REFUSAL if is_refused else without_reasoning(result.reply)
            return Completion(reply, requests, uncounted, tuple(sightings.windows))
        timed_out = result.outcome is Outcome.TIMED_OUT
        late = f"{self.label} did not answer within timeout_s ({self.timeout_seconds:g})."
        raise ModelError(
            late if timed_out else redact(result.cause),
            # An agent that is unavailable has already retried its provider.
            retryable=timed_out,
            requests=requests,
            windows=tuple(sightings.windows),
            maybe_billed=timed_out and not any(request.usage.raw for request in requests),
        )


class _Sightings:
    """A supervisor that keeps each request once, at its highest counts."""

    def __init__(self) -> None:
        self.highest: dict[tuple[str, str], Request] = {}
        self.is_uncounted = False
        self.windows: list[WindowUse] = []

    def record(self, requests: Sequence[Request]) -> None:
        for request in requests:
            key = request.source, request.id
            before = self.highest.get(key, request)
            self.highest[key] = replace(
                before,
                usage=before.usage.at_least(request.usage),
                model=before.model or request.model,
                terms=before.terms if request.terms == STANDARD else request.terms,
            )

    def order(self) -> Order:
        return Order.CONTINUE

    def needs_usage(self) -> bool:
        """Return False, since a call has no tools and so ends after one step."""
        return False

    def note_uncounted(self, *, was_ended: bool) -> None:
        self.is_uncounted = True

    def note_windows(self, uses: Sequence[WindowUse]) -> None:
        self.windows += uses

    def check_windows(self) -> None:
        """Do nothing, since the caller gets the windows with the answer."""

    def note_unlogged(self, usage: Usage) -> None:
        """Do nothing, since a night's caps are checked only between calls."""
