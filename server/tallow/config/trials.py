"""The [trials] table."""

from pydantic import Field, field_validator

from tallow.config.values import Amount, Cap, Count, Table, Text

EXAMPLE_TEST = "pytest {tests} --junitxml {report}"


class Trials(Table):
    test: Text | None = Field(
        default=None,
        title="Test command",
        description="A shell command that runs the test files {tests} and writes JUnit XML to "
        f'{{report}}, such as "{EXAMPLE_TEST}".',
    )
    setup: tuple[Text, ...] | None = Field(
        default=None,
        title="Set-up commands",
        description="Shell commands that prepare each checkout. Left out, stories.worktree_setup.",
    )
    seed: tuple[Text, ...] | None = Field(
        default=None,
        title="Files to copy in",
        description="Ignored files and folders to copy into each checkout. Left out, "
        "stories.worktree_seed.",
    )
    test_timeout_min: Amount = Field(
        default=10,
        title="Test timeout",
        description="Minutes for one set-up command, or one run of a task's tests. 0 is no limit.",
    )
    max_tasks: Count = Field(
        default=40, title="Tasks", description="The search of history ends with this many tasks."
    )
    max_commits: Count = Field(
        default=400, title="Commits", description="How many of the latest commits are searched."
    )
    max_trials: Count = Field(
        default=160,
        title="Trials",
        description="The most scored trials in one comparison, over both arms and all its runs.",
    )
    max_tokens_per_trial: Cap = Field(
        default=2_000_000,
        title="Trial cap",
        description="Weighted tokens past which a trial's agent is ended, and the trial fails. "
        "0 is no limit.",
    )
    parallel: Count = Field(
        default=2, ge=1, le=32, title="Parallel trials", description="Trials to run at once."
    )

    @field_validator("test")
    @classmethod
    def _writes_a_report(cls, command: str | None) -> str | None:
        if command is not None and "{report}" not in command:
            raise ValueError(f'must write JUnit XML to {{report}}, as in "{EXAMPLE_TEST}"')
        return command
