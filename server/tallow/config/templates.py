"""Read a project's prompt templates, and fill them in."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallow.config.load import SETTINGS_FILE, setting_line
from tallow.config.models import Prompts
from tallow.system.errors import InputError, Problem
from tallow.system.files import BOM, read_text
from tallow.system.text import one_line

MAX_BYTES = 50_000
_NAMES = ("prompt", "story", "key", "title", "feedback")
# The prefix leaves every other use of braces alone, such as a sample of Jinja or of a workflow.
_PLACEHOLDER = re.compile(r"\{\{\s{0,8}tallow\.(\w*)(\s{0,8}\}\})?", re.IGNORECASE)


def read_templates(root: Path, prompts: Prompts) -> dict[str, str]:
    """Return the text of each stage that has a template. Raises InputError with every mistake."""
    texts: dict[str, str] = {}
    problems: list[Problem] = []
    for stage, name in prompts.model_dump(exclude_none=True).items():
        path = Path.home() / name[2:] if name.startswith("~/") else root / name
        if not os.path.lexists(path):
            line = setting_line(root, f"prompts.{stage}")
            message = f"prompts.{stage} names {path}, which does not exist."
            problems.append(Problem(root / SETTINGS_FILE, line, message))
            continue
        try:
            text = re.sub(r"\r\n?", "\n", read_text(path, max_bytes=MAX_BYTES).removeprefix(BOM))
        except InputError as error:
            problems += error.problems
            continue
        problems += _mistakes(path, text)
        texts[stage] = text.strip()
    if problems:
        raise InputError([*dict.fromkeys(problems)])
    return texts


def placeholders(template: str) -> set[str]:
    return {found[1].lower() for found in _PLACEHOLDER.finditer(template)}


def fill_in(template: str, values: Mapping[str, str]) -> str:
    """Return the template filled in, in one pass, so that no value is read as a template."""
    return _PLACEHOLDER.sub(lambda found: values[found[1].lower()], template)


def _mistakes(path: Path, text: str) -> Iterator[Problem]:
    if not text.strip():
        yield Problem(path, 1, "The template is empty.")
    if "\0" in text:
        yield Problem(path, 1, "This is not UTF-8 text. Save it as UTF-8.")
    known = ", ".join(f"{{{{tallow.{name}}}}}" for name in _NAMES)
    for found in _PLACEHOLDER.finditer(text):
        if found[1].lower() not in _NAMES or not found[2]:
            line = text.count("\n", 0, found.start()) + 1
            yield Problem(path, line, f"{one_line(found[0], 60)} is not one of {known}.")
