"""An agent that works and gives no usage, and how long a hard cap can allow that."""

from dataclasses import dataclass

from tallow.agents import profile

MOST_UNCOUNTED_STEPS = 6
"""Under a hard cap, an agent is ended once so many steps in a row have given no usage."""


@dataclass(frozen=True)
class Uncounted:
    """An agent that worked and gave no usage."""

    agent: str
    version: str | None

    @property
    def pauses(self) -> bool:
        """Whether a hard cap cannot allow it. The user's own program need not report usage."""
        return not profile(self.agent).is_users_program

    def __str__(self) -> str:
        name = " ".join(filter(None, [profile(self.agent).title, self.version]))
        return f"{name} worked but reported no usage, so its spend cannot be counted."
