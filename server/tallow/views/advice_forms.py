"""Each piece of advice that names a terminal command, and what an editor says in its place."""

from typing import NamedTuple


class Form(NamedTuple):
    """A whole message.

    `{text}` stands for anything. Another `{name}` stands for part of a clause, and ends where the
    words after it first appear.
    """

    opening: str
    terminal: str
    editor: str
    """It replaces `terminal`, and may use its names. `<Title>` is a command of the palette."""


PALETTE = {
    "Answer": "tallow.answer",
    "Day's Budget": "tallow.dayBudget",
    "Discard Proposal": "tallow.discard",
    "Doctor": "tallow.doctor",
    "Estimate Night": "tallow.estimateNight",
    "Harvest All Sessions": "tallow.harvestAll",
    "Harvest Tasks": "tallow.harvest",
    "Hooks": "tallow.hooks",
    "Init Project": "tallow.init",
    "List Trial Tasks": "tallow.listTrialTasks",
    "Raise Budget": "tallow.raiseBudget",
    "Resume": "tallow.resume",
    "Review Proposal": "tallow.reviewProposal",
    "Run Night": "tallow.runNight",
    "Run Stories": "tallow.run",
    "Run the Demo": "tallow.demo",
    "Run Trial": "tallow.trial",
    "Schedule": "tallow.schedule",
    "Send a Test Notice": "tallow.testNotice",
    "Show Spend": "tallow.showSpend",
    "Show Usage in All Projects": "tallow.usageAll",
    "Stop": "tallow.stop",
    "Undo Adoption": "tallow.undo",
    "Update Prices": "tallow.updatePrices",
}

NOTHING_TO_MINE = "There was nothing to mine:"
_LOOK_FURTHER = (
    "name a tasks file with `tallow night --tasks FILE`, or look further back with "
    "`tallow harvest --lookback-hours 0`."
)
_REACHED = "max_{cap} is reached: {figures}. "
_NO_ROOM = "{pairs}, which does not fit in {cap}: {figures} are spent. "
_RAISE = "<Raise Budget> goes on with a higher cap."
_LISTED = "`tallow runs` lists them.", "The Tallow view lists them."
_DROPPED = (
    "`tallow trial --list` says why other commits were dropped.",
    "<List Trial Tasks> says why other commits were dropped.",
)

_REASONS = (
    *(
        Form(
            opening,
            "Its work is kept; `tallow resume {budget}` goes on.",
            f"Its work is kept. {_RAISE}",
        )
        for opening in (
            _REACHED,
            f"{_REACHED}With resume_at_reset = true, a run waits for it. ",
            f"{_REACHED}That is {{late}}. ",
            f"{_REACHED.rstrip()}\n{{text}} ",
        )
    ),
    Form(
        "{agent} reported no subscription, {effect}. Log it in to its subscription, or set "
        "{caps} to 0 in tallow.toml. ",
        "Its work is kept; `tallow resume` then goes on.",
        "Its work is kept; <Resume> then goes on.",
    ),
    Form(
        "A dollar cap cannot count {model}, which is unpriced. ",
        "Run `tallow prices --update`, give its price under [[prices]] in tallow.toml, or use a "
        "token cap.",
        "Pick <Update Prices>, give its price under [[prices]] in tallow.toml, or use a token cap.",
    ),
    Form(
        "",
        "--until {time} has come. {text}",
        "It was to end at {time}. {text}",
    ),
    Form(_NO_ROOM, "`tallow resume {run} --budget {amount}` goes on.", _RAISE),
    Form(
        _NO_ROOM,
        "Raise it or wait for tomorrow, and `tallow resume {run}` goes on.",
        "Raise it or wait for tomorrow, and <Resume> goes on.",
    ),
    Form(
        "A confirmed edit waits ",
        "for `tallow adopt`. {text}",
        "for you in <Review Proposal>. {text}",
    ),
    Form("No edit could be confirmed on {tasks}, so nothing was spent. ", *_DROPPED),
    Form(
        f"{NOTHING_TO_MINE} no request to {{agents}} in this project, and no failed story. "
        "Work with an agent first, ",
        _LOOK_FURTHER,
        "or name a tasks file with night.tasks in tallow.toml.",
    ),
    *(
        Form(
            f"{ending}{NOTHING_TO_MINE} no request to {{text}}. Work with an agent first, ",
            _LOOK_FURTHER,
            "name a tasks file with night.tasks in tallow.toml, or look further back with "
            "<Harvest All Sessions>.",
        )
        for ending in ("", "The night has ended. There were no tasks to learn from. ")
    ),
)

