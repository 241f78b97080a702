"""Choose who works when an agent is at its usage limit: the fallback, or nobody until a reset."""

import hashlib
import time

from tallow.agents.contract import Outcome, SessionResult
from tallow.config.agents import Agent, Stage
from tallow.meter.halt import halt_if_due, pause
from tallow.meter.readings import ReachedCap
from tallow.meter.resets import POLL_SECONDS, WAIT_TITLE, instead_of_waiting, wait_message
from tallow.meter.usage_limits import Limit, limits_reached
from tallow.meter.window_caps import login_of, note_pause, reached_window_cap
from tallow.store import journal
from tallow.store.journal import EventKind
from tallow.stories.job import Job
from tallow.system.text import local_time

# An agent that did not say when its limit resets is tried again after this long.
UNKNOWN_RESET_SECONDS = 3_600
MAX_BACKOFF_SECONDS = 900


def available_agent(job: Job, stage: Stage) -> Agent:
    """Return the stage's agent, or else the fallback. If both are at a limit, wait or pause."""
    while True:
        halt_if_due(job.store, job.run_id, spending=True)
        first = job.settings.agent_for(stage)
        agents = {_id(each): each for each in (first, job.settings.agent.for_fallback()) if each}
        with job.store.write():
            reached = limits_reached(job.store, job.run_id).items()
            limits = {key: limit for key, limit in reached if limit.retry_at > time.time()}
            limits |= _window_limits(job, agents)
            free = [key for key in agents if key not in limits]
            # Whoever resumed the run may have bought more, so it is worth one more try.
            free = free or [key for key in agents if limits[key].is_from_before_resume]
            if free and free[0] != _id(first):
                _announce_fallback(job, first, agents[free[0]], limits[_id(first)])
        job.flush_alerts()
        if free:
            return agents[free[0]]
        _wait_for_a_reset(job, agents, limits)


def is_fallback(job: Job, agent: Agent) -> bool:
    fallback = job.settings.agent.for_fallback()
    return fallback is not None and _id(agent) == _id(fallback)


def note_limit(job: Job, agent: Agent, result: SessionResult, launched_at: float) -> None:
    """Record that the session found its agent at a usage limit, or past an earlier one."""
    earlier = limits_reached(job.store, job.run_id).get(_id(agent))
    about = {"agent": agent.name, "agent_id": _id(agent)}
    if result.at_limit:
        now = time.time()
        resets_at = result.resets_at if (result.resets_at or 0) > now else None
        retry_at = retry_time(resets_at, now, earlier.times if earlier else 0)
        title = f"{_name(agent)} reached its usage limit"
        times = {"resets_at": resets_at, "retry_at": retry_at}
        job.note(EventKind.LIMIT_REACHED, title, result.cause, cause=result.cause, **about, **times)
    elif (
        earlier
        and earlier.reached_at < launched_at
        and result.outcome not in (Outcome.UNAVAILABLE, Outcome.STOPPED)
    ):
        job.note(EventKind.LIMIT_LIFTED, f"{_name(agent)} is past its usage limit", **about)


def retry_time(resets_at: float | None, now: float, earlier_limits: int) -> float:
    """Return when to try an agent again that has reached its limit so many times in a row."""
    if resets_at is None:
        return now + UNKNOWN_RESET_SECONDS
    # A provider that always names a moment just ahead must not be asked in a tight loop.
    return max(resets_at, now + min((1 << earlier_limits) - 1, MAX_BACKOFF_SECONDS))


def _announce_fallback(job: Job, first: Agent, fallback: Agent, limit: Limit) -> None:
    if limit.is_taken_over:
        return
    until = (
        f"until {local_time(limit.retry_at)}"
        if limit.has_reset
        else "and it is tried again each hour, since it did not say when that resets"
    )
    what = limit.reached_cap.cap.setting if limit.reached_cap else "its usage limit"
    job.alert(
        EventKind.FALLBACK,
        "the fallback agent took over",
        f"{_name(fallback)}, of [agent.fallback], works while {_name(first)} is at {what}, "
        f"{until}.",
        agent=first.name,
        agent_id=_cap_id(first, limit.reached_cap),
        fallback=fallback.name,
        resets_at=limit.retry_at if limit.has_reset else None,
    )


def _window_limits(job: Job, agents: dict[str, Agent]) -> dict[str, Limit]:
    """Return, as limits, the caps on a subscription's windows that these agents have reached."""
    settings, limits = job.settings, {}
    for key, agent in agents.items():
        login = login_of(settings, agent)
        if reached := reached_window_cap(job.store, job.run_id, login, settings.limits):
            is_taken_over = any(
                event.fields["agent_id"] == _cap_id(agent, reached)
                and event.fields["resets_at"] > time.time()
                for event in journal.alerts(job.store, job.run_id, EventKind.FALLBACK)
            )
            limits[key] = Limit(
                cause=str(reached),
                reached_at=time.time(),
                retry_at=reached.budget.resets_at or 0,
                has_reset=True,
                times=1,
                is_from_before_resume=False,
                is_taken_over=is_taken_over,
                reached_cap=reached,
            )
    return limits


def _wait_for_a_reset(job: Job, agents: dict[str, Agent], limits: dict[str, Limit]) -> None:
    """Wait for the first limit to reset, or pause. The stage's own agent's limit comes first."""
    causes = [limits[key].cause for key in agents]
    cause = "\nThe agent of [agent.fallback] is at a limit too: ".join(causes)
    until = min((limits[key].retry_at for key in agents if limits[key].has_reset), default=None)
    if until is None:
        raise pause(cause)
    capped = {key: reached for key in agents if (reached := limits[key].reached_cap)}
    if capped and next(iter(agents)) not in capped:
        # A reason that advises a higher cap opens with that cap, by which an editor knows it.
        others = f"That holds back [agent.fallback], and the usual agent is at a limit: {causes[0]}"
        cause = f"{causes[1]}\n{others}"
    if halt := instead_of_waiting(job.store, job.run_id, cause, until):
        for key, reached in capped.items():
            note_pause(job.store, job.run_id, login_of(job.settings, agents[key]), reached)
            raise halt.adding(reached.way_on)
        raise halt
    job.alert(EventKind.LIMIT_WAIT, WAIT_TITLE, wait_message(causes[0], until), resets_at=until)
    job.flush_alerts()
    # A cap that is raised meanwhile ends the wait.
    while time.time() < until and capped.keys() <= _window_limits(job, agents).keys():
        halt_if_due(job.store, job.run_id)
        time.sleep(POLL_SECONDS)


def _cap_id(agent: Agent, reached: ReachedCap | None) -> str:
    """Return an id that keeps a takeover at a cap apart from one at the provider's limit."""
    return f"{_id(agent)}/{reached.cap.setting}" if reached else _id(agent)


def _id(agent: Agent) -> str:
    """Return a hash of the agent's settings, whose command may hold a secret."""
    return hashlib.sha256(agent.model_dump_json().encode()).hexdigest()[:12]


def _name(agent: Agent) -> str:
    return f"{agent.name} ({agent.model})" if agent.model else agent.name
