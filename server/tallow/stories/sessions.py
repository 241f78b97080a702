"""Run a story's agent session under the meter."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.config.agents import Agent, Stage
from tallow.meter.budget_status import Spender, measure
from tallow.meter.caps import SESSION_CAP
from tallow.meter.day_check import warn_run_of_day
from tallow.meter.halt import due_halt, pause
from tallow.meter.record import record_usage
from tallow.sessions.metering import SessionMeter
from tallow.sessions.naming import Naming
from tallow.sessions.run import can_resume, recount
from tallow.store import runs, sessions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.sessions import Session
from tallow.stories.control_files import check_control_files, copy_control_files
from tallow.stories.fallback import available_agent, is_fallback, note_limit
from tallow.stories.job import Job
from tallow.stories.repository_changes import note_hooks, report_repository_changes
from tallow.stories.work_environment import agents_variables
from tallow.system.files import write_atomically

CARRY_ON = "Your session was interrupted. Check the state of the work, and finish your task."
WORK_IS_KEPT = (
    "An earlier session at this task was cut short. Whatever it changed is still in the work tree, "
    "so check the state of the work before you go on."
)
INTERRUPTED = "interrupted"
# This file is in a session's folder until the control files have been checked after it.
_UNCHECKED = "unchecked"
_RESULTS = set(Outcome) - {Outcome.STOPPED, Outcome.UNAVAILABLE}
_CUT_OFF = (INTERRUPTED, Outcome.STOPPED, Outcome.TIMED_OUT, Outcome.OVER_BUDGET)


def session_result(job: Job, stage: Stage, prompt: Callable[[Job], str]) -> SessionResult:
    """Return the result of this phase's session, running one unless a result is stored.

    A session that was stopped, or whose agent was unavailable, has no result. Another follows it,
    unless the run halts.
    """
    earlier = sessions.get(job.store, job.progress.session_id) if job.progress.session_id else None
    if earlier:
        folder = job.run_folder / earlier.folder
        if earlier.outcome == INTERRUPTED or (folder / _UNCHECKED).exists():
            # The project may have moved before the agent's sandbox could be tidied away.
            _recount(job.store, earlier)
            _check(job, folder, after_a_crash=True)
        if earlier.outcome in _RESULTS:
            return SessionResult(Outcome(earlier.outcome), earlier.reply, earlier.cause)
    while True:
        agent = available_agent(job, stage)
        earlier, result = _run(job, stage, agent, prompt(job), earlier)
        if result.outcome in _RESULTS:
            return result
        if result.outcome is Outcome.UNAVAILABLE and not result.at_limit:
            whose = "The agent of [agent.fallback] cannot work. " if is_fallback(job, agent) else ""
            raise pause(whose + result.cause)


def _run(
    job: Job, stage: Stage, agent: Agent, prompt: str, earlier: Session | None
) -> tuple[Session, SessionResult]:
    """Run the agent, in the earlier session's conversation if it can carry that on."""
    limits = job.settings.limits
    if earlier and _can_carry_on(job, earlier, agent):
        session, resume, prompt = earlier, True, f"{CARRY_ON}\n\n{prompt}"
    else:
        session, resume = _new_session(job, stage, agent), False
        prompt = f"{prompt}\n{WORK_IS_KEPT}\n" if earlier else prompt
    spec = replace(
        _spec(job.store, session),
        agent=agent,
        prompt=prompt,
        resume=resume,
        timeout_seconds=limits.session_timeout_min * 60,
        stall_seconds=limits.stall_timeout_min * 60,
        grace_seconds=limits.session_budget_grace_s,
        max_repeated_failures=limits.max_repeated_failures,
        held_locks=job.held_locks,
        environment=agents_variables(job, stage),
    )
    copy_control_files(job, spec.folder)
    note_hooks(job, spec.folder)
    write_atomically(spec.folder / _UNCHECKED, "")
    with job.store.write():
        if resume:
            sessions.reopen(job.store, session.id)
        else:
            sessions.add(job.store, session)
        job.save(session_id=session.id)
        title = f"{stage} session {'resumed' if resume else 'started'}"
        job.note(EventKind.SESSION_START, title, session=session.id, stage=stage, agent=agent.name)

    launched_at = time.time()
    result = SessionMeter(job.store, session, Naming(agent)).run(spec)
    has_moved = not job.checkout.root.is_dir()
    if result.outcome is Outcome.FAILED and (has_moved or due_halt(job.store, job.run_id)):
        # Whatever stops the run, such as a shutdown, may have reached the agent first.
        result = replace(result, outcome=Outcome.STOPPED)
    # The result is paid for, so it is stored before anything that needs the project's files.
    record_usage(job.store, session.id, [])
    with job.store.write():
        _end(job, session, result)
        note_limit(job, agent, result, launched_at)
    if has_moved:
        raise pause(
            f"The project is no longer at {job.checkout.root}. Resume from where it is now."
        )
    _check(job, spec.folder)
    warn_run_of_day(job.store, job.run_id)
    return session, result


