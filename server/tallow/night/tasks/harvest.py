"""Gather what people typed to agents in this project, and where its stories failed."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tallow.agents import cli_profiles
from tallow.agents.conversations import Conversation, Scope, find_conversations
from tallow.config.night import Night
from tallow.night.tasks.messages import kind_of
from tallow.store import nights, runs, sessions
from tallow.store.database import Store
from tallow.store.nights import StoryFailure
from tallow.system.git import Git
from tallow.system.redact import redact
from tallow.system.text import listing, shortened

# These failures say nothing about the work itself.
_UNRELATED_FAILURES = ("The session ", "The review gave no verdict", "Conflict markers ")

STORY = "story"
MAX_EXCHANGES = 10
_REQUEST_CHARS = 2_000
_REPLY_CHARS = 400
# SkillOpt-Sleep runs an agent once for each of its prompts, which it builds from these parts.
_SKILLOPT_PROMPT = re.compile(
    r"\AYou are (?:SkillOpt|mining a user's past AI-assistant sessions)"
    r"|^#+ Skill$(?=.*^#+ Task$)|\A[^\n]*\bscore\b[^\n]*\n+#+ Rubric$(?=.*^#+ Response$)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Exchange:
    request: str
    reply: str = ""
    is_new: bool = True
    """This is False if an earlier night, or the session that this one forked from, had it."""
    corrects: bool = False
    is_aside: bool = False
    """An aside, such as a go-ahead or thanks, neither asks for work nor corrects it."""


@dataclass(frozen=True)
class Digest:
    """What is kept of a session or a story for mining. It is short, and holds no secrets."""

    source: str
    """This is an agent's name, or STORY. A story's exchanges are its text, then its failures."""
    id: str
    ended_at: float
    exchanges: tuple[Exchange, ...]
    skill_hint: str = ""

    @property
    def corrections(self) -> list[str]:
        return [each.request for each in self.exchanges if each.is_new and each.corrects]


@dataclass(frozen=True)
class Harvest:
    since: float
    until: float
    digests: tuple[Digest, ...]
    notes: tuple[str, ...]


def harvest(
    store: Store,
    project_id: str | None,
    root: Path,
    settings: Night,
    lookback_hours: float | None = None,
) -> Harvest:
    """Return digests of all since the last night's harvest, or of the last `lookback_hours`.

    This only reads: the next night starts from the same point.
    """
    until = time.time()
    since = nights.harvested_until(store, project_id) if lookback_hours is None else None
    if since is None:
        hours = settings.lookback_hours if lookback_hours is None else lookback_hours
        since = max(until - hours * 3600, 0) if hours else 0
    scope = Scope(since, _work_trees(root), (store.directory / "runs").resolve())
    conversations, unreadable = find_conversations(os.environ, scope)
    typed = [each for each in conversations if not _tallow_ran(store, project_id, each)]
    typed = [each for each in typed if not _skillopt_ran(each)]
    digests = [
        *_session_digests(typed, since, until),
        *_story_digests(nights.story_failures(store, project_id, since, until)),
    ]
    digests.sort(key=lambda digest: (bool(digest.corrections), digest.ended_at), reverse=True)
    notes = [f"These logs could not be read: {listing(unreadable, 3)}."] if unreadable else []
    most = settings.max_sessions_per_night
    if len(digests) > most:
        notes.append(
            f"max_sessions_per_night left out {len(digests) - most:,} of {len(digests):,} "
            "sessions. Later nights do not go back to them."
        )
    if not digests:
        notes.append(_nothing_found(since))
    return Harvest(since, until, tuple(digests[:most]), tuple(notes))


def _skillopt_ran(conversation: Conversation) -> bool:
    opening, *others = conversation.turns
    return not others and _SKILLOPT_PROMPT.search(opening.request) is not None


def _condensed(exchanges: Sequence[Exchange]) -> tuple[Exchange, ...]:
    """Return the new exchanges that fit, each with the request that it follows up.

    Corrections are chosen first, and then the latest.
    """
    new = [number for number, each in enumerate(exchanges) if each.is_new]
    requests = [n for n, each in enumerate(exchanges) if not (each.corrects or each.is_aside)]
    kept: set[int] = set()
    for number in sorted(new, key=lambda n: (exchanges[n].corrects, n), reverse=True):
        topic = next((n for n in reversed(requests) if n < number), number)
        if len(more := kept | {topic, max(number - 1, 0), number}) <= MAX_EXCHANGES:
            kept = more
    return tuple(_cleaned(exchanges[number]) for number in sorted(kept))


def _work_trees(root: Path) -> tuple[Path, ...]:
    lines = Git(root).run("worktree", "list", "--porcelain").split("\n")
    listed = (line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))
    return tuple({Path(folder).resolve() for folder in (str(root), *listed)})


def _tallow_ran(store: Store, project_id: str | None, conversation: Conversation) -> bool:
    """Return whether Tallow started it. Where an agent chose its own id, the prompt tells."""
    opening = conversation.turns[0]
    for session in sessions.live_at(store, project_id, opening.at):
        prompts = (runs.folder(store, session.run_id) / session.folder).glob("prompt-*.md")
        texts = (prompt.read_text(encoding="utf-8", errors="replace") for prompt in prompts)
        if session.id == conversation.id or _words(opening.request) in map(_words, texts):
            return True
    return False


def _words(prompt: str) -> list[str]:
    return redact(prompt).split()


def _session_digests(
    conversations: Sequence[Conversation], since: float, until: float
) -> Iterator[Digest]:
    """Yield each session's digest. A turn that a fork copied is new only in its first copy."""
    seen: set[tuple[str, float, str]] = set()
    for conversation in sorted(conversations, key=lambda each: (each.turns[-1].at, each.id)):
        turns, exchanges = [turn for turn in conversation.turns if turn.at <= until], []
        for number, turn in enumerate(turns):
            identity = conversation.agent, turn.at, turn.request
            is_new = turn.at > since and identity not in seen
            seen.add(identity)
            kind = kind_of(turn.request, turns[number - 1].reply if number else None)
            corrects, is_aside = kind == "correction", kind == "aside"
            exchanges.append(Exchange(turn.request, turn.reply, is_new, corrects, is_aside))
        if kept := _condensed(exchanges):
            skill = min(conversation.skills) if len(conversation.skills) == 1 else ""
            yield Digest(conversation.agent, conversation.id, turns[-1].at, kept, redact(skill))


