"""Which stories a run takes."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from tallow.backlog.model import Backlog, Status, Story


@dataclass(frozen=True)
class Selection:
    story: str | None = None
    epic: str | None = None
    max_stories: int | None = None


def to_options(backlog_name: str, selection: Selection) -> dict[str, Any]:
    return {"backlog": backlog_name, "selection": asdict(selection)}


def from_options(options: dict[str, Any]) -> tuple[str, Selection]:
    return options["backlog"], Selection(**options["selection"])


def queue(backlog: Backlog, selection: Selection, begun: Collection[str] = ()) -> list[Story]:
    """The stories left, in order. One that is named may already be under way in the backlog."""

    def wanted(story: Story) -> bool:
        if selection.story is not None:
            return story.key == selection.story and story.status not in (
                Status.DONE,
                Status.SKIPPED,
            )
        return story.status is Status.TODO and selection.epic in (None, story.epic)

    left = [s for s in backlog.stories if s.startable and s.key not in begun and wanted(s)]
    return left if selection.max_stories is None else left[: selection.max_stories - len(begun)]
