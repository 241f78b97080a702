"""Runs that go through every kind of transition, and what must hold however they are cut short."""

import json
import os
import re
from pathlib import Path

import psutil

from tallow.night.edits.staging import pending
from tallow.runs.project import find_project
from tallow.store.database import Store
from tests.support.forked_workers import DEATH_POINT
from tests.support.night_world import NightWorld, write_project
from tests.support.project import ONE_STORY, TWO_STORIES, SampleProject, wait_for

CONCURRENCY = 4
LEDGER = "".join(f"### DW-{n}: Entry {n}\nreason: Later.\nstatus: open\n\n" for n in (1, 2))
WORK = [[{"spend": 600, "shell": 'echo work > "work-$TALLOW_STORY"'}]]


class Stories:
    """One story is reviewed and committed. The other passes its cap, and is deferred."""

    command, warning = "run", "token-budget-exceeded"
    has_death_points = False

    def __init__(self, folder):
        self.project = SampleProject(folder, TWO_STORIES)
        self.set_up(self.project)

    def set_up(self, project):
        project.configure(
            stories={"verify": ["test ! -e work-T002"]}, limits={"max_tokens_per_story": 5_000}
        )
        project.script({"T002:repair": [[{"spend": 5_000}]]}, develop=WORK)

    def play(self, **death):
        """Whether the worker was killed. Either way the run is then taken to its end."""
        self.project.tallow(*self.command.split(), expect=None, **death)
        killed = self.project.status()["state"] == "interrupted"
        if killed:
            self.project.tallow("resume", expect=None)
        self.carry_on()
        status = self.project.status()
        assert status["state"] == "finished", status["reason"]
        self.check_spend(status)
        assert len(self.project.events(self.warning)) == 1
        assert Path(status["run_dir"], "ATTENTION").read_text().count("token budget") == 1
        wait_for(lambda: not self.processes())
        return killed

    def carry_on(self):
        """Do what a person has to before the run can finish."""

    def check_spend(self, status):
        logs = Path(status["run_dir"]).glob("sessions/*/stdout-*.log")
        lines = [line for log in logs for line in log.read_text().splitlines() if '"usage"' in line]
        assert status["usage"]["raw"] == sum(json.loads(line)["usage"]["input"] for line in lines)

    def result(self):
        """The commits and the files, less what names the run."""
        project = self.project
        files = {name: project.read(name) for name in project.git("ls-files").splitlines()}
        saved = [story["saved_ref"] for story in project.status()["stories"] if story["saved_ref"]]
        found = {
            "commits": sorted(project.subjects()),
            "files": files,
            "status": project.git("status", "--porcelain"),
            "branches": project.git("branch", "--format=%(refname:short)"),
            "saved": [project.git("ls-tree", "--name-only", ref, "work-T002") for ref in saved],
        }
        return re.sub(r"\d{8}-\d{6}-[0-9a-f]{4}(/T002-[0-9a-f]{8})?", "RUN", json.dumps(found))

    def processes(self):
        folder = str(self.project.agent_folder)
        return [p for p in psutil.process_iter(["cmdline"]) if folder in (p.info["cmdline"] or ())]


class Worktrees(Stories):
    """Two stories run together, so the second to land has to catch up with the first."""

    def set_up(self, project):
        project.configure(
            stories={"isolation": "worktree", "parallel": 2, "review": False},
            limits={"max_tokens_per_story": 5_000},
        )
        project.script({"T002:develop": [[{"spend": 5_001}, *WORK[0]]]}, develop=WORK)
        project.write("draft", "The user's own.")


class OwnBranch(Stories):
    """The branch is an earlier run's, so the user's newer commit is merged in first."""

    def set_up(self, project):
        project.commit({"tasks.md": "- [ ] T000 Earlier\n"})
        project.configure(stories={"branch": "night", "review": False})
        project.script(develop=WORK)
        project.tallow("run")
        project.commit({"tasks.md": f"- [ ] T000 Earlier\n{TWO_STORIES[9:]}"})
        super().set_up(project)

    def result(self):
        users = super().result()
        self.project.git("switch", "night")
        return users, super().result()