_EVENTS = (
    Form("adopted: edits to {text}. ", "`tallow undo` takes them back.", ""),
    Form(
        "max_tokens_per_night ({cap}) is unlikely to buy one proposal, {needs}. ",
        "`tallow night --estimate` gives the cost of each step.",
        "<Estimate Night> gives the cost of each step.",
    ),
    Form(
        "a notice to {receiver} failed: {text} ",
        "Try `tallow doctor --notify`.",
        "Try <Send a Test Notice>.",
    ),
    Form(
        "day budget reached: Your sessions in {text}",
        ", run `tallow budget {raised} --today` in a terminal{where}. Without --today the raise "
        "lasts.",
        ", pick <Raise Budget>.",
    ),
    Form(
        "the pull request failed: {text}. The work is on {branch}, and ",
        "`tallow resume` tries again.",
        "<Resume> tries again.",
    ),
    Form(
        "{done} done, {deferred} deferred{rest}. pull_request failed: {text}. "
        "The work is on {branch}, and ",
        "`tallow resume` tries again.",
        "<Resume> tries again.",
    ),
)

_REFUSALS = (
    Form("This project has no runs yet. ", "`tallow run` starts one.", "<Run Stories> starts one."),
    Form("This project has no run {run}. ", *_LISTED),
    Form("{count} runs start with {run}. ", *_LISTED),
    Form(
        "Run {run} is live in this project",
        " (worker {process}). Wait for it, or end it with `tallow stop`.",
        ". Wait for it, or end it with <Stop>.",
    ),
    *(
        Form(
            "Run {run} has finished. ",
            f"`tallow {word}` starts another.",
            f"<{title}> starts another.",
        )
        for word, title in [("run", "Run Stories"), ("night", "Run Night"), ("trial", "Run Trial")]
    ),
    Form(
        "The night stopped at {cap}, having spent {figures}. ",
        "`tallow resume --budget TOKENS` goes on with a higher cap.",
        _RAISE,
    ),
    Form(_REACHED, "`tallow resume {budget}` goes on with a higher cap.", _RAISE),
    Form(
        f"{_REACHED}It counts {{text}} ",
        "`tallow resume {budget}` goes on with a higher cap.",
        _RAISE,
    ),
    Form(
        "/{folder} is not in a git repository. ",
        "Run `git init`, or try `tallow demo`.",
        "Make one in Source Control, or try <Run the Demo>.",
    ),
    Form(
        "/{file} exists, and is left alone. ",
        "Name a new file with --output.",
        "<Harvest Tasks> offers to replace it.",
    ),
    Form(
        "An edit to {files} is on trial, {text} It can be adopted once a night confirms it; ",
        "--discard drops it.",
        "<Discard Proposal> drops it.",
    ),
    Form(
        "Run {run} has paid for {keys}, and has yet to close it. ",
        "`tallow resume` does so.",
        "<Resume> does so.",
    ),
    Form("A night is trying that edit now. ", "`tallow stop` ends it.", "<Stop> ends it."),
    Form(
        "Nothing was restored. Run {run} is {text} ",
        "Let `tallow resume` finish it first, or stash its changes.",
        "Let <Resume> finish it first, or stash its changes.",
    ),
    Form(
        "{key} has been done since, in run {run}. ",
        "`tallow restore {story}` restores the earlier work all the same.",
        "Restore, on its row under the earlier run, restores that work all the same.",
    ),
    Form(
        "This is the work of run {run}. {key} was also deferred by {runs}, and ",
        "`--run` chooses.",
        "each has Restore on its row.",
    ),
    Form(
        "usage.{cap} is not set{where}. ",
        "Set it without --today.",
        "<Day's Budget> sets it.",
    ),
    Form("A verdict needs at least {text}. Nothing was spent. ", *_DROPPED),
    Form(
        "Cannot write /{text} ",
        "Put that right, then run `tallow undo`.",
        "Put that right, then pick <Undo Adoption>.",
    ),
)

