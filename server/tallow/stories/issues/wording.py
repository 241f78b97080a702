"""Make an issue's words safe for a prompt, and its title safe for a commit."""

import re
import unicodedata

from tallow.system.text import one_line

_UNSEEN_CATEGORIES = ("Cc", "Cf", "Cn", "Co", "Cs")
# Unicode's other default-ignorable characters, and the blank Braille pattern.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
# A reference to an issue, a mention, an order to skip CI, and an order to `git rebase`.
_ACTS = re.compile(
    r"(?:#|\bGH-|/(?:issues|pull|discussions)/)(?=\d)|@(?=\w)|\[(?=[^]]*(?:skip|no ci))"
    r"|^(?:fixup|squash|amend)(?=!)",
    re.IGNORECASE,
)


def visible(text: str) -> str:
    """Return the text without the characters that its reader could not see."""
    seen = (c for c in text if c in "\n\t" or unicodedata.category(c) not in _UNSEEN_CATEGORIES)
    return _BLANKS.sub("", "".join(seen)).strip()


def inert_title(title: str) -> str:
    """Return the title with a space put into whatever GitHub or git would act on."""
    return _ACTS.sub(r"\g<0> ", one_line(visible(title)))
