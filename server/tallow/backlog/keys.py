"""Make keys for items that need not have an id."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

_MAX_SLUG_LENGTH = 48
_NUMBER = re.compile(r"0{0,3}(\d+[a-z]?)")
# Narrow on purpose: "OAuth2 login" and "3 new buttons" begin with no id.
_ID = re.compile(
    r"(?:[A-Z]+\d+|[a-z]\d{2,}|[A-Za-z]+-[A-Z]?\d+|\d+[.-]\d+)(?:[.-]\d+)*[a-z]?", re.ASCII
)


def split_id(text: str) -> tuple[str | None, str]:
    """Return the id that the text begins with, if any, and the rest."""
    first_word, *rest = text.split(maxsplit=1) or [""]
    word = first_word.strip("*_`[]:.")
    if len(word) > _MAX_SLUG_LENGTH or not _ID.fullmatch(word):
        return None, text
    title = "".join(rest).lstrip("-:\N{EN DASH}\N{EM DASH} ")
    if first_word.count("**") == 1:
        title = title.replace("**", "", 1)
    return word, title or word


def keys_for(texts: Sequence[str]) -> list[str]:
    """Return each text's id, or else a slug that no other item has."""
    ids = [split_id(text)[0] for text in texts]
    wanted = [id_ or slug(text) for id_, text in zip(ids, texts, strict=True)]
    return [id_ or key for id_, key in zip(ids, numbered(wanted), strict=True)]


def numbered(names: Sequence[str]) -> list[str]:
    """Make the names unique: the first of equal names keeps it, and the others get a number."""
    taken = set(names)
    last_number: Counter[str] = Counter()
    keys = []
    for name in names:
        key = name
        last_number[name] += 1
        if last_number[name] > 1:
            while (key := f"{name}-{last_number[name]}") in taken:
                last_number[name] += 1
            taken.add(key)
        keys.append(key)
    return keys


def leading_numbers(key: str) -> list[str]:
    """Return the numbers that a key begins with: "3" and "4a" for "3-04a-waitlist"."""
    parts = map(_NUMBER.fullmatch, re.split(r"[._-]", key.lower(), maxsplit=8))
    return [part[1] for part in takewhile(bool, parts) if part]


def slug(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Marks count as letters: they are the vowels of Hindi and Thai.
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    words = "-".join(letters.split())
    if 0 < len(words) <= _MAX_SLUG_LENGTH:
        return words
    digest = hashlib.sha256((words or folded).encode(errors="replace")).hexdigest()[:6]
    start = words[: _MAX_SLUG_LENGTH - len(digest)].rsplit("-", 1)[0]
    return f"{start or 'item'}-{digest}"
