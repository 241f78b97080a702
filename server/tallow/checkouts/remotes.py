"""Find the remote that a project's work goes to, and the program that speaks to its host."""

import re
import shutil
from dataclasses import dataclass

from tallow.system.errors import TallowError
from tallow.system.git import Git

NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1", "NO_COLOR": "1"}


@dataclass(frozen=True)
class Remote:
    name: str
    program: str
    """`gh` or `glab`."""
    repository: tuple[str, ...]
    """The program's options that choose this remote, where it could choose another."""


def find_remote(git: Git, branch: str, base: str) -> Remote:
    """Return the remote that `git push` would choose. Raises TallowError if there is none."""
    names = git.run("remote").split()
    keys = f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{base}.remote"
    choices = [*(git.run("config", "--default=", key) for key in keys), "origin"]
    name = names[0] if len(names) == 1 else next((n for n in choices if n in names), None)
    if name is None:
        raise TallowError("There is no remote to push to. Add one with `git remote add origin`.")
    url = git.run("remote", "get-url", "--", name)
    host = re.sub(r"^(\w+://)?([^@/]*@)?([^/:]*).*", r"\3", url).lower()
    suggests_gitlab = (git.root / ".gitlab-ci.yml").exists() or (
        shutil.which("glab") and not shutil.which("gh")
    )
    is_gitlab = "gitlab" in host or ("github" not in host and suggests_gitlab)
    without_login = re.sub(r"(?<=^http://)[^@/]*@|(?<=^https://)[^@/]*@", "", url)
    repository = (f"--repo={without_login}",) if len(names) > 1 else ()
    return Remote(name, "glab" if is_gitlab else "gh", repository)


def require_program(remote: Remote) -> None:
    if not shutil.which(remote.program):
        raise TallowError(f"The pull request needs {remote.program}, which is not on PATH.")
