"""What a person can ask Tallow to do, as typed values that each client draws in its own way.

The language server reads this module before it answers `initialize`, so it imports no other.
"""

from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, ClassVar, Literal, get_args


class Command(StrEnum):
    """The commands, as the language server names them. See docs/lsp.md."""

    RUN = "tallow.run"
    RUN_NIGHT = "tallow.runNight"
    SWEEP = "tallow.sweep"
    RESUME = "tallow.resume"
    STOP = "tallow.stop"
    ANSWER = "tallow.answer"
    RESTORE = "tallow.restore"
    SHOW_SESSION = "tallow.showSession"
    SHOW_DIFF = "tallow.showDiff"
    SHOW_REPORT = "tallow.showReport"
    SHOW_DETAILS = "tallow.showDetails"
    SHOW_WAITING = "tallow.showWaiting"
    OPEN_BACKLOG = "tallow.openBacklog"
    DISMISS = "tallow.dismiss"
    APPLY_SETTINGS = "tallow.applySettings"
    RETRY_PUSH = "tallow.retryPush"
    RAISE_BUDGET = "tallow.raiseBudget"
    REVIEW = "tallow.reviewProposal"
    ADOPT = "tallow.adopt"
    UNDO = "tallow.undo"
    DISCARD = "tallow.discard"
    MARK_REVIEWED = "tallow.markReviewed"
    OPEN_FILE = "tallow.openFile"
    SCHEDULE = "tallow.schedule"
    HOOKS = "tallow.hooks"
    DAY_BUDGET = "tallow.dayBudget"
    CHOOSE_BACKLOG = "tallow.chooseBacklog"
    TRIAL = "tallow.trial"
    LIST_TASKS = "tallow.listTrialTasks"


@dataclass(frozen=True)
class Action:
    """A command with its arguments. A field's metadata limits what an editor may send for it."""

    command: ClassVar[Command]

    def arguments(self) -> dict[str, object]:
        """Return the arguments that differ from their defaults, as an editor sends them back."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {each.name: value for each, value in values if value != each.default}


@dataclass(frozen=True)
class Button:
    title: str
    action: Action

    def as_json(self) -> dict[str, object]:
        action = self.action
        return {"title": self.title, "command": action.command, "argument": action.arguments()}


@dataclass(frozen=True)
class RunStories(Action):
    command = Command.RUN
    story: str | None = None
    epic: str | None = None
    max_stories: int | None = field(default=None, metadata={"gt": 0})
    backlog: str | None = None
    """The backlog that the button was made for. Nothing is run while another is in use."""


@dataclass(frozen=True)
class ChooseBacklog(Action):
    command = Command.CHOOSE_BACKLOG
    path: str | None = None
    automatic: bool = False


@dataclass(frozen=True)
class RunNight(Action):
    command = Command.RUN_NIGHT
    tasks: str | None = None
    dry_run: bool = False


@dataclass(frozen=True)
class Sweep(Action):
    command = Command.SWEEP
    max_bundles: int | None = field(default=None, metadata={"gt": 0})


@dataclass(frozen=True)
class Answer(Action):
    command = Command.ANSWER
    story: str | None = None
    text: str | None = None


@dataclass(frozen=True)
class RaiseBudget(Action):
    """Raises a cap in tallow.toml, or else for one run or one story alone."""

    command = Command.RAISE_BUDGET
    limit: str
    run: str | None = None
    tokens: Any = None
    """The rules of the setting that `limit` names check this."""
    story: str | None = None
    amount: str | None = None
    """The cap as it is typed in a terminal, such as "$20". It stands in place of `tokens`."""
    user: bool = False
    """For a cap under [usage]: whether it is the one in the user's config.toml."""
    today: bool = False
    """For a cap under [usage]: whether the raise ends at midnight."""
    past_spend: bool = False
    """Whether the amount is a button's suggestion, which gives way if it has been spent since."""


@dataclass(frozen=True)
class Dismiss(Action):
    command = Command.DISMISS
    events: list[int] = field(metadata={"min_length": 1})


@dataclass(frozen=True)
class ApplySettings(Action):
    command = Command.APPLY_SETTINGS
    run: str
    digest: str = ""
    """Names the changes that the person was shown. No others are applied. Without it, it asks."""


class ShowWaiting(Action):
    command = Command.SHOW_WAITING


@dataclass(frozen=True)
class Restore(Action):
    command = Command.RESTORE
    story: str
    run: str | None = None
    with_conflicts: bool = False


@dataclass(frozen=True)
class Undo(Action):
    command = Command.UNDO
    adoption: int | None = None


