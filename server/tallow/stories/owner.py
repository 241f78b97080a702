"""Respect what the project's owner does with git while a story is under way."""

import re
from itertools import dropwhile

from tallow.meter.halt import pause
from tallow.store.stories import Progress
from tallow.stories.job import Job
from tallow.stories.workspace import Workspace
from tallow.system.git import Git

_BRINGS_OTHERS_COMMITS = re.compile(r"Fast-forward|Merge made by")


def require_its_branch(job: Job) -> None:
    """Pause unless the user's checkout is at rest on the branch where the story began."""
    require_rest(job.home)
    if job.home.git.branch() != job.progress.branch:
        branch = job.progress.branch or "a detached HEAD"
        raise pause(f"{job.story.key} began on {branch}. Switch back to it, then resume.")


def require_rest(home: Workspace) -> None:
    """Pause during the user's merge, rebase or the like, which a commit would become part of."""
    if operation := home.git.unfinished_operation():
        raise pause(
            f"A git {operation} is under way in {home.root}, and was left alone. "
            "Finish it or give it up, then resume."
        )


def own_git_variables(job: Job) -> dict[str, str]:
    """Return the variables that mark, in the reflog, the commits made for this story."""
    return {} if job.is_isolated else {"GIT_REFLOG_ACTION": _mark(job.progress)}


def update_restore_point(job: Job) -> list[str]:
    """Make it the latest commit less the story's own, so that the user's and pulled ones stand.

    Returns the files that the story's commits changed, and that others' have built on since.
    """
    if job.is_isolated:
        return []
    git, progress = job.home.git, job.progress
    point, built_on = git.without(git.head(), _own_moves(progress, git.moves_of(progress.branch)))
    if point != job.progress.restore_point:
        job.save(restore_point=point)
    return job.home.without_control_files(built_on)


def work_base(job: Job, commit_id: str | None = None) -> str:
    """Return the commit past which a change is checked and reviewed as the story's work."""
    if job.settings.stories.unmarked_commits == "story":
        return job.progress.baseline
    return own_base(job.home.git, job.progress, commit_id)


def own_base(git: Git, progress: Progress, commit_id: str | None = None) -> str:
    """Return what to compare a story's commit or work tree with, so that only its change shows.

    In the user's own work tree, their commits may lie between the baseline and the story's.
    """
    if progress.worktree or commit_id == progress.baseline:
        return progress.baseline
    tip = git.run("rev-parse", f"{commit_id}^") if commit_id else git.head()
    if tip == progress.baseline or not git.commit_of(progress.branch or "HEAD"):
        return progress.baseline
    moves = [*dropwhile(lambda move: move[1] != tip, git.moves_of(progress.branch))]
    if all(before != progress.baseline for before, _, _ in moves):
        return progress.baseline  # The reflog no longer tells whose the commits were.
    base, _ = git.without(tip, _own_moves(progress, moves))
    return base if git.changed_paths(progress.baseline, base) else progress.baseline


def unmarked_work(job: Job, commit_id: str) -> list[str]:
    """Return the story's changed paths, if every one of them came from unmarked commits."""
    if job.settings.stories.unmarked_commits != "story":
        return []
    home, baseline = job.home, job.progress.baseline
    base = own_base(home.git, job.progress, commit_id)
    if base == baseline or home.work_between(base, commit_id):
        return []
    return home.work_between(baseline, base)


def own_ranges(git: Git, progress: Progress) -> list[str]:
    """Return the commits that the story has made in the user's work tree, as git's ranges."""
    moves = _own_moves(progress, git.moves_of(progress.branch))
    return [f"{before}..{after}" for before, after in moves]


def dropped_commits(git: Git, progress: Progress) -> list[list[str]]:
    """Return others' commits that each of the story's moves took off the branch, newest first."""
    moves = _own_moves(progress, git.moves_of(progress.branch))
    own = {after for _, after in moves}
    lost = (git.run("rev-list", before, f"^{after}", "^HEAD", "--") for before, after in moves)
    others = ([commit for commit in each.split() if commit not in own] for each in lost)
    return [*filter(None, others)]


def _own_moves(progress: Progress, moves: list[tuple[str, str, str]]) -> list[tuple[str, str]]:
    """Return how the story has moved its branch, newest first. Parking undid any earlier moves."""
    prefix = f"{_mark(progress)}: "
    arrivals = [number for number, move in enumerate(moves) if move[1] == progress.baseline]
    own = [
        (before, after)
        for before, after, words in moves[: max(arrivals, default=None)]
        if words.startswith(prefix) and not _BRINGS_OTHERS_COMMITS.match(words, len(prefix))
    ]
    if progress.unmarked_commits:
        before, _, after = progress.unmarked_commits.partition("..")
        own.append((before, after))
    return own


def _mark(progress: Progress) -> str:
    return f"tallow {progress.run_id} {progress.story_id}"
