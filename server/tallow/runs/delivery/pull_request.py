"""Push a run's branch, and put its report in a pull request."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial

from tallow.backlog.github_issues import closed_by
from tallow.checkouts.commands import Runner
from tallow.checkouts.commits import story_subjects
from tallow.checkouts.remotes import NO_PROMPTS, find_remote, require_program
from tallow.config.stories import ISSUES_COPY, Stories
from tallow.meter.halt import Halt, halt_if_due
from tallow.meter.in_force import settings_in_force
from tallow.runs.delivery.forges import Proposal, failure, open_or_update
from tallow.runs.delivery.report import build_report
from tallow.runs.delivery.report_markdown import as_markdown
from tallow.store import journal, runs, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind, Urgency
from tallow.store.runs import Run, State
from tallow.system.errors import TallowError
from tallow.system.git import Git

# GitHub takes 65,536 characters, some of which are left for the user's own words.
_MOST_CHARS = 60_000
_MOST_ISSUES = 100
_FETCH_SECONDS = 60


def fetch_its_branch(store: Store, run: Run, held_locks: tuple[int, ...]) -> None:
    """Fetch what a reviewer may have pushed, so that the run builds on it. This may well fail."""
    branch = run.options.branch
    if branch and settings_in_force(store, run.id).stories.pull_request != "off":
        with suppress(TallowError):
            remote = find_remote(Git(run.root), branch, run.options.base).name
            options = "--no-tags", "--no-auto-gc", "--no-recurse-submodules"
            refs = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
            runner = replace(_runner(store, run, held_locks), timeout_seconds=_FETCH_SECONDS)
            runner.run(["git", "fetch", *options, "--no-write-fetch-head", "--", remote, refs])


def deliver(store: Store, run: Run, held_locks: tuple[int, ...]) -> Run:
    """Deliver a run that is about to end, and return how it then ends.

    A failure pauses a finished run, so that a resume tries again.
    """
    settings = settings_in_force(store, run.id).stories
    if settings.pull_request == "off" or runs.stop_requested(store, run.id):
        return run
    branch = run.options.branch
    if not branch:
        message = "This run began without stories.branch, so it has no pull request."
        journal.append(store, run.id, EventKind.WARNING, "warning", message)
        return run
    try:
        address = _push_and_propose(store, run, settings, held_locks)
    except (TallowError, Halt) as error:
        summary = run.reason if run.state is State.FINISHED else None
        again = "`tallow resume` tries again" if summary else "is delivered when the run next ends"
        message = f"{str(error).removesuffix('.')}. The work is on {branch}, and {again}."
        words = EventKind.PULL_REQUEST_FAILED, "the pull request failed", message
        journal.append(store, run.id, *words, Urgency.ATTENTION, branch=branch, summary=summary)
        if not summary:
            return run
        state = error.state if isinstance(error, Halt) else State.PAUSED
        return replace(run, state=state, reason=f"{run.reason}. pull_request failed: {message}")
    if address is not None:
        words = EventKind.PULL_REQUEST, "pull request", address
        journal.append(store, run.id, *words, url=address, branch=branch)
    return run


def _push_and_propose(
    store: Store, run: Run, settings: Stories, held_locks: tuple[int, ...]
) -> str | None:
    """Return the pull request's address, or None if the branch has nothing to propose."""
    git, branch, base = Git(run.root), run.options.branch, run.options.base
    ref, base_tip = f"refs/heads/{branch}", (base and git.tip_of(base)) or "HEAD"
    commits = git.commit_of(ref) and git.run("rev-list", "--no-merges", f"{base_tip}..{ref}")
    if not commits or not git.changed_paths(git.run("merge-base", base_tip, ref), ref):
        return None
    remote = find_remote(git, branch, base)
    runner = _runner(store, run, held_locks)
    push = ["git", "push", "--no-follow-tags", "--", remote.name, f"{ref}:{ref}"]
    if not (pushed := runner.run(push)).passed:
        raise failure("git push", pushed)
    require_program(remote)
    backlog = "the labelled issues" if run.options.backlog == ISSUES_COPY else run.options.backlog
    title = story_subjects(settings.commit_subject, branch, f"work through {backlog}")
    closing = _closing_list(git, f"{base_tip}..{ref}")
    report = closing + _reports(store, run, set(commits.split()))
    proposal = Proposal(branch, base, title[0], report, settings.pull_request == "draft")
    return open_or_update(runner, remote, proposal)


def _closing_list(git: Git, commits: str) -> str:
    """Return a list that closes the issues of the finished stories, even after a squash."""
    search = "log", "--no-show-signature", "--reverse", "--format=%b", "--grep=^Tallow-Done: "
    lines = closed_by(git.run(*search, commits, "--"))[:_MOST_ISSUES]
    return "".join(f"- {line}\n" for line in lines) + "\n" * bool(lines)


def _runner(store: Store, run: Run, held_locks: tuple[int, ...]) -> Runner:
    return Runner(
        run.root,
        runs.folder(store, run.id) / "delivery/pull-request",
        settings_in_force(store, run.id).stories.verify_timeout_min * 60,
        os.environ | NO_PROMPTS,
        held_locks,
        partial(halt_if_due, store, run.id),
    )


def _reports(store: Store, run: Run, commits: set[str]) -> str:
    """Return this run's report, and then those of the earlier runs whose work is on the branch."""
    earlier = [
        each
        for each in runs.of_project(store, run.project_id)
        if each.id != run.id and each.options.branch
        if any(progress.commit_id in commits for progress in stories.in_run(store, each.id))
    ]
    shown = [run, *earlier] if stories.in_run(store, run.id) or not earlier else earlier
    parts: list[str] = []
    for number, each in enumerate(shown):
        text = as_markdown(build_report(store, each), for_pull_request=True)
        if parts and sum(map(len, parts)) + len(text) > _MOST_CHARS:
            left_out = len(shown) - number
            parts.append(f"{left_out:,} earlier runs do not fit here. `tallow runs` lists them.")
            break
        parts.append(text)
    return "\n\n---\n\n".join(parts)
