"""Say, before anything is spent, what could make a comparison worth less than it seems."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tallow.agents import SHARED_SKILL_FOLDER, profile
from tallow.trials.comparison import Arm, Comparison
from tallow.trials.gate import can_accept_a_saving


def warnings_of(root: Path, comparison: Comparison) -> list[str]:
    found: list[str] = []
    for name in comparison.changed_files:
        arm = comparison.new if name in comparison.new.files else comparison.old
        found += _unread(root, arm, name)
    for arm in (comparison.old, comparison.new):
        agent = profile(arm.agent["name"])
        if not (agent.sandbox_hides_files and arm.agent["sandbox"]):
            found.append(
                f"Nothing keeps the {agent.name} agent from reading your checkout, which holds the "
                "answers. A trial in which it looks there may pass unfairly."
            )
    if not can_accept_a_saving(comparison.plan):
        found.append(
            f"With {comparison.plan.tasks} tasks, only a change that passes more often can be "
            "shown to be better. They are too few to accept one that only costs less."
        )
    return [*dict.fromkeys(found)]


def _unread(root: Path, arm: Arm, name: str) -> Iterator[str]:
    agent, path = profile(arm.agent["name"]), PurePosixPath(name)
    if agent.is_users_program:
        return
    read = agent.memory_files_read(root, lambda each: each in arm.files or (root / each).exists())
    linked = {(root / each).resolve() for each in read}
    folders = [agent.skill_folder, *agent.project_files]
    folders += [SHARED_SKILL_FOLDER] * agent.reads_shared_skills
    is_read = (
        path.name in read
        or (root / name).resolve() in linked
        or any(str(parent) in folders for parent in path.parents)
        or any(name in arm.files.get(each, "") for each in read)
    )
    if not is_read:
        yield (
            f"{agent.title} reads {' and '.join(read)} here, and is not sent {name}. "
            "The change is unlikely to have any effect."
        )
