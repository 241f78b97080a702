"""The mock backend, which is free and learns one thing: to say what a failed check asked for."""

import html
import json
import re

from tallow.models.contract import Completion, Prompt

LEARNED = re.compile(r"<!-- TALLOW:LEARNED START -->(.*?)<!-- TALLOW:LEARNED END -->", re.DOTALL)
QUOTED = re.compile(r'"([^"\n]+)"')
NEXT_DEMAND = re.compile(r"(?<=\.) (?=The answer must )")
PROHIBITION = re.compile(r"\b(?:not|never)\b", re.IGNORECASE)


class Mock:
    label = "mock"
    max_output_tokens = 0

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        match prompt.purpose:
            case "attempt":
                text = _attempt("".join(prompt.system))
            case "judge":
                text = json.dumps(_judge(prompt.text))
            case "reflect":
                text = json.dumps({"edits": _edits(prompt.user)})
            case "mine":
                text = json.dumps({"tasks": []})
        return Completion(text, ())


def _attempt(system: str) -> str:
    """Return the phrases that the learned rules quote, or the whole of a rule that quotes none."""
    lines = "\n".join(LEARNED.findall(system)).splitlines()
    rules = [line.removeprefix("- ") for line in lines if line.startswith("- ")]
    wanted = [rule for rule in rules if not PROHIBITION.search(QUOTED.sub("", rule))]
    phrases = [phrase for rule in wanted for phrase in QUOTED.findall(rule) or [rule]]
    return "\n".join(phrases) or "This is a mock answer."


def _judge(text: str) -> dict[str, object]:
    """Score an answer by how many of the rubric's quoted phrases, or else long words, it has."""
    rubric = "".join(_tagged("rubric", text)[-1:]).casefold()
    answer = "".join(_tagged("answer", text)[-1:]).casefold()
    wanted = dict.fromkeys(QUOTED.findall(rubric) or re.findall(r"\w{4,}", rubric))
    missing = [phrase for phrase in wanted if phrase not in answer]
    if not missing:
        return {"score": 1.0, "reason": "Nothing is missing."}
    phrases = ", ".join(f'"{phrase}"' for phrase in missing)
    return {"score": 1 - len(missing) / len(wanted), "reason": f"The answer must say {phrases}."}


def _edits(user: str) -> list[dict[str, str]]:
    """Return an edit that adds each distinct reason for a failure as a rule."""
    lines = [" ".join(why.split()) for why in _tagged("why", user)]
    reasons = dict.fromkeys(reason for line in lines for reason in NEXT_DEMAND.split(line))
    return [
        {"op": "add", "content": reason, "rationale": "A task failed for this reason."}
        for reason in reasons
        if reason
    ]


def _tagged(tag: str, text: str) -> list[str]:
    pieces = text.split(f"</{tag}>")[:-1]
    return [html.unescape(piece.rpartition(f"<{tag}>")[2]) for piece in pieces]