class Hooks(Stories):
    """A hook reformats one story, and rejects the other until it is repaired."""

    isolation, has_death_points = "none", True

    def set_up(self, project):
        project.commit({".gitignore": "installed\n"})
        set_up = f"echo half > installed; {DEATH_POINT}; echo whole > installed"
        is_set_up = "grep whole installed" if self.isolation == "worktree" else "true"
        project.configure(
            stories={"isolation": self.isolation, "worktree_setup": [set_up], "review": False},
            limits={"max_tokens_per_story": 5_000},
        )
        project.configure(stories={"verify": [f"{DEATH_POINT}; {is_set_up}"]})
        reformat = "sed -i s/work/tidy/ work-T001 && git add work-T001"
        project.hook("pre-commit", f"{reformat}; {DEATH_POINT}; ! grep -s work work-T002")
        for hook in ("commit-msg", "post-commit", "post-checkout", "post-merge"):
            project.hook(hook, DEATH_POINT)
        project.script(develop=WORK, repair=[[{"spend": 5_000, "shell": "echo good > work-T002"}]])


class SetUpAndHooks(Hooks):
    isolation = "worktree"


class Parking(Stories):
    """One story commits some work and asks. The other lands meanwhile."""

    def set_up(self, project):
        project.configure(
            stories={"on_question": "park", "review": False}, limits={"max_tokens_per_story": 5_000}
        )
        half = "touch half; git add half; git diff --cached --quiet || git commit -qm Half half"
        asks = [[{"spend": 5_001, "shell": f"{half}; echo a > more", "say": "BLOCKED: Which?"}]]
        project.script({"T001:develop": asks}, develop=WORK, repair=WORK)

    def carry_on(self):
        assert [each["answer"] for each in self.project.status()["questions"]] == [None]
        self.project.tallow("answer", "Either")


class Unparking(Parking):
    """The answer brings the parked work back."""

    command = "answer Either"

    def set_up(self, project):
        super().set_up(project)
        project.tallow("run", expect=3)

    def carry_on(self):
        pass


class Carrying(Stories):
    """A test is written first, and committed with the task that makes it pass."""

    def set_up(self, project):
        project.commit({"tasks.md": f"## Tests first\n{ONE_STORY[8:]}## Code\n- [ ] T002 Pass\n"})
        project.configure(
            stories={"verify": ["test -e work-T002"], "review": False},
            limits={"max_tokens_per_story": 5_000},
        )
        project.script({"T002:develop": [[{"spend": 5_001}, *WORK[0]]]}, develop=WORK)


class Sweep(Stories):
    command = "sweep"

    def set_up(self, project):
        project.commit({"deferred-work.md": LEDGER})
        project.configure(stories={"review": False}, limits={"max_tokens_per_story": 500})
        rulings = [{"action": "resolved", "ids": ["DW-1"]}, {"action": "bundle", "ids": ["DW-2"]}]
        project.script(
            triage=[[{"spend": 5, "say": json.dumps({"triage": rulings})}]], develop=WORK
        )


class Night(Stories):
    """The cap is reached in the skill edit, which is staged."""

    command, warning = "night", "night-budget-reached"

    def set_up(self, project):
        write_project(project.root, train=2, val=2)
        project.write("CLAUDE.md", "# Notes\n")

    def play(self, **death):
        with NightWorld() as self.world:
            model = {"backend": "openai", "name": "target", "base_url": self.world.url}
            night = {"concurrency": CONCURRENCY, "model": model, "optimizer": {"name": "optimizer"}}
            self.project.configure(night=night, limits={"max_tokens_per_night": 1_200})
            return super().play(**death)

    def check_spend(self, status):
        """The bill is the ledger, plus the calls that were in flight and so were made again."""
        calls = {row["key"]: row["prompt"] + row["completion"] for row in self.world.bill}
        assert status["usage"]["raw"] == sum(calls.values())
        assert len(self.world.bill) - len(calls) <= CONCURRENCY

    def result(self):
        report = json.loads(Path(self.project.status()["run_dir"], "report.json").read_text())
        with Store() as store:
            staged = [each.edits for each in pending(store, find_project(self.project.root).id)]
        assert staged
        return staged, [report[name] for name in ("night", "gate_action", "notes", "tokens_used")]


SCENARIOS = {
    "stories": Stories,
    "worktrees": Worktrees,
    "own-branch": OwnBranch,
    "hooks": Hooks,
    "set-up-and-hooks": SetUpAndHooks,
    "parking": Parking,
    "unparking": Unparking,
    "carrying": Carrying,
    "sweep": Sweep,
    "night": Night,
}
SOAK = bool(os.environ.get("TALLOW_SOAK"))
