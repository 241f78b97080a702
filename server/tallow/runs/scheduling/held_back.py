"""Remember what a daily job has told of the work that it cannot start, so that it tells it once."""

import re
from collections.abc import Sequence

from tallow.store import journal, latches
from tallow.store.database import Store
from tallow.store.journal import EventKind

_TOLD = "held-back"
# An edit elsewhere in the backlog moves a mistake, which does not make it news.
_LINE_NUMBER = re.compile(r"(?<=:)\d+(?=: )|(?<=\bline )\d+")


class HeldBackError(Exception):
    """The job starts nothing, though the backlog is not finished. Each cause is a sentence."""

    def __init__(self, causes: Sequence[str]) -> None:
        super().__init__(" ".join(causes))
        self.causes = causes


def forget_ended_causes(store: Store, project_id: str, job: str, causes: Sequence[str]) -> None:
    """Forget what is no longer among `causes`, so that it is news if it comes back."""
    ours, lasting = _subject(project_id, job, ""), {_subject(project_id, job, c) for c in causes}
    with store.write():
        for subject in latches.subjects(store, _TOLD, project_id):
            if subject.startswith(ours) and subject not in lasting:
                latches.rearm(store, _TOLD, subject)
        if not causes:
            _withdraw_its_notice(store, project_id, job)


def claim_news(store: Store, project_id: str, job: str, causes: Sequence[str]) -> str:
    """Return the words of a new notice, with the news first, or nothing if all has been told.

    Call it in the transaction that adds the notice.
    """
    is_new = {
        cause: latches.trip(store, _TOLD, _subject(project_id, job, cause), project_id, 0)
        for cause in dict.fromkeys(causes)
    }
    if not any(is_new.values()):
        return ""
    _withdraw_its_notice(store, project_id, job)
    return " ".join(sorted(is_new, key=lambda cause: not is_new[cause]))


def _subject(project_id: str, job: str, cause: str) -> str:
    return f"{project_id} {job} {_LINE_NUMBER.sub('', cause)}"


def _withdraw_its_notice(store: Store, project_id: str, job: str) -> None:
    kinds = [EventKind.SCHEDULED_RUN]
    journal.withdraw_notifications(store, project_id, kinds, job, of_held_back_work=True)
