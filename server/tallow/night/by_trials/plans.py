"""Plan an edit's trials, and say why a plan had to be made again."""

from collections.abc import Callable, Sequence

from tallow.config.models import Settings
from tallow.store.database import Store
from tallow.system.text import listing
from tallow.trials.comparison import Arm, Comparison
from tallow.trials.planning import plan_comparison
from tallow.trials.task import TrialTask


def plan_for_edit(
    store: Store,
    project_id: str | None,
    settings: Settings,
    arms: tuple[Arm, Arm],
    taught_by: Sequence[str],
    tasks: Callable[[], Sequence[TrialTask]],
) -> Comparison:
    """Return the comparison of the arms on the newest tasks that did not teach the edit."""

    def judges() -> list[TrialTask]:
        return [task for task in tasks() if task.id not in taught_by][: settings.trials.max_tasks]

    return plan_comparison(store, project_id, settings, *arms, judges, taught_by)


def what_changed(before: Comparison, now: Comparison) -> str:
    old, new = before.old, now.old
    names = sorted(n for n in {*old.files, *new.files} if old.files.get(n) != new.files.get(n))
    the = "the" if names else "The"
    if old.agent_label != new.agent_label:
        names.append(f"{the} agent (now {new.agent_label})")
    elif old.agent != new.agent:
        names.append(f"{the} settings under [agent]")
    return f"{listing(names) if names else 'A limit under [trials], or cache_read_weight,'} changed"