def _can_carry_on(job: Job, earlier: Session, agent: Agent) -> bool:
    """Return whether to resume the conversation. The fallback may be another account."""
    earlier_agent = Agent.model_validate_json(earlier.agent_settings)
    if earlier.agent != agent.name or is_fallback(job, earlier_agent) != is_fallback(job, agent):
        return False
    return can_resume(_spec(job.store, earlier))


def _check(job: Job, folder: Path, *, after_a_crash: bool = False) -> None:
    check_control_files(job, folder, after_a_crash=after_a_crash)
    report_repository_changes(job, folder)
    (folder / _UNCHECKED).unlink(missing_ok=True)


def settle_dead_sessions(store: Store, project_id: str) -> None:
    """Count what agents logged after their workers last looked. Needs the project's story lock."""
    for session in sessions.unended_story_sessions(store, project_id):
        _recount(store, session)
        sessions.end(store, session.id, INTERRUPTED, reply="", cause="", incomplete=True)


def _recount(store: Store, session: Session) -> None:
    spec = _spec(store, session)
    SessionMeter(store, session, Naming(spec.agent)).record(recount(spec))


def _new_session(job: Job, stage: Stage, agent: Agent) -> Session:
    number = len(sessions.of_story(job.store, job.story.id)) + 1
    return Session(
        id=str(uuid.uuid4()),
        project_id=job.story.project_id,
        run_id=job.run_id,
        story_id=job.story.id,
        stage=stage,
        agent=agent.name,
        agent_settings=agent.model_dump_json(),
        folder=f"sessions/{job.name}-{number}-{stage}",
        started_at=time.time(),
    )


def _spec(store: Store, session: Session) -> SessionSpec:
    run_folder = runs.folder(store, session.run_id)
    worktree = stories.progress_of(store, session.run_id, session.story_id).worktree
    return SessionSpec(
        id=session.id,
        agent=Agent.model_validate_json(session.agent_settings),
        workdir=(run_folder / worktree).resolve()
        if worktree
        else runs.get(store, session.run_id).root,
        folder=run_folder / session.folder,
        prompt="",
    )


def _end(job: Job, session: Session, result: SessionResult) -> None:
    budget = measure(job.store, SESSION_CAP, Spender(session_id=session.id), job.settings.limits)
    outcome, incomplete = result.outcome, result.cut_off or result.outcome in _CUT_OFF
    sessions.end(
        job.store,
        session.id,
        outcome,
        reply=result.reply,
        cause=result.cause,
        incomplete=incomplete,
    )
    job.note(
        EventKind.SESSION_END,
        f"{session.stage} session {outcome.replace('_', ' ')}",
        str(replace(budget, cap=0)),
        session=session.id,
        stage=session.stage,
        status=outcome,
        weighted=budget.weighted,
        total=budget.usage.raw,
        incomplete=incomplete,
    )
