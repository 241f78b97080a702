"""The handoff backend: a person carries each prompt to a model, and saves the answer in a file."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from tallow.budget.usage import Request, estimate_usage
from tallow.models.contract import AnswerPending, Completion, ModelError, Prompt
from tallow.system.errors import InputError
from tallow.system.files import BOM, read_text, write_atomically
from tallow.system.redact import redact

PROMPTS, PENDING, ANSWERS = "PROMPTS.md", "pending.json", "answers"
ENDINGS = (".md", ".txt", ".md.txt")
MAX_ANSWER_BYTES = 1 << 20
MARKER = re.compile(r"-----(?= *(?:BEGIN|END) PROMPT)", re.IGNORECASE)
INSTRUCTIONS = """\
# Prompts waiting for an answer: {count}

1. Give each prompt below to a model, in a fresh conversation. Copy all that is inside its fence.
2. Save the reply, and nothing else, as UTF-8 under the name given. The `answers` folder is
   beside this file.
3. Resume the night from the editor, or run `tallow resume`. Later steps may bring more prompts.

An empty file counts as unanswered. Equal prompts are separate samples: answer each afresh.
"""


class Handoff:
    label = "handoff"
    max_output_tokens = None

    def __init__(self, run_folder: Path, model: str = "") -> None:
        self._run_folder, self._model = run_folder, model

    def complete(self, call_key: str, prompt: Prompt) -> Completion:
        names = [call_key + ending for ending in ENDINGS]
        saved = (self._run_folder / ANSWERS).glob("*")
        for path in sorted(path for path in saved if path.name.lower() in names):
            if text := _read_answer(path):
                usage = estimate_usage(prompt.text, text)
                source = f"handoff:{self._run_folder.name}"
                return Completion(
                    text, (Request(source, call_key, usage, self._model, estimated=True),)
                )
        raise AnswerPending(call_key)


def write_prompts(run_folder: Path, pending: Mapping[str, Prompt]) -> Path:
    """List the unanswered prompts, by call key, for a person and for a script."""
    answers = run_folder / ANSWERS
    answers.mkdir(parents=True, exist_ok=True)
    texts = {key: _shown(prompt) for key, prompt in pending.items()}
    entries = [
        {
            "id": key,
            "purpose": pending[key].purpose,
            "answer_file": str(answers / f"{key}.md"),
            "prompt": text,
        }
        for key, text in texts.items()
    ]
    listing = {"format": "tallow.handoff.v1", "answers_dir": str(answers), "pending": entries}
    write_atomically(run_folder / PENDING, json.dumps(listing, indent=2) + "\n")
    sections = [_section(key, pending[key].purpose, text) for key, text in texts.items()]
    page = "\n".join([INSTRUCTIONS.format(count=len(pending)), *sections])
    write_atomically(run_folder / PROMPTS, page.encode(errors="replace"))
    return run_folder / PROMPTS


def clear_prompts(run_folder: Path) -> None:
    """Remove the lists of prompts. The answers stay, since they are a person's work."""
    for name in (PROMPTS, PENDING):
        (run_folder / name).unlink(missing_ok=True)


def _read_answer(path: Path) -> str:
    try:
        text = read_text(path, max_bytes=MAX_ANSWER_BYTES)
    except InputError as error:
        raise ModelError(str(error)) from error
    return re.sub(r"\r\n?", "\n", text.removeprefix(BOM)).strip()


def _shown(prompt: Prompt) -> str:
    return redact("\n\n".join(filter(None, ["".join(prompt.system).rstrip(), prompt.user])))


def _section(key: str, purpose: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return (
        f"## {purpose.capitalize()}: save as `{ANSWERS}/{key}.md`\n\n"
        f"----- BEGIN PROMPT {key} -----\n"
        f"{fence}text\n{MARKER.sub('- - -', text)}\n{fence}\n"
        f"----- END PROMPT {key} -----\n"
    )
