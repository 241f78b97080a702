"""Turn advice that names a terminal command into advice that names the editor's action.

Messages are written and stored in a terminal's words, so this works on those of every release.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from tallow.views.advice_forms import MESSAGES, PALETTE, Form

_HOLE = re.compile(r"\{(\w+)\}")
_ACTION = re.compile(r"<([\w' ]+)>")
# Tallow sets off other people's text with a colon, a full stop or a line, which this cannot cross.
_WITHIN_A_CLAUSE = r"(?:(?![:.] )[^\n`])*?"
_HEADING = "(?:run paused: |run stopped: |warning: )?"


class Advised(NamedTuple):
    text: str
    commands: dict[str, str]
    """The commands that the text names, by their titles."""


def in_editor(message: str, forms: Iterable[Form] = MESSAGES) -> Advised:
    """Return a message of Tallow's as an editor says it.

    Only a whole message is recognised, from Tallow's opening to its advice. What it quotes of a
    user or a model is therefore never changed, and never brings a button.
    """
    if "`" in message or "--" in message:
        for form in forms:
            if found := _pattern(form).fullmatch(message):
                words = _ACTION.sub(r"“Tallow: \1”", form.editor).format_map(found.groupdict())
                commands = {title: PALETTE[title] for title in _ACTION.findall(form.editor)}
                return Advised(f"{found['opening']}{words}".rstrip(), commands)
    return Advised(message, {})


def editors_words(message: str) -> str:
    return in_editor(message).text


@cache
def _pattern(form: Form) -> re.Pattern[str]:
    return re.compile(f"(?! )(?P<opening>{_HEADING}{_regex(form.opening)}){_regex(form.terminal)}")


def _regex(template: str) -> str:
    start, *rest = _HOLE.split(template)
    return re.escape(start) + "".join(map(_hole, rest[::2], rest[1::2]))


def _hole(name: str, words_after: str) -> str:
    if name == "text":
        return f"(?P<text>(?s:.*)){re.escape(words_after)}"
    # It ends at the first place that fits. To try others would take minutes on a long message.
    return f"(?>(?P<{name}>{_WITHIN_A_CLAUSE}){re.escape(words_after)})"
