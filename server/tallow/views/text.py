"""Which read-only document of a story is meant."""

from dataclasses import dataclass
from typing import Literal

from tallow.store.runs import Run
from tallow.store.stories import Progress, StoredStory
from tallow.system.text import safe_name

TextKind = Literal["log", "diff"]


@dataclass(frozen=True)
class Text:
    kind: TextKind
    run: Run
    story: StoredStory
    progress: Progress
    session_id: str | None
    """None for all of the story's sessions in the run."""

    @property
    def name(self) -> str:
        return f"{safe_name(self.story.key)}.{'tallow-log' if self.kind == 'log' else 'diff'}"
