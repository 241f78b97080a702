"""Carry git-ignored specs, and BMAD's untracked files, between the user's tree and a worktree.

git can neither merge nor save a story's spec, so the version that both trees last shared is kept
to tell who changed it. Where both did, the user's stands.
"""

import time
from pathlib import Path

from tallow.backlog.bmad import bmad_folders, skill_folders, uses_bmad
from tallow.backlog.specs import story_files
from tallow.checkouts.trees import borrow
from tallow.store.journal import EventKind
from tallow.stories.job import Job
from tallow.stories.work_environment import worktree_of
from tallow.system.files import write_atomically


def share_specs(job: Job, *, landing: bool) -> None:
    """Copy the user's changes to ignored specs in, and when landing copy the agent's out."""
    home, worktree = job.checkout.root, job.workspace.root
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
    if landing and uses_bmad(worktree):
        _bring_back_new_artifacts(job)


def lend_bmad(job: Job) -> None:
    """Copy in what BMAD's dev skill reads and git does not track: itself, and the plans."""
    worktree, home = worktree_of(job), job.checkout
    if not uses_bmad(home.root):
        return
    folders = bmad_folders(home.root)
    wanted = {home.root / "_bmad", folders.output, folders.planning, folders.implementation}
    wanted = (wanted - {home.root}) | set(skill_folders(home.root))
    # The skill renders its steps afresh in each tree, which needs only the rule that ignores them.
    rendered = home.root / "_bmad/render"
    borrow(worktree, rendered, but=set(filter(Path.is_dir, rendered.glob("*"))))
    but = {rendered, *home.backlogs, home.deferred_work}
    for folder in wanted:
        if wanted.isdisjoint(folder.parents):
            borrow(worktree, folder, but)


def _bring_back_new_artifacts(job: Job) -> None:
    """Copy out new ignored files that later stories read, such as an epic's context."""
    workspace = job.workspace
    folder = bmad_folders(workspace.root).implementation
    for file in sorted({*folder.glob("*")} - {*workspace.backlogs, workspace.deferred_work}):
        name = file.relative_to(workspace.root)
        is_new = file.is_file() and file.stat().st_mtime >= job.progress.started_at
        if (
            is_new
            and not (job.checkout.root / name).exists()
            and job.checkout.git.is_ignored(str(name))
        ):
            write_atomically(job.checkout.root / name, file.read_bytes())


def _ignored_specs(job: Job) -> list[str]:
    names = {
        str(path.relative_to(tree.root))
        for tree in (job.checkout, job.workspace)
        for path in story_files(tree.root, tree.backlog, job.story.key)
        if path.is_relative_to(tree.root)
    }
    trees = (job.checkout, job.workspace)  # What the worktree has borrowed is ignored there.
    return sorted(name for name in names if any(tree.git.is_ignored(name) for tree in trees))


def _set_aside(job: Job, name: str, content: bytes) -> None:
    path = job.run_folder / "specs" / f"{job.name}-{time.time_ns()}.md"
    write_atomically(path, content)
    message = f"You and the agent both changed {name}. Yours stands, and the agent's is in {path}"
    job.alert(EventKind.SPEC_SET_ASIDE, "spec changed twice", message, path=str(path))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
