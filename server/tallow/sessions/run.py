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
from tallow.budget.usage import Request, Usage, estimate_usage
from tallow.sessions.tally import SUSPECT_STEPS, Tally
from tallow.system.deadline import Deadline
from tallow.system.guarded import Guarded
from tallow.system.redact import redact_known, scrub_log

LOOK_INTERVAL_SECONDS = 0.02
STOPPED = SessionResult(Outcome.STOPPED, cause="The session was stopped.")
_UNCOUNTED = SessionResult(Outcome.STOPPED, cause="The agent gave no usage, and was ended.")
_SLOW_LOG = SessionResult(
    Outcome.UNAVAILABLE,
    cause="The agent logs its usage only when it is ended, so its spend cannot be counted in time "
    "for a hard cap. Use another version of it, or turn the hard caps off in tallow.toml.",
    cut_off=True,
    temporary=True,
)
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


def _launch(spec: SessionSpec, supervisor: Supervisor, timeout: Deadline | None) -> SessionResult:
    tally = Tally(supervisor, earlier=_logged_requests(spec))
    launch = Launch(spec, len(launches(spec)) + 1)
    spec.folder.mkdir(parents=True, exist_ok=True)
    launch.prompt.write_bytes(spec.whole_prompt.encode(errors="replace"))
    adapter = adapter_class(spec.agent.name)(launch)

    try:
        with adapter.invocation() as invocation, _start(launch, invocation) as process:
            ending = _supervise(launch, adapter, process, supervisor, tally, timeout)
        awaited = len(tally.counted) + tally.uncounted_steps
        tally.add_steps(adapter.new_steps())
        for requests in _last_looks(adapter):
            tally.record(requests)
        _pass_on_windows(adapter, supervisor)
        was_only_slow = len(tally.counted) > awaited - SUSPECT_STEPS
        if (rest := adapter.unlogged()) and (unlogged := tally.record([rest])).raw:
            supervisor.note_unlogged(unlogged)
    finally:
        _tidy(launch, adapter)

    if ending is _UNCOUNTED and was_only_slow:
        return _SLOW_LOG
    if ending is None:
        ending = _stalled(spec, made_a_request=bool(tally.counted) or adapter.answered)
    result = adapter.result(ending) if isinstance(ending, int) else ending
    _account_for_missing_usage(launch, result, supervisor, tally)
    if result.outcome is Outcome.COMPLETED:
        supervisor.check_windows()
    return result


def _account_for_missing_usage(
    launch: Launch, result: SessionResult, supervisor: Supervisor, tally: Tally
) -> None:
    """Mark the figures if some usage is unknown, and tell the supervisor if the agent withheld it.

    An agent that is cut off loses the usage of its last step, and that is no fault of its log.
    """
    steps, has_failed = tally.uncounted_steps, result.outcome is Outcome.FAILED
    is_estimated = result.outcome is Outcome.COMPLETED and not tally.counted
    failed_unseen = has_failed and steps > 0 and not (tally.counted or result.cut_off)
    is_withheld = result is _UNCOUNTED or is_estimated or failed_unseen or steps >= SUSPECT_STEPS
    may_have_spent = steps > 0 or result.outcome not in (Outcome.STOPPED, Outcome.UNAVAILABLE)
    if is_estimated:
        _estimate(launch, supervisor, estimate_usage(launch.spec.whole_prompt, result.reply))
    elif is_withheld or (may_have_spent and not tally.counted):
        _estimate(launch, supervisor, Usage())
    if is_withheld:
        supervisor.note_uncounted(was_ended=result is _UNCOUNTED)


def _estimate(launch: Launch, supervisor: Supervisor, usage: Usage) -> None:
    """Record a stand-in for unknown usage. Even an empty one marks the sums that it is in."""
    source = f"estimate:{launch.spec.id}"
    supervisor.record([Request(source, str(launch.number), usage, estimated=True)])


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
    launch: Launch,
    adapter: Adapter,
    process: Guarded,
    supervisor: Supervisor,
    tally: Tally,
    timeout: Deadline | None,
) -> int | SessionResult | None:
    """Return the agent's exit code, or the reason to end it, or None if it stalled."""
    spec = launch.spec
    stall, printed_bytes = Deadline(spec.stall_seconds), 0
    grace = last_moment = None
    has_warned = has_checked_windows = False
    while True:
        tally.add_steps(adapter.new_steps())
        requests = adapter.look(finished=False)
        tally.record(requests)
        _pass_on_windows(adapter, supervisor)
        # This is asked as a reply is counted, so that ending the agent cuts off no request.
        if requests and len(tally.counted) >= SUSPECT_STEPS and not has_checked_windows:
            has_checked_windows = True
            supervisor.check_windows()
        order = supervisor.order()
        if (exit_code := process.wait(0)) is not None:
            return exit_code
        if order is Order.STOP:
            return STOPPED
        if result := adapter.fatal_error():
            return result
        if tally.cannot_wait and supervisor.needs_usage():
            return _UNCOUNTED
        if tally.is_overdue and not has_warned:
            has_warned = True
            _estimate(launch, supervisor, Usage())
            supervisor.note_uncounted(was_ended=False)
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


def _pass_on_windows(adapter: Adapter, supervisor: Supervisor) -> None:
    if windows := adapter.new_windows():
        supervisor.note_windows(windows)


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
    requests: list[Request] = []
    for launch in launches(spec):
        adapter = adapter_class(spec.agent.name)(launch)
        requests += (request for seen in _last_looks(adapter) for request in seen)
        requests += filter(None, [adapter.unlogged()])
    return requests


def _last_looks(adapter: Adapter) -> Iterator[list[Request]]:
    while (requests := adapter.look(finished=True)) is not None:
        yield requests
