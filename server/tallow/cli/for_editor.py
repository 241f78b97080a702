"""Whether an editor shows what this command prints, so that advice should name its actions."""

import os
from contextvars import ContextVar

from tallow.views.advice import in_editor
from tallow.views.advice_forms import PRINTED, Form

VARIABLE = "TALLOW_FOR_EDITOR"

is_for_editor = ContextVar("is_for_editor", default=False)


def read_variable() -> None:
    """Take the variable out of the environment, so that no check or agent inherits it."""
    is_for_editor.set(os.environ.pop(VARIABLE, "") == "1")


def worded(line: str, forms: tuple[Form, ...] = PRINTED) -> str:
    return in_editor(line, forms).text if is_for_editor.get() else line
