"""Every setting, with its label and description."""

from typing import Literal, Self, get_args

from pydantic import Field, StrictBool, model_validator

from tallow.agents import DEFAULT_NAME, AgentName, profile
from tallow.budget.rates import Rates
from tallow.budget.usage import DEFAULT_CACHE_READ_WEIGHT
from tallow.config.export import Export
from tallow.config.night import Night
from tallow.config.notify import Notify
from tallow.config.trials import Trials
from tallow.config.values import (
    Amount,
    Argument,
    BranchName,
    Cap,
    CommitSubject,
    Count,
    DollarCap,
    PercentCap,
    Table,
    Text,
)

Stage = Literal["plan", "develop", "repair", "review", "triage"]
ISSUES_COPY = ".tallow-issues.jsonl"
"""The backlog of a project that has `github_label`."""


class Limits(Table):
    max_tokens_per_story: Cap = Field(
        default=2_000_000,
        title="Story cap",
        description="Weighted tokens over all of a story's sessions. Advisory unless "
        'story_budget_mode is "enforce": past it Tallow warns once and the story continues. For a '
        "hard stop, set max_tokens_per_run or max_tokens_per_day. 0 is no limit.",
    )
    story_budget_mode: Literal["warn", "enforce"] = Field(
        default="warn",
        title="Story cap mode",
        description='Past the story cap, "warn" warns once. "enforce" also asks the agent to wrap '
        "up, ends it after session_budget_grace_s, defers the story and goes on to the next.",
    )
    max_tokens_per_session: Cap = Field(
        default=4_000_000,
        title="Session cap",
        description="Weighted tokens in one agent session, checked after each model request. "
        "session_budget_mode says what happens past it. 0 is no limit.",
    )
    session_budget_mode: Literal["off", "warn", "enforce"] = Field(
        default="warn",
        title="Session cap mode",
        description='Past the session cap, "off" only counts, "warn" warns once, and "enforce" '
        "asks the agent to wrap up, then ends the session, which uses an attempt.",
    )
    session_budget_grace_s: Amount = Field(
        default=240,
        title="Time to wrap up",
        description="Seconds that a session may go on spending past its own cap or its story's, "
        'in "enforce" mode. 0 ends it at once.',
    )
    max_tokens_per_night: Cap = Field(
        default=400_000,
        title="Night cap",
        description="Weighted tokens in one night. Once it is reached, the steps that have not "
        "started are skipped. 0 is no limit.",
    )
    night_budget_mode: Literal["step", "strict"] = Field(
        default="step",
        title="Night cap mode",
        description='With "step", a step that has started finishes, so a night can end one step '
        'over its cap. "strict" reserves for each call first, and never goes over.',
    )
    max_tokens_per_run: Cap = Field(
        default=0,
        title="Run cap",
        description="A hard stop. Once a run has spent this many weighted tokens its sessions are "
        "ended and it pauses, with its work kept. Requests in flight pass it. 0 is no limit.",
    )
    max_tokens_per_day: Cap = Field(
        default=0,
        title="Day cap",
        description="The same hard stop, over all of Tallow's runs since local midnight. "
        "0 is no limit.",
    )
    max_usd_per_run: DollarCap = Field(
        default=0,
        title="Run cap in dollars",
        description="The same hard stop for a run, at list prices. A run whose model has no price "
        "is refused. 0 is no limit.",
    )
    max_usd_per_day: DollarCap = Field(
        default=0,
        title="Day cap in dollars",
        description="The same over all of Tallow's runs since local midnight. 0 is no limit.",
    )
    max_percent_of_week: PercentCap = Field(
        default=0,
        title="Share of the week",
        description="The run pauses once this percentage of a Claude Code or Codex subscription's "
        "week is used, by Tallow or by you. A request or two pass it. 0 is no limit.",
    )
    max_percent_of_five_hours: PercentCap = Field(
        default=0,
        title="Share of five hours",
        description="The same for the subscription's five-hour window. 0 is no limit.",
    )
    cache_read_weight: Amount = Field(
        default=DEFAULT_CACHE_READ_WEIGHT,
        le=1,
        title="Cache read weight",
        description="What a cached input token counts toward every cap, from 0 to 1. "
        "With 1, the caps count raw tokens.",
    )
    max_dev_attempts: Count = Field(
        default=2,
        ge=1,
        title="Attempts",
        description="A story is deferred after this many failed develop or repair sessions.",
    )
    max_review_cycles: Count = Field(
        default=3,
        ge=1,
        title="Review cycles",
        description="A story is deferred after this many reviews that did not approve it.",
    )
    max_deferrals_in_a_row: Cap = Field(
        default=0,
        title="Deferrals in a row",
        description="The run pauses after this many deferred stories with none done between them. "
        "It pauses sooner if the checks were failing before the run and its first story does not "
        "mend them. 0 turns both off.",
    )
    max_repeated_failures: Cap = Field(
        default=0,
        title="Repeated failures",
        description="A session is ended, which uses an attempt, when its agent has made the same "
        "failing tool call this many times in a row. 0 is no limit.",
    )
    session_timeout_min: Amount = Field(
        default=90,
        title="Session timeout",
        description="Minutes after which a session is ended, which uses an attempt. Time that the "
        "machine slept is not counted. 0 is no limit.",
    )
    stall_timeout_min: Amount = Field(
        default=15,
        title="Stall timeout",
        description="Minutes of silence after which a session is ended. That uses an attempt, or "
        "pauses the run if the agent never made a request. 0 is no limit.",
    )
    resume_at_reset: StrictBool = Field(
        default=False,
        title="Wait for the reset",
        description="At a provider's usage limit, or a cap on a subscription's window, wait until "
        "it resets and go on, if the provider says when. Otherwise the run pauses.",
    )
    max_reset_wait_min: Amount = Field(
        default=0,
        title="Longest wait",
        description="With resume_at_reset, the run pauses instead of waiting for a reset that is "
        "more than this many minutes away. 0 is no limit.",
    )
    stay_awake: StrictBool = Field(
        default=True,
        title="Stay awake",
        description="Keep the machine from going to sleep by itself while a run is live.",
    )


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


