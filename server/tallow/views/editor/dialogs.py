"""Questions that a command asks before it goes on. Each answer is another command.

An editor that cannot draw one gets it as a notice, with the answers as its buttons.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tallow.system.text import one_line
from tallow.views.buttons import Action, Button
from tallow.views.editor.notices import Notice


@dataclass(frozen=True)
class Option:
    button: Button
    about: str = ""
    detail: str = ""

    def as_json(self) -> dict[str, object]:
        notes = {"about": one_line(self.about, 200), "detail": one_line(self.detail, 400)}
        return self.button.as_json() | notes


@dataclass(frozen=True)
class Pick:
    title: str
    prompt: str
    options: Sequence[Option]

    def as_json(self) -> dict[str, object]:
        options = [option.as_json() for option in self.options]
        return {"kind": "pick", "title": self.title, "text": self.prompt, "options": options}

    def as_notice(self) -> Notice:
        buttons = [
            replace(each.button, title=f"{each.button.title} ({each.about})")
            if each.about
            else each.button
            for each in self.options
        ]
        return Notice(f"{self.title}: {self.prompt}", buttons=buttons)


@dataclass(frozen=True)
class Input:
    """Asks for a line of text, which becomes the action's `member`."""

    title: str
    prompt: str
    action: Action
    member: str
    value: str = ""
    problem: str = ""
    """Why `value`, which was the last answer, cannot be used."""

    def as_json(self) -> dict[str, object]:
        words = {"kind": "input", "title": self.title, "text": self.prompt}
        box = {"member": self.member, "value": self.value, "problem": one_line(self.problem)}
        return words | box | {"options": [Button("", self.action).as_json()]}

    def as_notice(self) -> Notice:
        suggested = "" if self.problem else self.value
        argument = self.action.arguments() | {self.member: suggested or "..."}
        how = f"To answer, run {self.action.command} with {json.dumps(argument)}"
        if self.problem:
            return Notice(f"{self.problem} {how}", "error")
        use = Button(f"Use {suggested}", type(self.action)(**argument))
        return Notice(f"{self.prompt} {how}", buttons=[use] if suggested else [])


@dataclass(frozen=True)
class Confirm:
    question: str
    lines: Sequence[str]
    buttons: Sequence[Button]
    save: Sequence[str] = ()
    """The URIs of the files that the editor saves before it sends the answer."""

    def as_json(self) -> dict[str, object]:
        text = "\n\n".join(one_line(line, 1_000) for line in self.lines)
        answers = {"options": [each.as_json() for each in self.buttons], "save": [*self.save]}
        return {"kind": "confirm", "title": one_line(self.question), "text": text} | answers

    def as_notice(self) -> Notice:
        return Notice(one_line(" ".join([self.question, *self.lines]), 3_000), buttons=self.buttons)


@dataclass(frozen=True)
class Working:
    """How far a long command has come. One with no text has ended."""

    title: str
    text: str
    stop: Button
    is_first: bool = False

    def as_json(self) -> dict[str, object]:
        words = {"kind": "progress", "title": self.title, "text": self.text}
        return words | {"options": [self.stop.as_json()]}

    def as_notice(self) -> Notice | None:
        return Notice(f"{self.title}. {self.text}", buttons=[self.stop]) if self.is_first else None


Dialog = Pick | Input | Confirm | Working
