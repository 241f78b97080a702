"""What a run's report says, in order, as blocks for the terminal and for Markdown to draw.

All text is plain. Backticks set off commands and names, as in Tallow's other messages.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tallow.runs.delivery.report import Cost, RunReport, StoryReport
from tallow.store.journal import EventKind
from tallow.store.runs import RunKind, State
from tallow.store.stories import Phase
from tallow.stories.commands import restore_command
from tallow.system.text import listing, local_time, one_line, shortened

NEEDS_YOU, TO_CHECK = "Needs you", "To check"

_CHORES = (
    *(EventKind.STORY_AWAITING_OPERATOR, EventKind.STORY_NOT_MARKED, EventKind.COMMITS_STAND),
    *(EventKind.DEFERRAL_NOT_COMMITTED, EventKind.CONTROL_FILE_NOT_COMMITTED),
    *(EventKind.FILES_REPLACED, EventKind.OTHERS_MARKED_DONE, EventKind.UNMARKED_WORK),
    *(EventKind.COMMITS_DROPPED, EventKind.HOOKS_CHANGED),
)
_MOST_NOTES = 10
_MOST_FINDINGS = 8
_SUMMARY_CHARS, _SUMMARY_LINES = 1_200, 20
_OUTPUT_LINES, _OUTPUT_LINE_CHARS = 15, 200


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True)
class Items:
    texts: Sequence[str]


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[str]
    """The headings of the columns that are aligned to the right."""


@dataclass(frozen=True)
class Quotation:
    text: str


@dataclass(frozen=True)
class Output:
    text: str


Block = Heading | Paragraph | Link | Items | Table | Quotation | Output
DETAILS = Heading(2, "Each story")


Wording = Callable[[str], str]
"""Rewords one of Tallow's own messages for a client. A terminal takes each as it is."""


def outline(report: RunReport, worded: Wording = str) -> list[Block]:
    sections = [block for story in report.stories for block in details(story)]
    return [*overview(report, worded=worded), *([DETAILS] if sections else []), *sections]


def overview(report: RunReport, most: int | None = None, worded: Wording = str) -> Iterator[Block]:
    """Yield all that comes before the stories' details. `most` bounds each list and the table."""
    run = report.run
    name = "Sweep" if run.kind is RunKind.SWEEP else "Run"
    yield Heading(1, f"{name} of {local_time(run.started_at)}: {run.state}")
    yield Paragraph(_headline(report))
    for title, texts in ((NEEDS_YOU, needs_you(report, worded)), (TO_CHECK, _to_check(report))):
        if texts:
            yield from (Heading(2, title), Items(_at_most(texts, most)))
    yield Heading(2, "To merge" if run.options.branch else "Committed")
    yield Paragraph(_to_merge(report))
    if report.pull_request:
        yield Link("Pull request", report.pull_request)
    if report.stories:
        yield from (Heading(2, "Stories"), _table(report, most), Paragraph(_basis(report)))
    if notes := [one_line(worded(each.text)) for each in report.alerts if each.kind not in _CHORES]:
        yield from (Heading(2, "Along the way"), Items(_at_most(notes, _MOST_NOTES)))


def needs_you(report: RunReport, worded: Wording = str) -> list[str]:
    """Return what waits for a person, each with the command that deals with it."""
    run, texts = report.run, []
    for question in report.questions:
        advice = worded(f"Answer: `tallow answer --story {shlex.quote(question.key)} '...'`")
        texts.append(f"{question.key} asks: {one_line(question.text, 1_000)} {advice}")
    reason = one_line(worded(run.reason or ""), 1_000)
    is_only_asking = any(reason.startswith(f"{each.key} needs you") for each in report.questions)
    if run.state not in (State.RUNNING, State.FINISHED) and not is_only_asking:
        advice = "" if report.is_at_a_cap else " " + worded("`tallow resume` carries on.")
        state = "failed" if run.state is State.FAILED else f"is {run.state}"
        texts.append(f"The run {state}. {_sentence(reason)}{advice}")
    if report.push_failure is not None and report.push_failure not in (run.reason or ""):
        texts.append(f"The pull request is not up to date. {_sentence(report.push_failure)}")
    for story in report.stories:
        if story.phase is Phase.DEFERRED and not story.is_done_since:
            restore = " " + worded(f"`{restore_command(story.key)}` brings its work back.")
            why = _sentence(one_line(story.reason))
            texts.append(f"{story.key} was deferred. {why}{restore * bool(story.saved_ref)}")
    return texts + [_sentence(each.text) for each in report.alerts if each.kind in _CHORES]


def details(story: StoryReport) -> Iterator[Block]:
    """Yield a story's own section, or nothing if its row in the table says it all."""
    blocks: list[Block] = []
    if story.summary:
        lines = shortened(story.summary, _SUMMARY_CHARS).splitlines()
        half = _SUMMARY_LINES // 2
        kept = lines if len(lines) <= _SUMMARY_LINES else [*lines[:half], "…", *lines[-half:]]
        blocks.append(Quotation("\n".join(kept)))
    if story.phase is not Phase.DONE and story.flags:
        blocks += [Paragraph("Its work is flagged:"), Items([f.message for f in story.flags])]
    for review in story.reviews:
        verdict = "The review approved" if review.approved else "A review did not approve"
        findings = _at_most([*map(one_line, review.findings)], _MOST_FINDINGS)
        blocks.append(Paragraph(verdict + (":" if findings else ".")))
        blocks += [Items(findings)] if findings else []
    if check := story.failed_check:
        blocks.append(Paragraph(f"A failed attempt: {_sentence(one_line(check.summary))}"))
        lines = [line[:_OUTPUT_LINE_CHARS] for line in check.output.splitlines()[-_OUTPUT_LINES:]]
        blocks += [Output("\n".join(lines))] if lines else []
    if blocks:
        yield from (Heading(3, f"{_name(story, 120)} ({_outcome(story)})"), *blocks)