class Agent(Table):
    name: AgentName = Field(
        default=DEFAULT_NAME,
        title="Agent",
        description='The coding agent. "command" runs a program of your own.',
    )
    command: tuple[Argument, ...] = Field(
        default=(),
        title="Command",
        description='The program and its arguments. Required for the "command" agent; for another '
        "it replaces the program found on PATH.",
    )
    model: Text | None = Field(
        default=None,
        title="Model",
        description="The model to ask for. Left out, the agent chooses.",
    )
    sandbox: StrictBool = Field(
        default=True,
        title="Sandbox",
        description="Confine the agent's shell to the project. With false it can do whatever you "
        'can. A "command" agent is your own program, and is never confined.',
    )
    args: tuple[Argument, ...] = Field(
        default=(),
        title="Extra arguments",
        description="Arguments added to the agent's command line.",
    )

    @model_validator(mode="after")
    def _command_agent_has_a_command(self) -> Self:
        if not self.command and profile(self.name).is_users_program:
            raise ValueError('name = "command" needs command = ["program", "argument"]')
        return self


class AgentOverride(Table):
    name: AgentName | None = Field(
        default=None,
        title="Agent",
        description="Another agent takes only `sandbox` from [agent]; the same takes everything.",
    )
    command: tuple[Argument, ...] | None = Field(
        default=None, title="Command", description="As under [agent]."
    )
    model: Text | None = Field(default=None, title="Model", description="As under [agent].")
    sandbox: StrictBool | None = Field(
        default=None, title="Sandbox", description="As under [agent]."
    )
    args: tuple[Argument, ...] | None = Field(
        default=None, title="Extra arguments", description="As under [agent]."
    )


