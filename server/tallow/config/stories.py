"""The [stories] table: the backlog, and what finishes a story."""

from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator

from tallow.config.values import (
    Amount,
    BranchName,
    CommitSubject,
    Count,
    Table,
    Text,
)

ISSUES_COPY = ".tallow-issues.jsonl"
"""The backlog of a project that has `github_label`."""


class Stories(Table):
    backlog: Text | None = Field(
        default=None,
        title="Backlog",
        description="The backlog's path in the project. Left out, it is looked for in the usual "
        "places.",
    )
    github_label: Text | None = Field(
        default=None,
        title="GitHub label",
        description="In place of a backlog file, work through the open GitHub issues on which a "
        "maintainer has put this label. It needs your gh, and belongs in tallow.toml.",
    )
    verify: tuple[Text, ...] = Field(
        default=(),
        title="Verify commands",
        description="Shell commands that must all pass before a story is reviewed and committed.",
    )
    verify_timeout_min: Amount = Field(
        default=30,
        title="Verify timeout",
        description="Minutes after which a verify command, a set-up command or a commit's hooks "
        "are ended and count as failed. 0 is no limit.",
    )
    commit_subject: CommitSubject = Field(
        default="{key}: {title}",
        title="Commit subject",
        description="The first line of each commit, with the story's {key} and {title} filled in. "
        'For commitlint, use "feat: {title}".',
    )
    on_question: Literal["pause", "park"] = Field(
        default="pause",
        title="On a question",
        description='When a story needs you, "pause" stops the run, unless stories have worktrees. '
        '"park" sets the question and its work aside, and goes on with the other stories.',
    )
    unmarked_commits: Literal["story", "user"] = Field(
        default="story",
        title="Unmarked commits",
        description="Without worktrees, whose a commit is that is made during a story and lacks "
        'the mark of its agent. With "user" it is not reviewed, and never stands in for the '
        'story\'s work. An agent that commits from a container needs "story".',
    )
    review: StrictBool = Field(
        default=True,
        title="Review",
        description="Have a fresh session review each story before it is committed.",
    )
    pause_after: Literal["never", "story", "epic"] = Field(
        default="never",
        title="Pause after",
        description="Pause for you after each finished story, or each epic.",
    )
    isolation: Literal["none", "worktree"] = Field(
        default="none",
        title="Isolation",
        description='With "worktree", each story gets a branch and a work tree of its own, so you '
        "can go on editing yours.",
    )
    parallel: Count = Field(
        default=1,
        ge=1,
        le=32,
        title="Parallel stories",
        description='Independent stories to run at once. Above 1 it needs isolation = "worktree".',
    )
    worktree_seed: tuple[Text, ...] = Field(
        default=(),
        title="Files to copy in",
        description='Ignored files and folders, such as ".env", to copy into each worktree.',
    )
    worktree_setup: tuple[Text, ...] = Field(
        default=(),
        title="Set-up commands",
        description='Shell commands, such as "uv sync" or "npm ci", that prepare each new worktree '
        "before any session.",
    )
    branch: BranchName | None = Field(
        default=None,
        title="Branch",
        description='The branch that work lands on, such as "tallow/{date}". Your own branch and '
        'files stay as they are. It implies isolation = "worktree".',
    )
    pull_request: Literal["off", "draft", "ready"] = Field(
        default="off",
        title="Pull request",
        description="When a run ends, push its branch and open or update a pull request through "
        'your gh or glab. With "off", nothing is pushed.',
    )

    @model_validator(mode="before")
    @classmethod
    def _a_branch_implies_worktrees(cls, values: object) -> object:
        if isinstance(values, dict) and values.get("branch"):
            return {"isolation": "worktree", **values}
        return values

    @model_validator(mode="before")
    @classmethod
    def _a_label_implies_its_backlog(cls, values: object) -> object:
        if isinstance(values, dict) and values.get("github_label"):
            return {"backlog": ISSUES_COPY, **values}
        return values

    @model_validator(mode="after")
    def _has_what_its_choices_need(self) -> Self:
        if self.github_label and self.backlog != ISSUES_COPY:
            raise ValueError("github_label takes the place of backlog, so remove one of them")
        if self.backlog == ISSUES_COPY and not self.github_label:
            raise ValueError("that backlog is a copy of GitHub's issues, and needs github_label")
        if self.branch and self.isolation != "worktree":
            raise ValueError('branch needs isolation = "worktree"')
        if self.pull_request != "off" and not self.branch:
            raise ValueError('pull_request needs a branch, such as branch = "tallow/{date}"')
        if self.parallel > 1 and self.isolation != "worktree":
            raise ValueError('parallel above 1 needs isolation = "worktree"')
        return self
