"""Work out what a run would do, and whether it may start. Nothing here spends."""

import os
import shutil
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from tallow.backlog.bmad import dev_skill_needs_uv
from tallow.backlog.deferrals import deferred_work_path
from tallow.backlog.files import read_backlog, read_backlog_text
from tallow.backlog.locate import Search
from tallow.backlog.model import Backlog, Status, Story
from tallow.checkouts.other_code import why_other_code_in_any_worktree
from tallow.config.load import SETTINGS_FILE, setting_line
from tallow.config.models import Settings
from tallow.config.templates import read_templates
from tallow.store.runs import Selection
from tallow.stories.issues.withdrawn import entries_to_sweep
from tallow.stories.selection import done_keys, foresee, open_entries, passed_over, why_waiting
from tallow.stories.workspace import Workspace
from tallow.system.errors import InputError, Problem, RefusedError
from tallow.system.text import listing

NO_VERIFY = "No verify commands are set, so any change passes. Set stories.verify in tallow.toml."
NO_UV = "BMAD's dev skill halts without uv, which is not on PATH."


@dataclass(frozen=True)
class Plan:
    workspace: Workspace
    stories: list[Story]
    warnings: list[str]
    held_back: list[str]
    """Each cause that keeps unfinished work from starting. A finished backlog has none."""


def plan_stories(search: Search, settings: Settings, selection: Selection) -> Plan:
    read_templates(root := search.root, settings.prompts)
    backlog = search.read(search.backlog)
    if not (backlog.stories or settings.stories.github_label):
        raise InputError(backlog.problems)
    chosen, stuck = foresee(backlog, selection)
    if not chosen:
        _refuse_a_mistaken_selection(backlog, selection)
    warnings = [str(problem) for problem in backlog.problems]
    if settings.stories.github_label and warnings:  # Strangers decide how many there are.
        warnings = ["\n".join(problem.message for problem in backlog.problems)]
    if stuck:
        warnings.append(f"Not started: {listing(stuck, 5)}")
    if left := passed_over(backlog, selection):
        groups = (f"{listing(keys, 8)} ({reason})" for reason, keys in left.items())
        warnings.append(f"Passed over: {'; '.join(groups)}")
    if chosen and not settings.stories.verify:
        warnings.append(NO_VERIFY)
    if chosen and dev_skill_needs_uv(root) and not shutil.which("uv"):
        warnings.append(NO_UV)
    held_back = _mistakes_in_unfinished_work(backlog)
    held_back += [f"{key} is {reason}." for reason, keys in left.items() for key in keys]
    held_back += [f"Not started: {each}." for each in stuck]
    workspace = Workspace(root, backlog.path.relative_to(root).as_posix())
    return Plan(workspace, chosen, warnings, held_back)


def plan_sweep(search: Search, settings: Settings) -> Plan:
    read_templates(root := search.root, settings.prompts)
    stories = search.backlog_if_any()
    path = deferred_work_path(root, stories)
    backlog = read_backlog(path)
    if any(problem.severity == "error" for problem in backlog.problems) and not backlog.stories:
        raise InputError(backlog.problems)
    names = (each.relative_to(root).as_posix() for each in (path, stories) if each)
    workspace = Workspace(root, *names)
    entries = entries_to_sweep(workspace)
    warnings = [str(problem) for problem in backlog.problems]
    taken = {entry.key for entry in entries}
    if left := [entry.key for entry in open_entries(backlog) if entry.key not in taken]:
        warnings.append(f"Passed over: {listing(left)} (the GitHub issue is no longer let in)")
    if entries and not settings.stories.verify:
        warnings.append(NO_VERIFY)
    held_back = _mistakes_in_unfinished_work(backlog)
    held_back += [f"The GitHub issue behind {key} is no longer let in." for key in left]
    return Plan(workspace, entries, warnings, held_back)


def _mistakes_in_unfinished_work(backlog: Backlog) -> list[str]:
    done = {(backlog.file_of(s), s.line) for s in backlog.stories if s.status is Status.DONE}
    problems = backlog.problems if backlog.stories else ()
    return [
        f"{p.path.name}:{p.line}: {p.message}" for p in problems if (p.path, p.line) not in done
    ]


def refuse_an_unready_repository(workspace: Workspace, settings: Settings) -> None:
    if not workspace.git.has_commit():
        raise RefusedError("The repository has no commit yet. Make a first one, then run again.")
    workspace.remove_drafts()
    if workspace.deferred_work.exists():  # Every story's end reads it, after the spending.
        read_backlog_text(workspace.deferred_work)
    if not workspace.git.has_identity():
        raise RefusedError("git does not know who you are. Set user.name and user.email.")
    if settings.stories.isolation == "worktree":
        refuse_a_mistaken_seed(workspace, settings)
        _refuse_checks_of_other_code(workspace, settings)
    elif message := dirty_tree_message(workspace):
        raise RefusedError(message)


def dirty_tree_message(workspace: Workspace) -> str | None:
    changed = workspace.uncommitted_work()
    if not changed:
        return None
    return f"The work tree has uncommitted changes: {listing(changed)}. Commit or stash them first."


def refuse_a_mistaken_seed(workspace: Workspace, settings: Settings) -> None:
    """Refuse a seed that git does not ignore, since it would be committed as a story's work."""
    for name in settings.stories.worktree_seed:
        is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if not is_inside or (
            (workspace.root / name).exists() and not workspace.git.is_ignored(name)
        ):
            line = setting_line(workspace.root, "stories.worktree_seed")
            message = (
                f"worktree_seed takes files that are in the project and ignored; {name} is not."
            )
            raise InputError([Problem(workspace.root / SETTINGS_FILE, line, message)])


def _refuse_checks_of_other_code(workspace: Workspace, settings: Settings) -> None:
    stories = settings.stories
    installs = bool(stories.worktree_setup or stories.worktree_seed)
    root = workspace.root
    if cause := why_other_code_in_any_worktree(root, stories.verify, os.environ, installs=installs):
        line = setting_line(root, "stories.verify")
        raise InputError([Problem(root / SETTINGS_FILE, line, cause)])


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
        reason = why_waiting(story, done_keys(backlog)) or f"it is {story.status}"
        place = f"{backlog.file_of(story).name}:{story.line}"
        raise RefusedError(f"{place}: {key} is not started: {reason}.")
    if selection.epic is not None and all(s.epic != selection.epic for s in backlog.stories):
        raise RefusedError(f"{name} has no epic {selection.epic}.")
