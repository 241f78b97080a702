"""Run a night in its worker, and leave behind its report, its proposals and its history."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import msgspec

from tallow.meter.budget_status import budget_status_of, night_budget
from tallow.meter.halt import Halt, pause
from tallow.meter.in_force import settings_in_force
from tallow.meter.window_caps import window_caps_in_force
from tallow.models import handoff
from tallow.models.choose import ROLES, open_model
from tallow.models.contract import Model, ModelError, Role
from tallow.night.account import Account
from tallow.night.cycle import Cycle
from tallow.night.edits.staging import Change, pending, stage
from tallow.night.folder import UNREVIEWED, Evidence, Inputs, redacted
from tallow.night.outcome import Outcome, add_findings
from tallow.night.report import GateAction, Report, StepTokens, Tokens, report_page
from tallow.night.steps import AnswersWanted, Caller, Steps
from tallow.night.tasks.files import task_to_json
from tallow.night.tasks.task import Task
from tallow.store import journal, nights, runs, sessions
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.nights import PastNight
from tallow.store.runs import Run, State
from tallow.system.files import write_atomically


def run_night(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Run the night and return its summary, or raise Halt if it ends sooner."""
    settings, folder = settings_in_force(store, run.id), runs.folder(store, run.id)
    is_capped = bool(window_caps_in_force(store, run.id, settings.limits))
    models = {
        role: open_model(
            settings,
            role,
            root=run.root,
            run_folder=folder,
            held_locks=held_locks,
            needs_windows=is_capped,
        )
        for role in ROLES
    }
    return run_night_with(store, run, models, held_locks)


def run_night_with(
    store: Store, run: Run, models: Mapping[Role, Model], held_locks: tuple[int, ...] = ()
) -> str:
    settings, folder = settings_in_force(store, run.id), runs.folder(store, run.id)
    evidence = Evidence(folder, settings.night)
    account = Account(store, run, models["target"].label)
    steps = Steps(account, Caller(account, models, evidence, settings.night.concurrency), evidence)
    cycle = Cycle(store, run, settings, Inputs(run.root, folder), steps)
    by_trials = None
    if settings.night.gate_mode == "trials":
        from tallow.night.by_trials.night import TrialNight

        by_trials = TrialNight(cycle, held_locks)
    config = settings.night.model_dump(exclude={"model", "optimizer"})
    config |= settings.limits.model_dump()
    labels = {"model": models["target"].label, "optimizer": models["optimizer"].label}
    evidence.log("cycle", "start", project=str(run.root), config=config, **labels)
    handoff.clear_prompts(folder)
    try:
        (by_trials or cycle).run_steps()
    except AnswersWanted as wanted:
        path = handoff.write_prompts(folder, wanted.prompts)
        reason = f"Prompts are waiting for your answers ({len(wanted.prompts)}): {path}"
        raise pause(reason) from None
    except ModelError as error:
        account.close()
        # A night that had finished keeps its report, which is the evidence for its proposals.
        if not any(event.kind == EventKind.NIGHT_END for event in journal.of_run(store, run.id)):
            report = _report(cycle, Outcome(tasks=cycle.outcome.tasks))
            report.gate_action = GateAction.FAILED
            report.notes, report.no_edits_reason = [str(error)], str(error)
            _write_reports(cycle, report)
        raise Halt(State.FAILED, str(error)) from error
    finally:
        account.close()

    report = _report(cycle, cycle.outcome)
    if by_trials:
        by_trials.add_findings(report)
    _write_reports(cycle, report)
    words = "report written", str(folder / "report.md")
    with store.write():
        journal.append(
            store,
            run.id,
            EventKind.NIGHT_END,
            *words,
            gate_action=report.gate_action,
            budget_stopped=report.budget_stopped,
        )
        if not report.dry_run:
            _record(cycle, report, by_trials.record() if by_trials else cycle.outcome.changes())
    return report.headline


