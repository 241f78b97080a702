"""Keep the copy of a project's issues up with GitHub. Nothing is ever written to GitHub here."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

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
from tallow.config.models import ISSUES_COPY, Settings
from tallow.stories.issues.admission import actors_that_matter, why_left_out
from tallow.stories.issues.github import Gh, Repository
from tallow.stories.issues.queries import Issue
from tallow.stories.issues.wording import inert_title, visible
from tallow.system.errors import InputError, RefusedError
from tallow.system.files import write_atomically
from tallow.system.git import Git

RETRY_AFTER_SECONDS: Sequence[float] = (2,)


def fetch_issues(root: Path, settings: Settings) -> None:
    """Fetch the issues, if they are the project's backlog. Raises RefusedError if that fails."""
    if label := settings.stories.github_label:
        update_copy(root, fetch(Gh(root, RETRY_AFTER_SECONDS), label))


def fetch(gh: Gh, label: str) -> list[Entry]:
    try:
        repository = Repository.find(gh)
        label_id, issues = repository.labelled(label)
        actors = {actor for issue in issues for actor in actors_that_matter(issue, label_id)}
        maintainers = {*repository.maintainers_among(actors)}
    except RefusedError as error:
        raise RefusedError(f"The issues of stories.github_label cannot be read. {error}") from error
    return [_entry(repository, i, why_left_out(i, label_id, maintainers)) for i in issues]


def update_copy(root: Path, fetched: Iterable[Entry]) -> list[Entry]:
    """Write a work tree's copy, and return the issues that were to do and no longer are.

    An issue stays open until its work is merged, so what is done is known only here. No row is
    dropped, since a story under way needs its own.
    """
    path, git = root / ISSUES_COPY, Git(root)
    _refuse_a_foreign_copy(git, path)
    before = _entries_in(path)
    after = {key: Entry(key, "withdrawn", entry.title) for key, entry in before.items()}
    after |= {entry.key: entry for entry in fetched}
    done, trailers = {key for key in before if before[key].status == "done"}, _done_trailers(git)
    done |= {key for key, entry in after.items() if done_trailer(key, entry.text) in trailers}
    after |= {key: replace(after[key], status="done", why="") for key in done}
    content = written(sorted(after.values(), key=_number))
    if len(content) > (most := max_bytes_of(path)):
        raise RefusedError(f"The issues of stories.github_label have over {most:,} bytes of text.")
    git.ignore_locally(ISSUES_COPY)
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    were_to_do = (after[key] for key, entry in before.items() if entry.status == "todo")
    return [entry for entry in were_to_do if entry.status in ("left-out", "withdrawn")]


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
