"""Keep the tasks that teach an edit apart from those that judge it."""

from collections.abc import Sequence

from tallow.config.models import Settings
from tallow.night.by_trials.draft import rule_key
from tallow.night.cycle import Cycle
from tallow.night.tasks.harvest import Harvest
from tallow.night.tasks.task import TaskSets
from tallow.store.trials import Trial
from tallow.system.git import Git
from tallow.system.redact import redact
from tallow.system.text import shortened
from tallow.trials.gate import fewest_tasks_to_accept, plan_for
from tallow.trials.task import TrialTask

_QUOTED_CHARS = 1_000
# A session does not say what it committed, so any commit this near its end may be its work.
_NEAR_SECONDS = 12 * 3_600


def spare_tasks(count: int, settings: Settings) -> int | None:
    """Return how many tasks may teach and leave enough for a verdict. None if all are too few."""
    table, spare = settings.trials, None
    for taken in range(count):
        if not fewest_tasks_to_accept(
            plan_for(min(count - taken, table.max_tasks), table.max_trials)
        ):
            break
        spare = taken
    return spare


def trial_lesson(task: TrialTask, trial: Trial) -> str:
    parts = {"request": task.request, "answer": trial.closing_words, "why": trial.reason}
    quoted = {tag: shortened(redact(text), _QUOTED_CHARS) for tag, text in parts.items()}
    return "\n".join(f"<{tag}>{text}</{tag}>" for tag, text in quoted.items())


def behind_text_tasks(cycle: Cycle, sets: TaskSets, tasks: Sequence[TrialTask]) -> list[str]:
    """Return the ids of the trial tasks that may be the same work as a text task."""
    taught = [*sets.train, *sets.val]
    requests = {rule_key(task.intent) for task in taught}
    names = {name for task in taught for name in (task.id, *task.source_sessions)}
    harvest = cycle.inputs.harvest(lambda: Harvest(0, 0, (), ()))
    ends = [digest.ended_at for digest in harvest.digests if digest.id in names]

    def is_the_same_work(task: TrialTask) -> bool:
        if {rule_key(task.request), rule_key(task.title)} & requests:
            return True
        if {task.id, task.commit, task.story} & names:
            return True
        times = ends and Git(cycle.run.root).run("log", "-1", "--format=%at", task.commit)
        return any(abs(float(times or 0) - end) < _NEAR_SECONDS for end in ends)

    return [task.id for task in tasks if is_the_same_work(task)]
