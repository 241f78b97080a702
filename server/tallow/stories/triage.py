"""A sweep's first session: an agent sorts the open entries of deferred work."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tallow.agents.contract import Outcome
from tallow.backlog.model import Story
from tallow.meter.halt import pause
from tallow.store import questions
from tallow.store.journal import EventKind
from tallow.store.stories import Phase
from tallow.stories.issues.withdrawn import entries_to_sweep
from tallow.stories.job import Job
from tallow.stories.plan import dirty_tree_message
from tallow.stories.saving import roll_back
from tallow.stories.sessions import session_result
from tallow.system.files import write_atomically
from tallow.system.text import last_json_object

ACTIONS = ("resolved", "bundle", "blocked", "skip", "decision")
_PROMPT_CHARS = 120_000


@dataclass(frozen=True)
class Ruling:
    action: str
    keys: tuple[str, ...]
    note: str


def triage(job: Job) -> None:
    # What is changed now may be the user's, and only the session's own edits are to be undone.
    if not job.is_isolated and (message := dirty_tree_message(job.home)):
        raise pause(message)
    entries = entries_to_sweep(job.home)
    result = session_result(job, "triage", lambda _: _prompt(job, entries))
    rulings = parse_rulings(result.reply, {entry.key for entry in entries})
    roll_back(job)
    if ref := job.progress.saved_ref:
        with job.store.write():
            job.alert(EventKind.TRIAGE_EDITS, "edits undone", f"They are saved in {ref}", ref=ref)
            job.save(saved_ref=None)
    if result.outcome is not Outcome.COMPLETED or rulings is None:
        job.save(session_id=None, failed_attempts=job.progress.failed_attempts + 1)
        if job.progress.failed_attempts % job.settings.limits.max_dev_attempts == 0:
            raise pause(f"The triage gave no readable result. {result.cause}".strip())
        return
    stored = [{"action": each.action, "ids": each.keys, "note": each.note} for each in rulings]
    write_atomically(job.run_folder / "triage.json", json.dumps({"triage": stored}, indent=2))
    with job.store.write():
        for ruling in rulings:
            message = f"{', '.join(ruling.keys)}: {ruling.note}"
            job.note(
                EventKind.TRIAGE, ruling.action, message, action=ruling.action, entries=ruling.keys
            )
            if ruling.action == "decision":
                questions.ask(job.store, job.run_id, ruling.keys[0], ruling.note)
        resolved = tuple(key for each in rulings if each.action == "resolved" for key in each.keys)
        job.save(phase=Phase.COMMITTING, closes=resolved, session_id=None)


def stored_rulings(run_folder: Path) -> list[Ruling]:
    stored = json.loads((run_folder / "triage.json").read_bytes())["triage"]
    return [Ruling(each["action"], tuple(each["ids"]), each["note"]) for each in stored]


def parse_rulings(reply: str, open_keys: Collection[str]) -> list[Ruling] | None:
    """Return the reply's rulings, keeping each entry's first. None if it cannot be read."""
    listed = (last_json_object(reply, "triage") or {}).get("triage")
    if not isinstance(listed, list):
        return None
    rulings, ruled = [], set[str]()
    for item in listed:
        if not isinstance(item, dict) or not isinstance(ids := item.get("ids"), list):
            continue
        action = str(item.get("action")).lower()
        keys = [
            key for key in dict.fromkeys(map(str, ids)) if key in open_keys and key not in ruled
        ]
        if keys and action in ACTIONS:
            ruled.update(keys)
            rulings.append(Ruling(action, tuple(keys), str(item.get("note") or "")))
    return rulings if rulings or not listed else None


def _prompt(job: Job, entries: Sequence[Story]) -> str:
    share = max(_PROMPT_CHARS // max(len(entries), 1), 200)
    listed = "\n".join(
        f"<entry id={json.dumps(e.key, ensure_ascii=False)}>\n{e.text[:share]}\n</entry>"
        for e in entries
    )
    return f"""\
Triage these open entries of {job.story.backlog} against the code as it is now. Edit no file.

{listed}

Give each entry one action:
- "resolved": the code already does it. The note gives the evidence.
- "bundle": do it now. Group entries that one small change would settle. The note is its title.
- "decision": a person has to choose. The note is the question, with the options.
- "blocked": it waits on something else. The note says what.
- "skip": not worth doing now. The note says why.

End your reply with one JSON object:
{{"triage": [{{"action": "bundle", "ids": ["..."], "note": "..."}}]}}
"""
