"""Write the request for a past change: what was asked, and the names that its tests rely on."""

import re
from collections.abc import Sequence
from contextlib import suppress

from tallow.system.git import Git, GitError
from tallow.system.text import shortened, valid_unicode
from tallow.trials.history import Candidate
from tallow.trials.task import NoTaskError

_CHANGELOG = re.compile(
    r"(?:^|/)(?:(?:changes|change_?log|history|news|release[-_]?notes)(?:\.(?:md|rst|txt|adoc))?"
    r"|(?:\.changeset|changelog\.d|changelog|changes|newsfragments)/[^/]+\.(?:md|rst|txt))$",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    r"^(?:[\w-]+-by|Change-Id|Tallow-[\w-]+): .*\n?", re.IGNORECASE | re.MULTILINE
)
_COMMENT = re.compile(r'"""(?s:.*?)"""|/\*(?s:.*?)\*/|(?:^|[ \t])(?:#|//) .*', re.MULTILINE)
_NAME = re.compile(r"\b[^\W\d]\w{2,}")
_STRING = re.compile(r"""(["'`])((?:(?!\1)[^\\\n]|\\.){0,200})\1""")
_MOST_NAMES = 12
_MOST_CHARS = 20_000


def request_for(git: Git, change: Candidate, sources: Sequence[str], tests: Sequence[str]) -> str:
    asked = change.story_text or _described(git, change)
    if not asked:
        raise NoTaskError("Nothing says what it was meant to do.")
    names = _names_never_given(git, change, sources, tests, asked)
    if len(names) > _MOST_NAMES:
        raise NoTaskError(f"Its tests need {len(names)} new names that its request does not give.")
    if names:
        asked += "\n\nUse these names and texts, exactly as written:\n"
        asked += "\n".join(f"- {name}" for name in names)
    return valid_unicode(asked)


def _described(git: Git, change: Candidate) -> str:
    """Return the commit's message, and its entry in the changelog, which often says more."""
    changelogs = [*filter(_CHANGELOG.search, git.changed_paths(change.parent, change.commit))]
    parts = _TRAILER.sub("", change.message), _added(git, change, changelogs)
    return shortened("\n\n".join(filter(None, map(str.strip, parts))), _MOST_CHARS)


def _names_never_given(
    git: Git, change: Candidate, sources: Sequence[str], tests: Sequence[str], asked: str
) -> list[str]:
    """Return what both the source and the tests add, and no agent could have known."""
    source, tested = (_COMMENT.sub("", _added(git, change, each)) for each in (sources, tests))
    new_files = [name for name in sources if git.text_at(change.parent, name) is None]
    names = {*_NAME.findall("\n".join([source, *new_files]))} & {*_NAME.findall(tested)}
    names -= {*_NAME.findall(asked)}
    names -= _in_parent(git, change, names, "--word-regexp")
    quoted = {text for _, text in _STRING.findall(source) if text in tested}
    quoted |= {text for _, text in _STRING.findall(tested) if " " in text and text in source}
    texts = {text for text in quoted if _NAME.search(text) and text not in asked} - names
    texts = {text for text in texts if not _in_parent(git, change, {text})}
    paths = [name for name in new_files if names & {*_NAME.findall(name)}]
    return (
        sorted({name for name in names if not any(name in text for text in texts)} | texts) + paths
    )


def _in_parent(git: Git, change: Candidate, words: set[str], *options: str) -> set[str]:
    args = ("grep", "-I", "-h", "--only-matching", "--fixed-strings", "--no-color", *options)
    if words:
        with suppress(GitError):  # It fails when it finds nothing.
            plain = ("--no-line-number", "--no-column", "-f", "-", change.parent)
            return {*git.run(*args, *plain, stdin="\n".join(words)).split("\n")}
    return set()


def _added(git: Git, change: Candidate, names: Sequence[str]) -> str:
    if not names:
        return ""
    args = ("diff-tree", "-r", "--unified=0", "--output-indicator-new=>", change.parent)
    patch = git.run(*args, change.commit, "--", *(f":(literal){name}" for name in names))
    return "\n".join(line[1:].rstrip() for line in patch.split("\n") if line.startswith(">"))
