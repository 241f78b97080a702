"""Times of day on the wall clock, which goes on while the machine sleeps."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple, Self

from tallow.system.errors import RefusedError


class TimeOfDay(NamedTuple):
    hour: int
    minute: int

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", text.strip())):
            raise RefusedError(f"{text} is not a time on the 24-hour clock, such as 03:17.")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.hour:02}:{self.minute:02}"

    def next_after(self, moment: float) -> float:
        return min(each for each in self._around(moment) if each > moment)

    def last_by(self, moment: float) -> float:
        return max(each for each in self._around(moment) if each <= moment)

    def _around(self, moment: float) -> Iterator[float]:
        """Yield when the local clock shows this time, on the moment's day and those beside it.

        When clocks go back, a time comes twice. One that they skip comes as much later.
        """
        today = datetime.fromtimestamp(moment, UTC).astimezone().date()
        for days in (-1, 0, 1):
            local = datetime.combine(today + timedelta(days), time(self.hour, self.minute))
            yield local.timestamp()
            yield max(local.timestamp(), local.replace(fold=1).timestamp())


def next_moment(text: str | None) -> float | None:
    """Return when the local clock next shows HH:MM, if a time is given."""
    return None if text is None else TimeOfDay.parse(text).next_after(datetime.now(UTC).timestamp())
