"""The night's first step: from the day's sessions to tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from tallow.config.models import Settings
from tallow.models.choose import model_settings
from tallow.models.contract import Prompt
from tallow.night.caller import Call
from tallow.night.digest import Digest
from tallow.night.evidence import Evidence
from tallow.night.harvest import Harvest
from tallow.night.heuristic_miner import guess_tasks
from tallow.night.inputs import Inputs
from tallow.night.mined_tasks import Finds
from tallow.night.model_miner import mining_prompt, read_reply
from tallow.night.steps import MINING, Step, Steps
from tallow.night.task import Task
from tallow.night.task_json import task_to_json

_REPLIES = "miner-replies"


@dataclass(frozen=True)
class Mined:
    tasks: list[Task] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def mine(found: Harvest, steps: Steps, inputs: Inputs, settings: Settings) -> Mined:
    """Nothing, if the budget skipped the step."""
    digests, finds = found.digests, Finds()
    for digest in digests:
        new = sum(exchange.is_new for exchange in digest.exchanges)
        facts = {"n_user_prompts": new, "feedback_signals": digest.corrections}
        steps.evidence.log(
            "harvest", "session", session_id=digest.id, source=digest.source, **facts
        )
    prompts = mining_prompts(digests, settings)

    def ask(step: Step) -> None:
        calls = [Call("mine", p, digest.id) for p, digest in zip(prompts, digests, strict=True)]
        replies = step.ask(calls)
        inputs.frozen(_REPLIES, lambda: replies)

    if prompts and not inputs.has(_REPLIES) and not steps.run(MINING, ask, lambda: prompts):
        return Mined()
    # Frozen, so that a resume with another miner still has the tasks that it paid to replay.
    if replies := inputs.frozen(_REPLIES, list):
        for digest, reply in zip(digests, replies, strict=True):
            parse_ok = read_reply(digest, reply, finds)
            exchange = {
                "prompt": mining_prompt(digest).user,
                "raw_reply": reply,
                "parse_ok": parse_ok,
            }
            steps.evidence.log("mine", "miner_exchange", session_id=digest.id, **exchange)
    else:
        guess_tasks(digests, finds, one_offs=False)
    _log_finds(steps.evidence, finds)
    return _chosen(finds, len(digests), settings)


def mine_for_review(found: Harvest, settings: Settings) -> Mined:
    """Free. It keeps requests that were made once and never corrected, for a person to judge."""
    finds = Finds()
    guess_tasks(found.digests, finds, one_offs=True)
    return _chosen(finds, len(found.digests), settings)


def mining_prompts(digests: Sequence[Digest], settings: Settings) -> list[Prompt]:
    """There are none where heuristics mine."""
    by_model = settings.night.llm_mine and model_settings(settings, "optimizer").backend != "mock"
    return [*map(mining_prompt, digests)] if by_model else []


def log_ready(evidence: Evidence, tasks: Sequence[Task]) -> None:
    for task in tasks:
        grading = {"reference_kind": task.grading, "checks": msgspec.to_builtins(task.checks)}
        about = {"task_id": task.id, "split": task.split, "origin": task.origin}
        evidence.log("mine", "task_ready", **about, **grading, rubric=task.reference)


def _log_finds(evidence: Evidence, finds: Finds) -> None:
    for task in finds.tasks:
        evidence.log("mine", "task_mined", task_id=task.id, task=task_to_json(task))
    for session_id, reason in finds.dropped:
        evidence.log("mine", "dropped", session_id=session_id, reason=reason)


def _chosen(finds: Finds, session_count: int, settings: Settings) -> Mined:
    tasks, most, notes = finds.merged(), settings.night.max_tasks_per_night, finds.notes()
    if len(tasks) > most:
        notes.append(f"max_tasks_per_night kept {most:,} of {len(tasks):,} mined tasks.")
    if session_count and not tasks:
        notes.append(
            f"The sessions ({session_count:,}) held no task that can be checked. "
            "Nights learn most from the times that you corrected an agent."
        )
    return Mined(tasks[:most], notes)
