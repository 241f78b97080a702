"""Run one trial: an agent's session in a checkout of its own, and then its score."""

import os
import re
import time
import uuid
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tallow.agents.adapter import adapter_class, launches
from tallow.agents.contract import Outcome, Seclusion, SessionResult, SessionSpec
from tallow.checkouts.stand_in import replaced_folders
from tallow.checkouts.trees import Worktree
from tallow.config.agents import Agent
from tallow.meter.halt import due_halt, halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.meter.prices import dollars
from tallow.sessions.metering import SessionMeter
from tallow.sessions.naming import Naming
from tallow.sessions.run import recount
from tallow.store import journal, runs, sessions, spend, trials
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run
from tallow.store.sessions import Session
from tallow.store.trials import ArmName, Trial
from tallow.system.files import write_atomically
from tallow.system.git import Git
from tallow.system.redact import redact_known
from tallow.trials.checkout import Source, make_checkout
from tallow.trials.comparison import Comparison
from tallow.trials.evidence import Slot
from tallow.trials.files import remove
from tallow.trials.scoring import score

PROMPT = """Make this change to the project in the current folder.

{request}

Nobody can answer questions, so use your judgement. Leave your work in the files.
"""
_INTERRUPTED = "interrupted"
_NO_RESULT = (_INTERRUPTED, Outcome.STOPPED, Outcome.UNAVAILABLE)
_CUT_OFF = (Outcome.STOPPED, Outcome.TIMED_OUT, Outcome.OVER_BUDGET)
_WORKDIR_FILE = "workdir"
_BEFORE_A_SCRIPT = re.compile(r"python[\d.]*|node|(?:ba|z)?sh|ruby|perl|deno|bun|uv|run|-[^mc].*")


@dataclass(frozen=True)
class Bench:
    """Where a run holds a comparison's trials. Each thread needs one with a store of its own."""

    store: Store
    run: Run
    comparison: Comparison
    held_locks: tuple[int, ...]

    @property
    def source(self) -> Source:
        settings = settings_in_force(self.store, self.run.id)
        stopped = partial(halt_if_due, self.store, self.run.id)
        return Source(self.run.root, settings, self.held_locks, stopped)


def run_trial(bench: Bench, slot: Slot, arm: ArmName) -> SessionResult:
    """Run and score a trial. One whose session was stopped, or met an outage, is left void."""
    store, run, setup = bench.store, bench.run, bench.comparison.arm(arm)
    task, session_id = bench.comparison.tasks[slot.task], str(uuid.uuid4())
    # Neither folder's name may tell the agent which arm it is in.
    owners, folder = (run.project_id, run.id, None), f"sessions/{session_id[:13]}-trial"
    agent = Agent.model_validate(setup.agent)
    session = Session(session_id, *owners, trials.STAGE, agent.name, setup.agent_json, folder, 0)
    scratch = _scratch(store, session)
    try:
        compared = bench.comparison.changed_files
        checkout = make_checkout(bench.source, task, scratch / "work", setup.files, compared)
        halt_if_due(store, run.id, spending=True)
    except Exception:
        remove(scratch)
        raise
    write_atomically(runs.folder(store, run.id) / folder / _WORKDIR_FILE, checkout.root.name)

    limits = bench.source.settings.limits
    names = {"TALLOW_STAGE": trials.STAGE, "TALLOW_STORY": f"task-{slot.task + 1}"}
    spec = replace(
        _spec(store, session),
        agent=anchored(agent, run.root),
        prompt=PROMPT.format(request=task.request),
        timeout_seconds=limits.session_timeout_min * 60,
        stall_seconds=limits.stall_timeout_min * 60,
        max_repeated_failures=limits.max_repeated_failures,
        held_locks=bench.held_locks,
        environment={**checkout.variables, **names, "TALLOW_MODEL": agent.model or ""},
        seclusion=_seclusion(bench, checkout.root),
    )
    trial = Trial(session_id, bench.comparison.id, slot.task, slot.pair, arm)
    with store.write():
        sessions.add(store, replace(session, started_at=time.time()))
        trials.add(store, trial)
    cap_tokens = bench.comparison.max_tokens_per_trial
    result = SessionMeter(store, session, Naming(agent), cap_tokens).run(spec)
    if result.outcome is Outcome.FAILED and due_halt(store, run.id):
        # Whatever stops the run, such as a shutdown, may have reached the agent first.
        result = replace(result, outcome=Outcome.STOPPED)
    elif result.outcome is Outcome.FAILED and not sessions.get(store, session_id).usage.raw:
        result = replace(result, outcome=Outcome.UNAVAILABLE)
    incomplete = result.cut_off or result.outcome in _CUT_OFF
    words = {"reply": result.reply, "cause": result.cause}
    sessions.end(store, session_id, result.outcome, incomplete=incomplete, **words)
    conclude(bench, trial)
    return result


def conclude(bench: Bench, trial: Trial) -> None:
    """Score an open trial, or void it if it has no result. Its agent must be gone."""
    store = bench.store
    if (session := sessions.get(store, trial.session_id)).ended_at is None:
        spec = _spec(store, session)
        if spec.folder.exists():
            SessionMeter(store, session, Naming(spec.agent)).record(recount(spec))
        cause = "Its worker died."
        sessions.end(store, session.id, _INTERRUPTED, reply="", cause=cause, incomplete=True)
        session = sessions.get(store, session.id)
    scratch = _scratch(store, session)
    if session.outcome in _NO_RESULT or not scratch.exists():
        void(bench, trial, session.cause or "Its work is gone.")
    else:
        trial = _measured(bench, trial, session)
        reason = _why_it_failed(bench, trial, session)
        _save(bench, replace(trial, state="failed" if reason else "passed", reason=reason))
    remove(scratch)


