"""Tell a model's answer from the reasoning that some servers leave in front of it."""

import re

# A tag in quotation marks is one that the text speaks of.
_TAG = re.compile(r"""(?<![`"'])<(/?)(?:think|thought)>""")
_BLOCK = re.compile(r"\s*<(think|thought)>.*?(?:</\1>(?!`)|\Z)\s*", re.DOTALL)


def without_reasoning(reply: str) -> str:
    """Return what follows the reasoning, which is nothing if the reasoning never ends."""
    start = _end_of_unopened_block(reply)
    while block := _BLOCK.match(reply, start):
        start = block.end()
    return reply[start:].lstrip() if start else reply


def has_unopened_block(reply: str) -> bool:
    """Return whether the opening tag is missing, as it is when a chat template supplies it."""
    return _end_of_unopened_block(reply) > 0


def _end_of_unopened_block(reply: str) -> int:
    first = _TAG.search(reply)
    return first.end() if first and first[1] else 0