class Agents(Agent):
    repair: AgentOverride = Field(
        default=AgentOverride(),
        title="Repairer",
        description="Who repairs work that failed a check, a hook or a review, if not the same.",
    )
    review: AgentOverride = Field(
        default=AgentOverride(), title="Reviewer", description="Who reviews, if not the same."
    )
    triage: AgentOverride = Field(
        default=AgentOverride(),
        title="Triage",
        description="Who sorts deferred work in a sweep, if not the same.",
    )

    fallback: AgentOverride = Field(
        default=AgentOverride(),
        title="Fallback",
        description="Who takes over while an agent is at its provider's usage limit.",
    )

    def for_stage(self, stage: Stage) -> Agent:
        overrides = {"repair": self.repair, "review": self.review, "triage": self.triage}
        return self._overridden(overrides.get(stage, AgentOverride()))

    def for_fallback(self) -> Agent | None:
        return None if self.fallback == AgentOverride() else self._overridden(self.fallback)

    def _overridden(self, override: AgentOverride) -> Agent:
        inherited = set(Agent.model_fields) if override.name in (None, self.name) else {"sandbox"}
        values = self.model_dump(include=inherited) | override.model_dump(exclude_none=True)
        return Agent.model_construct(**values)

    @model_validator(mode="after")
    def _each_command_agent_has_a_command(self) -> Self:
        agents = {stage: self.for_stage(stage) for stage in get_args(Stage)}
        for table, agent in (agents | {"fallback": self.for_fallback()}).items():
            if agent and not agent.command and profile(agent.name).is_users_program:
                raise ValueError(f'name = "command" under [agent.{table}] needs a command')
        return self


class Prompts(Table):
    develop: Text | None = Field(
        default=None,
        title="Develop",
        description="The path in the project of a template for a story's first session.",
    )
    repair: Text | None = Field(
        default=None, title="Repair", description="The same for a repair. Left out, develop's."
    )
    review: Text | None = Field(default=None, title="Review", description="The same for a review.")


class OwnUsage(Table):
    watch: StrictBool = Field(
        default=True,
        title="Watch your own sessions",
        description="While an editor is open, show the agent sessions that you start yourself in "
        "this project, and warn once when one passes max_tokens_per_session.",
    )
    max_tokens_per_day: Cap = Field(
        default=0,
        title="Day budget",
        description="Weighted tokens in your own sessions since local midnight, over all agents. "
        "In tallow.toml it counts that project, in your config.toml everything, and both apply. "
        "The request that reaches it is paid for. 0 is no limit.",
    )
    max_usd_per_day: DollarCap = Field(
        default=0,
        title="Day budget in dollars",
        description="The same at list prices. 0 is no limit.",
    )
    mode: Literal["warn", "stop"] = Field(
        default="warn",
        title="Day budget mode",
        description='Past a day budget, "warn" warns once. "stop" also ends the turn and refuses '
        "new prompts, in the agents that `tallow hooks install` has set up.",
    )


class Price(Table):
    model: Text = Field(
        title="Model", description="Its name, as `tallow usage --by model` shows it."
    )
    input: Amount = Field(title="Input", description="Dollars a million fresh input tokens.")
    output: Amount = Field(title="Output", description="Dollars a million output tokens.")
    cache_read: Amount | None = Field(
        default=None, title="Cache read", description="The same, if not the price of input."
    )
    cache_write: Amount | None = Field(
        default=None, title="Cache write", description="The same, if not the price of input."
    )

    def rates(self) -> Rates:
        return Rates.filled_in(self.input, self.output, self.cache_read, self.cache_write)


class Settings(Table):
    limits: Limits = Field(default=Limits(), title="Limits", description="Budgets and attempts.")
    stories: Stories = Field(
        default=Stories(), title="Stories", description="The backlog, and what finishes a story."
    )
    agent: Agents = Field(default=Agents(), title="Agent", description="Who does the work.")
    prompts: Prompts = Field(
        default=Prompts(), title="Prompts", description="Files that replace or extend the prompts."
    )
    notify: Notify = Field(
        default=Notify(), title="Notify", description="Who is told when a run ends or needs you."
    )
    night: Night = Field(
        default=Night(), title="Night", description="How a night learns, and what it may edit."
    )
    trials: Trials = Field(
        default=Trials(), title="Trials", description="Past work, done again by the real agent."
    )
    usage: OwnUsage = Field(
        default=OwnUsage(), title="Usage", description="The sessions that you start yourself."
    )
    export: Export = Field(
        default=Export(),
        exclude=True,
        title="Export",
        description="Your team's collector. Only your own config.toml may have this table.",
    )
    prices: tuple[Price, ...] = Field(
        default=(), title="Prices", description="A model's price, in place of its list price."
    )

    def agent_for(self, stage: Stage) -> Agent:
        return self.agent.for_stage(stage)
