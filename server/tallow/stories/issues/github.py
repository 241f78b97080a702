"""Ask GitHub, through the user's `gh`, for a label's issues and for who may push."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from tallow.checkouts.remotes import NO_PROMPTS, find_remote
from tallow.stories.issues.queries import (
    ISSUES_QUERY,
    Actor,
    Address,
    Answer,
    Collaborators,
    Issue,
    Labelled,
    Shape,
    access_query,
)
from tallow.system.deadline import Deadline
from tallow.system.errors import RefusedError, TallowError
from tallow.system.git import Git
from tallow.system.guarded import Guarded
from tallow.system.redact import redact
from tallow.system.text import file_tail, one_line

MOST_ISSUES = 1_000
TIMEOUT_SECONDS: float = 60
_PEOPLE_AT_ONCE = 50
_LOOK_SECONDS = 0.05
_QUOTED_BYTES = 2_000
_NOT_LOGGED_IN = 4
_WILL_NOT_PASS = re.compile(r"HTTP 40[14]|Could not resolve to|Must have push|not accessible by")
_ADDRESS = re.compile(r"https?://([\w.:-]+)/([\w.-]+)/([\w.-]+)", re.ASCII)
_MAY_PUSH = ("ADMIN", "MAINTAIN", "WRITE")


@dataclass(frozen=True)
class Gh:
    """The user's `gh`. Each failure raises RefusedError."""

    root: Path
    retry_after_seconds: Sequence[float] = ()
    held_locks: tuple[int, ...] = ()
    raise_if_stopped: Callable[[], None] = lambda: None

    def ask(self, shape: type[Shape], *args: str) -> Shape:
        if not shutil.which("gh"):
            raise RefusedError("gh is not on PATH. Install GitHub's CLI, and log in with it.")
        waits = iter(self.retry_after_seconds)
        while True:
            exit_code, printed, said = self._run(args)
            if exit_code == 0:
                break
            is_final = exit_code == _NOT_LOGGED_IN or _WILL_NOT_PASS.search(said)
            if is_final or (seconds := next(waits, None)) is None:
                ending = "timed out" if exit_code is None else f"failed: {said}"
                raise RefusedError(f"gh {ending.removesuffix('.')}.")
            deadline = Deadline(seconds)
            while not deadline.passed():
                self.raise_if_stopped()
                time.sleep(_LOOK_SECONDS)
        try:
            return msgspec.json.decode(printed, type=shape)
        except msgspec.DecodeError as error:
            raise RefusedError(f"gh gave an answer that Tallow cannot read: {error}.") from error

    def _run(self, args: Sequence[str]) -> tuple[int | None, bytes, str]:
        # Either of these would make gh write its JSON for a terminal.
        env = os.environ | NO_PROMPTS | {"CLICOLOR_FORCE": "0", "GH_FORCE_TTY": ""}
        with tempfile.TemporaryDirectory() as scratch:
            out, err, deadline = Path(scratch, "1"), Path(scratch, "2"), Deadline(TIMEOUT_SECONDS)
            argv, locks = ["gh", *args], self.held_locks
            with Guarded(
                argv, cwd=self.root, env=env, stdout=out, stderr=err, held_locks=locks
            ) as process:
                while (exit_code := process.wait(_LOOK_SECONDS)) is None and not deadline.passed():
                    self.raise_if_stopped()
            said = one_line(redact(file_tail(err, _QUOTED_BYTES)), sys.maxsize)
            return exit_code, out.read_bytes(), said


@dataclass(frozen=True)
class Repository:
    gh: Gh
    host: str
    owner: str
    name: str

    @classmethod
    def find(cls, gh: Gh) -> "Repository":
        """Return the repository in which a pull request would be opened."""
        git = Git(gh.root)
        try:
            remote = find_remote(git, "", git.branch())
        except TallowError as error:
            raise RefusedError(str(error)) from error
        chosen = [option.removeprefix("--repo=") for option in remote.repository]
        url = gh.ask(Address, "repo", "view", "--json", "url", "--", *chosen).url
        if not (parts := _ADDRESS.fullmatch(url)):
            raise RefusedError(f"gh gave {one_line(url)} as the repository's address.")
        return cls(gh, *parts.groups())

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    def labelled(self, label: str) -> tuple[str, list[Issue]]:
        """Return the label's id and its open issues, the oldest first."""
        issues: dict[int, Issue] = {}
        cursor: dict[str, str] = {}
        for _ in range(MOST_ISSUES):
            if not (found := self._query(Labelled, ISSUES_QUERY, label=label, **cursor).label):
                raise RefusedError(f"{self} has no label {one_line(label)}. Create it there.")
            if found.issues.total_count > MOST_ISSUES:
                break
            issues |= {issue.number: issue for issue in found.issues.nodes}
            if not found.issues.page_info.has_next_page:
                return found.id, [*issues.values()]
            cursor = {"after": found.issues.page_info.end_cursor or ""}
        raise RefusedError(f"Over {MOST_ISSUES:,} open issues have that label. Use a rarer one.")

    def maintainers_among(self, actors: Collection[Actor]) -> Iterator[Actor]:
        """Yield the people who may push. GitHub tells that only to someone who may."""
        people = sorted({actor.login for actor in actors if actor.kind == "User"})
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            logins = {f"p{n}": each for n, each in enumerate(people[start:][:_PEOPLE_AT_ONCE])}
            found = self._query(dict[str, Collaborators], access_query(logins), **logins)
            for access in (edge for each in found.values() for edge in each.edges):
                if access.permission in _MAY_PUSH:
                    yield Actor(access.node.login, "User")

    def _query(self, shape: type[Shape], query: str, **variables: str) -> Shape:
        given = {"query": query, "owner": self.owner, "name": self.name, **variables}
        fields = [f"--raw-field={name}={value}" for name, value in given.items()]
        answer: Any = Answer[shape]  # type: ignore[valid-type]
        found: Answer[Shape] = self.gh.ask(
            answer, "api", "graphql", f"--hostname={self.host}", *fields
        )
        return found.data.repository
