"""What the scripted agent does, and the tasks of a night."""

import json

from tests.support.world_project import use_world

WORK = {"shell": 'echo work >> "work-$TALLOW_STORY.txt"'}
HOLD = {"wait_for": "release"}
NEVER = {"wait_for": "never"}
SKILL = ".claude/skills/notes/SKILL.md"


def spend(tokens):
    """Return a step that reports one request to the priced model, of `tokens` + 30 weighted."""
    usage = {"input": tokens, "output": 10, "cache_read": 150, "cache_write": 5}
    return {"report": {"model": "pinned", "usage": usage}}


def verdict(word, *findings):
    return [spend(20), {"say": json.dumps({"verdict": word, "findings": findings})}]


def prepare_night(project, **night):
    """Commit a memory file, a skill and tasks that the mock model can learn."""
    rule = {"reference_kind": "rule", "judge": {"checks": [{"op": "contains", "arg": "SHIPPED"}]}}
    rubric = {"reference_kind": "rubric", "reference": 'It says "SHIPPED".'}
    tasks = [
        {"id": "a", "intent": "Write the note for 1.0.", "split": "train", **rule},
        {"id": "b", "intent": "Write the note for 1.1.", "split": "val", **rubric},
        {"id": "c", "intent": "Write the note for 1.2.", "split": "test", **rule},
    ]
    project.commit(
        {
            "night.json": json.dumps({"reviewed": True, "tasks": tasks}),
            "CLAUDE.md": "# Notes\n\nKeep notes short.\n",
            SKILL: "---\nname: notes\ndescription: Release notes.\n---\n\nBe brief.\n",
        }
    )
    project.configure(
        night={"tasks": "night.json", "target_skill_path": SKILL, "concurrency": 1, **night}
    )


def use_small_world(pin, world):
    """Point nights at a scripted Chat Completions server, with four tasks."""
    use_world(pin.project, world, train=2, val=2, concurrency=1, tasks="tasks.json")
    pin.project.write("CLAUDE.md", "# Notes\n")
    pin.aliases[world.url] = "<provider>"
