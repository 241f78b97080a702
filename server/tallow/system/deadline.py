"""A time limit that holds whatever the clocks do."""

import time


class Deadline:
    """The monotonic clock stops while a laptop sleeps, and the wall clock can be set back."""

    def __init__(self, seconds: float) -> None:
        self._monotonic = time.monotonic() + seconds
        self._wall = time.time() + seconds

    def passed(self) -> bool:
        return time.monotonic() >= self._monotonic or time.time() >= self._wall
