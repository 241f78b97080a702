"""A time limit that counts only the time for which the machine is awake."""

import time


class Deadline:
    """A moment on the monotonic clock, which stops during sleep and which nobody can set."""

    def __init__(self, seconds: float) -> None:
        self._due = time.monotonic() + seconds

    def passed(self) -> bool:
        return time.monotonic() >= self._due
