"""A comparison of two set-ups, with all that was frozen when it was first asked for."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from tallow.store import trials
from tallow.store.database import Store
from tallow.store.trials import ArmName
from tallow.trials.gate import Plan
from tallow.trials.task import TrialTask

ARMS: tuple[ArmName, ...] = ("old", "new")
_SKILL_FILE = "SKILL.md"


@dataclass(frozen=True)
class Arm:
    """One set-up: who works, and what it is told."""

    agent: Mapping[str, Any]
    """The settings under [agent], as plain values."""
    files: Mapping[str, str]
    """The text of every instruction file, by its path in the project."""

    def with_files(self, changes: Mapping[str, str | None]) -> "Arm":
        """Return the arm with these files written, or removed where the text is None."""
        files = {**self.files, **changes}
        return Arm(self.agent, {name: text for name, text in files.items() if text is not None})

    @property
    def agent_json(self) -> str:
        return json.dumps(self.agent, sort_keys=True)

    @property
    def agent_label(self) -> str:
        name, model = self.agent["name"], self.agent["model"]
        return f"{name} with {model}" if model else str(name)


@dataclass(frozen=True)
class Comparison:
    id: int
    """This is 0 until it is stored."""
    digest: str
    old: Arm
    new: Arm
    tasks: tuple[TrialTask, ...]
    """In the order that they bet."""
    pairs: int
    """The pairs of trials on each task."""
    max_tokens_per_trial: int
    cache_read_weight: float

    @property
    def plan(self) -> Plan:
        return Plan(len(self.tasks), self.pairs)

    def arm(self, name: ArmName) -> Arm:
        return self.old if name == "old" else self.new

    @property
    def changes_agent(self) -> bool:
        return self.old.agent != self.new.agent

    @property
    def changed_files(self) -> list[str]:
        old, new = self.old.files, self.new.files
        return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))

    @property
    def changed_skills(self) -> list[str]:
        """The names of the skills that the arms differ in."""
        files = map(PurePosixPath, {*self.old.files, *self.new.files})
        folders = {file.parent for file in files if file.name == _SKILL_FILE}
        changed = {each for name in self.changed_files for each in PurePosixPath(name).parents}
        return sorted({folder.name for folder in folders & changed})

    @property
    def subject(self) -> str:
        """What is being tried, in a few words."""
        agents = [f"{self.new.agent_label} in place of {self.old.agent_label}"] * self.changes_agent
        files = [f"a change to {', '.join(changed)}"] if (changed := self.changed_files) else []
        return ", and ".join(agents + files)

    def to_json(self) -> str:
        arms = {name: self.arm(name) for name in ARMS}
        return json.dumps(
            {
                **{name: {"agent": arm.agent, "files": arm.files} for name, arm in arms.items()},
                "tasks": [task.to_json() for task in self.tasks],
                "pairs": self.pairs,
                "max_tokens_per_trial": self.max_tokens_per_trial,
                "cache_read_weight": self.cache_read_weight,
            }
        )


def load_comparison(store: Store, comparison_id: int) -> Comparison:
    row = trials.comparison(store, comparison_id)
    frozen = json.loads(row["frozen"])
    old, new = (Arm(frozen[name]["agent"], frozen[name]["files"]) for name in ARMS)
    return Comparison(
        id=comparison_id,
        digest=row["digest"],
        old=old,
        new=new,
        tasks=tuple(map(TrialTask.from_json, frozen["tasks"])),
        pairs=frozen["pairs"],
        max_tokens_per_trial=frozen["max_tokens_per_trial"],
        cache_read_weight=frozen["cache_read_weight"],
    )
