"""Try, in this process's environment, all that a job needs. Doctor starts it as a scheduler would.

It spends nothing and pushes nothing, and it reports variables by name alone.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tallow.agents import profile
from tallow.agents.adapter import program_of
from tallow.checkouts.commands import Runner
from tallow.checkouts.remotes import NO_PROMPTS
from tallow.config.agents import Agent
from tallow.config.load import load_settings
from tallow.config.models import Settings
from tallow.notify.receivers import find_receivers
from tallow.notify.sending import why_unusable
from tallow.onboarding.check import with_output
from tallow.onboarding.delivery_checks import PULL_REQUEST, delivery_checks
from tallow.onboarding.issue_checks import issue_faults
from tallow.runs.scheduling.needs import agents_at_work
from tallow.sessions.run import why_unavailable
from tallow.store.runs import RunKind
from tallow.system.environment import ADDRESSES_VARIABLE
from tallow.system.git import Git

_TIMEOUT_SECONDS = 20


class Findings(msgspec.Struct):
    variables: list[str]
    """The names of those that are set."""
    programs: list[str]
    """Those that the checks and the set-up start with, and that are on PATH."""
    faults: dict[str, str]
    """What failed and how to mend it, by what was tried."""


def probe(root: Path, kind: RunKind) -> Findings:
    settings = load_settings(root)
    variables = [name for name, value in os.environ.items() if value]
    with tempfile.TemporaryDirectory() as logs:
        runner = Runner(root, Path(logs, "probe"), _TIMEOUT_SECONDS, os.environ | NO_PROMPTS)
        faults = {
            f"agent {agent.name} {agent.command}": fault
            for agent in agents_at_work(settings, kind)
            if (fault := _agent_fault(runner, agent))
        }
        for receiver in find_receivers(root, os.environ.get(ADDRESSES_VARIABLE, "")):
            if cause := why_unusable(receiver):
                faults[receiver.name] = f"Notices cannot go to {receiver.name}. {cause}"
        if kind is not RunKind.NIGHT:
            faults |= _git_faults(runner)
            faults |= issue_faults(root, settings)
            faults |= _delivery_faults(root, settings)
    return Findings(variables, programs_found(settings, kind), faults)


def programs_found(settings: Settings, kind: RunKind) -> list[str]:
    stories = settings.stories
    commands = () if kind is RunKind.NIGHT else (*stories.verify, *stories.worktree_setup)
    names = {word for command in commands for word in command.split()[:1] if "/" not in word}
    return sorted(filter(shutil.which, names))


def _agent_fault(runner: Runner, agent: Agent) -> str | None:
    if cause := why_unavailable(agent, runner.root):
        return f"{cause} If it is installed, schedule the job again from a shell that finds it."
    known = profile(agent.name)
    if not known.login_check or any(map(os.environ.get, known.keys_unseen_by_login_check)):
        return None
    if runner.run([*program_of(agent, runner.root), *known.login_check]).passed:
        return None
    return f"{known.title} is not logged in. {known.key_advice} A key goes in ~/.profile."


def _git_faults(runner: Runner) -> Iterator[tuple[str, str]]:
    git = Git(runner.root)
    if not git.has_identity():
        yield "identity", "git does not know who commits. Set user.name and user.email."
    elif git.run("config", "--bool", "--default=false", "commit.gpgSign") == "true":
        signed = runner.run(["git", "commit-tree", "-S", "-m", "Try signing", "HEAD^{tree}"])
        if not signed.passed:
            advice = "git cannot sign a commit. Give it a key that needs no passphrase typed."
            yield "signing", with_output(advice, signed.output)


def _delivery_faults(root: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    advice = (
        "The push and the pull request need a login that asks nothing: that of `gh auth login` or "
        "`glab auth login`, or a token in ~/.profile, and over ssh a key that ssh-agent holds. "
        "Then schedule the job again, which notes your PATH and your ssh-agent."
    )
    for check in delivery_checks(root, settings, try_commands=True):
        if check.level != "ok" and check.name == PULL_REQUEST:
            yield check.name, f"{check.detail}\n{advice}"


if __name__ == "__main__":
    found = probe(Path(sys.argv[1]), RunKind(sys.argv[2]))
    Path(sys.argv[3]).write_bytes(msgspec.json.encode(found))