def void(bench: Bench, trial: Trial, reason: str) -> None:
    _save(bench, replace(trial, state="void", reason=reason))


def remove_unused_checkouts(bench: Bench) -> None:
    """Remove what killed workers left, in the project's runs of this kind, for no open trial."""
    store = bench.store
    waiting = {session_id[:13] for session_id in trials.open_ids(store)}
    # Only one run of a kind is live, so none of these is making a checkout.
    for run in runs.of_project(store, bench.run.project_id):
        if run.kind is bench.run.kind:
            for folder in runs.folder(store, run.id).glob("checkouts/*"):
                if folder.name not in waiting:
                    remove(folder)


def anchored(agent: Agent, root: Path) -> Agent:
    """Return the agent with today's own program or script, which an old commit may lack.

    Any other path stays as it is, since the agent may edit what it names.
    """
    command = [*agent.command]
    for number, word in enumerate(command):
        if (number or "/" in word) and os.path.isfile(root / word):  # noqa: PTH113 (never raises)
            command[number] = str(root / word)
        if not _BEFORE_A_SCRIPT.fullmatch(Path(word).name):
            break
    return agent.model_copy(update={"command": tuple(command)})


def _why_it_failed(bench: Bench, trial: Trial, session: Session) -> str:
    comparison = bench.comparison
    cap_tokens = comparison.max_tokens_per_trial
    if 0 < cap_tokens < session.usage.weighted(comparison.cache_read_weight):
        return f"It passed trials.max_tokens_per_trial ({cap_tokens:,})."
    if session.outcome != Outcome.COMPLETED:
        return session.cause or f"Its session ended as {session.outcome}."
    spec, folder = _spec(bench.store, session), _scratch(bench.store, session) / "exam"
    scored = score(bench.source, comparison.tasks[trial.task], spec.workdir, folder)
    write_atomically(spec.folder / "tests.log", redact_known(scored.output))
    return "" if scored.passed else scored.reason


def _measured(bench: Bench, trial: Trial, session: Session) -> Trial:
    opened = _opened_a_skill(_spec(bench.store, session), bench.comparison.changed_skills)
    if session.estimated or not session.usage.raw:
        return replace(trial, opened_skill=opened)
    spends = spend.query(bench.store, spend.of_session(session.id), spend.BY_MODEL)
    cost = dollars((each.model_usage for each in spends), bench.source.settings.prices)
    tokens = session.usage.weighted(bench.comparison.cache_read_weight)
    return replace(
        trial, tokens=tokens, usd=None if cost.unpriced else cost.usd, opened_skill=opened
    )


def _opened_a_skill(spec: SessionSpec, skills: list[str]) -> bool | None:
    """Return whether a tool call read or invoked one of the skills, if its calls can be seen."""
    if not skills:
        return None
    adapter, names = adapter_class(spec.agent.name), "|".join(map(re.escape, skills))
    logs = (launch.stdout for launch in launches(spec) if launch.stdout.exists())
    calls = [call.action for log in logs for call in adapter.calls().read(log.read_bytes())]
    if not calls and adapter.profile.is_users_program:
        return None
    opens = re.compile(rf'(?:{names})/SKILL\.md|^\w*[Ss]kill .*"(?:{names})"')
    return any(map(opens.search, calls))


def _save(bench: Bench, trial: Trial) -> None:
    tasks = bench.comparison.tasks
    title = f"task {trial.task + 1} of {len(tasks)}, pair {trial.pair + 1}, {trial.arm} arm"
    spent = "" if trial.tokens is None else f", {trial.tokens:,} weighted tokens"
    with bench.store.write():
        trials.save(bench.store, trial)
        journal.append(
            bench.store,
            bench.run.id,
            EventKind.TRIAL_END,
            title,
            f"{trial.state}{spent}. {trial.reason}",
            session=trial.session_id,
            task=tasks[trial.task].id,
            arm=trial.arm,
            status=trial.state,
            weighted=trial.tokens,
        )


def _seclusion(bench: Bench, workdir: Path) -> Seclusion:
    """Return where the answer could be read, less the environments that lend their packages."""
    root, git = bench.run.root, Git(bench.run.root)
    listed = git.run("worktree", "list", "--porcelain").split("\n")
    trees = [
        Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")
    ]
    objects = root / git.run("rev-parse", "--git-common-dir")
    places = {path.resolve() for path in (root, objects, *trees, bench.store.directory)}
    hidden = [path for path in places if path.exists() and places.isdisjoint(path.parents)]
    lent = (folder.parent.resolve() for folder in replaced_folders(Worktree.of(root, workdir)))
    return Seclusion(tuple(sorted(hidden)), (workdir.parent, *sorted({*lent} - places)))


def _scratch(store: Store, session: Session) -> Path:
    return runs.folder(store, session.run_id) / "checkouts" / session.id[:13]


def _spec(store: Store, session: Session) -> SessionSpec:
    folder = runs.folder(store, session.run_id) / session.folder
    name = path.read_text() if (path := folder / _WORKDIR_FILE).exists() else ""
    workdir = (_scratch(store, session) / "work" / name).resolve()
    agent = Agent.model_validate_json(session.agent_settings)
    return SessionSpec(session.id, agent, workdir, folder, prompt="")
