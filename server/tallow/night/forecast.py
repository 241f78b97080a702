"""What a step is likely to cost, before it is paid for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean, median

from tallow.budget.usage import Usage, estimate_usage
from tallow.models.contract import Prompt

# Providers cache no prefix shorter than about 1,024 tokens.
CACHEABLE_CHARS = 4_096
TYPICAL_REPLY_TOKENS = 250
_FRAMING_TOKENS = 64


def cacheable_prefix(prompt: Prompt) -> str:
    """The system blocks up to the last large one. What follows is cheap to send again."""
    large = [n for n, block in enumerate(prompt.system) if len(block) >= CACHEABLE_CHARS]
    return "".join(prompt.system[: large[-1] + 1]) if large else ""


def upper_bound_tokens(prompt: Prompt, max_output_tokens: int) -> int:
    """No tokenizer makes more than one token of a byte."""
    return len(prompt.text.encode(errors="replace")) + _FRAMING_TOKENS + max_output_tokens


@dataclass
class Forecaster:
    """Learns from the calls seen so far. Until then it expects the cache to work."""

    cached_shares: list[float] = field(default_factory=list)
    reply_tokens: list[int] = field(default_factory=list)

    def observe(self, prompt: Prompt, usage: Usage, *, cold: bool) -> None:
        self.reply_tokens.append(usage.output)
        if not cold and cacheable_prefix(prompt):
            self.cached_shares.append(usage.cache_read / max(usage.raw - usage.output, 1))

    def expect(self, prompts: Sequence[Prompt], warm: set[str]) -> Usage:
        """Adds the prefixes that these prompts would warm to `warm`."""
        output = round(mean(self.reply_tokens)) if self.reply_tokens else TYPICAL_REPLY_TOKENS
        seen_share = median(self.cached_shares) if self.cached_shares else 1
        total = Usage()
        for prompt in prompts:
            prefix, tokens = cacheable_prefix(prompt), estimate_usage(prompt.text, "").input
            cacheable = estimate_usage(prefix, "").input if prefix in warm else 0
            cached = min(cacheable, round(tokens * seen_share))
            warm.add(prefix)
            total += Usage(input=tokens - cached, output=output, cache_read=cached)
        return total
