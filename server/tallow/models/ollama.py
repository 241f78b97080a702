"""Notice that Ollama has cut a prompt, which it does without a word when its context is too small.

Its count of a prompt's tokens includes cached ones, and is the same for every prompt that it cuts.
So a prompt was cut if adding words to it leaves the count unchanged, whatever the tokenizer.
"""

from collections.abc import Callable
from dataclasses import replace

from tallow.models.contract import Prompt

FINGERPRINT = "fp_ollama"
REMEDY = (
    "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or raise num_ctx in the model's Modelfile, "
    "and resume."
)
_MORE_WORDS = " one two three"
_ROUND_SIZES = (500, 512)
# A cut prompt fills the context, or half of it and half of the few tokens that are always kept.
_NEAR_ROUND_SIZE = range(-1, 14)
_SUSPECT_BYTES_A_TOKEN = 8


class CutCheck:
    """The check for one model. It remembers the prompts that it found whole."""

    def __init__(self) -> None:
        self._whole_bytes: dict[int, int] = {}

    def was_cut(self, prompt: Prompt, tokens: int, count: Callable[[Prompt], int]) -> bool:
        """Return whether a prompt read as `tokens` was cut. Only a suspect one is counted again."""
        size = len(prompt.text.encode(errors="replace"))
        # Both requests together must stay within the call's upper bound of a token a byte.
        is_affordable = 2 * tokens + len(_MORE_WORDS) < size
        is_like_a_whole_one = size < 1.25 * self._whole_bytes.get(tokens, 0)
        if is_like_a_whole_one or not (is_affordable and _is_suspect(tokens, size)):
            return False
        if count(replace(prompt, user=prompt.user + _MORE_WORDS)) == tokens:
            return True
        self._whole_bytes[tokens] = size
        return False


def _is_suspect(tokens: int, size_bytes: int) -> bool:
    is_round = any((tokens - off) % size == 0 for size in _ROUND_SIZES for off in _NEAR_ROUND_SIZE)
    is_few = size_bytes > tokens * _SUSPECT_BYTES_A_TOKEN
    return tokens >= min(_ROUND_SIZES) and (is_round or is_few)
