"""Carry a story's git-ignored spec files between the user's tree and the story's worktree.

git can neither merge nor save these, so the version that both trees last shared is kept to tell
who changed one. Where both did, the user's stands.
"""

import time
from pathlib import Path

from tallow.backlog.specs import story_files
from tallow.stories.job import Job
from tallow.system.files import write_atomically


def share_specs(job: Job, *, landing: bool) -> None:
    """The user's changes always go in. The agent's come out only when the story lands."""
    home, worktree = job.home.root, job.workspace.root
    shared = job.run_folder / "specs" / job.name
    for name in _ignored_specs(job):
        users, agents, last = (_content(folder / name) for folder in (home, worktree, shared))
        if users is not None and (users != last or agents is None):
            if agents is not None and agents not in (last, users):
                _set_aside(job, name, agents)
            write_atomically(worktree / name, users)
            write_atomically(shared / name, users)
        elif landing and agents is not None and agents != last:
            write_atomically(home / name, agents)


def _ignored_specs(job: Job) -> list[str]:
    names = {
        str(path.relative_to(tree.root))
        for tree in (job.home, job.workspace)
        for path in story_files(tree.root, tree.backlog, job.story.key)
        if path.is_relative_to(tree.root)
    }
    return sorted(filter(job.home.git.is_ignored, names))


def _set_aside(job: Job, name: str, content: bytes) -> None:
    path = job.run_folder / "specs" / f"{job.name}-{time.time_ns()}.md"
    write_atomically(path, content)
    message = f"You and the agent both changed {name}. Yours stands, and the agent's is in {path}"
    job.alert("spec-set-aside", "spec changed twice", message, path=str(path))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