def _headline(report: RunReport) -> str:
    counts = Counter(_state(story) for story in report.stories if not story.is_triage)
    outcomes = ", ".join(f"{count:,} {state}" for state, count in counts.items())
    cost = report.cost
    spent = f"{_usd(cost)} for {_tokens(cost)} weighted tokens"
    if cost.tokens.is_unknown:
        spent = "Its cost is unknown, since no usage was reported"
    elif cost.dollars.usd is None:
        spent = f"{_tokens(cost)} weighted tokens with no known price"
    text = f"{outcomes or 'No story was begun'}. {spent}, in {_duration(cost.seconds)}."
    reason = report.run.reason if report.run.state is State.FINISHED else None
    says_more = reason and reason != f"{counts['done']} done, {counts['deferred']} deferred"
    return f"{text} It ended with: {_sentence(one_line(reason or ''))}" if says_more else text


def _to_check(report: RunReport) -> list[str]:
    """Return the flags of what was committed. One that several stories have is said once."""
    keys = defaultdict(list)
    for story in report.stories:
        for flag in story.flags if story.phase is Phase.DONE and not story.is_triage else ():
            keys[flag.message].append(story.key)
    return [f"{listing(flagged, 6)}: {message}" for message, flagged in keys.items()]


def _to_merge(report: RunReport) -> str:
    options = report.run.options
    done = [each for each in report.stories if each.phase is Phase.DONE and not each.is_triage]
    if not done:
        return "No story was committed."
    keys = listing([story.key for story in done])
    verb = "is" if len(done) == 1 else "are"
    text = f"{keys} {verb} on your own branch already."
    if fate := report.branch_fate:
        text = f"{keys} landed on the branch `{options.branch}`, which has since been {fate}."
    elif options.branch:
        base = f", made from `{options.base}`" if options.base else ""
        merge = (
            "" if report.pull_request else f" `git merge {shlex.quote(options.branch)}` takes it."
        )
        text = f"{keys} {verb} on the branch `{options.branch}`{base}.{merge}"
    if unknown := [s.key for s in done if s.change is None and not s.committed_with]:
        return f"{text} The flags of {listing(unknown)} are unknown, as git lacks the commits."
    if not any(story.flags for story in done):
        return f"{text} The checks passed, and nothing is flagged."
    flagged = {story.key for story in done if story.flags}
    clean = [story.key for story in done if not {story.key, story.committed_with} & flagged]
    return f"{text} The checks passed with no flag for {listing(clean)}." if clean else text


def _table(report: RunReport, most: int | None) -> Table:
    rows = [
        [_name(story, 48), _outcome(story), _commit(story), _size(story), *_figures(story.cost)]
        for story in report.stories[:most]
    ]
    if more := len(report.stories) - len(rows):
        rows.append([f"and {more:,} more", *[""] * 6])
    if len(rows) > 1:
        rows.append(["The whole run", "", "", "", *_figures(report.cost)])
    figures = ("Tokens", "Cost", "Time")
    return Table(("Story", "Outcome", "Commit", "Change", *figures), rows, figures)


def _basis(report: RunReport) -> str:
    text = f"Run `{report.run.id}`. Tokens are weighted, and dollars are at list prices."
    if unpriced := report.cost.dollars.unpriced:
        text += f" No price is known for {listing(unpriced, 3)}."
    return text + " ~ marks a figure that is partly estimated." * report.cost.tokens.estimated


def _name(story: StoryReport, max_chars: int) -> str:
    name = story.key if story.title in ("", story.key) else f"{story.key}: {story.title}"
    return "Triage" if story.is_triage else one_line(name, max(max_chars, len(story.key[:200])))


def _state(story: StoryReport) -> str:
    if story.phase is Phase.ESCALATED:
        return "waiting for you"
    return story.phase.value if story.phase in (Phase.DONE, Phase.DEFERRED) else "unfinished"


def _outcome(story: StoryReport) -> str:
    outcome = story.phase.value if _state(story) == "unfinished" else _state(story)
    if story.is_done_since:
        return f"{outcome}, done since"
    is_flagged = story.flags and story.phase is Phase.DONE and not story.is_triage
    return f"{outcome}, flagged" if is_flagged else outcome


def _commit(story: StoryReport) -> str:
    return f"{story.commit[:8]}{' (gone)' * story.commit_is_gone}" if story.commit else ""


def _size(story: StoryReport) -> str:
    if story.committed_with:
        return f"with {story.committed_with}"
    if not (change := story.change):
        return "unknown" if story.commit else ""
    files = "1 file" if change.files == 1 else f"{change.files:,} files"
    return f"{files}, +{change.added_lines:,} -{change.removed_lines:,}" if change.files else ""


def _figures(cost: Cost) -> list[str]:
    return [_tokens(cost), _usd(cost), _duration(cost.seconds)]


def _tokens(cost: Cost) -> str:
    tokens = cost.tokens
    return "unknown" if tokens.is_unknown else f"{'~' * tokens.estimated}{tokens.weighted:,}"


def _usd(cost: Cost) -> str:
    is_estimate = cost.tokens.estimated and cost.dollars.usd is not None
    return "unknown" if cost.tokens.is_unknown else f"{'~' * is_estimate}{cost.dollars}"


def _duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _sentence(text: str) -> str:
    return text if not text or text.endswith((".", "?", "!", "…")) else f"{text}."


def _at_most(texts: list[str], most: int | None) -> list[str]:
    kept = texts[:most]
    return kept if len(kept) == len(texts) else [*kept, f"and {len(texts) - len(kept):,} more"]
