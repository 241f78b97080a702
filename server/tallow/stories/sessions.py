"""Run a story's agent session under the meter."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace

from tallow.agents.contract import Outcome, SessionResult, SessionSpec
from tallow.config.models import Agent, Stage
from tallow.meter.halt import due_halt, halt_if_due, pause
from tallow.meter.record import record_usage
from tallow.meter.standing import session_standing
from tallow.sessions.metering import SessionMeter
from tallow.sessions.run import can_resume, recount, run_session
from tallow.store import runs, sessions, stories
from tallow.store.database import Store
from tallow.store.sessions import Session
from tallow.stories.control_files import check_control_files, copy_control_files
from tallow.stories.job import Job
from tallow.stories.work_environment import agents_variables

CARRY_ON = "Your session was interrupted. Check the state of the work, and finish your task."
INTERRUPTED = "interrupted"
_RESULTS = set(Outcome) - {Outcome.STOPPED, Outcome.UNAVAILABLE}
_CUT_OFF = (INTERRUPTED, Outcome.STOPPED, Outcome.TIMED_OUT, Outcome.OVER_BUDGET)


def session_result(job: Job, stage: Stage, prompt: Callable[[Job], str]) -> SessionResult:
    """The result of this phase's session, which may have ended before the last worker died.

    A session that was stopped, or whose agent was unavailable, has no result: the run halts.
    """
    earlier = sessions.get(job.store, job.progress.session_id) if job.progress.session_id else None
    if earlier and earlier.outcome in _RESULTS:
        return SessionResult(Outcome(earlier.outcome), earlier.reply, earlier.cause)
    if earlier and earlier.outcome == INTERRUPTED:
        check_control_files(job, _spec(job.store, earlier).folder, after_a_crash=True)

    halt_if_due(job.store, job.run_id, spending=True)
    agent, limits = job.settings.agent_for(stage), job.settings.limits
    if earlier and earlier.agent == agent.name and can_resume(_spec(job.store, earlier)):
        session, resume = earlier, True
    else:
        session, resume = _new_session(job, stage, agent), False
    spec = replace(
        _spec(job.store, session),
        agent=agent,
        prompt=f"{CARRY_ON}\n\n{prompt(job)}" if resume else prompt(job),
        resume=resume,
        timeout_seconds=limits.session_timeout_min * 60,
        stall_seconds=limits.stall_timeout_min * 60,
        grace_seconds=limits.session_budget_grace_s,
        held_locks=job.held_locks,
        environment=agents_variables(job, stage),
    )
    copy_control_files(job, spec.folder)
    with job.store.write():
        if resume:
            sessions.reopen(job.store, session.id)
        else:
            sessions.add(job.store, session)
        job.save(session_id=session.id)
        title = f"{stage} session {'resumed' if resume else 'started'}"
        job.note("session-start", title, session=session.id, stage=stage, agent=agent.name)

    result = run_session(spec, SessionMeter(job.store, session, agent.model or ""))
    if result.outcome is Outcome.FAILED and due_halt(job.store, job.run_id):
        # Whatever stops the run, such as a shutdown, may have reached the agent first.
        result = replace(result, outcome=Outcome.STOPPED)
    check_control_files(job, spec.folder)
    _end(job, session, result)
    if result.outcome is Outcome.UNAVAILABLE:
        _wait_for_the_reset(job, result)
    # A session without a result goes on, unless the reason to halt still holds.
    return result if result.outcome in _RESULTS else session_result(job, stage, prompt)


def _wait_for_the_reset(job: Job, result: SessionResult) -> None:
    resets_at = result.resets_at or 0
    if not job.settings.limits.resume_at_reset or resets_at <= time.time():
        raise pause(result.cause)
    job.alert("usage-limit", "waiting for the usage limit", result.cause, resets_at=resets_at)
    job.flush_alerts()
    while time.time() < resets_at:
        halt_if_due(job.store, job.run_id)
        time.sleep(0.25)


def settle_dead_sessions(store: Store, project_id: str) -> None:
    """Count what agents logged after their workers last looked. Needs the project's story lock."""
    for session in sessions.unended_story_sessions(store, project_id):
        spec = _spec(store, session)
        SessionMeter(store, session, spec.agent.model or "").record(recount(spec))
        sessions.end(store, session.id, INTERRUPTED, reply="", cause="", incomplete=True)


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
    record_usage(job.store, session.id, [])
    standing = session_standing(sessions.get(job.store, session.id), job.settings.limits)
    outcome, incomplete = result.outcome, result.outcome in _CUT_OFF
    head = job.workspace.git.head()
    with job.store.write():
        sessions.end(
            job.store,
            session.id,
            outcome,
            reply=result.reply,
            cause=result.cause,
            incomplete=incomplete,
        )
        job.save(seen_head=head)
        job.note(
            "session-end",
            f"{session.stage} session {outcome.replace('_', ' ')}",
            str(replace(standing, cap=0)),
            session=session.id,
            stage=session.stage,
            status=outcome,
            weighted=standing.weighted,
            total=standing.usage.raw,
            incomplete=incomplete,
        )
