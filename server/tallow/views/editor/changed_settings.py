"""Settings that were saved during a live run, which goes on under its own until a person says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tallow.runs.live_settings import Change, changes_for, digest_of
from tallow.store import latches
from tallow.store.database import Store
from tallow.store.runs import Run, State
from tallow.system.text import one_line
from tallow.views.buttons import ApplySettings, Button, Stop
from tallow.views.editor.notices import Notice
from tallow.views.editor.project_files import ProjectFiles

_OFFERED = "settings-offered"
_WHOSE = "The settings were changed, by your edit or an agent's."


@dataclass(frozen=True)
class Unapplied:
    run: Run
    changes: list[Change]

    @property
    def text(self) -> str:
        now = [each for each in self.changes if each.can_be_applied]
        words = f"The live run does not have this change yet: {_listed(now)}." if now else ""
        return " ".join(filter(None, [_WHOSE, words, _only_later(self.changes)]))

    @property
    def figures(self) -> str:
        """Return the changes alone, those that a click would apply first."""
        return _listed(sorted(self.changes, key=lambda each: not each.can_be_applied))

    @property
    def buttons(self) -> list[Button]:
        action = ApplySettings(self.run.id, digest_of(self.changes))
        return self._buttons(Button("Apply to this run", action))

    @property
    def row_buttons(self) -> list[Button]:
        """Return buttons that apply nothing unseen, since a narrow row cuts the figures off."""
        return self._buttons(Button("Review and apply", ApplySettings(self.run.id)))

    @property
    def notice(self) -> Notice:
        return Notice(self.text, "warning", self.buttons)

    def _buttons(self, apply: Button) -> list[Button]:
        can = {each.can_be_applied for each in self.changes}
        return [apply] * (True in can) + [Button("Stop run", Stop(self.run.id))] * (False in can)


def unapplied(store: Store, latest: Sequence[Run], files: ProjectFiles) -> Iterator[Unapplied]:
    for run in latest:
        saved = files.settings() if run.state is State.RUNNING and run.root == files.root else None
        if saved and (changes := changes_for(store, run, saved)):
            yield Unapplied(run, changes)


def claim_offers(store: Store, latest: Sequence[Run], files: ProjectFiles) -> Iterator[Notice]:
    """Yield one notice for a setting, however often it is saved as the user types its value."""
    for seen in unapplied(store, latest, files):
        if all(latches.tripped_cap(store, _OFFERED, each) is not None for each in _subjects(seen)):
            continue
        # A quick fix writes the file and the run's settings under this lock, so look again.
        with store.write():
            offers = [
                each.notice
                for each in unapplied(store, [seen.run], files)
                if sum(
                    latches.trip(store, _OFFERED, s, each.run.project_id, 0)
                    for s in _subjects(each)
                )
            ]
        yield from offers


def describe_applied(changes: Sequence[Change]) -> str:
    applied = [each for each in changes if each.can_be_applied]
    words = [f"Applied to the live run: {_listed(applied)}."] if applied else []
    if waiting := [
        each.name.removeprefix("limits.") for each in applied if each.waits_for_a_session
    ]:
        words.append(f"The session under way keeps its {' and '.join(waiting)}.")
    return " ".join([*words, _only_later(changes)]).strip()


def _only_later(changes: Sequence[Change]) -> str:
    if not (later := [each for each in changes if not each.can_be_applied]):
        return ""
    return f"This takes effect only in the next run, or after Stop and Resume: {_listed(later)}."


def _listed(changes: Sequence[Change]) -> str:
    return "; ".join(one_line(str(each), 300) for each in changes)


def _subjects(found: Unapplied) -> list[str]:
    olds = (Change(each.name, each.old, None) for each in found.changes)
    return [f"{found.run.id} {digest_of([each])}" for each in olds]
