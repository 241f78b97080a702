"""List the commits and finished stories that may become tasks, newest first."""

import re
from dataclasses import dataclass, replace

from tallow.store import stories
from tallow.store.database import Store
from tallow.system.git import Git
from tallow.system.text import valid_unicode

_LOG = ("log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%P%n%at%n%ct%n%B")
_UNDOES = re.compile(r"(?:revert|reapply|reland)\b", re.IGNORECASE)
_UNDONE = re.compile(r'This reverts commit ([0-9a-f]{7,64})|\A[Rr]evert:? "(.*)"')


@dataclass(frozen=True)
class Candidate:
    commit: str
    parent: str
    message: str
    authored_at: int
    committed_at: int
    story: str | None = None
    story_text: str = ""
    unfit: str = ""
    """Why it can be no task, if history alone shows that."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def candidates(store: Store, project_id: str | None, git: Git, most: int) -> list[Candidate]:
    """Return the latest commits, and among them the stories, which may be on other branches."""
    listed = git.run(*_LOG, f"--max-count={most}", "HEAD", "--") if git.has_commit() else ""
    found = {each.commit: each for each in _parsed(listed)}
    _add_stories(store, project_id, git, found, most)
    newest_first = sorted(found.values(), key=lambda each: -each.committed_at)[:most]
    undone = [match for each in newest_first for match in _UNDONE.findall(each.message)]
    commits = tuple(commit for commit, _ in undone if commit)
    subjects = {subject for _, subject in undone if subject}
    return [
        replace(each, unfit=each.unfit or "It was reverted.")
        if each.commit.startswith(commits) or each.subject in subjects
        else each
        for each in newest_first
    ]


def _parsed(listed: str) -> list[Candidate]:
    found = []
    for entry in listed.split("\0")[:-1]:
        commit, parents, authored_at, committed_at, message = entry.split("\n", 4)
        message, unfit = valid_unicode(message).strip(), ""
        if not parents:
            unfit = "It has no parent here."
        elif " " in parents:
            unfit = "It is a merge."
        elif _UNDOES.match(message) or _UNDONE.search(message):
            unfit = "It is a revert, whose answer is in the history."
        times = int(authored_at or 0), int(committed_at or 0)
        found.append(Candidate(commit, parents, message, *times, unfit=unfit))
    return found


def _add_stories(
    store: Store, project_id: str | None, git: Git, found: dict[str, Candidate], most: int
) -> None:
    finished = {
        each.commit_id: (key, each) for key, each in stories.committed(store, project_id)[-most:]
    }
    if not finished:
        return
    wanted = "".join(f"{commit}\n" for commit in finished)
    # A rebase keeps a commit's subject, and the time at which it was written.
    twins = {(each.authored_at, each.subject): each for each in found.values()}
    for own in _parsed(git.run(*_LOG, "--no-walk", "--ignore-missing", "--stdin", stdin=wanted)):
        key, progress = finished[own.commit]
        story = found.get(own.commit) or twins.get((own.authored_at, own.subject), own)
        text = (
            progress.text
            if progress.title in progress.text
            else f"{progress.title}\n\n{progress.text}"
        )
        story = replace(story, story=key, story_text=text.strip())
        start = progress.baseline
        if start != story.parent and story.commit == own.commit and _follows(git, own, start):
            # Its agent made commits of its own on the way.
            for part in git.run("rev-list", f"{start}..{own.commit}").split():
                if part in found:
                    found[part] = replace(found[part], unfit=f"It is part of story {key}.")
            story = replace(story, parent=start)
        found[story.commit] = story


def _follows(git: Git, story: Candidate, start: str) -> bool:
    return start != story.commit and git.succeeds(
        "merge-base", "--is-ancestor", start, story.commit
    )
