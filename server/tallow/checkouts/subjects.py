"""The first line of a commit, in the forms that a project's commit-msg hook may ask for."""

import re

from tallow.system.text import one_line

PLAIN_TEMPLATE = "{key}: {title}"
_MAX_CHARS = 72
_CONVENTIONAL_TYPE = re.compile(r"[a-z]+(?:\([^()]*\))?!?: ")


def story_subjects(template: str, key: str, title: str) -> list[str]:
    """Return the subject as `template` has it, then the forms to try if a hook rejects that."""
    if template == PLAIN_TEMPLATE and title in ("", key):
        return [one_line(key, _MAX_CHARS)]
    subject = _filled(template, key, title or key)
    return [*dict.fromkeys([subject, *_fitted_to_commitlint(subject)])]


def chore_subjects(template: str, key: str, title: str) -> list[str]:
    """Return the subjects to try for a commit of Tallow's own, such as a deferral's."""
    chore = _filled("chore: {title}", key, title[:1].lower() + title[1:])
    if template == PLAIN_TEMPLATE:
        return [one_line(title, _MAX_CHARS), chore]
    like_a_story = story_subjects(template, key, title)
    # A release tool would take a `feat` for a feature, so every form of `chore` is tried first.
    chores = [*dict.fromkeys([chore, chore.lower()])]
    is_conventional = _CONVENTIONAL_TYPE.match(like_a_story[0])
    return [*chores, *like_a_story] if is_conventional else [*like_a_story, chore]


def _filled(template: str, key: str, title: str) -> str:
    values = {"{key}": key, "{title}": title}
    return one_line(re.sub(r"\{key}|\{title}", lambda name: values[name[0]], template), _MAX_CHARS)


def _fitted_to_commitlint(subject: str) -> list[str]:
    """The usual rules forbid a first capital and a full stop, and a stricter one any capital."""
    if not (prefix := _CONVENTIONAL_TYPE.match(subject)):
        return []
    first, space, rest = subject[prefix.end() :].rstrip(". ").partition(" ")
    fitted = prefix[0] + first.lower() + space + rest
    return [fitted, fitted.lower()]