def _report(cycle: Cycle, outcome: Outcome) -> Report:
    store, run = cycle.store, cycle.run
    budget = night_budget(store, run.id)
    shown = replace(budget, cache_read_weight=run.display_weight)
    report = Report(
        run=run.id,
        run_dir=str(runs.folder(store, run.id)),
        night=nights.number_for(store, run.project_id, run.id),
        project=str(run.root),
        dry_run=run.options.dry_run,
        started_at=_instant(run.started_at),
        ended_at=_instant(time.time()),
        gate_no_regression=cycle.settings.night.gate_no_regression,
        max_tokens_per_night=budget.cap,
        tokens_used=shown.weighted,
        usage=Tokens(**shown.as_json()),
        estimated=budget.estimated,
        steps=[
            StepTokens(step.stage, **budget_status_of(step, run.display_weight).as_json())
            for step in sessions.of_run(store, run.id)
        ],
    )
    add_findings(report, outcome, cycle.steps.skipped, budget)
    return report


def _write_reports(cycle: Cycle, report: Report) -> None:
    folder, caller, main = cycle.inputs.run_folder, cycle.steps.caller, cycle.outcome.main
    diagnostics = {
        "gate_action": report.gate_action,
        "calls": {
            "paid": caller.paid_calls,
            "from_checkpoints": caller.reused_calls,
            "failed_tries": caller.failed_tries,
        },
        "skipped_steps": [*map(str, cycle.steps.skipped)],
        "failures": [
            {"task_id": result.task.id, "why": result.score.why, "answer": result.answer}
            for result in (main.training + main.validation if main else ())
            if result.score and result.failed
        ],
    }
    clean = redacted(report.as_json()) | {"run_dir": report.run_dir, "project": report.project}
    write_atomically(folder / "report.md", report_page(msgspec.convert(clean, Report)))
    write_atomically(folder / "report.json", json.dumps(clean, indent=2) + "\n")
    diagnostics = redacted(diagnostics, cycle.settings.night.evidence_max_chars)
    write_atomically(folder / "diagnostics.json", json.dumps(diagnostics, indent=2))
    if report.held_out_test:
        cycle.steps.evidence.log("test", "held_out_score", **clean["held_out_test"])
    ending = "gate_action", "accepted", "tokens_used", "max_tokens_per_night", "budget_skipped"
    cycle.steps.evidence.log("cycle", "end", **{member: clean[member] for member in ending})


def _record(cycle: Cycle, report: Report, changes: Sequence[Change]) -> None:
    """Stage the proposals and store the history. This costs no tokens, so no cap skips it."""
    store, run, outcome = cycle.store, cycle.run, cycle.outcome
    scores = report.baseline_score, report.candidate_score
    past = PastNight(run.id, run.project_id, report.night, report.gate_action, *scores)
    with store.write():
        stage(store, run, changes)
        nights.record(store, past)
        if not cycle.inputs.has(UNREVIEWED):
            nights.archive(store, run.project_id, _for_the_archive(outcome.tasks))
        if outcome.harvested_until is not None:
            nights.advance_harvest(store, run.project_id, outcome.harvested_until)
        waiting = pending(store, run.project_id)
        if staged := [proposal.name for proposal in waiting if proposal.run_id == run.id]:
            journal.withdraw_notifications(store, run.project_id, [EventKind.PROPOSAL_READY])
            words = f"night {report.night} has a proposal", f"edits to {', '.join(staged)}"
            journal.append(
                store, run.id, EventKind.PROPOSAL_READY, *words, Urgency.NOTIFY, files=staged
            )


def _for_the_archive(tasks: Iterable[Task]) -> list[dict[str, object]]:
    """Return the tasks redacted, leaving out any whose checks the redaction would change."""
    pairs = ((task, redacted(task)) for task in map(task_to_json, tasks))
    return [clean for task, clean in pairs if clean.get("judge") == task.get("judge")]


def _instant(timestamp: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(timestamp))
