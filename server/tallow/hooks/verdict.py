"""Decide what an agent's hook is to do about the day's budgets. This loads quickly."""

import os
from typing import NamedTuple

from tallow.hooks.summary import Asker, Summary, estimated, is_first_telling, recounted
from tallow.meter.export.soon import export_soon
from tallow.system.environment import STAGE_VARIABLE
from tallow.system.places import data_dir

_WAIT_SECONDS = 5


class Verdict(NamedTuple):
    stop: bool = False
    message: str = ""
    """Empty when there is nothing to say."""


def check(cwd: str, *, agent: str, session_id: str, transcript: str | None) -> Verdict:
    """Return a stop each time that one is due, or else what the session has yet to be told.

    It waits a few seconds at most, and never stops a session over a fault of Tallow's.
    """
    if STAGE_VARIABLE in os.environ:  # A run started this session, and has caps of its own.
        return Verdict()
    asker = Asker("hook", cwd, agent, session_id, transcript or "")
    summary = estimated(asker)
    if summary is None or not _is_clear(summary):
        summary = recounted(asker, _WAIT_SECONDS)
    export_soon(data_dir())
    if summary.stop:
        return Verdict(True, summary.stop)
    news = [text for name, text in summary.notices.items() if is_first_telling(asker, name)]
    return Verdict(False, "\n".join(news))


def _is_clear(summary: Summary) -> bool:
    return not summary.stop and not any(gauge.may_have_passed for gauge in summary.gauges)
