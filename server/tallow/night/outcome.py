"""What a night found."""

from dataclasses import dataclass, field

from tallow.night.consolidation import Consolidation
from tallow.night.edit import Change
from tallow.night.replay import Result
from tallow.night.task import Task


@dataclass(frozen=True)
class Group:
    """The tasks of one skill in the fan-out."""

    skill_name: str
    task_count: int
    consolidation: Consolidation | None = None
    reason: str = ""


@dataclass
class Outcome:
    session_count: int = 0
    harvested_until: float | None = None
    tasks: list[Task] = field(default_factory=list)
    mining_notes: list[str] = field(default_factory=list)
    main: Consolidation | None = None
    held_out: list[Result] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)

    def consolidations(self) -> list[Consolidation]:
        return [c for c in (self.main, *(group.consolidation for group in self.groups)) if c]

    def changes(self) -> list[Change]:
        return [change for each in self.consolidations() for change in each.changes()]
