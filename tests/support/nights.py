"""Nights run in this process, on the real store, against a model that bills a fixed amount."""

import json
import random
import re
import threading
import uuid
from dataclasses import replace

from tallow.budget.usage import Request, Usage
from tallow.config.models import Settings
from tallow.meter.halt import Halt
from tallow.models.contract import Completion
from tallow.night.edits.adoption import adopt
from tallow.night.edits.staging import pending
from tallow.night.folder import Inputs
from tallow.night.run import run_night_with
from tallow.night.tasks.task import Check, Task
from tallow.store import journal, runs
from tallow.store.database import Store
from tallow.store.runs import Run, RunKind, RunOptions, State
from tests.support.night_world import RULES, WORDS
from tests.support.stored import PROJECT_ID

CALL = 100


def world_tasks(train=4, val=4, test=0, prefix="t", **fields):
    splits = ["train"] * train + ["val"] * val + ["test"] * test
    return [
        Task(
            f"{prefix}{number}",
            f"Write up ticket {prefix}{number} [fam:{'ab'[number % 2]}].",
            "rule",
            checks=(Check("contains", WORDS["ab"[number % 2]]),),
            split=split,
            **fields,
        )
        for number, split in enumerate(splits)
    ]


class FlatRateModel:
    """The rules of night_world.py, without a server. Each call bills CALL tokens."""

    label = "flat-rate"
    max_output_tokens = 10
    counter = "input"

    def __init__(self, chance=(0, 1), seed=0, before_reply=lambda number, prompt: None):
        self.chance, self.seed, self.before_reply = chance, seed, before_reply
        self.prompts, self.keys, self._lock = [], [], threading.Lock()

    def purposes(self, purpose):
        return [prompt for prompt in self.prompts if prompt.purpose == purpose]

    def complete(self, call_key, prompt):
        with self._lock:
            text = self.before_reply(len(self.prompts), prompt)
            self.prompts.append(prompt)
            self.keys.append(call_key)
        request = Request("api", uuid.uuid4().hex, Usage(**{self.counter: CALL}))
        return Completion(text or self._reply(call_key, prompt), (request,))

    def _reply(self, call_key, prompt):
        if prompt.purpose == "reflect":
            rule = RULES["b" if "Improve the memory" in prompt.user else "a"]
            return json.dumps({"edits": [{"op": "add", "content": rule, "rationale": "Missing."}]})
        family = re.search(r"\[fam:(\w)\]", prompt.user)[1]
        luck = random.Random(f"{self.seed} {call_key}").random()
        return WORDS[family] if luck < self.chance[RULES[family] in prompt.text] else "Done."


class SampleNight:
    def __init__(self, root, tasks=None, *, model=None, dry_run=False, limits=None, **night):
        self.store, self.model = Store(), model or FlatRateModel()
        self.settings = {"limits": {"max_tokens_per_night": 0} | (limits or {}), "night": night}
        run_id, options = uuid.uuid4().hex, RunOptions(dry_run=dry_run)
        self.run = Run(
            run_id, PROJECT_ID, RunKind.NIGHT, root, State.RUNNING, 0, 0.1, self._json(), options
        )
        self.folder = runs.folder(self.store, run_id)
        runs.add(self.store, self.run)
        Inputs(root, self.folder).tasks("tasks", lambda: tasks or world_tasks())

    def go(self, **limits):
        """Run, or resume with these limits. The report, or the Halt that ended the night."""
        self.settings["limits"] |= limits
        runs.reopen(self.store, self.run.id, self.run.root, self._json())
        try:
            run_night_with(self.store, self.run, {"target": self.model, "optimizer": self.model})
        except Halt as halt:
            return halt
        return json.loads((self.folder / "report.json").read_text())

    def staged(self):
        return {p.name: [edit.content for edit in p.edits] for p in pending(self.store, PROJECT_ID)}

    def events(self, kind):
        return [event for event in journal.of_run(self.store, self.run.id) if event.kind == kind]

    def evidence(self, stage, event):
        lines = map(json.loads, (self.folder / "evidence.jsonl").read_text().splitlines())
        return [line for line in lines if (line["stage"], line["event"]) == (stage, event)]

    def page(self):
        return (self.folder / "report.md").read_text()

    def _json(self):
        return Settings.model_validate(self.settings).model_dump_json()


def adopt_pending(root):
    with Store() as store:
        adopt(store, PROJECT_ID, root, pending(store, PROJECT_ID))


def rubric_tasks():
    return [
        replace(task, grading="rubric", checks=(), reference="Ends well.") for task in world_tasks()
    ]