def _story_digests(failures: Sequence[StoryFailure]) -> Iterator[Digest]:
    by_story: dict[int, list[StoryFailure]] = defaultdict(list)
    for failure in failures:
        if not failure.message.startswith(_UNRELATED_FAILURES):
            by_story[failure.story_id].append(failure)
    for own in by_story.values():
        findings = dict.fromkeys(map(_finding, own))
        last = own[-1]
        story = Exchange(last.text, is_new=False)
        exchanges = [story, *(Exchange(finding, corrects=True) for finding in findings)]
        yield Digest(STORY, f"{STORY}:{last.key}", last.ts, _condensed(exchanges))


def _finding(failure: StoryFailure) -> str:
    """Return a failure's text, without repeating a message that its output begins with."""
    repeats = failure.output.split()[:3] == failure.message.split()[:3]
    return (failure.output if repeats else f"{failure.message}\n{failure.output}").strip()


def _nothing_found(since: float) -> str:
    when = time.strftime(" since %Y-%m-%d %H:%M %Z", time.localtime(since)) if since else ""
    *others, last = (agent.title for agent in cli_profiles())
    return (
        f"There was nothing to mine: no request to {', '.join(others)} or {last} "
        f"in this project, and no failed story{when}. Work with an agent first, name a tasks file "
        "with `tallow night --tasks FILE`, or look further back with "
        "`tallow harvest --lookback-hours 0`."
    )


def _cleaned(exchange: Exchange) -> Exchange:
    """Redact an exchange and then shorten it, so that no half of a secret is left."""
    request = shortened(redact(exchange.request), _REQUEST_CHARS)
    reply = shortened(redact(exchange.reply), _REPLY_CHARS)
    return replace(exchange, request=request, reply=reply)
