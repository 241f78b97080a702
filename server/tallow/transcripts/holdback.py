"""Keeping back what is known of a reply while its output is still a placeholder."""

from dataclasses import astuple, replace

from tallow.budget.usage import Request, Usage


class Holdback:
    """For one conversation, which has one reply under way at a time."""

    def __init__(self) -> None:
        self._held: Request | None = None

    def see(self, request: Request, *, ended: bool) -> list[Request]:
        """What can be counted now. A new reply shows that the one before it broke off."""
        if self._held and self._held.id == request.id:
            # The closing figures need not repeat the input.
            highest = map(max, astuple(self._held.usage), astuple(request.usage))
            request, self._held = replace(request, usage=Usage(*highest)), None
        earlier = self.release()
        if ended:
            return [*earlier, request]
        self._held = request
        return earlier

    def release(self) -> list[Request]:
        held, self._held = self._held, None
        return [held] if held else []
