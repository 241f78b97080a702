"""Keep the copy of a project's issues up with GitHub. Nothing is ever written to GitHub here."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tallow.backlog.deferrals import deferred_stories, deferred_work_path
from tallow.backlog.files import read_backlog_text
from tallow.backlog.formats import lines_of, max_bytes_of
from tallow.backlog.github_issues import (
    DONE_TRAILER,
    Entry,
    done_trailer,
    entry_on,
    story_text,
    written,
)
from tallow.config.models import Settings
from tallow.config.stories import ISSUES_COPY
from tallow.store import stories
from tallow.store.database import Store
from tallow.stories.issues.admission import actors_that_matter, why_left_out
from tallow.stories.issues.github import Gh, Repository
from tallow.stories.issues.queries import Issue
from tallow.stories.issues.wording import inert_title, visible
from tallow.system.errors import InputError, RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import Git

RETRY_AFTER_SECONDS: Sequence[float] = (2,)
_WITHDRAWN = "It has been closed, or has lost the label."
_TAKEN_BACK = f"was marked done in {ISSUES_COPY}, but no commit finished it. It is to do again."


def fetch_issues(root: Path, project_id: str | None, settings: Settings) -> None:
    """Fetch the issues, if they are the project's backlog. Raises RefusedError if that fails."""
    if label := settings.stories.github_label:
        fetched = fetch(Gh(root, RETRY_AFTER_SECONDS), label)
        with Store() as store:
            update_copy(root, fetched, finished_by_runs(store, project_id, root))


def fetch(gh: Gh, label: str) -> list[Entry]:
    try:
        repository = Repository.find(gh)
        label_id, issues = repository.labelled(label)
        actors = {actor for issue in issues for actor in actors_that_matter(issue, label_id)}
        maintainers = {*repository.maintainers_among(actors)}
    except RefusedError as error:
        raise RefusedError(f"The issues of stories.github_label cannot be read. {error}") from error
    return [_entry(repository, i, why_left_out(i, label_id, maintainers)) for i in issues]


def finished_by_runs(store: Store, project_id: str | None, root: Path) -> set[str]:
    """Return the keys of the stories that runs have committed, by themselves or in a sweep."""
    behind = deferred_stories(deferred_work_path(root, root / ISSUES_COPY), ISSUES_COPY)
    done = stories.committed(store, project_id)
    swept = {behind[entry] for _, progress in done for entry in progress.closes if entry in behind}
    return swept | {key for key, _ in done}


def update_copy(root: Path, fetched: Iterable[Entry], finished: Collection[str]) -> list[str]:
    """Write a work tree's copy, and return what a live run has to tell of the changes.

    An issue stays open until its work is merged, so a commit's trailer says that it is done. Any
    check or hook can write in the copy, so its mark stands in for a lost trailer only if the issue
    is `finished`. No row is dropped, since a story under way needs its own.
    """
    path, git = root / ISSUES_COPY, Git(root)
    _refuse_a_foreign_copy(git, path)
    before = _entries_in(path)
    after = {key: Entry(key, "withdrawn", entry.title) for key, entry in before.items()}
    after |= {entry.key: entry for entry in fetched}
    marked, trailers = {key for key in before if before[key].status == "done"}, _done_trailers(git)
    done = {key for key, entry in after.items() if done_trailer(key, entry.text) in trailers}
    done |= marked.intersection(finished)
    after |= {key: replace(after[key], status="done", why="") for key in done}
    taken_back = [key for key in after if key in marked and after[key].status == "todo"]
    after |= {key: replace(after[key], why=f"{key} {_TAKEN_BACK}") for key in taken_back}
    content = written(sorted(after.values(), key=_number))
    if len(content) > (most := max_bytes_of(path)):
        raise RefusedError(f"The issues of stories.github_label have over {most:,} bytes of text.")
    git.ignore_locally(ISSUES_COPY)
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    were_to_do = (after[key] for key, entry in before.items() if entry.status == "todo")
    return [after[key].why for key in taken_back] + [
        f"{each.key} is left out from now on. {each.why or _WITHDRAWN}"
        for each in were_to_do
        if each.status in ("left-out", "withdrawn")
    ]


def _refuse_a_foreign_copy(git: Git, path: Path) -> None:
    if git.is_tracked(ISSUES_COPY):
        raise RefusedError(
            f"git tracks {path}, so anyone's commit could mark issues done in it. Use "
            f"`git rm {ISSUES_COPY}`, and commit that."
        )
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise RefusedError(f"{path} is a link or a folder. Tallow writes a file, so remove this.")


def _entry(repository: Repository, issue: Issue, why_left_out: str) -> Entry:
    """Return its row. Of an issue that is left out, not a word is kept for an agent to find."""
    # A reopened issue is a new story, since the commits of the old one say that it is done.
    reopenings = len(issue.reopenings.nodes)
    key = f"issue-{issue.number}" + (f"-{reopenings + 1}" if reopenings else "")
    if why_left_out:
        return Entry(key, "left-out", why=why_left_out)
    reference, title = f"{repository}#{issue.number}", visible(issue.title)
    text = story_text(reference, title, visible(issue.body_text))
    return Entry(key, "todo", inert_title(title), text)


def _entries_in(path: Path) -> dict[str, Entry]:
    with suppress(InputError):
        entries = map(entry_on, lines_of(read_backlog_text(path)))
        return {entry.key: entry for entry in entries if entry}
    return {}


def _number(entry: Entry) -> list[tuple[int, str]]:
    return [(len(digits), digits) for digits in re.findall(r"\d+", entry.key)]


def _done_trailers(git: Git) -> set[str]:
    """Return those that HEAD has. A squash indents them, and subjects are strangers' words."""
    search = "log", "--no-show-signature", "--format=%b", f"--grep={DONE_TRAILER}", "HEAD", "--"
    return {*map(str.strip, git.run(*search).splitlines())} if git.has_commit() else set()