_IN_DOCUMENTS = (
    Form("", "Answer: `tallow answer --story {key} '...'`", "<Answer> takes your answer."),
    Form("", "`tallow resume` carries on.", "<Resume> carries on."),
    Form(
        "",
        "`tallow restore {key}` brings its work back.",
        "Restore, on its row in the Tallow view, brings its work back.",
    ),
    Form("Its name, as ", "`tallow usage --by model` shows it.", "<Show Spend> shows it."),
    Form(
        'Past a day budget, "warn" warns once. {text} ',
        "in the agents that `tallow hooks install` has set up.",
        "in the agents that <Hooks> has set up.",
    ),
)

MESSAGES = (*_REASONS, *_EVENTS, *_REFUSALS, *_IN_DOCUMENTS)
"""These may be notifications, so none opens as a message that quotes somebody could."""

PRINTED = (
    *MESSAGES,
    Form(
        "Next: ",
        "`tallow doctor` checks the set-up, and `tallow run` starts on the backlog.",
        "<Doctor> checks the set-up, and <Run Stories> starts on the backlog.",
    ),
    Form("", "`tallow doctor` checks the settings.", "<Doctor> checks the settings."),
    Form(
        "For ",
        "`tallow trial`, jest needs jest-junit. {text}",
        "trials, jest needs jest-junit. {text}",
    ),
    Form("No usage found in this project. ", "Try --all.", "Try <Show Usage in All Projects>."),
    Form(
        "Then ",
        "`tallow night --tasks FILE` replays it.",
        "<Run Night> replays it, unless night.tasks names another file.",
    ),
)
"""What Init, Dry Run, Show Usage and Harvest may print."""

FINDINGS = (
    *MESSAGES,
    Form("No {file}; ", "`tallow init` writes one.", "<Init Project> writes one."),
    Form("", "`tallow backlog` lists all {count} problems.", "Problems lists all {count}."),
    Form(
        "Another ",
        "`tallow doctor` is trying this project's commands.",
        "Doctor is trying this project's commands.",
    ),
    Form("{text} (not tried; ", "--notify sends a test)", "<Send a Test Notice> tries it)"),
    Form(
        "{text} ",
        "`tallow night --estimate` gives the cost, and `tallow trial --list` the tasks.",
        "<Estimate Night> gives the cost, and <List Trial Tasks> the tasks.",
    ),
    Form("{text} ", "Run `tallow schedule {job}` again.", "Set it again with <Schedule>."),
    Form(
        "[usage] has a cap, but nothing {stops}. ",
        "Run `tallow hooks install`.",
        "<Hooks> installs what does.",
    ),
    Form(
        "{agent}: The hooks are incomplete, or name another Tallow or data directory than this "
        "one. ",
        "Run `tallow hooks install` again.{text}",
        "Install them again with <Hooks>.{text}",
    ),
    Form(
        "A run would be refused. A dollar cap cannot count {model}, which is unpriced. ",
        "Run `tallow prices --update`, {text}",
        "Pick <Update Prices>, {text}",
    ),
)
"""The lines that Doctor may print. It indents what it quotes, and no form opens with a space."""
