"""A backlog whose stories go wrong in the usual ways, as a script for the provider."""

import shlex
from dataclasses import dataclass

QUESTION = "Which wording do you want?"
ANSWER = "Use the short wording."
USAGE = {"input": 100, "output": 20, "cache_read": 300}


@dataclass(frozen=True)
class Planned:
    title: str
    files: dict[str, str]
    """The text that the story's first session appends to each file."""
    cue: str = ""
    """What a second session has to be told before it runs `mend`."""
    mend: str = ""
    asks: bool = False
    runaway: tuple[dict, ...] = ()
    """The turns that take the place of the first session's ending."""


def backlog_of(stories):
    rows = (f"- [ ] T{number:03} {story.title}\n" for number, story in enumerate(stories, 1))
    return "# Tasks\n\n" + "".join(rows)


def script_of(stories):
    rules = [_rule("Review the change", {"text": {"verdict": "approve"}, "repeat": True})]
    for story in stories:
        if story.cue:
            rules.append(_rule(story.cue, {"shell": story.mend}, {"text": "Mended."}))
    for number, story in enumerate(stories, 1):
        writes = (f"printf %s {shlex.quote(text)} >> {name}" for name, text in story.files.items())
        reply = f"BLOCKED: {QUESTION}\n1. Short\n2. Long" if story.asks else "Done."
        ending = story.runaway or [{"text": reply}]
        rules.append(_rule(f"Implement story T{number:03}", {"shell": "; ".join(writes)}, *ending))
    return {"rules": rules}


def phases(status):
    return [story["phase"] for story in status["stories"]]


def _rule(match, *turns):
    return {"match": match, "turns": [{"usage": USAGE} | turn for turn in turns]}