@dataclass(frozen=True)
class RunAction(Action):
    """An action on one run, which by default is the latest."""

    run: str | None = None


class Stop(RunAction):
    command = Command.STOP


class RetryPush(RunAction):
    command = Command.RETRY_PUSH


class OpenBacklog(RunAction):
    command = Command.OPEN_BACKLOG


@dataclass(frozen=True)
class ShowDetails(RunAction):
    command = Command.SHOW_DETAILS
    story: str | None = None
    event: int | None = field(default=None, metadata={"gt": 0, "lt": 2**63})


class ShowReport(RunAction):
    command = Command.SHOW_REPORT


@dataclass(frozen=True)
class Resume(RunAction):
    command = Command.RESUME
    budget: int | None = field(default=None, metadata={"ge": 0, "strict": True})
    amount: str | None = None
    """A budget as it is typed in a terminal, such as "$20"."""


@dataclass(frozen=True)
class ShowDiff(RunAction):
    command = Command.SHOW_DIFF
    story: str | None = None


@dataclass(frozen=True)
class ShowSession(RunAction):
    command = Command.SHOW_SESSION
    story: str | None = None
    session: str | None = None

    def arguments(self) -> dict[str, object]:
        # Editors are sent the session beside the run even when it is null.
        return super().arguments() | ({"session": self.session} if self.run else {})


@dataclass(frozen=True)
class ProposalAction(RunAction):
    """An action on a night's pending proposals: all of them, or those that `skills` names."""

    skills: list[str] | None = field(default=None, metadata={"min_length": 1})


class Review(ProposalAction):
    command = Command.REVIEW


class Adopt(ProposalAction):
    command = Command.ADOPT


@dataclass(frozen=True)
class Discard(ProposalAction):
    command = Command.DISCARD
    edit: int | None = None
    """The edit that is on trial, in place of proposals."""
    confirmed: bool = False


@dataclass(frozen=True)
class MarkReviewed(Action):
    command = Command.MARK_REVIEWED
    tasks: str | None = None
    confirmed: str | None = None
    """The digest of the text that the user was asked about."""


@dataclass(frozen=True)
class OpenFile(Action):
    command = Command.OPEN_FILE
    path: str
    line: int | None = field(default=None, metadata={"gt": 0})


@dataclass(frozen=True)
class ScheduleJob(Action):
    """Like the four below, it asks for whatever its members leave open."""

    command = Command.SCHEDULE
    job: Literal["night", "run", "sweep"] | None = None
    at: str | None = None
    until: str | None = None
    """Empty for a job that runs to its end."""
    remove: bool = False
    afresh: bool = False
    """Whether a job that is there already gets this server's Python and variables."""
    max_stories: str | None = None
    """The most that it takes a day, where 0 is no limit. Empty asks, and None keeps the job's."""


@dataclass(frozen=True)
class ManageHooks(Action):
    command = Command.HOOKS
    do: Literal["install", "remove"] | None = None
    agents: list[str] | None = None
    confirmed: bool = False
    status_line: bool = False
    """Whether an installation also sets the agent's status line."""


@dataclass(frozen=True)
class DayBudget(Action):
    command = Command.DAY_BUDGET
    amount: str | None = None
    user: bool = False
    mode: Literal["warn", "stop"] | None = None
    limit: str | None = None
    """The cap whose amount is suggested, when an empty `amount` asks for one."""


@dataclass(frozen=True)
class RunTrial(Action):
    command = Command.TRIAL
    file: str | None = None
    draft: str | None = None
    without: bool = False
    proposal: str | None = None
    model: str | None = None
    agent: str | None = None
    test: str | None = None
    confirmed: str | None = None
    """Names the comparison, and its size, whose estimate the user has accepted."""


@dataclass(frozen=True)
class ListTasks(Action):
    command = Command.LIST_TASKS
    afresh: bool = False
    test: str | None = None
    stop: bool = False


NightAction = RunNight | Review | Adopt | Discard | Undo | MarkReviewed
TrialAction = RunTrial | ListTasks
SetUpAction = ScheduleJob | ManageHooks | DayBudget | ChooseBacklog
TextAction = ShowSession | ShowDiff | ShowDetails | ShowWaiting

_ALL: tuple[type[Action], ...] = (
    *(RunStories, Sweep, Resume, Stop, Answer, RaiseBudget, Restore, ShowReport),
    *(Dismiss, ApplySettings, RetryPush, OpenBacklog),
    *get_args(NightAction | TextAction | TrialAction | SetUpAction | OpenFile),
)
ACTIONS = {each.command: each for each in _ALL}
