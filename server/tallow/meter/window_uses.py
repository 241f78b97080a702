"""Save what an agent said of its windows. Every report of usage loads this, so it loads no caps."""

from collections.abc import Iterable
from pathlib import Path

from tallow.budget.windows import Login, WindowUse
from tallow.meter.windows import Window, save_window


def save_uses(data_dir: Path, login: Login, uses: Iterable[WindowUse]) -> None:
    for use in uses:
        figures = use.minutes, use.percent, use.resets_at, use.seen_at
        window = Window(login.agent, *figures, use.limit_id, login.name)
        save_window(data_dir, window, is_dated=use.is_dated)
