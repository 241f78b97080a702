"""What a run would do, and whether it may start. Nothing here spends."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from tallow.backlog.files import read_backlog
from tallow.backlog.locate import find_backlog
from tallow.backlog.model import Backlog, Story
from tallow.config.models import Settings
from tallow.stories.selection import Selection, queue
from tallow.stories.workspace import Workspace
from tallow.system.errors import InputError, RefusedError
from tallow.system.text import listing

NO_VERIFY = "No verify commands are set, so any change passes. Set stories.verify in tallow.toml."


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    stories: list[Story]
    warnings: list[str]


def plan_stories(root: Path, settings: Settings, selection: Selection) -> Plan:
    backlog = read_backlog(find_backlog(root, settings.stories.backlog))
    if not backlog.stories:
        raise InputError(backlog.problems)
    chosen = queue(backlog, selection)
    if not chosen:
        _refuse_a_mistaken_selection(backlog, selection)
    warnings = [str(problem) for problem in backlog.problems]
    if chosen and not settings.stories.verify:
        warnings.append(NO_VERIFY)
    return Plan(Workspace(root, backlog.path.relative_to(root).as_posix()), chosen, warnings)


def refuse_an_unready_repository(workspace: Workspace) -> None:
    if not workspace.git.has_commit():
        raise RefusedError("The repository has no commit yet. Make a first one, then run again.")
    if not workspace.git.has_identity():
        raise RefusedError("git does not know who you are. Set user.name and user.email.")
    if message := dirty_tree_message(workspace):
        raise RefusedError(message)


def dirty_tree_message(workspace: Workspace) -> str | None:
    changed = workspace.work_since("HEAD")
    if not changed:
        return None
    return f"The work tree has uncommitted changes: {listing(changed)}. Commit or stash them first."


def _refuse_a_mistaken_selection(backlog: Backlog, selection: Selection) -> None:
    name = backlog.path.name
    if (key := selection.story) is not None:
        story = backlog.find(key)
        if story is None:
            near = get_close_matches(key, [story.key for story in backlog.stories], n=1)
            hint = f" Did you mean {near[0]}?" if near else ""
            raise RefusedError(f"{name} has no story {key}.{hint}")
        if not story.startable:
            raise InputError(backlog.problems)
        raise RefusedError(f"{name}:{story.line}: {key} is {story.status}, so it is not started.")
    if selection.epic is not None and all(s.epic != selection.epic for s in backlog.stories):
        raise RefusedError(f"{name} has no epic {selection.epic}.")
