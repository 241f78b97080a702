"""Running one agent session, whichever the agent."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tallow.agents.adapter import Adapter, Invocation, Launch, adapter_class, launches
from tallow.agents.contract import (
    AgentSettings,
    Order,
    Outcome,
    SessionResult,
    SessionSpec,
    Supervisor,
)
from tallow.agents.troubles import come_back_at
from tallow.budget.usage import Request, estimate_usage
from tallow.system.deadline import Deadline
from tallow.system.guarded import Guarded
from tallow.system.redact import redact_known, scrub_log

LOOK_INTERVAL_SECONDS = 0.02
STOPPED = SessionResult(Outcome.STOPPED, cause="The session was stopped.")
_REPLY_SECONDS = 10
RETRY_WAITS_SECONDS = (2, 4, 8)
CARRY_ON = "A passing error cut you off. Carry on with the task."


def run_session(spec: SessionSpec, supervisor: Supervisor) -> SessionResult:
    """Run the agent to its end. On return its processes are gone and its usage is recorded."""
    if cause := why_unavailable(spec.agent, spec.workdir):
        return SessionResult(Outcome.UNAVAILABLE, cause=cause)
    timeout = Deadline(spec.timeout_seconds) if spec.timeout_seconds else None
    result = _launch(spec, supervisor, timeout)
    for wait_seconds in RETRY_WAITS_SECONDS:
        if not result.temporary:
            break
        wait = Deadline(wait_seconds)
        while not wait.passed():
            if supervisor.order() is Order.STOP:
                return STOPPED
            time.sleep(LOOK_INTERVAL_SECONDS)
        if not spec.one_shot and can_resume(spec):
            result = _launch(replace(spec, resume=True, prompt=CARRY_ON), supervisor, timeout)
        else:
            result = _launch(spec, supervisor, timeout)
    cause = result.cause + (f"\n{come_back_at(result.resets_at)}" if result.resets_at else "")
    return replace(result, reply=redact_known(result.reply), cause=redact_known(cause))


def recount(spec: SessionSpec) -> list[Request]:
    """Tidy up after a session that is no longer running, and return every request in its logs."""
    if earlier := launches(spec):
        _tidy(earlier[-1], adapter_class(spec.agent.name)(earlier[-1]))
    return _logged_requests(spec)


def can_resume(spec: SessionSpec) -> bool:
    """Return whether the session left a conversation that its agent can carry on."""
    return adapter_class(spec.agent.name).can_resume(spec)


def why_unavailable(agent: AgentSettings, workdir: Path = Path()) -> str | None:
    """Return what to install or set before the agent can run. A relative path is in `workdir`."""
    return adapter_class(agent.name).why_unavailable(agent, workdir)


class _Tally:
    """A supervisor that remembers whether this launch reported any usage of its own."""

    def __init__(self, supervisor: Supervisor, earlier: list[Request]) -> None:
        self._earlier = {(request.source, request.id) for request in earlier}
        self._supervisor = supervisor
        self.order = supervisor.order
        self.saw_usage = False

    def record(self, requests: list[Request] | None) -> None:
        if requests:
            self.saw_usage |= any((seen.source, seen.id) not in self._earlier for seen in requests)
            self._supervisor.record(requests)


def _launch(spec: SessionSpec, supervisor: Supervisor, timeout: Deadline | None) -> SessionResult:
    tally = _Tally(supervisor, earlier=_logged_requests(spec))
    launch = Launch(spec, len(launches(spec)) + 1)
    spec.folder.mkdir(parents=True, exist_ok=True)
    launch.prompt.write_bytes(spec.whole_prompt.encode(errors="replace"))
    adapter = adapter_class(spec.agent.name)(launch)

    try:
        with adapter.invocation() as invocation, _start(launch, invocation) as process:
            ending = _supervise(launch, adapter, process, tally, timeout)
        for requests in _last_looks(adapter):
            tally.record(requests)
    finally:
        _tidy(launch, adapter)

    if ending is None:
        ending = _stalled(spec, made_a_request=tally.saw_usage or adapter.answered)
    result = adapter.result(ending) if isinstance(ending, int) else ending
    if result.outcome is Outcome.COMPLETED and not tally.saw_usage:
        usage = estimate_usage(spec.whole_prompt, result.reply)
        tally.record([Request(f"estimate:{spec.id}", str(launch.number), usage, estimated=True)])
    return result


def _start(launch: Launch, invocation: Invocation) -> Guarded:
    workdir = (invocation.workdir or launch.spec.workdir).absolute()
    # An agent may take PWD for its project, whichever folder it is started in.
    variables = {"PWD": str(workdir), **invocation.environment, **launch.spec.environment}
    return Guarded(
        invocation.argv,
        cwd=workdir,
        env={**os.environ, **variables},
        stdin=invocation.stdin,
        stdout=launch.stdout,
        stderr=launch.stderr,
        held_locks=launch.spec.held_locks,
    )


def _supervise(
    launch: Launch, adapter: Adapter, process: Guarded, tally: _Tally, timeout: Deadline | None
) -> int | SessionResult | None:
    """Return the agent's exit code, or the reason to end it, or None if it stalled."""
    spec = launch.spec
    stall, printed_bytes = Deadline(spec.stall_seconds), 0
    grace = last_moment = None
    while True:
        requests = adapter.look(finished=False)
        tally.record(requests)
        order = tally.order()
        if (exit_code := process.wait(0)) is not None:
            return exit_code
        if order is Order.STOP:
            return STOPPED
        if result := adapter.fatal_error():
            return result
        if order is not Order.WRAP_UP:
            grace = None
        elif grace is None:
            grace = Deadline(spec.grace_seconds)
            last_moment = Deadline(spec.grace_seconds + min(spec.grace_seconds, _REPLY_SECONDS))
            if spec.grace_seconds:
                adapter.ask_to_wrap_up()
        # A request in flight is billed and never logged, so the end waits briefly for its reply.
        if grace and last_moment and (grace if requests else last_moment).passed():
            cause = "The session passed max_tokens_per_session and was ended."
            return SessionResult(Outcome.OVER_BUDGET, cause=cause)
        if timeout and timeout.passed():
            cause = f"The session passed session_timeout_min ({spec.timeout_seconds / 60:g})."
            return SessionResult(Outcome.TIMED_OUT, cause=cause)
        printed_before, printed_bytes = printed_bytes, launch.printed_bytes()
        if requests is not None or printed_bytes != printed_before:
            stall = Deadline(spec.stall_seconds)
        elif spec.stall_seconds and stall.passed():
            return None
        if requests is None:
            time.sleep(LOOK_INTERVAL_SECONDS)


def _tidy(launch: Launch, adapter: Adapter) -> None:
    adapter.tidy()
    for log in (launch.stdout, launch.stderr):
        scrub_log(log)


def _stalled(spec: SessionSpec, *, made_a_request: bool) -> SessionResult:
    silence = f"The agent showed no activity for {spec.stall_seconds / 60:g} min"
    if made_a_request:
        return SessionResult(Outcome.TIMED_OUT, cause=f"{silence} and was ended.")
    cause = f"{silence} and made no request. Its provider may be down, or at a usage limit."
    return SessionResult(Outcome.UNAVAILABLE, cause=cause)


def _logged_requests(spec: SessionSpec) -> list[Request]:
    adapters = [adapter_class(spec.agent.name)(launch) for launch in launches(spec)]
    return [request for adapter in adapters for seen in _last_looks(adapter) for request in seen]


def _last_looks(adapter: Adapter) -> Iterator[list[Request]]:
    while (requests := adapter.look(finished=True)) is not None:
        yield requests
